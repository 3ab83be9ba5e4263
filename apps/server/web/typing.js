// What keys and clicks do within the rows of the list.
import { mergeWith, retime, splitLine } from "./commands.js";
import { shortcutOf } from "./keys.js";
import { accepted, shown, withSpeaker, withText } from "./lines.js";
import { parseTime } from "./time.js";

/**
 * @import {Editor} from "./editor.js"
 * @import {Line} from "./lines.js"
 * @import {Row} from "./row.js"
 */

/** @type {Record<string, number>} Seconds. */
const nudges = { ArrowUp: 0.1, ArrowDown: -0.1, "Shift+ArrowUp": 1, "Shift+ArrowDown": -1 };

/**
 * Splits the line at the caret, or accepts the selected words as they are.
 * @param {Editor} editor
 * @param {Row} row
 */
function enter(editor, { line, selection }) {
  editor.transcript.endTyping();
  if (!selection) return;
  const { from, to } = selection;
  if (from < to) {
    editor.transcript.edit([accepted(line, selection)]);
    editor.select(line, from, to);
  } else if (shown(line).slice(0, from).trim() && shown(line).slice(from).trim()) {
    splitLine(editor);
  }
}

/**
 * Returns whether there was text on both sides.
 * @param {Editor} editor
 * @param {Line} line
 * @param {number} offset
 */
function breakLine(editor, line, offset) {
  const [head, tail] = [
    shown(line).slice(0, offset).trimEnd(),
    shown(line).slice(offset).trimStart(),
  ];
  if (!head || !tail) return false;
  editor.transcript.edit([withText(line, `${head}\n${tail}`)]);
  editor.select(line, head.length + 1);
  return true;
}

/**
 * Returns whether it has taken the key.
 * @param {Editor} editor
 * @param {Row} row
 * @param {string} shortcut
 */
function keyInText(editor, row, shortcut) {
  const { line, selection } = row;
  if (/(Arrow\w+|Home|End|Ctrl\+A)$/.test(shortcut)) editor.transcript.endTyping();
  if (shortcut === "Escape") editor.list.element.focus();
  if (!selection || selection.from < selection.to) return false;
  if (shortcut === "Shift+Enter") return breakLine(editor, line, selection.from);
  if (shortcut === "Backspace" && selection.from === 0) return mergeWith(editor, -1);
  if (shortcut === "Delete" && selection.from === shown(line).length) return mergeWith(editor, 1);

  const step = shortcut === "ArrowUp" ? -1 : 1;
  if (!/^Arrow(Up|Down)$/.test(shortcut) || !row.isCaretAtEdge(step)) return false;
  const other = editor.transcript.beside(line, step);
  if (!other) return false;
  editor.select(other, step < 0 ? shown(other).length : 0);
  if (!editor.player.playing) editor.player.seek(other.start);
  return true;
}

/**
 * @param {Editor} editor
 * @param {Row} row
 * @param {HTMLInputElement} field
 * @param {number} nudge
 */
function takeField(editor, { line }, field, nudge = 0) {
  const typed = field.value.trim();
  field.value = field.defaultValue;
  if (typed === field.value && !nudge) return;
  if (field.name === "speaker") return editor.transcript.edit([withSpeaker(line, typed)]);
  const time = parseTime(typed);
  if (time === undefined) return editor.say(`“${typed}” is not a time. Type one like 1:02.5.`);
  const side = field.name === "start" ? "start" : "end";
  if (retime(editor, line, side, Math.max(0, time + nudge)) && !editor.player.playing) {
    // Just short of its end, the picture still has the line.
    editor.player.seek(time + nudge - (side === "end" ? 0.02 : 0));
  }
}

/** @param {Editor} editor */
export function bindTyping(editor) {
  const { list, transcript, player } = editor;
  /**
   * @template {keyof HTMLElementEventMap} Type
   * @param {Type} type
   * @param {(row: Row, event: HTMLElementEventMap[Type]) => void} listener
   */
  const on = (type, listener) =>
    list.element.addEventListener(type, (event) => {
      const row = list.rowOf(event.target);
      if (row) listener(row, event);
    });

  on("focusin", ({ line, element }) => {
    const elsewhere = !element.classList.contains("current");
    editor.line = line;
    if (elsewhere && !player.playing) player.seek(line.start);
  });
  on("focusout", () => transcript.endTyping());
  on("click", (row, { target }) => {
    transcript.endTyping();
    const { line, selection } = row;
    if (target === row.text && selection) editor.goTo(line, selection.from);
    if (!(target instanceof HTMLButtonElement)) return;
    player.seek(line.start);
    player.play();
  });

  on("input", (row, { target }) => {
    if (target === row.text) transcript.type(row.line, row.text.textContent ?? "");
  });
  // Phones' keyboards tell of Enter only in this way.
  on("beforeinput", (row, event) => {
    if (event.target !== row.text || !/^insert(Paragraph|LineBreak)$/.test(event.inputType)) return;
    event.preventDefault();
    enter(editor, row);
  });
  on("paste", (row, event) => {
    if (!row.text.contains(/** @type {Node} */ (event.target))) return;
    event.preventDefault();
    const text = event.clipboardData?.getData("text/plain") ?? "";
    transcript.endTyping();
    document.execCommand("insertText", false, text.replace(/\s+/g, " "));
    transcript.endTyping();
  });
  on("change", (row, { target }) => {
    if (target instanceof HTMLInputElement) takeField(editor, row, target);
  });

  list.element.addEventListener("keydown", (event) => {
    if (event.target !== list.element || shortcutOf(event) !== "Enter" || !editor.line) return;
    event.preventDefault();
    editor.select(editor.line, 0);
  });
  on("keydown", (row, event) => {
    const { target } = event;
    const shortcut = shortcutOf(event);
    if (target === row.text) {
      if (keyInText(editor, row, shortcut)) event.preventDefault();
    } else if (target instanceof HTMLInputElement) {
      const isSpeaker = target.name === "speaker";
      if (shortcut === "Escape") target.value = target.defaultValue;
      if (shortcut === "Enter" || (!isSpeaker && shortcut in nudges)) {
        event.preventDefault();
        takeField(editor, row, target, nudges[shortcut]);
        if (isSpeaker) editor.select(row.line, 0);
      }
    }
  });
}
