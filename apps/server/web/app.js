import { ask, setKey, transcribe } from "./api.js";
import { Card } from "./card.js";
import { caption } from "./microphone.js";
import { clock } from "./transcript.js";

// Browsers open six connections to a server, and downloads and the microphone need theirs.
const filesAtOnce = 3;

const element = (id) => document.getElementById(id);
const waiting = [];
let running = 0;
let languages = {};

const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function settings() {
  const names = ["model", "language", "task", "hotwords"];
  return Object.fromEntries(names.map((name) => [name, element(name).value]));
}

async function run(file, card, chosen) {
  const onEvent = (event) => {
    if (event.type === "harken.segment") card.add(event.segment);
    if (event.type === "harken.progress") card.show("Transcribing", event.position / event.duration);
    if (event.type === "harken.summary") {
      card.summary = { language: event.language || null, duration: event.duration };
      for (const warning of event.warnings) card.warn(capitalised(warning));
    }
  };
  const onUpload = (fraction) => (fraction < 1 ? card.show("Sending", fraction) : card.show("Transcribing"));
  try {
    await transcribe(file, chosen, { onUpload, onEvent, signal: card.signal });
    const { language, duration } = card.summary;
    const spoken = card.transcript.segments.length > 0;
    if (spoken) card.part(".transcript").lang = chosen.task === "translations" ? "en" : language;
    card.finish(`${spoken ? capitalised(languages[language]) : "No speech"} · ${clock(duration)}`);
  } catch (error) {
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
  const cards = [...files].map((file) => {
    const card = new Card(file.name, file);
    card.show("Waiting", 0);
    card.signal.addEventListener("abort", () => card.finish("Stopped"));
    waiting.push([file, card, settings()]);
    startWaiting();
    return card.element;
  });
  element("results").prepend(...cards);
}

async function listen() {
  const card = new Card("Microphone");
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
  } catch (error) {
    if (error.status !== 401) return void (element("served").textContent = error.message);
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
