// Keyboard shortcuts. Cmd counts as Ctrl.

/**
 * Keyboards of other alphabets have their shortcuts where an English one does.
 * @param {KeyboardEvent} event
 */
export function letterOf({ key = "", code = "" }) {
  if (/^[ -~]$/.test(key)) return key.toUpperCase();
  const place = { Comma: ",", Period: "." }[code] ?? code.match(/^Key(.)$/)?.[1];
  return place ?? key;
}

/**
 * Such as "Ctrl+Shift+D". Alt makes letters on many keyboards, so no shortcut has it.
 * @param {KeyboardEvent} event
 */
export function shortcutOf(event) {
  if (event.altKey || event.isComposing) return "";
  const control = event.ctrlKey || event.metaKey ? "Ctrl+" : "";
  const key = event.key === " " ? "Space" : letterOf(event);
  return control + (event.shiftKey ? "Shift+" : "") + key;
}

/** @param {string} shortcut */
export const shortcutName = (shortcut) =>
  /Mac|iPad|iPhone/.test(navigator.userAgent) ? shortcut.replace("Ctrl", "Cmd") : shortcut;
