// The top of the page: the key, the settings, and the ways in for files and the microphone.
import { ask, Refusal, setKey } from "./api.js";
import { Card } from "./card.js";
import { capitalised, messageOf, part, valuesOf } from "./dom.js";
import { addFiles, languages } from "./jobs.js";
import { caption } from "./microphone.js";
import { opening } from "./storage.js";

const element = (/** @type {string} */ id) => part(document, `#${id}`);
const form = part(document, "#settings", HTMLFormElement);
const key = part(document, "#key", HTMLInputElement);
const chooser = part(document, "#files", HTMLInputElement);
const listenButton = part(document, "#listen", HTMLButtonElement);

async function listen() {
  const card = Card.create({ title: "Microphone", live: true });
  card.show("Waiting for the microphone");
  card.part(".stop").focus();
  listenButton.disabled = true;
  try {
    await caption(card, valuesOf(form));
    card.finish("Stopped");
  } catch (error) {
    card.finish(messageOf(error), true);
  }
  listenButton.disabled = false;
}

async function restore() {
  try {
    await Card.restoreAll();
  } catch (error) {
    // A browser that cannot keep transcripts says so on each new card.
    if (!(error instanceof DOMException)) throw error;
    if (error.name !== "VersionError") return;
    element("notice").textContent =
      "A newer release of Harken kept transcripts here. Upgrade to see them.";
  }
}

async function connect() {
  try {
    /** @type {{data: {id: string}[]}} */
    const { data: models } = await (await ask("v1/models")).json();
    Object.assign(languages, await (await ask("harken/languages")).json());
    const named = Object.entries(languages).sort((a, b) => a[1].localeCompare(b[1]));
    element("language").replaceChildren(
      new Option("Detect", ""),
      new Option("Several", "multi"),
      ...named.map(([code, name]) => new Option(capitalised(name), code)),
    );
    element("model").replaceChildren(...models.map(({ id }) => new Option(id)));
    element("model-choice").hidden = models.length < 2;
    element("served").textContent = models.length < 2 ? `Model: ${models[0].id}` : "";
    element("unlock").hidden = true;
    element("start").hidden = false;
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) {
      element("refusal").textContent = key.value ? "That is not the key." : "";
      element("unlock").hidden = false;
      element("start").hidden = true;
      return key.focus();
    }
    element("served").textContent = messageOf(error);
  }
  await restore();
}

opening.addEventListener("blocked", () => {
  element("notice").textContent =
    "Close or reload Harken's other tabs, so that this one can keep transcripts.";
});
opening.addEventListener("open", () => (element("notice").textContent = ""));

element("unlock").onsubmit = (event) => {
  event.preventDefault();
  setKey(key.value);
  connect();
};
form.addEventListener("submit", (event) => event.preventDefault());
element("choose").onclick = () => chooser.click();
chooser.onchange = () => {
  addFiles([...(chooser.files ?? [])], valuesOf(form));
  chooser.value = "";
};
listenButton.onclick = listen;

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") addFiles([...event.dataTransfer.files], valuesOf(form));
  });
}

connect();
