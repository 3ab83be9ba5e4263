// Line breaks and tags of subtitles. In Harken's JSON they are a segment's `markup`, which lapses when
// its text is corrected. On the page the breaks are in the text, and each tag has a place in it, so
// both outlast an edit. Tags are never shown in the list, and whatever is typed is text.

/**
 * @import {Segment} from "./lines.js"
 * @typedef {{at: number, tag: string}} Tag `at` counts from the start of the segment's text.
 */

export const unspaced =
  /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmr}\p{sc=Mymr}]/u;

/**
 * Takes a segment as the server gave it. The server has already decided what in the markup is text,
 * so the rest is tags.
 * @param {Segment} segment
 * @returns {Segment}
 */
export function unpacked(segment) {
  const plain = withTags(segment);
  if (plain !== segment || !segment.markup || !segment.speaker) return plain;
  // In SRT, the markup also has the speaker's name.
  const label = ` ${segment.speaker}:`;
  const { text, tags } = withTags({ ...segment, text: label + segment.text, tags: undefined });
  if (!tags) return segment;
  return {
    ...segment,
    text: ` ${text.slice(label.length + 1)}`,
    tags: tags.map(({ at, tag }) => ({ at: Math.max(1, at - label.length), tag })),
  };
}

/**
 * Gives the segment back if its text is not that of its markup.
 * @param {Segment} segment
 * @returns {Segment}
 */
function withTags(segment) {
  if (!segment.markup) return segment;
  let text = segment.text.startsWith(" ") ? " " : "";
  let rest = segment.text.slice(text.length);
  /** @type {Tag[]} */
  const tags = [];
  const take = (/** @type {number} */ length) => {
    text += rest.slice(0, length);
    rest = rest.slice(length);
  };
  for (const [token] of segment.markup.matchAll(/<[^<>\n]*>|\{\\[^{}\n]*\}|&#?\w+;|[^]/gu)) {
    if (rest.startsWith(token)) {
      take(token.length);
    } else if (/^(\n|<br\b.*)$/i.test(token)) {
      if (text.trim() && rest) [text, rest] = [`${text.trimEnd()}\n`, rest.trimStart()];
    } else if (/^(<.|\{\\)/.test(token)) {
      tags.push({ at: text.length, tag: token });
    } else if (/^&./.test(token)) {
      if (!/^&(lrm|rlm);/.test(token) || /^\p{Cf}/u.test(rest))
        take([...rest.slice(0, 2)][0]?.length ?? 0);
    } else if (!/[\s\p{Cf}]/u.test(token)) {
      return segment;
    }
  }
  return rest ? segment : { ...segment, text, tags };
}

/**
 * Whether someone has given it line breaks, styles or a position, with which it is one subtitle.
 * @param {Segment} line
 */
export const keepsShape = ({ placement, tags, text }) =>
  Boolean(placement || tags?.length || text.includes("\n"));

/** @param {string} text */
export const onOneLine = (text) =>
  text.replace(/ *\n\s*/g, (space, at) =>
    unspaced.test(text.charAt(at - 1)) && unspaced.test(text.charAt(at + space.length)) ? "" : " ",
  );

/**
 * The segment that the server writes as one subtitle.
 * @param {Segment} line
 * @param {string} text Its text, in which spaces may have become line breaks.
 * @returns {Segment}
 */
export function whole(line, text = line.text) {
  const { tags = [] } = line;
  const escaped = (/** @type {number} */ from, to = text.length) =>
    text.slice(from, to).replace(/[&<{]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const tagged = tags.map(({ at, tag }, index) => tag + escaped(at, tags[index + 1]?.at)).join("");
  const markup =
    line.markup ?? (escaped(0, tags[0]?.at).trimStart() + tagged).replace(/<(\w)><\/\1>/g, "");
  return { ...line, text: onOneLine(text), markup };
}

/**
 * The segment that the server takes.
 * @param {Segment} line
 */
export const packed = (line) => (keepsShape(line) ? whole(line) : line);

/**
 * The tags for `text`. Those within its difference from the line's text go around the new words.
 * @param {Segment} line
 * @param {string} text
 */
export function movedTags({ text: old, tags }, text) {
  if (!tags?.length) return tags;
  const most = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === text[head]) ++head;
  while (head + tail < most && old.at(-1 - tail) === text.at(-1 - tail)) ++tail;
  let floor = 0;
  return tags.map(({ at, tag }) => {
    const [oldEnd, newEnd] = [old.length - tail, text.length - tail];
    const atEdge = head < oldEnd && (at === head || at === oldEnd);
    const within = (atEdge ? at === oldEnd : tag.startsWith("</")) ? newEnd : head;
    floor = Math.max(floor, at < head ? at : at > oldEnd ? at + newEnd - oldEnd : within);
    return { at: floor, tag };
  });
}

/**
 * All of the tags, for a text that has `from` to `to` of the line's at `offset`.
 * @param {Segment} line
 * @param {{from: number, to: number, offset: number}} part
 */
export const tagsOfPart = ({ tags = [] }, { from, to, offset }) =>
  tags.map(({ at, tag }) => ({ at: Math.min(Math.max(at, from), to) - from + offset, tag }));
