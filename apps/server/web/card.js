// The card of one recording, opened file or live session. One card at a time is open, which means
// that it has the editor. A card that was kept in the browser loads its lines when it first opens.
import { warningItems } from "./advice.js";
import { copyOf, part, setText, takeTypedValue } from "./dom.js";
import { Editor } from "./editor.js";
import * as history from "./history.js";
import { Keeper } from "./keeper.js";
import { unpacked } from "./markup.js";
import { Recording } from "./recording.js";
import * as storage from "./storage.js";
import { changesOf, Transcript } from "./transcript.js";

/**
 * @import {Segment} from "./lines.js"
 * @import {CardRecord, News} from "./storage.js"
 */

/** @type {Map<string, Card>} */
const cards = new Map();
/** @type {Card | undefined} */
let openCard;

window.addEventListener("beforeunload", (event) => {
  takeTypedValue();
  if ([...cards.values()].some((card) => card.atRisk)) event.preventDefault();
});
window.addEventListener("pagehide", () => {
  const place = { id: openCard?.record.id, time: openCard?.editor?.player.time };
  sessionStorage.setItem("place-1", JSON.stringify(place));
});
storage.onOtherTab((news) => cards.get(news.id)?.follow(news));

export class Card {
  /**
   * Makes a new card of a card's recording, with other settings. `keepText` times its text anew.
   * @type {(card: Card, changes: Record<string, string>, keepText?: boolean) => void}
   */
  static retry;

  element = copyOf("result");
  transcript = new Transcript();
  /** @type {Recording | undefined} */
  recording;
  /** @type {Editor | undefined} While it is open and has had a line. */
  editor;
  #stopper = new AbortController();
  signal = this.#stopper.signal;
  #stub = copyOf("removed"); // Stands in for a removed card.
  #keeper;
  #running;
  /** @type {Promise<void> | undefined} */
  #loading;
  #drawnWarnings = "";

  /**
   * Puts a new card above the others, and opens it.
   * @param {Pick<CardRecord, "title"> & Partial<CardRecord>} given
   * @param {Blob} [file] What the player plays.
   */
  static create(given, file) {
    const latest = Math.max(0, ...[...cards.values()].map(({ record }) => record.created));
    const record = {
      id: crypto.getRandomValues(new Uint32Array(4)).join("-"),
      created: Math.max(Date.now(), latest + 1),
      live: false,
      status: "Interrupted before the end",
      failed: true,
      removed: false,
      lang: "",
      summary: { language: null, duration: 0 },
      warnings: [],
      ...given,
    };
    const card = new Card(record, false);
    if (file) card.recording = new Recording(record, file);
    part(document, "#results").prepend(card.element);
    card.open();
    return card;
  }

  /** Shows all that the browser has kept, and goes back to where this tab was. */
  static async restoreAll() {
    const kept = (await storage.loadCards()).filter(({ id }) => !cards.has(id));
    const restored = kept.map((record) => new Card(record, true));
    part(document, "#results").append(...restored.map((card) => card.element));
    for (const card of restored) card.#draw();
    if (openCard) return;
    const { id, time = 0 } = JSON.parse(sessionStorage.getItem("place-1") ?? "{}");
    const shown = restored.filter(({ record }) => !record.removed);
    const card = shown.find(({ record }) => record.id === id) ?? shown.at(0);
    await card?.open();
    if (!card || card.record.id !== id) return;
    card.editor?.jump(time);
    card.element.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {CardRecord} record
   * @param {boolean} stored
   */
  constructor(record, stored) {
    this.record = record;
    this.#running = !stored;
    if (!stored) this.#loading = Promise.resolve();
    this.#keeper = new Keeper(record, this.transcript, stored, (saved) =>
      this.#complain(
        saved ? "" : "This browser cannot keep the transcript. Download it before you leave.",
      ),
    );
    this.transcript.listeners.add(async (changes, before, cause) => {
      if (cause !== "history") return;
      if (this.record.removed) this.update({ removed: false });
      if (!this.editor) await this.open();
      // After the editor's own listener.
      queueMicrotask(() => this.editor?.showChange(changes, before));
    });
    cards.set(record.id, this);
    this.element.ariaLabel = record.title;
    this.part("h2").textContent = part(this.#stub, "bdi").textContent = record.title;

    const chooser = part(this.element, ".recording", HTMLInputElement);
    chooser.onchange = () => {
      if (chooser.files?.length) this.#attach(chooser.files[0]);
      chooser.value = "";
    };
    this.part(".attach").onclick = () => chooser.click();
    this.part(".open").onclick = async () => {
      await this.open();
      this.element.scrollIntoView({ block: "start" });
      this.editor?.list.element.focus({ preventScroll: true });
    };
    this.part(".stop").onclick = () => this.#stopper.abort();
    this.part(".remove").onclick = () => this.#remove();
    part(this.#stub, ".restore").onclick = () => {
      history.forget(this);
      this.#setRemoved(false);
    };
    // The second half of a double click on "Remove" may land here.
    part(this.#stub, ".delete").onclick = ({ detail }) => detail < 2 && this.#delete();
  }

  /** Whether leaving the page now would lose work. */
  get atRisk() {
    return this.#running || this.#keeper.atRisk;
  }

  /** @param {string} selector */
  part(selector) {
    return part(this.element, selector);
  }

  async open() {
    if (openCard && openCard !== this) openCard.#close();
    openCard = this;
    try {
      await (this.#loading ??= this.#load());
    } catch {
      this.#loading = openCard = undefined;
      this.#complain("This browser cannot read the transcript that it kept.");
    }
    this.#draw();
  }

  /**
   * @param {string} status
   * @param {number} fraction Without one, the bar just shows that something is happening.
   */
  show(status, fraction = NaN) {
    setText(this.part(".status"), status);
    const bar = part(this.element, "progress", HTMLProgressElement);
    if (Number.isFinite(fraction)) bar.value = fraction;
    else bar.removeAttribute("value");
  }

  /** @param {Segment[]} segments */
  add(segments) {
    if (segments.length === 0) return;
    const first = !this.#keeper.begun;
    const lines = segments.map((segment) => ({
      ...unpacked(segment),
      key: this.transcript.newKey(),
    }));
    this.transcript.put(changesOf(lines), "arrival");
    if (!first) return;
    this.recording?.keep();
    this.#draw();
    const busy = document.activeElement?.matches("#settings *");
    if (this.editor && !busy) this.element.scrollIntoView({ block: "nearest" });
  }

  /**
   * Takes the warnings of any reply or event. The server may repeat them.
   * @param {string[]} warnings
   */
  warn(warnings = []) {
    const all = new Set([...this.record.warnings, ...warnings]);
    if (all.size > this.record.warnings.length) this.update({ warnings: [...all] });
  }

  /** @param {Partial<CardRecord>} changes */
  update(changes) {
    Object.assign(this.record, changes);
    this.#draw();
    this.#keeper.saveRecord();
  }

  /** @param {string} status */
  finish(status, failed = false) {
    const hadFocus = document.activeElement === this.part(".stop");
    this.#running = false;
    this.update({ status, failed });
    if (hadFocus) this.part(".remove").focus();
  }

  /**
   * @param {Record<string, string>} changes
   * @param {boolean} [keepText]
   */
  async again(changes, keepText) {
    await this.open();
    if (this.recording) Card.retry(this, changes, keepText && this.transcript.lines.length > 0);
    else this.#complain("Add the recording first.");
  }

  noteDownload() {
    this.#keeper.noteDownload();
    this.#complain("");
  }

  /**
   * Takes over what another tab has stored.
   * @param {News} news
   */
  async follow({ record, lines, erased }) {
    if (erased) return this.#running ? this.#keeper.noteErasure() : this.#discard();
    if (record && !this.#running) Object.assign(this.record, record);
    this.#draw();
    if (!lines?.size || !this.#loading) return;
    await this.#loading.catch(() => {});
    this.transcript.put(lines, "storage");
  }

  async #load() {
    const [lines, recording] = await Promise.all([
      storage.loadLines(this.record.id),
      Recording.restore(this.record),
    ]);
    this.recording ??= recording;
    this.transcript.put(changesOf(lines), "storage");
  }

  #close() {
    if (openCard === this) openCard = undefined;
    this.editor?.close();
    this.editor = undefined;
    this.#draw();
  }

  #draw() {
    const { status, failed, removed, live } = this.record;
    const { begun } = this.#keeper;
    if (removed && openCard === this) return this.#close();
    if (removed) this.element.replaceWith(this.#stub);
    else this.#stub.replaceWith(this.element);
    this.#drawEditor();
    this.#drawWarnings();
    this.part(".open").hidden = openCard === this || !begun;
    this.part(".attach").hidden = live || !this.editor || this.#running;
    this.part(".attach").textContent = this.recording ? "Change recording" : "Add recording";
    if (this.#running) return;
    this.show(status);
    this.element.classList.toggle("failed", failed);
    this.part("progress").hidden = this.part(".stop").hidden = true;
    this.part(".remove").hidden = false;
    this.part(".preview").textContent = "";
  }

  #drawEditor() {
    if (this.editor) return this.editor.drawCard();
    if (openCard !== this || this.transcript.revision === 0) return;
    this.editor = new Editor(this);
    this.part(".preview").before(this.editor.element);
    this.editor.start();
  }

  #drawWarnings() {
    const { editor, record } = this;
    const state = JSON.stringify([record.warnings, Boolean(editor)]);
    if (state === this.#drawnWarnings) return;
    this.#drawnWarnings = state;
    const retry = (/** @type {Record<string, string>} */ changes) =>
      this.again(changes, record.scripted);
    const goTo = editor && ((/** @type {number} */ time) => editor.jump(time));
    this.part(".warnings").replaceChildren(...warningItems(record.warnings, { retry, goTo }));
  }

  /** @param {string} text */
  #complain(text) {
    setText(this.part(".problem"), text);
  }

  /** @param {Blob} file */
  #attach(file) {
    this.recording?.drop();
    this.recording = new Recording(this.record, file);
    this.recording.keep();
    this.editor?.loadRecording();
    if (!this.#keeper.atRisk) this.#complain("");
    this.#draw();
  }

  #remove() {
    if (!this.#keeper.begun) return this.#delete();
    this.#setRemoved(true);
    history.record({
      owner: this,
      undo: () => this.#setRemoved(false),
      redo: () => this.#setRemoved(true),
    });
  }

  /** @param {boolean} removed */
  #setRemoved(removed) {
    this.update({ removed });
    if (!removed) this.open();
    (removed ? part(this.#stub, ".restore") : this.part(".remove")).focus();
  }

  async #delete() {
    this.recording?.drop();
    try {
      if (this.#keeper.begun) await storage.erase(this.record.id);
    } catch {
      if (this.#keeper.stored) {
        this.update({ removed: false });
        this.part(".remove").focus();
        return part(document, "#notice").replaceChildren(
          "This browser did not delete the transcript. Clear this site's data.",
        );
      }
    }
    this.#discard();
    part(document, "#choose").focus();
  }

  #discard() {
    this.#close();
    this.recording?.drop();
    cards.delete(this.record.id);
    history.forget(this);
    history.forget(this.transcript);
    this.element.remove();
    this.#stub.remove();
  }
}
