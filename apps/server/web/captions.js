const secondsOnShow = 6;
const element = (/** @type {string} */ id) =>
  /** @type {HTMLElement} */ (document.getElementById(id));
const box = element("box");
let hiding = 0;

/**
 * OBS takes only an address. A browser never sends what follows "#", so no log holds the key.
 * @returns {Record<string, string>}
 */
function authorization() {
  const key = location.hash.match(/^#key=(.+)/)?.[1];
  if (!key) return {};
  try {
    return { Authorization: `Bearer ${decodeURIComponent(key)}` };
  } catch {
    return { Authorization: `Bearer ${key}` };
  }
}

/** @param {{text: string, preview: string}} captions */
function show({ text, preview }) {
  element("text").textContent = text;
  element("preview").textContent = preview;
  box.hidden = !text && !preview;
  clearTimeout(hiding);
  hiding = setTimeout(() => (box.hidden = true), secondsOnShow * 1000);
}

// EventSource cannot send a header.
async function listen() {
  const response = await fetch("events", { headers: authorization() });
  if (response.status === 401) show({ text: "Add #key=KEY to this page's address.", preview: "" });
  if (!response.ok || !response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    const events = (unread + piece.value).split("\n\n");
    unread = events.pop() ?? "";
    for (const event of events) {
      if (event.startsWith("data: ")) show(JSON.parse(event.slice(6)));
    }
  }
}

// A stream must outlast a restart.
function connect() {
  const again = () => setTimeout(connect, 1000);
  listen().then(again, again);
}

connect();
