// Subtitles over the picture, and downloads. The server shapes both, so the picture shows what the
// file will hold. For the picture it gets only the lines around the playhead.
import { convert, readTranscript } from "./api.js";
import { capitalised, counted, make, messageOf, part, saveFile, stemOf, valuesOf } from "./dom.js";
import { fitted } from "./fit.js";
import { linesOfCues } from "./lines.js";
import { parseTime } from "./time.js";

/**
 * @import {Editor} from "./editor.js"
 * @import {Line} from "./lines.js"
 */

const stretch = 60; // Seconds of subtitles that are asked for at once,
const margin = 45; // with this much on each side, because cues depend on their neighbours.
const settling = 200; // Milliseconds without a keystroke before they are asked for again.

/** @param {string} file WebVTT as Harken writes it. */
function cuesOf(file) {
  const blocks = [...file.matchAll(/^(\S+) --> (\S+).*\n((?:[^\n]+\n)+)/gm)];
  return blocks.map(([, start, end, text]) => ({
    start: parseTime(start) ?? 0,
    end: parseTime(end) ?? 0,
    text: text.trimEnd(),
  }));
}

/**
 * The browser's reader of cues makes only text, and spans that style it or name its speaker.
 * @param {string} text
 */
function drawnCue(text) {
  const nodes = new VTTCue(0, 1, text).getCueAsHTML();
  for (const styled of nodes.querySelectorAll("[class]")) styled.removeAttribute("class");
  return make("p", {}, make("span", {}, nodes));
}

export class Subtitles {
  #editor;
  #form;
  #screen;
  /** @type {ReturnType<typeof cuesOf>} */
  #cues = [];
  #from = NaN; // The start of the stretch that was last asked for.
  #shown = "";
  #timer = 0;
  #requests = 0;

  /** @param {Editor} editor */
  constructor(editor) {
    this.#editor = editor;
    this.#screen = part(editor.element, ".cues");
    this.#form = part(editor.element, ".rules", HTMLFormElement);
    this.#form.onchange = () => {
      if (this.#form.reportValidity()) editor.card.update({ rules: valuesOf(this.#form) });
    };
  }

  get limits() {
    const limit = (/** @type {string} */ name) =>
      Number(this.#rules[name] || part(this.#form, `[name=${name}]`, HTMLInputElement).placeholder);
    return {
      width: limit("max_line_width"),
      rows: limit("max_line_count"),
      shortest: limit("min_seconds"),
      seconds: limit("max_seconds"),
      speed: limit("max_reading_speed"),
    };
  }

  get #rules() {
    return this.#editor.card.record.rules ?? {};
  }

  // The offset is for another copy's clock, and not for this recording's.
  get #rulesHere() {
    return { ...this.#rules, offset: "" };
  }

  // Opened subtitles do not say where their recording ends, which the server tells by a duration
  // that ends with the last of them.
  get #duration() {
    const { card, player } = this.#editor;
    const { settings, summary } = card.record;
    return settings || !player.recorded ? summary.duration : player.duration + 0.0001;
  }

  drawRules() {
    const fields = [...this.#form.querySelectorAll("input")];
    const changed = fields.filter(
      ({ name, defaultValue }) => defaultValue !== (this.#rules[name] ?? ""),
    );
    for (const field of changed) field.value = field.defaultValue = this.#rules[field.name] ?? "";
    if (changed.length === 0) return;
    this.#editor.list.redraw();
    this.#askSoon(0);
  }

  /** @param {(Line | undefined)[]} lines That have changed. */
  update(lines) {
    if (lines.some((line) => line && this.#isNear(line))) this.#askSoon(settling);
  }

  /** @param {number} time */
  show(time) {
    const from = time - (time % stretch);
    if (from !== this.#from) {
      this.#from = from;
      this.#askSoon(20);
    }
    const now = time + 0.001;
    const texts = this.#cues
      .filter(({ start, end }) => start <= now && now < end)
      .map(({ text }) => text);
    if (texts.join("\n") === this.#shown) return;
    this.#shown = texts.join("\n");
    this.#screen.replaceChildren(...texts.map(drawnCue));
  }

  async download() {
    const { card, transcript, element } = this.#editor;
    const { title, live, warnings } = card.record;
    const format = part(element, ".format", HTMLSelectElement).value;
    const { revision } = transcript;
    if (!this.#form.reportValidity()) return this.#editor.say("A subtitle rule is not valid.");
    try {
      const reply = await this.#convert(transcript.lines, format, this.#rules, warnings);
      saveFile(reply.file, `${live ? "captions" : stemOf(title)}.${format}`);
      const fresh = reply.warnings.filter((warning) => !warnings.includes(warning));
      this.#editor.say(fresh.map((warning) => `${capitalised(warning)}.`).join(" "));
      if (revision === transcript.revision) card.noteDownload();
    } catch (error) {
      this.#editor.say(messageOf(error));
    }
  }

  /** Makes a line of each subtitle, so that each can be timed and worded by itself. */
  async cut() {
    const { transcript } = this.#editor;
    const { revision } = transcript;
    try {
      const { file } = await this.#convert(transcript.lines, "vtt", this.#rulesHere);
      const { segments } = await readTranscript(file);
      if (revision !== transcript.revision)
        throw new Error("the text changed meanwhile. Try again.");
      // Lines of a script that were not heard have no cues, and stay.
      const written = transcript.lines.filter(
        ({ unspoken, start, end }) => !unspoken || end > start,
      );
      transcript.edit(
        linesOfCues(written, segments, () => transcript.newKey()),
        written,
      );
      this.#editor.jump(this.#editor.player.time);
      this.#editor.say(`Made ${counted(segments.length, "subtitle")}.`);
    } catch (error) {
      this.#editor.say(messageOf(error));
    }
  }

  /**
   * @param {Line[]} lines
   * @param {string} format
   * @param {Record<string, string>} rules
   * @param {string[]} warnings
   */
  #convert(lines, format, rules, warnings = []) {
    const { limits } = this;
    const segments = lines
      .filter(({ text }) => text.trim())
      .map((line, id) => ({ ...fitted(line, limits), id }));
    const { summary } = this.#editor.card.record;
    const body = JSON.stringify({ ...summary, duration: this.#duration, warnings, segments });
    return convert(body, { ...rules, format });
  }

  /** @param {Line} line */
  #isNear({ start, end }) {
    return end > this.#from - margin && start < this.#from + stretch + margin;
  }

  /** @param {number} delay */
  #askSoon(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#ask(), delay);
  }

  async #ask() {
    const { transcript, player, signal, card } = this.#editor;
    if (signal.aborted || card.record.live) return;
    const request = ++this.#requests;
    const lines = transcript.lines.filter((line) => this.#isNear(line));
    let file = "";
    try {
      file = await (await this.#convert(lines, "vtt", this.#rulesHere)).file.text();
    } catch (error) {
      this.#editor.say(`The subtitles cannot be shown. ${messageOf(error)}`);
    }
    if (request !== this.#requests) return;
    this.#cues = cuesOf(file);
    this.show(player.time);
  }
}
