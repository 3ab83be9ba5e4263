import { ask, setKey, transcribe } from "./api.js";
import { Card, capitalised } from "./card.js";
import { caption } from "./microphone.js";
import { clock } from "./transcript.js";

// Browsers open six connections to a server, and downloads and the microphone need theirs.
const filesAtOnce = 3;

const element = (id) => document.getElementById(id);
const waiting = [];
let running = 0;
let languages = {};

function settings() {
  const names = ["model", "language", "task", "hotwords"];
  return Object.fromEntries(names.map((name) => [name, element(name).value]));
}

async function run(file, card, chosen) {
  let summary;
  const onEvent = (event) => {
    card.warn(event.warnings);
    if (event.type === "harken.segment") card.add(event.segment);
    if (event.type === "harken.progress") card.show("Transcribing", event.position / event.duration);
    if (event.type === "harken.summary") summary = { language: event.language || null, duration: event.duration };
  };
  const onUpload = (fraction) => (fraction < 1 ? card.show("Sending", fraction) : card.show("Transcribing"));
  try {
    await transcribe(file, chosen, { onUpload, onEvent, signal: card.signal });
    const { language, duration } = summary;
    const spoken = card.transcript.segments.length > 0;
    card.describe(summary, chosen.task === "translations" ? "en" : language);
    card.finish(`${spoken ? capitalised(languages[language]) : "No speech"} · ${clock(duration)}`);
  } catch (error) {
    card.warn(error.warnings);
    card.finish(card.signal.aborted ? "Stopped" : capitalised(error.message), !card.signal.aborted);
  }
}

async function startWaiting() {
  if (running === filesAtOnce || waiting.length === 0) return;
  const [file, card, chosen] = waiting.shift();
  ++running;
  if (!card.signal.aborted) await run(file, card, chosen);
  --running;
  startWaiting();
}

function addFiles(files) {
  const now = Date.now();
  const cards = [...files].map((file, index) => {
    const card = Card.create(file.name, file, now - index / files.length);
    card.show("Waiting", 0);
    card.signal.addEventListener("abort", () => card.finish("Stopped"));
    waiting.push([file, card, settings()]);
    startWaiting();
    return card.element;
  });
  element("results").prepend(...cards);
}

async function listen() {
  const card = Card.create("Microphone");
  element("results").prepend(card.element);
  card.part(".transcript").setAttribute("role", "log");
  card.show("Waiting for the microphone");
  card.part(".stop").focus();
  element("listen").disabled = true;
  try {
    await caption(card, settings());
    card.finish("Stopped");
  } catch (error) {
    card.finish(capitalised(error.message), true);
  }
  element("listen").disabled = false;
}

async function restore() {
  // A browser that cannot keep transcripts says so on each new card.
  element("results").append(...(await Card.restoreAll().catch(() => [])));
}

async function connect() {
  try {
    const models = (await (await ask("v1/models")).json()).data.map(({ id }) => id);
    languages = await (await ask("harken/languages")).json();
    const named = Object.entries(languages).sort((a, b) => a[1].localeCompare(b[1]));
    element("language").replaceChildren(
      new Option("Detect", ""),
      new Option("Several", "multi"),
      ...named.map(([code, name]) => new Option(capitalised(name), code)),
    );
    element("model").replaceChildren(...models.map((name) => new Option(name)));
    element("model-choice").hidden = models.length < 2;
    element("served").textContent = models.length < 2 ? `Whisper ${models[0]}` : "";
    element("unlock").hidden = true;
    element("start").hidden = false;
    await restore();
  } catch (error) {
    if (error.status !== 401) {
      element("served").textContent = error.message;
      return restore();
    }
    element("refusal").textContent = element("key").value ? "That is not the key." : "";
    element("unlock").hidden = false;
    element("start").hidden = true;
    element("key").focus();
  }
}

element("unlock").onsubmit = (event) => {
  event.preventDefault();
  setKey(element("key").value);
  connect();
};
element("choose").onclick = () => element("files").click();
element("files").onchange = ({ target }) => {
  addFiles(target.files);
  target.value = "";
};
element("listen").onclick = listen;

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") addFiles(event.dataTransfer.files);
  });
}

connect();
