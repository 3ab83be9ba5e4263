// The editor's commands. One table gives each its shortcut, its button and its line in the help.
import { make, part, takeTypedValue } from "./dom.js";
import * as history from "./history.js";
import { shortcutName, shortcutOf } from "./keys.js";
import { doubtfulWords, merged, placedWords, shown, split, withTimes } from "./lines.js";
import { rounded } from "./time.js";

/**
 * @import {Editor} from "./editor.js"
 * @import {Line} from "./lines.js"
 * @typedef {{keys?: string, help: string, run: (editor: Editor) => unknown}} Command
 */

const skip = 2; // Seconds.
const newLineSeconds = 2;

/**
 * A start that passes the end takes the line with it. Returns whether the time was taken.
 * @param {Editor} editor
 * @param {Line} line
 * @param {"start" | "end"} side
 * @param {number} time
 */
export function retime(editor, line, side, time) {
  if (side === "end" && rounded(time) <= line.start) {
    editor.say("A line must end after it starts.");
    return false;
  }
  const length = line.end - line.start || newLineSeconds;
  const end = side === "end" ? time : rounded(time) < line.end ? line.end : time + length;
  const changed = withTimes(line, side === "start" ? time : line.start, end);
  editor.transcript.edit([changed]);
  editor.list.reveal(changed);
  return true;
}

/**
 * At the caret, or else before the word at the playhead.
 * @param {Editor} editor
 */
export function splitLine(editor) {
  const { line, transcript, player } = editor;
  if (!line) return;
  const played = placedWords(line).findLast(({ start }) => start <= player.time + 0.01);
  const halves = split(line, (editor.selection ?? played)?.from ?? 0, transcript.newKey());
  if (!halves) return editor.say("Put the caret where the line is to be split.");
  transcript.edit(halves);
  editor.select(halves[1], 0);
}

/**
 * Returns whether there was a line on that side.
 * @param {Editor} editor
 * @param {1 | -1} step
 */
export function mergeWith(editor, step) {
  const { line, transcript } = editor;
  const other = line && transcript.beside(line, step);
  if (!line || !other) return false;
  const [first, second] = step > 0 ? [line, other] : [other, line];
  const whole = merged(first, second);
  transcript.edit([whole], [second]);
  editor.select(whole, shown(whole).length - second.text.trim().length);
  return true;
}

/**
 * At the playhead, or after the line that is there.
 * @param {Editor} editor
 */
function addLine(editor) {
  const { transcript, player } = editor;
  const start = rounded(Math.max(player.time, transcript.at(player.time)?.end ?? 0));
  const room = (transcript.lines[transcript.indexOf({ start })]?.start ?? Infinity) - start;
  const end = rounded(start + (room > 0.3 ? Math.min(room, newLineSeconds) : newLineSeconds));
  const line = { key: transcript.newKey(), start, end, text: "" };
  transcript.edit([line]);
  editor.select(line, 0);
}

/** @param {Editor} editor */
function deleteLine(editor) {
  const { line, transcript } = editor;
  if (!line) return;
  const next = transcript.beside(line, 1) ?? transcript.beside(line, -1);
  transcript.edit([], [line]);
  if (next) editor.select(next, 0);
}

/**
 * @param {Editor} editor
 * @param {1 | -1} step
 */
function findDoubtful(editor, step) {
  const { place, transcript } = editor;
  const word = place && transcript.seek(doubtfulWords, place, step);
  if (!word) return editor.say("No doubtful words are left.");
  transcript.endTyping();
  // Without its punctuation, which a correction should keep.
  const text = shown(word.line).slice(word.from, word.to);
  const from = word.from + Math.max(0, text.search(/[\p{L}\p{N}]/u));
  editor.goTo(word.line, from);
  editor.select(word.line, from, word.from + (text.replace(/\p{P}+$/u, "").length || text.length));
  editor.say(
    `Harken is ${Math.round(word.probability * 100)}% sure. Retype it, or accept it with Enter.`,
  );
}

/** @param {Editor} editor */
function playLine({ line, player }) {
  if (!line) return;
  player.seek(line.start);
  player.play(line.end);
}

/** @param {Editor} editor */
function editSpeaker({ line, list }) {
  const field = line && list.reveal(line).field("speaker");
  field?.focus();
  field?.select();
}

/** @param {Editor} editor */
function find({ line, selection, search }) {
  search.open(line && selection ? shown(line).slice(selection.from, selection.to) : "");
}

/** @param {"start" | "end"} side */
const setHere = (side) => (/** @type {Editor} */ editor) =>
  editor.line && retime(editor, editor.line, side, editor.player.time);

/** @type {Record<string, Command>} */
const commands = {
  play: { keys: "Ctrl+Enter", help: "Play or pause", run: (e) => e.player.toggle() },
  replay: { keys: "Ctrl+Shift+Enter", help: "Play the current line", run: playLine },
  back: { keys: "Ctrl+,", help: "Go back 2 s", run: (e) => e.jump(e.player.time - skip) },
  forward: { keys: "Ctrl+.", help: "Go forward 2 s", run: (e) => e.jump(e.player.time + skip) },
  doubtful: {
    keys: "Ctrl+D",
    help: "Go to the next doubtful word",
    run: (e) => findDoubtful(e, 1),
  },
  doubtfulBefore: {
    keys: "Ctrl+Shift+D",
    help: "Go to the one before",
    run: (e) => findDoubtful(e, -1),
  },
  start: { keys: "Ctrl+I", help: "Start the line at the playhead", run: setHere("start") },
  end: { keys: "Ctrl+O", help: "End the line at the playhead", run: setHere("end") },
  split: { help: "Split the line at the caret", run: splitLine },
  merge: { keys: "Ctrl+J", help: "Merge the line with the next", run: (e) => mergeWith(e, 1) },
  add: { keys: "Ctrl+B", help: "Add a line at the playhead", run: addLine },
  delete: { keys: "Ctrl+K", help: "Delete the line", run: deleteLine },
  speaker: { keys: "Ctrl+E", help: "Set the line's speaker", run: editSpeaker },
  rename: {
    keys: "Ctrl+Shift+E",
    help: "Rename that speaker everywhere",
    run: (e) => e.speakers.edit(e.line?.speaker),
  },
  find: { keys: "Ctrl+F", help: "Find and replace", run: find },
  next: { keys: "Ctrl+G", help: "Go to the next match", run: (e) => e.search.step(1) },
  previous: { keys: "Ctrl+Shift+G", help: "Go to the one before", run: (e) => e.search.step(-1) },
  download: { keys: "Ctrl+S", help: "Download", run: (e) => e.subtitles.download() },
  undo: { help: "Undo", run: (e) => history.undo(e.transcript) },
  redo: { help: "Redo", run: (e) => history.redo(e.transcript) },
  closer: { help: "Zoom in", run: (e) => e.waveform.zoom(1) },
  further: { help: "Zoom out", run: (e) => e.waveform.zoom(-1) },
  align: { help: "Time a copy of this text to the recording", run: (e) => e.card.again({}, true) },
  cut: { help: "Make a line of each subtitle", run: (e) => e.subtitles.cut() },
};

// Those of typing.js and history.js.
const otherKeys = [
  ["Esc", "Leave the text. Space then plays, and Enter goes back"],
  ["Enter", "Split at the caret, or accept the selected word"],
  ["Shift+Enter", "Break the subtitle's line at the caret"],
  ["Backspace", "At the start of a line, merge it with the one before"],
  ["↑ ↓", "Change line, or a time by 0.1 s (with Shift, 1 s)"],
  ["Ctrl+Z", "Undo (with Shift, redo)"],
];

/** @param {Editor} editor */
export function bindCommands(editor) {
  const { element, signal } = editor;
  const run = (/** @type {Command} */ command) => {
    takeTypedValue();
    command.run(editor);
  };

  for (const button of element.querySelectorAll("button")) {
    const command = commands[button.dataset.command ?? ""];
    if (!command) continue;
    button.title = command.help + (command.keys ? ` (${shortcutName(command.keys)})` : "");
    button.onmousedown = (event) => event.preventDefault(); // The caret stays in the text.
    button.onclick = () => run(command);
  }

  const listed = Object.values(commands).flatMap(({ keys, help }) => (keys ? [[keys, help]] : []));
  for (const [keys, help] of [...listed, ...otherKeys]) {
    part(element, ".keys dl").append(make("dt", {}, shortcutName(keys)), make("dd", {}, help));
  }

  const onKey = (/** @type {KeyboardEvent} */ event) => {
    const target = /** @type {Element} */ (event.target);
    if (event.defaultPrevented || target.closest("#start input")) return;
    const takesSpace = target.closest("input:not(.position), button, select, summary, .words");
    const shortcut = shortcutOf(event);
    const command =
      shortcut === "Space" && !takesSpace
        ? commands.play
        : Object.values(commands).find(({ keys }) => keys === shortcut);
    if (!command) return;
    event.preventDefault();
    run(command);
  };
  document.addEventListener("keydown", onKey, { signal });
}
