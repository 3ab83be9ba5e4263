// The lines of one transcript, in order of their starts. Every edit is a step of the page's history.
import * as history from "./history.js";
import { withText } from "./lines.js";

/**
 * @import {Line} from "./lines.js"
 * @typedef {Map<number, Line | undefined>} Changes By key. A line that is absent is undefined.
 * @typedef {"edit" | "history" | "arrival" | "storage"} Cause
 * @typedef {(changes: Changes, before: Changes, cause: Cause) => void} Listener
 */

/**
 * @param {Line[]} lines
 * @returns {Changes}
 */
export const changesOf = (lines) => new Map(lines.map((line) => [line.key, line]));

export class Transcript {
  /** @type {Line[]} */
  lines = [];
  /** @type {Set<Listener>} */
  listeners = new Set();
  revision = 0;
  /** @type {Map<number, Line>} */
  #byKey = new Map();
  /** @type {Line | undefined} As it was before the keystrokes that are being gathered in one step. */
  #typedIn;
  #lastKey = 0;

  /** Keys rise, and two tabs do not choose the same one. */
  newKey() {
    this.#lastKey = Math.max(
      this.#lastKey + 1,
      Date.now() * 1000 + Math.floor(Math.random() * 1000),
    );
    return this.#lastKey;
  }

  /** @param {number | undefined} key */
  get(key) {
    return key === undefined ? undefined : this.#byKey.get(key);
  }

  /**
   * How many lines come before this place.
   * @param {{start: number, key?: number}} place
   */
  indexOf({ start, key = -Infinity }) {
    let [low, high] = [0, this.lines.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      const line = this.lines[middle];
      if (line.start < start || (line.start === start && line.key < key)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * @param {Line} line
   * @param {number} step
   * @returns {Line | undefined}
   */
  beside(line, step) {
    return this.lines[this.indexOf(line) + step];
  }

  /**
   * The last line that has started by then. A player's time may be a little short of that asked for.
   * @param {number} time
   * @returns {Line | undefined}
   */
  at(time) {
    return this.lines[this.indexOf({ start: time + 0.001 }) - 1];
  }

  /**
   * The nearest of the things that `within` finds in a line, after or before a place. It goes round.
   * @template {{from: number}} Found
   * @param {(line: Line) => Found[]} within
   * @param {{line: Line, offset: number}} place
   * @param {1 | -1} step
   */
  seek(within, place, step) {
    const { length } = this.lines;
    const first = this.indexOf(place.line);
    for (let gone = 0; gone <= length; ++gone) {
      const line = this.lines[(first + step * gone + length) % length];
      const ahead = within(line).filter(({ from }) => gone > 0 || step * (from - place.offset) > 0);
      const found = ahead.at(step > 0 ? 0 : -1);
      if (found) return { line, ...found };
    }
    return undefined;
  }

  /**
   * Changes lines without a step in the history, and returns what would change them back.
   * @param {Changes} changes
   * @param {Cause} cause
   */
  put(changes, cause) {
    const before = this.#apply(changes);
    // Undo must not take away what another tab wrote.
    if (cause === "storage") history.forgetLines(this, changes.keys());
    if (cause !== "edit" && changes.has(this.#typedIn?.key ?? NaN)) this.endTyping();
    for (const listener of this.listeners) listener(changes, before, cause);
    return before;
  }

  /**
   * @param {Line[]} lines New or changed.
   * @param {Line[]} removed
   */
  edit(lines, removed = []) {
    this.endTyping();
    const changes = changesOf(lines.filter((line) => line !== this.get(line.key)));
    for (const { key } of removed) changes.set(key, undefined);
    if (changes.size === 0) return;
    /** @type {Changes} */
    let held;
    const turn = () => {
      this.endTyping();
      held = this.put(held, "history");
    };
    history.record({ owner: this, keys: [...changes.keys()], undo: turn, redo: turn });
    held = this.put(changes, "edit");
  }

  /**
   * Keystrokes in one line make one step, until `endTyping`.
   * @param {Line} line
   * @param {string} text
   */
  type(line, text) {
    if (this.#typedIn?.key === line.key) {
      this.put(changesOf([withText(this.#typedIn, text)]), "edit");
    } else if (withText(line, text) !== line) {
      this.edit([withText(line, text)]);
      this.#typedIn = line;
    }
  }

  endTyping() {
    this.#typedIn = undefined;
  }

  /** @param {Changes} changes */
  #apply(changes) {
    /** @type {Changes} */
    const before = new Map();
    for (const [key, line] of changes) {
      const old = this.#byKey.get(key);
      before.set(key, old);
      if (old) this.lines.splice(this.indexOf(old), 1);
      if (line) this.lines.splice(this.indexOf(line), 0, line);
      if (line) this.#byKey.set(key, line);
      else this.#byKey.delete(key);
    }
    ++this.revision;
    return before;
  }
}
