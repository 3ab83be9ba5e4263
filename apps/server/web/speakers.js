// The list of speakers, in which a name is changed for all of its lines.
import { counted, make, part } from "./dom.js";
import { withSpeaker } from "./lines.js";

/** @import {Transcript} from "./transcript.js" */

const plainHue = 174;
const hues = [215, 25, 285, 130, 340, 45, 190, 255];

/** @type {Map<string, number>} */
let hueByName = new Map();

/** @param {string | undefined} speaker */
export const hueOf = (speaker) => hueByName.get(speaker ?? "") ?? plainHue;

export class Speakers {
  #root;
  #transcript;
  #drawn = "";

  /**
   * @param {HTMLElement} root
   * @param {Transcript} transcript
   */
  constructor(root, transcript) {
    this.#root = root;
    this.#transcript = transcript;
  }

  /** Returns whether the speakers, and so perhaps their colours, have changed. */
  draw() {
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const { speaker } of this.#transcript.lines) {
      if (speaker) counts.set(speaker, (counts.get(speaker) ?? 0) + 1);
    }
    const state = JSON.stringify([...counts]);
    if (state === this.#drawn) return false;
    this.#drawn = state;
    const names = [...counts.keys()];
    hueByName = new Map(names.map((name, index) => [name, hues[index % hues.length]]));
    part(this.#root, "datalist").replaceChildren(...names.map((name) => new Option(name, name)));

    // The fields stay, so that Tab still reaches the next after a change.
    const list = part(this.#root, ".names");
    while (list.children.length > names.length) list.lastChild?.remove();
    while (list.children.length < names.length) list.append(this.#newEntry());
    [...list.children].forEach((entry, index) => {
      const name = names[index];
      const field = part(entry, "input", HTMLInputElement);
      if (field.defaultValue !== name) field.value = field.defaultValue = name;
      field.ariaLabel = `Rename ${name}`;
      field.style.setProperty("--hue", String(hueOf(name)));
      part(entry, "span").textContent = counted(counts.get(name) ?? 0, "line");
    });
    return true;
  }

  /** @param {string | undefined} name */
  edit(name) {
    this.#root.toggleAttribute("open", true);
    const fields = [...this.#root.querySelectorAll("input")];
    const field = fields.find(({ defaultValue }) => defaultValue === name) ?? fields.at(0);
    field?.focus();
    field?.select();
  }

  #newEntry() {
    const field = make("input", { className: "bound", dir: "auto", spellcheck: false });
    field.onchange = () => {
      const [old, speaker] = [field.defaultValue, field.value.trim()];
      field.value = old;
      if (speaker === old) return;
      const lines = this.#transcript.lines.filter((line) => line.speaker === old);
      this.#transcript.edit(lines.map((line) => withSpeaker(line, speaker)));
    };
    return make("li", {}, field, make("span"));
  }
}
