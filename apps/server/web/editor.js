// The editor of the open card: the picture, the waveform and the lines, kept in step.
//
// Commands act on the current line. That is the one with the focus, or else the last that was played.
import { bindCommands } from "./commands.js";
import { copyOf, messageOf, part, setText } from "./dom.js";
import * as history from "./history.js";
import { placedWords, shown } from "./lines.js";
import { List } from "./list.js";
import { Player } from "./player.js";
import { Search } from "./search.js";
import { Speakers } from "./speakers.js";
import { Subtitles } from "./subtitles.js";
import { bindTyping } from "./typing.js";
import { Waveform } from "./waveform.js";

/**
 * @import {Card} from "./card.js"
 * @import {Line} from "./lines.js"
 * @import {Row} from "./row.js"
 * @import {Changes, Listener} from "./transcript.js"
 */

const leftAlone = 4000; // Milliseconds for which the list stays where someone has typed or scrolled.

/**
 * Where the last difference ends in `after`.
 * @param {string} before
 * @param {string} after
 */
function endOfChange(before, after) {
  let same = 0;
  while (
    same < Math.min(before.length, after.length) &&
    before.at(-1 - same) === after.at(-1 - same)
  ) {
    ++same;
  }
  return after.length - same;
}

export class Editor {
  element = copyOf("editor");
  #stopper = new AbortController();
  signal = this.#stopper.signal;

  /** @type {number | undefined} */
  #current;
  /** @type {{line?: Line, from?: number}} The word that is being spoken. */
  #spoken = {};
  #touched = -Infinity;

  /** @param {Card} card */
  constructor(card) {
    const { element } = this;
    this.card = card;
    this.transcript = card.transcript;
    this.player = new Player(element, (time) => this.#showTime(time));
    this.list = new List(part(element, ".lines"), this.transcript, (row, line) =>
      this.#draw(row, line),
    );
    const canvas = part(element, "canvas", HTMLCanvasElement);
    this.waveform = new Waveform(canvas, this.transcript, (time) => this.jump(time));
    this.search = new Search(part(element, ".search", HTMLFormElement), this);
    this.subtitles = new Subtitles(this);
    this.speakers = new Speakers(part(element, ".speakers"), this.transcript);

    const slider = part(element, ".position", HTMLInputElement);
    slider.oninput = () => this.jump(slider.valueAsNumber);
    for (const type of ["wheel", "touchmove", "pointerdown", "input"]) {
      const touch = () => (this.#touched = performance.now());
      this.list.element.addEventListener(type, touch, { passive: true });
    }
    for (const form of element.querySelectorAll("form")) {
      form.onsubmit = (event) => event.preventDefault();
    }
    element.classList.toggle("live", card.record.live);
    if (card.record.live) this.list.element.role = "log";
    bindTyping(this);
    bindCommands(this);
    this.transcript.listeners.add(this.#onChange);
  }

  /** Once the element is in the document. */
  start() {
    this.speakers.draw();
    this.list.open();
    this.drawCard();
    this.loadRecording();
    this.#drawButtons();
    if (this.transcript.lines.length > 0) this.list.reveal(this.transcript.lines[0]);
    this.#showTime(0);
  }

  close() {
    this.#stopper.abort();
    this.transcript.listeners.delete(this.#onChange);
    this.transcript.endTyping();
    this.player.load(undefined);
    this.waveform.close();
    this.list.close();
    this.element.remove();
  }

  /** Takes over what has changed in the card's record. */
  drawCard() {
    this.list.element.lang = this.card.record.lang;
    this.#measure();
    this.subtitles.drawRules();
    if (this.card.recording?.isChosenSound) this.player.useServerSound();
  }

  async loadRecording() {
    const { recording } = this.card;
    this.player.load(recording);
    this.waveform.peaks = new Uint8Array();
    if (!recording) return;
    try {
      const peaks = await (await recording.get("waveform")).arrayBuffer();
      if (recording === this.card.recording) this.waveform.peaks = new Uint8Array(peaks);
      this.#measure();
    } catch (error) {
      if (recording === this.card.recording) this.say(`There is no waveform. ${messageOf(error)}`);
    }
  }

  /** @returns {Line | undefined} */
  get line() {
    const { transcript } = this;
    return transcript.get(this.#current) ?? transcript.at(this.player.time) ?? transcript.lines[0];
  }

  set line(line) {
    if (line?.key === this.#current) return;
    this.#current = this.waveform.current = line?.key;
    for (const [key, row] of this.list.rows) row.current = key === this.#current;
  }

  /** The selection or the caret, if it is in the text of the current line. */
  get selection() {
    const row = this.list.rows.get(this.line?.key ?? NaN);
    return row?.text === document.activeElement ? row.selection : undefined;
  }

  /** Where a search goes on from. A word that starts at the caret is still ahead. */
  get place() {
    const { line, selection } = this;
    if (!line) return undefined;
    if (!selection) return { line, offset: -1 };
    return { line, offset: selection.from - (selection.from === selection.to ? 0.5 : 0) };
  }

  /**
   * The outcome of a command.
   * @param {string} text
   */
  say(text) {
    setText(part(this.element, ".said"), text);
  }

  /**
   * Moves the playhead, and brings the list there.
   * @param {number} time
   */
  jump(time) {
    this.#touched = -Infinity;
    this.player.seek(time);
    const line = this.transcript.at(this.player.time) ?? this.transcript.lines[0];
    if (line) this.list.reveal(line);
  }

  /**
   * Makes a line the current one, and moves the playhead to a place in its text.
   * @param {Line} line
   * @param {number} offset
   */
  goTo(line, offset) {
    const word = placedWords(line).findLast(({ from }) => from <= offset);
    this.player.seek(word?.start ?? line.start);
    this.line = line;
    this.list.reveal(line);
  }

  /**
   * Puts the caret in a line, and leaves playback alone.
   * @param {Line} line
   * @param {number} from
   * @param {number} to
   */
  select(line, from, to = from) {
    this.line = line;
    this.#touched = performance.now();
    const row = this.list.reveal(line);
    row.select(from, to);
    row.element.scrollIntoView({ block: "nearest" });
  }

  /**
   * Shows the first line that an undo or a redo has changed.
   * @param {Changes} changes
   * @param {Changes} before
   */
  showChange(changes, before) {
    const [line] = [...changes.values()].filter((line) => line !== undefined);
    const current = changes.get(this.#current ?? NaN) ?? line ?? this.line;
    if (!current) return;
    const old = before.get(current.key);
    const inField = document.activeElement instanceof HTMLInputElement;
    if (inField && old?.text === current.text) this.list.reveal(current);
    else this.select(current, endOfChange(old ? shown(old) : "", shown(current)));
  }

  /** @type {Listener} */
  #onChange = (changes, before, cause) => {
    const { element } = this.list;
    const atEnd =
      cause === "arrival" && element.scrollTop + element.clientHeight > element.scrollHeight - 60;
    const relabelled = [...changes].some(
      ([key, line]) => line?.speaker !== before.get(key)?.speaker,
    );
    const recoloured = relabelled && this.speakers.draw();
    this.list.update(changes, before);
    if (recoloured) this.list.redraw();
    const newest = this.transcript.lines.at(-1);
    if (atEnd && newest && this.card.record.live) this.list.reveal(newest);
    if (cause === "edit" || cause === "history") this.say("");
    this.#measure();
    this.#drawButtons();
    this.search.count();
    this.waveform.redraw();
    this.subtitles.update([...changes.values(), ...before.values()]);
  };

  #measure() {
    const spoken = this.transcript.lines.at(-1)?.end ?? 0;
    this.player.length = Math.max(this.card.record.summary.duration, spoken);
    this.waveform.show(this.player.time, this.player.duration);
  }

  #drawButtons() {
    const button = (/** @type {string} */ name) => part(this.element, `[data-command=${name}]`);
    button("undo").ariaDisabled = String(!history.canUndo(this.transcript));
    button("redo").ariaDisabled = String(!history.canRedo(this.transcript));
  }

  /**
   * @param {Row} row
   * @param {Line} line
   */
  #draw(row, line) {
    row.show(line, this.subtitles.limits);
    row.current = line.key === this.#current;
    row.mark("found", this.search.matches(line));
    row.mark("chosen", this.search.chosenIn(line));
    row.mark("spoken", []);
  }

  /** @param {number} time */
  #showTime(time) {
    if (this.signal.aborted) return;
    this.waveform.show(time, this.player.duration);
    this.subtitles.show(time);
    const latest = this.transcript.at(time);
    const line = latest && time < latest.end ? latest : undefined;
    if (line && !this.list.rowOf(document.activeElement)) this.line = line;

    const word = line && placedWords(line).findLast(({ start }) => start <= time + 0.01);
    if (line === this.#spoken.line && word?.from === this.#spoken.from) return;
    const free = performance.now() - this.#touched > leftAlone;
    if (line && this.player.playing && free) this.list.reveal(line);
    this.list.rows.get(this.#spoken.line?.key ?? NaN)?.mark("spoken", []);
    if (line && word) this.list.rows.get(line.key)?.mark("spoken", [word]);
    this.#spoken = { line, from: word?.from };
  }
}
