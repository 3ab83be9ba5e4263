// The card of one recording or live session. It is kept in the browser from its first line on.
import { ask } from "./api.js";
import * as history from "./history.js";
import * as storage from "./storage.js";
import { Transcript } from "./transcript.js";

const cards = new Map();

window.addEventListener("beforeunload", (event) => {
  if ([...cards.values()].some((card) => card.atRisk)) event.preventDefault();
});
storage.onOtherTab((change) => cards.get(change.id)?.follow(change));

const copyOf = (template) => document.getElementById(template).content.firstElementChild.cloneNode(true);

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export class Card {
  #stopper = new AbortController();
  signal = this.#stopper.signal;
  #record; // All that is stored but the lines.
  #running = true;
  #stored = false; // Whether the browser holds all of it, once the writes under way have ended.
  #writes = 0;
  #downloaded = false;
  #stub = copyOf("removed"); // Stands in for a removed card.

  // `file` is what the player plays; a live session has none. Later cards go above earlier ones.
  static create(title, file, created = Date.now()) {
    const card = new Card({
      id: crypto.getRandomValues(new Uint32Array(4)).join("-"),
      created,
      title,
      live: !file,
      status: "Interrupted before the end",
      failed: true,
      removed: false,
      lang: "",
      summary: { language: null, duration: 0 },
      warnings: [],
    });
    if (file) card.#attach(file);
    return card;
  }

  // The elements of all that the browser has kept, latest first.
  static async restoreAll() {
    const kept = (await storage.loadAll()).filter(({ record }) => !cards.has(record.id));
    return kept.reverse().map(({ record, segments }) => {
      const card = new Card(record);
      for (const segment of segments) card.transcript.add(segment);
      card.#stored = true;
      card.#running = false;
      card.#draw();
      return record.removed ? card.#stub : card.element;
    });
  }

  constructor(record) {
    this.#record = record;
    cards.set(record.id, this);
    this.element = copyOf("result");
    this.element.setAttribute("aria-label", record.title);
    this.part("h2").textContent = this.#stub.querySelector("bdi").textContent = record.title;

    const audio = this.part("audio");
    const play = (seconds) => {
      if (!audio.src) return;
      audio.currentTime = seconds;
      audio.play().catch(() => {});
    };
    this.transcript = new Transcript(this.part(".transcript"), record.live ? null : play, {
      onChange: (index) => this.#save(index),
      onCorrected: (index, before, after) => this.#remember(index, before, after),
    });
    audio.onloadedmetadata = () => {
      audio.hidden = false;
      this.part(".attach").hidden = true;
      this.element.classList.add("playable");
    };
    audio.ontimeupdate = () => this.transcript.showTime(audio.currentTime);

    this.part(".attach").onclick = () => this.part(".recording").click();
    this.part(".recording").onchange = ({ target }) => target.files[0] && this.#attach(target.files[0]);
    this.part(".stop").onclick = () => this.#stopper.abort();
    this.part(".download").onclick = () => this.#download().catch((error) => this.#complain(error.message));
    this.part(".edit").onclick = ({ target }) => {
      const editing = target.getAttribute("aria-pressed") !== "true";
      target.setAttribute("aria-pressed", editing);
      this.transcript.editing = editing;
    };
    this.part(".undo").onclick = () => history.undo(this.transcript);
    this.part(".remove").onclick = () => this.#remove();
    this.#stub.querySelector(".restore").onclick = () => {
      history.forget(this);
      this.#setRemoved(false);
    };
    // The second half of a double click on "Remove" may land here.
    this.#stub.querySelector(".delete").onclick = ({ detail }) => detail < 2 && this.#delete();
  }

  // Whether leaving the page now would lose work.
  get atRisk() {
    const onlyHere = !this.#stored && !this.#downloaded && this.transcript.segments.length > 0;
    return this.#running || this.#writes > 0 || onlyHere;
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  // Without a fraction the bar just shows that something is happening.
  show(status, fraction) {
    if (this.part(".status").textContent !== status) this.part(".status").textContent = status;
    if (Number.isFinite(fraction)) this.part("progress").value = fraction;
    else this.part("progress").removeAttribute("value");
  }

  add(segment) {
    this.part(".tools").hidden = false;
    this.#save(this.transcript.add(segment));
  }

  // Takes the warnings of any reply or event. The server may repeat them.
  warn(warnings = []) {
    const fresh = warnings.filter((text) => !this.#record.warnings.includes(text));
    if (fresh.length > 0) this.#update({ warnings: [...this.#record.warnings, ...new Set(fresh)] });
  }

  // `lang` is the language of the text, which for a translation is not the one spoken.
  describe(summary, lang) {
    this.#update({ summary, lang });
  }

  finish(status, failed = false) {
    const hadFocus = document.activeElement === this.part(".stop");
    this.#running = false;
    this.#update({ status, failed });
    if (hadFocus) this.part(".remove").focus();
  }

  // Takes over what another tab has stored.
  follow({ record, lines, erased }) {
    if (erased) {
      this.#stored = false;
      if (!this.#running) this.#discard();
      return;
    }
    for (const [index, segment] of lines) {
      if (index < this.transcript.segments.length) this.transcript.replace(index, segment);
      else if (index === this.transcript.segments.length) this.transcript.add(segment);
    }
    if (record && !this.#running) this.#record = record;
    this.#draw();
  }

  #update(changes) {
    Object.assign(this.#record, changes);
    this.#draw();
    this.#save();
  }

  #draw() {
    const { status, failed, removed, lang, live, warnings } = this.#record;
    const item = (text) => Object.assign(document.createElement("li"), { textContent: capitalised(text) });
    this.part(".warnings").replaceChildren(...warnings.map(item));
    if (lang) this.part(".transcript").lang = lang;
    this.part(".tools").hidden = this.transcript.segments.length === 0;
    if (this.#running) return;
    this.show(status);
    this.element.classList.toggle("failed", failed);
    this.part("progress").hidden = this.part(".stop").hidden = true;
    this.part(".remove").hidden = false;
    this.part(".attach").hidden = live || Boolean(this.part("audio").src);
    this.part(".preview").textContent = "";
    if (removed) this.element.replaceWith(this.#stub);
    else this.#stub.replaceWith(this.element);
  }

  #complain(text) {
    this.part(".problem").textContent = text;
  }

  #attach(file) {
    URL.revokeObjectURL(this.part("audio").src);
    this.part("audio").src = URL.createObjectURL(file);
  }

  // Stores one line, or else the record; and everything, where some of it is not stored.
  async #save(index) {
    const { segments } = this.transcript;
    if (segments.length === 0) return;
    if (index !== undefined) this.#downloaded = false;
    const whole = !this.#stored;
    const record = whole || index === undefined ? this.#record : null;
    const lines = whole ? [...segments.entries()] : record ? [] : [[index, segments[index]]];
    this.#stored = true;
    ++this.#writes;
    try {
      await storage.save(this.#record.id, record, lines);
      if (whole) this.#complain("");
    } catch {
      this.#stored = false;
      this.#complain("This browser cannot keep the transcript. Download it before you leave.");
    }
    --this.#writes;
  }

  #remember(index, before, after) {
    const put = (segment) => () => {
      if (this.#record.removed) this.#setRemoved(false);
      this.transcript.replace(index, segment);
      this.transcript.reveal(index);
      this.part(".undo").hidden = !history.canUndo(this.transcript);
      this.#save(index);
    };
    history.record({ owner: this.transcript, undo: put(before), redo: put(after) });
    this.part(".undo").hidden = false;
  }

  #remove() {
    if (this.transcript.segments.length === 0) return this.#delete();
    this.#setRemoved(true);
    history.record({ owner: this, undo: () => this.#setRemoved(false), redo: () => this.#setRemoved(true) });
  }

  #setRemoved(removed) {
    this.part("audio").pause();
    this.#update({ removed });
    (removed ? this.#stub.querySelector(".restore") : this.part(".remove")).focus();
  }

  async #delete() {
    try {
      if (this.transcript.segments.length > 0) await storage.erase(this.#record.id);
    } catch {
      if (this.#stored) {
        this.#setRemoved(false);
        return this.#complain("This browser did not delete the transcript. Clear this site's data.");
      }
    }
    this.#discard();
    document.getElementById("choose").focus();
  }

  #discard() {
    cards.delete(this.#record.id);
    history.forget(this);
    history.forget(this.transcript);
    URL.revokeObjectURL(this.part("audio").src);
    this.element.remove();
    this.#stub.remove();
  }

  async #download() {
    const { title, live, summary, warnings } = this.#record;
    const format = this.part(".format").value;
    const segments = this.transcript.segments.filter((segment) => segment.text);
    const body = JSON.stringify({ ...summary, warnings, segments });
    const response = await ask(`harken/format?format=${format}`, body);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([await response.blob()], { type: "application/octet-stream" }));
    link.download = `${live ? "captions" : title.replace(/(.)\.[^.]*$/, "$1")}.${format}`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    this.#downloaded = true;
    this.#complain("");
  }
}
