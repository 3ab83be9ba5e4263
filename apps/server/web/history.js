// Undo and redo for the whole page. A step is { owner, undo, redo }.
//
// The browser's own history replays changes to nodes, which goes wrong once a line has been drawn
// afresh. It is therefore used only within a line that is being typed in.

let done = [];
let undone = [];

export function record(step) {
  done.push(step);
  undone = [];
}

export function forget(owner) {
  done = done.filter((step) => step.owner !== owner);
  undone = undone.filter((step) => step.owner !== owner);
}

export const canUndo = (owner) => done.some((step) => step.owner === owner);

// Takes back the latest step, or the latest of one owner's.
export function undo(owner) {
  const index = done.findLastIndex((step) => !owner || step.owner === owner);
  if (index < 0) return;
  const [step] = done.splice(index, 1);
  undone.push(step);
  step.undo();
}

function redo() {
  const step = undone.pop();
  if (!step) return;
  done.push(step);
  step.redo();
}

// "undo" or "redo" for an event that asks for one, from the keyboard or from a menu.
export function request(event) {
  if (event.type === "beforeinput") return { historyUndo: "undo", historyRedo: "redo" }[event.inputType];
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
  // Keyboards of other alphabets have these shortcuts where an English one does.
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
  if (letter === "Z") return event.shiftKey ? "redo" : "undo";
  if (letter === "Y" && event.ctrlKey) return "redo";
}

for (const type of ["keydown", "beforeinput"]) {
  document.addEventListener(type, (event) => {
    const wanted = request(event);
    if (!wanted || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    if (wanted === "undo") undo();
    else redo();
  });
}
