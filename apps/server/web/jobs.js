// Makes cards of files: recordings are transcribed, scripts are timed, and transcripts are opened.
import { align, readTranscript, Refusal, transcribe } from "./api.js";
import { Card } from "./card.js";
import { capitalised, counted, messageOf, stemOf } from "./dom.js";
import { packed } from "./markup.js";
import { clock } from "./time.js";

/**
 * @import {Segment} from "./lines.js"
 * @typedef {Record<string, string>} Settings The fields of the server's form, and `task`.
 * @typedef {{card: Card, file: Blob, settings: Settings, script?: Blob}} Job
 */

// Browsers open six connections to a server, and the editor and the microphone need theirs.
const filesAtOnce = 3;

const transcriptName = /\.(json|srt|vtt)$/i;
// For a formatted document, the server says how to save it.
const scriptName = /\.(txt|docx?|odt|rtf|pdf)$/i;

/** @type {Record<string, string>} Names by code. */
export const languages = {};

/** @type {Job[]} */
const waiting = [];
let running = 0;

/** @param {string | null} code */
const languageName = (code) => capitalised(languages[code ?? ""] ?? code ?? "");

/**
 * @param {Job} job
 * @param {(segment: Segment) => void} onSegment
 */
function hear({ card, file, settings }, onSegment) {
  return transcribe(file, settings, {
    signal: card.signal,
    onUpload: (fraction) =>
      fraction < 1 ? card.show("Sending", fraction) : card.show("Transcribing"),
    onEvent: (event) => {
      card.warn(event.warnings);
      if (event.type === "harken.segment") onSegment(event.segment);
      if (event.type === "harken.progress")
        card.show("Transcribing", event.position / event.duration);
      if (event.type !== "harken.summary") return;
      const lang = settings.task === "translations" ? "en" : event.language;
      card.update({
        summary: { language: event.language || null, duration: event.duration },
        lang,
      });
    },
  });
}

/**
 * @param {Job} job
 * @param {Blob} script
 */
async function timeScript(job, script) {
  const { card } = job;
  /** @type {Segment[]} */
  const segments = [];
  await align(script, { segments }, card.signal); // A bad script is refused before the long part.
  await hear(job, (segment) => segments.push(segment));
  const timed = await align(script, { ...card.record.summary, segments }, card.signal);
  card.warn(timed.warnings);
  card.add(timed.segments);
}

/** @param {Job} job */
async function run(job) {
  const { card, script } = job;
  try {
    await (script ? timeScript(job, script) : hear(job, (segment) => card.add([segment])));
    const { language, duration } = card.record.summary;
    const spoken = language && card.transcript.lines.length > 0;
    card.finish(`${spoken ? languageName(language) : "No speech"} · ${clock(duration)}`);
  } catch (error) {
    fail(card, error);
  }
}

/**
 * @param {Card} card
 * @param {unknown} error
 */
function fail(card, error) {
  if (error instanceof Refusal) card.warn(error.warnings);
  card.finish(card.signal.aborted ? "Stopped" : messageOf(error), !card.signal.aborted);
}

async function startWaiting() {
  const job = running < filesAtOnce && waiting.shift();
  if (!job) return;
  ++running;
  if (!job.card.signal.aborted) await run(job);
  --running;
  startWaiting();
}

/**
 * @param {string} title
 * @param {Blob} file
 * @param {Settings} settings
 * @param {Blob} [script]
 */
function queue(title, file, settings, script) {
  const card = Card.create({ title, settings, scripted: Boolean(script) }, file);
  card.show("Waiting", 0);
  card.signal.addEventListener("abort", () => card.finish("Stopped"));
  waiting.push({ card, file, settings, script });
  queueMicrotask(startWaiting);
}

Card.retry = ({ record, recording, transcript }, changes, keepText) => {
  const segments = transcript.lines.map((line, index) => ({ ...packed(line), id: index + 1 }));
  const script = keepText ? new Blob([JSON.stringify({ segments })]) : undefined;
  if (recording) queue(record.title, recording.file, { ...record.settings, ...changes }, script);
  document.querySelector(".result")?.scrollIntoView({ block: "nearest" });
};

/**
 * @param {File} file
 * @param {File | undefined} recording
 */
async function open(file, recording) {
  const card = Card.create({ title: file.name }, recording);
  card.show("Opening");
  try {
    const { segments, language, duration, warnings } = await readTranscript(file, card.signal);
    card.update({ summary: { language, duration }, lang: language ?? "" });
    card.warn(warnings);
    card.add(segments);
    const facts = [
      languageName(language),
      clock(duration),
      `opened with ${counted(segments.length, "line")}`,
    ];
    card.finish(facts.filter(Boolean).join(" · "));
  } catch (error) {
    fail(card, error);
  }
}

/**
 * A transcript or a script takes the recording of its name, or the only one that came with it.
 * @param {File[]} files
 * @param {Settings} settings
 */
export function addFiles(files, settings) {
  const texts = files.filter(({ name }) => transcriptName.test(name) || scriptName.test(name));
  const recordings = files.filter((file) => !texts.includes(file));
  const partnerOf = (/** @type {File} */ text) =>
    files.length === 2
      ? recordings.at(0)
      : recordings.find(({ name }) => text.name.startsWith(`${stemOf(name)}.`));
  const partners = texts.map(partnerOf);

  // Each card goes above the last, and the first file is to be on top, open and first in line.
  const earlier = waiting.splice(0);
  for (const file of files.toReversed()) {
    const partner = partnerOf(file);
    if (!texts.includes(file)) {
      if (!partners.includes(file)) queue(file.name, file, settings);
    } else if (transcriptName.test(file.name)) {
      open(file, partner);
    } else if (partner) {
      queue(file.name, partner, settings, file);
    } else {
      Card.create({ title: file.name }).finish(
        "To time a script, choose it together with its recording.",
        true,
      );
    }
  }
  waiting.reverse().unshift(...earlier);
}
