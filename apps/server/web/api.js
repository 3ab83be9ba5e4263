// Everything that the page asks of the server. Addresses are relative, to work behind a proxy.

let key = sessionStorage.getItem("key") ?? "";

export function setKey(value) {
  key = value.trim();
  sessionStorage.setItem("key", key);
}

function failure(status, body) {
  let message = `The server answered ${status}.`;
  let warnings;
  try {
    const reply = JSON.parse(body);
    ({ warnings } = reply);
    message = reply.error.message;
  } catch {
    // A proxy's own error page.
  }
  return Object.assign(new Error(message), { status, warnings });
}

export async function ask(path, body) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body });
  if (!response.ok) throw failure(response.status, await response.text());
  return response;
}

// Resolves when the transcript is complete. Only XMLHttpRequest reports an upload's progress.
export function transcribe(file, settings, { onUpload, onEvent, signal }) {
  const form = new FormData();
  for (const name of ["model", "language", "hotwords"]) form.append(name, settings[name]);
  form.append("stream", "true");
  form.append("include[]", "segments");
  form.append("timestamp_granularities[]", "word");
  form.append("file", file);

  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    let read = 0;
    const takeEvents = () => {
      const text = request.status === 200 ? request.responseText : "";
      for (let end; (end = text.indexOf("\n\n", read)) >= 0; read = end + 2) {
        if (!text.startsWith("data: ", read)) continue;
        const event = JSON.parse(text.slice(read + 6, end));
        onEvent(event);
        if (event.error) reject(new Error(event.error.message));
        else if (event.type === "transcript.text.done") resolve();
      }
    };
    request.upload.onprogress = (event) => onUpload(event.loaded / event.total);
    request.onprogress = takeEvents;
    request.onloadend = () => {
      takeEvents();
      const lost = request.status === 0 || request.status === 200;
      reject(
        lost
          ? new Error("The connection to the server was lost.")
          : failure(request.status, request.responseText),
      );
    };
    signal.addEventListener("abort", () => request.abort());
    request.open("POST", `v1/audio/${settings.task}`);
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    request.send(form);
  });
}

export function openRealtime() {
  const address = new URL("v1/realtime?intent=transcription", location.href);
  address.protocol = address.protocol.replace("http", "ws");
  return new WebSocket(address, ["realtime", ...(key ? [`openai-insecure-api-key.${key}`] : [])]);
}
