// Whether a line fits one subtitle. The server may make several of a line that has no breaks of its
// own, but one that a person has timed, split or merged is meant as one.
import { isFixed } from "./lines.js";
import { keepsShape, packed, whole } from "./markup.js";

/**
 * @import {Segment} from "./lines.js"
 * @typedef {{width: number, rows: number, shortest: number, seconds: number, speed: number}} Limits
 */

const wide = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{EPres}\uff01-\uff60]/gu;

/** @param {string} text */
const columnsOf = (text) => [...text.replace(wide, "  ").replace(/[\p{Mn}\p{Cf}]/gu, "")].length;

/**
 * By how much of their width two rows may differ, for the sake of a break after this character.
 * @param {string} sign
 */
const bonusAfter = (sign) => (/\p{STerm}/u.test(sign) ? 0.8 : /\p{P}/u.test(sign) ? 0.4 : 0);

/** @param {Segment} line */
const labelOf = ({ speaker }) => (speaker ? `${speaker}: ` : "");

/**
 * Its text in one row or two, or nothing if it does not fit.
 * @param {Segment} line
 * @param {Limits} limits
 */
function inRows(line, { width, rows, seconds }) {
  const { text } = line;
  const widthOf = (/** @type {number} */ end) =>
    columnsOf(labelOf(line) + text.slice(0, end).trim());
  if (line.end - line.start > seconds || text.length > 8 * width) return undefined;
  if (widthOf(text.length) <= width) return text;
  const breaks = [...text.matchAll(/(?<=\S) /g)].flatMap(({ index }) => {
    const [first, second] = [widthOf(index), columnsOf(text.slice(index).trim())];
    const bonus = bonusAfter(text[index - 1]) * width;
    return Math.max(first, second) <= width
      ? { index, cost: Math.abs(first - second) - bonus }
      : [];
  });
  const [best] = breaks.sort((a, b) => a.cost - b.cost);
  return rows > 1 && best
    ? `${text.slice(0, best.index)}\n${text.slice(best.index + 1)}`
    : undefined;
}

/**
 * The segment that the server takes.
 * @param {Segment} line
 * @param {Limits} limits
 */
export function fitted(line, limits) {
  const text = !line.markup && !keepsShape(line) && isFixed(line) && inRows(line, limits);
  return text ? whole(line, text) : packed(line);
}

/**
 * What keeps a line from being a good subtitle. Lines that are free get their breaks and the time to
 * be read when they are written.
 * @param {Segment} line
 * @param {Limits} limits
 */
export function faultsOf(line, limits) {
  if (line.unspoken) return ["Not heard"];
  const rows = (labelOf(line) + line.text.trim()).split("\n");
  const width = Math.max(...rows.map(columnsOf));
  const speed = Math.round(columnsOf(rows.join(" ")) / Math.max(line.end - line.start, 0.001));
  const brief = line.end - line.start < limits.shortest - 0.001 && isFixed(line);
  return [
    ...(brief ? ["Too brief"] : []),
    ...(width > limits.width && keepsShape(line) ? [`${width} wide`] : []),
    ...(speed > limits.speed && isFixed(line) ? [`${speed} a second`] : []),
  ];
}
