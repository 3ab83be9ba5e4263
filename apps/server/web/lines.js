// What an edit does to a line. A line is a segment of Harken's JSON with a key, and is never changed
// in place. Offsets count UTF-16 units in the text as it is shown, without its leading space.
import { keepsShape, movedTags, onOneLine, tagsOfPart, unspaced } from "./markup.js";
import { rounded } from "./time.js";

/**
 * @typedef {{word: string, start: number, end: number, probability: number}} Word
 * @typedef {object} Segment
 * @property {number} start
 * @property {number} end
 * @property {string} text
 * @property {string} [speaker]
 * @property {Word[]} [words]
 * @property {number[]} [tokens]
 * @property {string} [markup] As it was read, until the text is edited.
 * @property {import("./markup.js").Tag[]} [tags]
 * @property {string} [placement]
 * @property {boolean} [unspoken] A line of a script that was not heard.
 * @typedef {Segment & {key: number}} Line
 * @typedef {{from: number, to: number}} Span
 * @typedef {object} Voice All that one speaker says.
 * @property {string} letters
 * @property {Word[]} words
 * @property {number[]} starts Of the words, in the letters.
 * @property {Map<number, Line>} shaped Lines that keep their shape, by their starts in the letters.
 * @property {number} next The first word that no cue has taken.
 * @property {number} reached The first such letter.
 */

const doubtfulBelow = 0.5;
const sameTime = 0.002; // The subtitle writer takes times that differ by less for the same.
const lingering = 0.5; // Seconds that the first half of a split line may outlast its words.

/** @param {Segment} line */
const leadOf = (line) => (line.text.startsWith(" ") ? 1 : 0);

/** @param {Segment} line */
export const shown = (line) => line.text.slice(leadOf(line));

/** @param {Word[]} words */
const extentOf = (words) => ({
  start: words.reduce((least, word) => Math.min(least, word.start), Infinity),
  end: words.reduce((most, word) => Math.max(most, word.end), 0),
});

/**
 * The words of `text`. Those before and after its difference from the line's words keep their times,
 * and those in it share the time of the old ones.
 * @param {Segment} line
 * @param {string} text
 * @returns {Word[]}
 */
function retimed(line, text) {
  const old = line.words ?? [];
  let [first, last, rest] = [0, old.length, text.replaceAll("\n", " ")];
  const stillLeads = (/** @type {string} */ word) =>
    rest.startsWith(word) &&
    (!/\S/.test(rest.charAt(word.length)) ||
      unspaced.test(word) ||
      /^\S/.test(old[first + 1]?.word ?? ""));
  while (first < last && stillLeads(old[first].word)) rest = rest.slice(old[first++].word.length);
  while (first < last && rest.endsWith(old[last - 1].word)) {
    rest = rest.slice(0, rest.length - old[--last].word.length);
  }
  const start = first < last ? old[first].start : (old[first - 1]?.end ?? line.start);
  const end = first < last ? old[last - 1].end : (old[last]?.start ?? line.end);
  const length = rest.trim() ? Math.max(0, end - start) : 0;
  const at = (/** @type {number} */ offset) => rounded(start + (length * offset) / rest.length);
  const fresh = [...rest.matchAll(/\s*\S+(\s+$)?|\s+$/g)].map(({ 0: word, index }) => ({
    word,
    start: at(index),
    end: at(index + word.length),
    probability: 1,
  }));
  return [...old.slice(0, first), ...fresh, ...old.slice(last)];
}

/**
 * Words that join to the line's text and lie within its times, whatever was done to either.
 * @param {Segment} line
 */
export function timedWords(line) {
  const words = retimed(line, line.text);
  const { start, end } = extentOf(words);
  if (start > line.start - sameTime && end < line.end + sameTime) return words;
  const scale = end > start ? (line.end - line.start) / (end - start) : 0;
  const fitted = (/** @type {number} */ time) => rounded(line.start + scale * (time - start));
  return words.map((word) => ({ ...word, start: fitted(word.start), end: fitted(word.end) }));
}

/**
 * Each word, with its place in the text.
 * @param {Segment} line
 * @returns {(Word & Span)[]}
 */
export function placedWords(line) {
  let offset = -leadOf(line);
  return timedWords(line).map((word) => {
    const from = offset + word.word.length - word.word.trimStart().length;
    offset += word.word.length;
    return { ...word, from, to: from + word.word.trim().length };
  });
}

/**
 * A probability of 0 means that the file had none.
 * @param {Word} word
 */
const isDoubtful = ({ probability }) => probability > 0 && probability < doubtfulBelow;

/** @param {Segment} line */
export const doubtfulWords = (line) =>
  line.words?.some(isDoubtful) ? placedWords(line).filter(isDoubtful) : [];

/**
 * Whether the line's subtitles run exactly from its start to its end. Others are regrouped with
 * their neighbours. The rule is the subtitle writer's, so it holds for the downloaded JSON too.
 * @param {Segment} line
 */
export function isFixed(line) {
  if (!line.words?.length) return !line.tokens?.length;
  const { start, end } = extentOf(line.words);
  return Math.max(Math.abs(start - line.start), Math.abs(end - line.end)) > sameTime;
}

/**
 * Where its words fill the line exactly, they end an inaudible moment sooner.
 * @param {Line} line
 * @returns {Line}
 */
export function fixed(line) {
  if (isFixed(line)) return line;
  const limit = Math.max(line.start, rounded(line.end - 2.5 * sameTime));
  const words = line.words?.map((word) => ({
    ...word,
    start: Math.min(word.start, limit),
    end: Math.min(word.end, limit),
  }));
  return { ...line, words, tokens: [] };
}

/**
 * @param {Line} line
 * @param {string} typed
 * @returns {Line}
 */
export function withText(line, typed) {
  if (typed === shown(line)) return line;
  const text = leadOf(line) || !line.text || typed.startsWith(" ") ? ` ${typed}` : typed;
  const words = line.words?.length ? retimed(line, text) : [];
  const changed = {
    ...line,
    text,
    words,
    tokens: [],
    markup: undefined,
    tags: movedTags(line, text),
  };
  return isFixed(line) ? fixed(changed) : changed;
}

/**
 * @param {Line} line
 * @param {number} start
 * @param {number} end
 */
export const withTimes = (line, start, end) =>
  fixed({ ...line, start: rounded(start), end: rounded(end), unspoken: undefined });

/**
 * A name takes room, so line breaks that no person chose are made anew.
 * @param {Line} line
 * @param {string} speaker
 * @returns {Line}
 */
export const withSpeaker = (line, speaker) => ({ ...line, speaker, markup: undefined });

/**
 * The words that `span` touches are no longer doubtful.
 * @param {Line} line
 * @param {Span} span
 * @returns {Line}
 */
export function accepted(line, span) {
  const places = placedWords(line);
  const touched = places.map(
    (word) => word.from < span.to && word.to > span.from && isDoubtful(word),
  );
  if (!touched.includes(true)) return line;
  const words = retimed(line, line.text);
  return {
    ...line,
    words: words.map((word, i) => (touched[i] ? { ...word, probability: 1 } : word)),
  };
}

/**
 * Gives nothing unless there is text on both sides.
 * @param {Line} line
 * @param {number} offset
 * @param {number} key For the second half.
 * @returns {[Line, Line] | undefined}
 */
export function split(line, offset, key) {
  const head = line.text.slice(0, offset + leadOf(line)).trimEnd();
  const tail = line.text.slice(head.length).trim();
  if (!head || !tail) return undefined;

  /** @type {[Word[], Word[]]} */
  const [before, after] = [[], []];
  let room = head.length;
  for (const word of timedWords(line)) {
    const { length } = word.word;
    if (room > 0 && room < length) {
      const time = rounded(word.start + ((word.end - word.start) * room) / length);
      before.push({ ...word, word: word.word.slice(0, room), end: time });
      after.push({ ...word, word: word.word.slice(room), start: time });
    } else {
      (room > 0 ? before : after).push(word);
    }
    room -= length;
  }

  // Words that were typed in may have no time of their own.
  let middle = after[0].start;
  if (middle <= line.start || middle >= line.end) {
    middle = rounded(line.start + ((line.end - line.start) * head.length) / line.text.length);
  }
  const half = (/** @type {Line} */ part, /** @type {Word[]} */ words) => {
    const timed = line.words?.length ? timedWords({ ...part, words }) : [];
    return fixed({ ...part, words: timed, tokens: [], markup: undefined });
  };
  const end = Math.min(middle, rounded(extentOf(before).end + lingering));
  const lead = leadOf(line) || /\s/.test(line.text[head.length]) ? " " : "";
  const from = line.text.indexOf(tail, head.length);
  const headTags = tagsOfPart(line, { from: 0, to: head.length, offset: 0 });
  const tailTags = tagsOfPart(line, { from, to: from + tail.length, offset: lead.length });
  return [
    half({ ...line, text: head, tags: headTags, end }, before),
    half({ ...line, text: lead + tail, tags: tailTags, start: middle, key }, after),
  ];
}

/**
 * The result has the key and the speaker of the first, and no line breaks.
 * @param {Line} first
 * @param {Line} second
 * @returns {Line}
 */
export function merged(first, second) {
  const [head, tail] = [first.text.trimEnd(), second.text.trim()];
  const tight = !tail || (unspaced.test(head.slice(-1)) && unspaced.test(tail[0]));
  const rest = tight ? tail : ` ${tail}`;
  const words =
    first.words?.length || second.words?.length
      ? [...timedWords({ ...first, text: head }), ...timedWords({ ...second, text: rest })]
      : [];
  const from = second.text.indexOf(tail);
  const tags = [
    ...tagsOfPart(first, { from: 0, to: head.length, offset: 0 }),
    ...tagsOfPart(second, {
      from,
      to: from + tail.length,
      offset: (head + rest).length - tail.length,
    }),
  ];
  const whole = { ...first, text: head + rest, words, tags, markup: undefined, tokens: [] };
  const line = withTimes(whole, first.start, Math.max(first.end, second.end));
  return withText(line, onOneLine(shown(line)));
}

/**
 * Subtitles do not say whether "NAME: " is a speaker or a part of the text.
 * @param {Segment} cue
 * @returns {Segment[]}
 */
function readingsOf(cue) {
  const { speaker, text } = cue;
  if (speaker) return [cue, { ...cue, speaker: undefined, text: ` ${speaker}:${text}` }];
  const [, label, rest] = text.match(/^ (.+?):( .*)/) ?? [];
  return label ? [cue, { ...cue, speaker: label, text: rest }] : [cue];
}

/**
 * A line for each cue that `lines` were written as, with the words that it shows.
 * @param {Line[]} lines
 * @param {Segment[]} cues
 * @param {() => number} newKey
 * @returns {Line[]}
 */
export function linesOfCues(lines, cues, newKey) {
  const lettersOf = (/** @type {string} */ text) => text.replace(/[\s\p{Cf}]/gu, "");
  /** @type {Map<string, Voice>} */
  const voices = new Map();
  for (const line of lines) {
    const name = lettersOf(line.speaker ?? "");
    /** @type {Voice} */
    const voice = voices.get(name) ?? {
      letters: "",
      words: [],
      starts: [],
      next: 0,
      reached: 0,
      shaped: new Map(),
    };
    voices.set(name, voice);
    if (keepsShape(line)) voice.shaped.set(voice.letters.length, line);
    for (const word of timedWords(line)) {
      voice.words.push(word);
      voice.starts.push(voice.letters.length);
      voice.letters += lettersOf(word.word);
    }
  }

  const placeOf = (/** @type {Segment} */ cue) => {
    const voice = voices.get(lettersOf(cue.speaker ?? ""));
    const letters = lettersOf(cue.text);
    return { voice, letters, at: voice?.letters.indexOf(letters, voice.reached) ?? -1 };
  };
  return cues.map((read) => {
    const cue = readingsOf(read).find((reading) => placeOf(reading).at >= 0) ?? read;
    const { start, end } = cue;
    const { voice, letters, at } = placeOf(cue);
    if (!voice || at < 0) return { ...cue, key: newKey() };
    // A line with a shape of its own keeps it, as WebVTT lacks some of SRT's tags. The others'
    // breaks stay out of their text, so that they are broken anew after an edit.
    const own = voice.shaped.get(at);
    const shape = own && lettersOf(own.text) === letters ? own : cue;
    const line = { ...shape, start, end, key: newKey() };
    voice.reached = at + letters.length;
    const words = [];
    for (; voice.starts[voice.next] < voice.reached; ++voice.next) {
      if (voice.starts[voice.next] >= at) words.push(voice.words[voice.next]);
    }
    const within = (/** @type {number} */ time) => Math.min(Math.max(time, start), end);
    const kept = words.map((word) => ({
      ...word,
      start: within(word.start),
      end: within(word.end),
    }));
    return fixed({ ...line, words: timedWords({ ...line, words: kept }) });
  });
}
