// Undo and redo for the whole page.
//
// The browser's own history replays changes to nodes, which goes wrong once a line has been drawn
// afresh. It is therefore used only within a field whose value has not been taken yet.
import { letterOf } from "./keys.js";

/** @typedef {{owner: object, keys?: number[], undo: () => void, redo: () => void}} Step */

/** @type {Step[]} */
let done = [];
/** @type {Step[]} */
let undone = [];

/** @param {Step} step */
export function record(step) {
  done.push(step);
  undone = [];
}

/** @param {object} owner */
export function forget(owner) {
  done = done.filter((step) => step.owner !== owner);
  undone = undone.filter((step) => step.owner !== owner);
}

/**
 * Forgets the steps that would write over these lines, and those that could only be taken after them.
 * @param {object} owner
 * @param {Iterable<number>} keys
 */
export function forgetLines(owner, keys) {
  const changed = [...keys];
  const without = (/** @type {Step[]} */ steps) => {
    const barred = new Set(changed);
    const kept = steps.toReversed().filter((step) => {
      if (step.owner !== owner || !step.keys?.some((key) => barred.has(key))) return true;
      for (const key of step.keys) barred.add(key);
      return false;
    });
    return kept.reverse();
  };
  [done, undone] = [without(done), without(undone)];
}

/** @param {object} owner */
export const canUndo = (owner) => done.some((step) => step.owner === owner);
/** @param {object} owner */
export const canRedo = (owner) => undone.some((step) => step.owner === owner);

/**
 * Moves the latest step, or the latest of one owner's.
 * @param {Step[]} from
 * @param {Step[]} to
 * @param {object} [owner]
 */
function move(from, to, owner) {
  const index = from.findLastIndex((step) => !owner || step.owner === owner);
  if (index < 0) return undefined;
  to.push(...from.splice(index, 1));
  return to.at(-1);
}

/** @param {object} [owner] */
export const undo = (owner) => move(done, undone, owner)?.undo();
/** @param {object} [owner] */
export const redo = (owner) => move(undone, done, owner)?.redo();

/**
 * What an event asks for, from the keyboard or from a menu.
 * @param {KeyboardEvent | InputEvent} event
 */
function request(event) {
  if (event instanceof InputEvent) return { historyUndo: undo, historyRedo: redo }[event.inputType];
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return undefined;
  if (letterOf(event) === "Z") return event.shiftKey ? redo : undo;
  return letterOf(event) === "Y" && event.ctrlKey ? redo : undefined;
}

/**
 * A field that shows a part of a transcript has that as its default value.
 * @param {EventTarget | null} target
 */
const hasOwnHistory = (target) =>
  target instanceof HTMLInputElement &&
  !["range", "checkbox"].includes(target.type) &&
  (!target.classList.contains("bound") || target.value !== target.defaultValue);

for (const type of /** @type {const} */ (["keydown", "beforeinput"])) {
  document.addEventListener(type, (event) => {
    const wanted = request(event);
    if (!wanted || hasOwnHistory(event.target)) return;
    event.preventDefault();
    wanted();
  });
}
