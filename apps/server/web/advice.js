// A card's warnings. Where one names an option of the command, a button takes the place of the name.
import { capitalised, make } from "./dom.js";
import { parseTime } from "./time.js";

/**
 * @typedef {object} Remedies
 * @property {(settings: Record<string, string>) => void} retry Transcribes again, with these changed.
 * @property {(time: number) => void} [goTo]
 */

/**
 * Reads `0 (aac, eng), 1 (ac3, "Commentary")`. A title may hold anything.
 * @param {string} list
 */
function tracksOf(list) {
  const tracks = [];
  for (let rest = list; rest; ) {
    const end = rest.indexOf(`), ${tracks.length + 1} (`);
    tracks.push(end < 0 ? rest : rest.slice(0, end + 1));
    rest = end < 0 ? "" : rest.slice(end + 3);
  }
  return tracks;
}

/**
 * @param {string[]} warnings
 * @param {Remedies} remedies
 */
export function warningItems(warnings, { retry, goTo }) {
  const button = (/** @type {string} */ label, /** @type {() => void} */ onclick) =>
    make("button", { className: "small", onclick }, label);
  const skipped = " (--no-vad decodes it)";
  const lastSkipped = warnings.findLast((warning) => warning.includes(skipped));

  return warnings.map((warning) => {
    const [, used, list] =
      warning.match(/^track (\d+) was used, and --track chooses another: (.*)/s) ?? [];
    if (list) {
      const tracks = tracksOf(list);
      const others = tracks.flatMap((name, track) =>
        track === Number(used)
          ? []
          : button(`Transcribe track ${name}`, () => retry({ track: `${track}` })),
      );
      return make(
        "li",
        {},
        make("span", {}, `Track ${tracks[Number(used)] ?? used} was used`),
        ...others,
      );
    }

    const item = make("li", {}, make("span", {}, capitalised(warning.replace(skipped, ""))));
    const time = parseTime(warning.match(/ (?:from|at|near) (\d+:\d\d[\d:]*)/)?.[1] ?? "");
    if (goTo && time !== undefined) item.append(button("Go there", () => goTo(time)));
    if (warning === lastSkipped) {
      item.append(button("Transcribe again, skipping nothing", () => retry({ vad: "false" })));
    }
    return item;
  });
}
