// The card of one recording or live session.
import { ask } from "./api.js";
import { Transcript } from "./transcript.js";

const unsaved = new Set();

window.addEventListener("beforeunload", (event) => {
  if (unsaved.size > 0) event.preventDefault();
});

export class Card {
  summary = { language: null, duration: 0 };
  #stopper = new AbortController();
  signal = this.#stopper.signal;

  // `file` is what the player plays; a live session has none.
  constructor(title, file) {
    this.element = document.getElementById("result").content.firstElementChild.cloneNode(true);
    this.name = file ? title.replace(/(.)\.[^.]*$/, "$1") : "captions";
    this.element.setAttribute("aria-label", title);
    this.part("h2").textContent = title;

    const audio = this.part("audio");
    const play = (seconds) => {
      audio.currentTime = seconds;
      audio.play().catch(() => {});
    };
    this.transcript = new Transcript(this.part(".transcript"), file && play, () => unsaved.add(this));
    audio.onloadedmetadata = () => {
      audio.hidden = false;
      this.element.classList.add("playable");
    };
    audio.ontimeupdate = () => this.transcript.showTime(audio.currentTime);
    if (file) audio.src = URL.createObjectURL(file);

    this.part(".stop").onclick = () => this.#stopper.abort();
    this.part(".download").onclick = () => this.#download().catch((error) => this.warn(error.message));
    this.part(".edit").onclick = ({ target }) => {
      const editing = target.getAttribute("aria-pressed") !== "true";
      target.setAttribute("aria-pressed", editing);
      this.transcript.editing = editing;
    };
    this.part(".remove").onclick = () => {
      unsaved.delete(this);
      URL.revokeObjectURL(audio.src);
      this.element.remove();
      document.getElementById("choose").focus();
    };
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
    this.transcript.add(segment);
    this.summary.duration = Math.max(this.summary.duration, segment.end);
    this.part(".tools").hidden = false;
    unsaved.add(this);
  }

  warn(text) {
    this.part(".warnings").appendChild(document.createElement("li")).textContent = text;
  }

  finish(status, failed = false) {
    const hadFocus = document.activeElement === this.part(".stop");
    this.show(status);
    this.element.classList.toggle("failed", failed);
    this.part("progress").hidden = this.part(".stop").hidden = true;
    this.part(".remove").hidden = false;
    this.part(".preview").textContent = "";
    if (hadFocus) this.part(".remove").focus();
  }

  async #download() {
    const format = this.part(".format").value;
    const segments = this.transcript.segments.filter((segment) => segment.text);
    const body = JSON.stringify({ ...this.summary, segments });
    const response = await ask(`harken/format?format=${format}`, body);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([await response.blob()], { type: "application/octet-stream" }));
    link.download = `${this.name}.${format}`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    unsaved.delete(this);
  }
}
