// One line on the page. Its text is plain text nodes, and words are marked with highlights, so
// nothing is redrawn under the caret while someone types or composes.
import { copyOf, part, setText } from "./dom.js";
import { faultsOf } from "./fit.js";
import { doubtfulWords, shown } from "./lines.js";
import { hueOf } from "./speakers.js";
import { stamp } from "./time.js";

/**
 * @import {Line, Span} from "./lines.js"
 * @typedef {"doubtful" | "found" | "spoken" | "chosen"} Mark
 */

/** @type {Mark[]} Later ones are drawn over earlier ones. */
const marks = ["doubtful", "found", "spoken", "chosen"];
for (const mark of marks) CSS.highlights?.set(mark, new Highlight());

export class Row {
  element = copyOf("line");
  text = part(this.element, ".words");
  line;
  /** @type {Map<Mark, StaticRange[]>} */
  #ranges = new Map();

  /** @param {Line} line */
  constructor(line) {
    this.line = line;
    this.element.dataset.key = String(line.key);
  }

  /**
   * @param {Line} line
   * @param {import("./fit.js").Limits} limits
   */
  show(line, limits) {
    this.line = line;
    const values = { start: stamp(line.start), end: stamp(line.end), speaker: line.speaker ?? "" };
    for (const [name, value] of Object.entries(values)) {
      const field = this.field(name);
      if (field.defaultValue !== value) field.value = field.defaultValue = value;
    }
    this.element.style.setProperty("--hue", String(hueOf(line.speaker)));
    this.element.classList.toggle("hours", line.end >= 3600);
    setText(this.text, shown(line));
    this.mark("doubtful", doubtfulWords(line));
    setText(part(this.element, ".faults"), faultsOf(line, limits).join(", "));
  }

  /** @param {boolean} current Tab stops only in the current line, so that it can leave the list. */
  set current(current) {
    this.element.classList.toggle("current", current);
    for (const field of [this.text, ...this.element.querySelectorAll("input")])
      field.tabIndex = current ? 0 : -1;
  }

  /** @param {string} name */
  field(name) {
    return part(this.element, `.${name}`, HTMLInputElement);
  }

  remove() {
    for (const mark of marks) this.mark(mark, []);
    this.element.remove();
  }

  /**
   * @param {Mark} mark
   * @param {Span[]} spans
   */
  mark(mark, spans) {
    const highlight = CSS.highlights?.get(mark);
    for (const range of this.#ranges.get(mark) ?? []) highlight?.delete(range);
    const ranges = spans.map(({ from, to }) => {
      const [startContainer, startOffset] = this.#pointAt(from);
      const [endContainer, endOffset] = this.#pointAt(to);
      return new StaticRange({ startContainer, startOffset, endContainer, endOffset });
    });
    for (const range of ranges) highlight?.add(range);
    this.#ranges.set(mark, ranges);
  }

  /** @returns {Span | undefined} The selection or the caret, if it is in this line's text. */
  get selection() {
    const range = getSelection()?.rangeCount ? getSelection()?.getRangeAt(0) : undefined;
    if (!range || !this.text.contains(range.commonAncestorContainer)) return undefined;
    const before = new Range();
    before.setStart(this.text, 0);
    before.setEnd(range.startContainer, range.startOffset);
    const from = before.toString().length;
    return { from, to: from + range.toString().length };
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  select(from, to = from) {
    this.text.focus({ preventScroll: true });
    getSelection()?.setBaseAndExtent(...this.#pointAt(from), ...this.#pointAt(to));
  }

  /**
   * Whether the caret is in the first or the last of the rows that the text wraps into.
   * @param {1 | -1} step
   */
  isCaretAtEdge(step) {
    const caret = getSelection()?.getRangeAt(0).getClientRects()[0];
    if (!caret) return true;
    const box = this.text.getBoundingClientRect();
    return (step < 0 ? caret.top - box.top : box.bottom - caret.bottom) < caret.height;
  }

  /**
   * @param {number} offset
   * @returns {[Node, number]}
   */
  #pointAt(offset) {
    const nodes = document.createTreeWalker(this.text, NodeFilter.SHOW_TEXT);
    for (let node; (node = nodes.nextNode()); offset -= node.textContent?.length ?? 0) {
      if (offset <= (node.textContent?.length ?? 0)) return [node, offset];
    }
    return [this.text, this.text.childNodes.length];
  }
}
