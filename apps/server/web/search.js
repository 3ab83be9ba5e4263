// Find and replace. What is typed is taken to the letter, except that a space matches any spacing,
// and a straight or curly quotation mark matches the other kind.
import { counted, part, setText } from "./dom.js";
import { shortcutOf } from "./keys.js";
import { shown, withText } from "./lines.js";

/**
 * @import {Editor} from "./editor.js"
 * @import {Line, Span} from "./lines.js"
 */

export class Search {
  #editor;
  #form;
  #wanted;
  /** @type {RegExp | undefined} */
  #pattern;
  /** @type {(Span & {line: Line}) | undefined} It lapses when its line changes. */
  #chosen;

  /**
   * @param {HTMLFormElement} form
   * @param {Editor} editor
   */
  constructor(form, editor) {
    this.#editor = editor;
    this.#form = form;
    this.#wanted = this.#field("wanted");
    const actions = {
      previous: () => this.step(-1),
      next: () => this.step(1),
      replace: () => this.#replace(),
      "replace-all": () => this.#replaceAll(),
      close: () => this.#close(),
    };
    for (const [name, action] of Object.entries(actions)) part(form, `.${name}`).onclick = action;
    form.oninput = ({ target }) => target === this.#field("replacement") || this.#start();
    form.onkeydown = (event) => {
      const inField = event.target instanceof HTMLInputElement;
      const replacing = event.target === this.#field("replacement");
      const action = {
        Escape: actions.close,
        Enter: inField && (replacing ? actions.replace : actions.next),
        "Shift+Enter": inField && actions.previous,
      }[shortcutOf(event)];
      if (!action) return;
      event.preventDefault();
      action();
    };
  }

  /** @param {string} selected Text to begin with. */
  open(selected) {
    this.#form.hidden = false;
    if (selected) this.#wanted.value = selected;
    this.#start();
    this.#wanted.focus();
    this.#wanted.select();
  }

  /**
   * @param {Line} line
   * @returns {Span[]}
   */
  matches(line) {
    const found = this.#pattern ? [...shown(line).matchAll(this.#pattern)] : [];
    return found.map(({ 0: text, index }) => ({ from: index, to: index + text.length }));
  }

  /** @param {Line} line */
  chosenIn(line) {
    return this.#chosen?.line === line ? [this.#chosen] : [];
  }

  /** @param {1 | -1} step */
  step(step) {
    if (this.#form.hidden) return this.open("");
    const chosen = this.#stillChosen();
    this.#choose(chosen ? { line: chosen.line, offset: chosen.from } : this.#editor.place, step);
  }

  count() {
    if (this.#form.hidden) return;
    let [total, ordinal] = [0, 0];
    for (const line of this.#editor.transcript.lines) {
      for (const { from } of this.matches(line)) {
        ++total;
        if (line === this.#chosen?.line && from === this.#chosen.from) ordinal = total;
      }
    }
    const text = ordinal ? `${ordinal} of ${total}` : `${total} found`;
    setText(part(this.#form, "output"), this.#pattern ? text : "");
  }

  /** @param {string} name */
  #field(name) {
    return part(this.#form, `[name=${name}]`, HTMLInputElement);
  }

  #stillChosen() {
    const line = this.#chosen?.line;
    return line && this.#editor.transcript.get(line.key) === line ? this.#chosen : undefined;
  }

  #start() {
    const literal = this.#wanted.value
      .replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")
      .replace(/['‘’]/g, "['‘’]")
      .replace(/["“”]/g, '["“”]')
      .replace(/ +/g, "\\s+");
    const letter = "[\\p{L}\\p{M}\\p{N}]";
    const source = this.#field("whole").checked ? `(?<!${letter})${literal}(?!${letter})` : literal;
    const flags = this.#field("exact").checked ? "gu" : "giu";
    this.#pattern = literal ? new RegExp(source, flags) : undefined;
    const { place } = this.#editor;
    this.#choose(place && { line: place.line, offset: -1 }, 1);
  }

  /**
   * @param {{line: Line, offset: number} | undefined} place
   * @param {1 | -1} step
   */
  #choose(place, step) {
    this.#chosen = place && this.#editor.transcript.seek((line) => this.matches(line), place, step);
    if (this.#chosen) this.#editor.goTo(this.#chosen.line, this.#chosen.from);
    this.#editor.list.redraw();
    this.count();
  }

  /**
   * One at a time and from the end, so that the words between them keep their times.
   * @param {Line} line
   * @param {Span[]} spans
   */
  #replaced(line, spans) {
    const { value } = this.#field("replacement");
    return spans.reduceRight(
      (now, { from, to }) =>
        withText(now, shown(now).slice(0, from) + value + shown(now).slice(to)),
      line,
    );
  }

  #replace() {
    const chosen = this.#stillChosen();
    if (!chosen) return this.step(1);
    const line = this.#replaced(chosen.line, [chosen]);
    this.#editor.transcript.edit([line]);
    this.#choose({ line, offset: chosen.from + this.#field("replacement").value.length - 1 }, 1);
  }

  #replaceAll() {
    const { transcript } = this.#editor;
    const total = transcript.lines.reduce((sum, line) => sum + this.matches(line).length, 0);
    transcript.edit(transcript.lines.map((line) => this.#replaced(line, this.matches(line))));
    this.#editor.say(`Made ${counted(total, "replacement")}.`);
    part(this.#form, ".replace-all").focus(); // Out of the fields, Ctrl-Z undoes the replacements.
  }

  #close() {
    const chosen = this.#stillChosen();
    const line = chosen?.line ?? this.#editor.place?.line;
    this.#form.hidden = true;
    this.#pattern = this.#chosen = undefined;
    this.#editor.list.redraw();
    if (line) this.#editor.select(line, chosen?.from ?? 0, chosen?.to);
  }
}
