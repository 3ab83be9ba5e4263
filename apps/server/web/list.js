// The scrolling list of lines. It is made of a section for each minute that has any, and only the
// sections near the view have rows, so a day of speech costs the browser little more than a minute.
import { make } from "./dom.js";
import { Row } from "./row.js";

/**
 * @import {Line} from "./lines.js"
 * @import {Changes, Transcript} from "./transcript.js"
 */

const sectionSeconds = 60;
const usualRowHeight = 62; // Pixels.

/** @param {Line} line */
const sectionOf = (line) => Math.floor(line.start / sectionSeconds);

export class List {
  element;
  /** @type {Map<number, Row>} By key. */
  rows = new Map();
  #transcript;
  #draw;
  /** @type {Map<number, HTMLElement>} */
  #sections = new Map();
  /** @type {Set<number>} Those that have rows. */
  #filled = new Set();
  #views;

  /**
   * @param {HTMLElement} element
   * @param {Transcript} transcript
   * @param {(row: Row, line: Line) => void} draw
   */
  constructor(element, transcript, draw) {
    this.element = element;
    this.#transcript = transcript;
    this.#draw = draw;
    this.#views = new IntersectionObserver((entries) => this.#onView(entries), {
      root: element,
      rootMargin: "100% 0px",
    });
  }

  open() {
    for (const number of new Set(this.#transcript.lines.map(sectionOf))) this.#arrange(number);
  }

  close() {
    this.#views.disconnect();
    for (const row of this.rows.values()) row.remove();
  }

  /**
   * @param {Changes} changes
   * @param {Changes} before
   */
  update(changes, before) {
    const focused = document.activeElement;
    for (const [key, line] of changes) {
      const row = this.rows.get(key);
      if (!row) continue;
      if (line) {
        this.#draw(row, line);
        this.#filled.add(sectionOf(line));
      } else {
        this.rows.delete(key);
        row.remove();
      }
    }
    const touched = [...changes.values(), ...before.values()].filter((line) => line !== undefined);
    for (const number of new Set(touched.map(sectionOf))) this.#arrange(number);
    // Moving a row takes the focus from it.
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus();
  }

  redraw() {
    for (const row of this.rows.values()) this.#draw(row, row.line);
  }

  /** @param {EventTarget | null} target */
  rowOf(target) {
    const element = target instanceof Element ? target.closest(".line") : null;
    return element instanceof HTMLElement ? this.rows.get(Number(element.dataset.key)) : undefined;
  }

  /**
   * Scrolls the list, and not the page, until the line is in view.
   * @param {Line} line
   */
  reveal(line) {
    // With its neighbours filled first, nothing in view changes its height afterwards.
    const index = this.#transcript.indexOf(line);
    const near = this.#transcript.lines.slice(Math.max(0, index - 12), index + 12);
    for (const number of new Set(near.map(sectionOf))) this.#fill(number);
    const row = /** @type {Row} */ (this.rows.get(line.key));
    const view = this.element.getBoundingClientRect();
    const box = row.element.getBoundingClientRect();
    if (box.top < view.top || box.bottom > view.bottom) {
      this.element.scrollTop += box.top - view.top - Math.max(0, view.height - box.height) / 3;
    }
    return row;
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #onView(entries) {
    for (const { target, isIntersecting } of entries) {
      const number = Number(/** @type {HTMLElement} */ (target).dataset.number);
      if (this.#sections.get(number) !== target) continue;
      if (isIntersecting) this.#fill(number);
      else this.#empty(number);
    }
  }

  /** @param {number} number */
  #fill(number) {
    if (this.#filled.has(number)) return;
    this.#filled.add(number);
    this.#arrange(number);
  }

  /** @param {number} number */
  #empty(number) {
    const section = this.#sections.get(number);
    if (!section || section.contains(document.activeElement) || !this.#filled.delete(number))
      return;
    section.style.height = `${section.getBoundingClientRect().height}px`;
    for (const { key } of this.#linesOf(number)) {
      this.rows.get(key)?.remove();
      this.rows.delete(key);
    }
  }

  /** @param {number} number */
  #linesOf(number) {
    const at = (/** @type {number} */ n) => this.#transcript.indexOf({ start: n * sectionSeconds });
    return this.#transcript.lines.slice(at(number), at(number + 1));
  }

  /**
   * Brings a section in line with the transcript, and moves only the rows that are out of place.
   * @param {number} number
   */
  #arrange(number) {
    const lines = this.#linesOf(number);
    const section = this.#sections.get(number) ?? this.#addSection(number);
    const filled = this.#filled.has(number);
    section.style.height = filled ? "" : `${lines.length * usualRowHeight}px`;
    if (lines.length === 0) {
      this.#views.unobserve(section);
      this.#sections.delete(number);
      this.#filled.delete(number);
      section.remove();
    }
    if (!filled) return;
    let next = section.firstElementChild;
    for (const line of lines) {
      const { element } = this.rows.get(line.key) ?? this.#addRow(line);
      if (element === next) next = next.nextElementSibling;
      else section.insertBefore(element, next);
    }
  }

  /** @param {number} number */
  #addSection(number) {
    const section = make("div");
    section.dataset.number = String(number);
    let previous = /** @type {HTMLElement | null} */ (this.element.lastElementChild);
    while (previous && Number(previous.dataset.number) > number) {
      previous = /** @type {HTMLElement | null} */ (previous.previousElementSibling);
    }
    if (previous) previous.after(section);
    else this.element.prepend(section);
    this.#sections.set(number, section);
    this.#views.observe(section);
    return section;
  }

  /** @param {Line} line */
  #addRow(line) {
    const row = new Row(line);
    this.rows.set(line.key, row);
    this.#draw(row, line);
    return row;
  }
}
