// Small helpers for the document. Users' text only ever enters it as text nodes and field values.

/**
 * @template {Element} [T=HTMLElement]
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} [type]
 * @returns {T}
 */
export function part(root, selector, type) {
  const found = root.querySelector(selector);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`The page lacks ${selector}.`);
  return /** @type {T} */ (found);
}

/** @param {string} id Of a template. */
export function copyOf(id) {
  const { content } = part(document, `#${id}`, HTMLTemplateElement);
  return document.importNode(part(content, "*"), true);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * Writing the same text again would cost a layout, and make a screen reader repeat it.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {HTMLFormElement} form */
export const valuesOf = (form) =>
  /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {unknown} error */
export const messageOf = (error) =>
  capitalised(error instanceof Error ? error.message : String(error));

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @param {Blob} content
 * @param {string} name
 */
export function saveFile(content, name) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** @param {string} name A file's, which is returned without its extension. */
export const stemOf = (name) => name.replace(/(.)\.[^.]*$/, "$1");

/** A value that is still being typed counts, as it would if the field were left. */
export function takeTypedValue() {
  const field = document.activeElement;
  if (
    field instanceof HTMLInputElement &&
    field.matches(".bound, .rules *") &&
    field.value !== field.defaultValue
  ) {
    field.dispatchEvent(new Event("change", { bubbles: true }));
  }
}
