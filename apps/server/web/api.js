// Everything that the page asks of the server. Addresses are relative, to work behind a proxy.

/**
 * @import {Segment} from "./lines.js"
 * @typedef {{warnings?: string[], error?: {message: string}} & (
 *   {type: "harken.segment", segment: Segment} |
 *   {type: "harken.progress", position: number, duration: number} |
 *   {type: "harken.summary", language: string, duration: number} |
 *   {type: "transcript.text.delta" | "transcript.text.done"})} StreamEvent
 */

let key = sessionStorage.getItem("key") ?? "";

/** @param {string} value */
export function setKey(value) {
  key = value.trim();
  sessionStorage.setItem("key", key);
}

export class Refusal extends Error {
  /** @type {string[]} */
  warnings = [];

  /**
   * @param {number} status
   * @param {string} body
   */
  constructor(status, body) {
    super(`The server answered ${status}.`);
    this.status = status;
    try {
      const reply = JSON.parse(body);
      this.warnings = reply.warnings ?? [];
      this.message = reply.error.message;
    } catch {
      // A proxy's own error page.
    }
  }
}

/**
 * @param {string} path
 * @param {string | Blob | FormData} [body]
 * @param {AbortSignal} [signal]
 */
export async function ask(path, body, signal) {
  const headers = new Headers(key ? { Authorization: `Bearer ${key}` } : {});
  const method = body === undefined ? "GET" : "POST";
  const response = await fetch(path, { method, headers, body, signal }).catch((cause) => {
    throw new Error("The server cannot be reached.", { cause });
  });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

/** @param {Record<string, string>} parameters Those that are empty are left out. */
const queryOf = (parameters) =>
  new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));

/**
 * @param {string | Blob} transcript
 * @param {Record<string, string>} parameters `format`, and rules for subtitles.
 * @param {AbortSignal} [signal]
 * @returns {Promise<{file: Blob, warnings: string[]}>}
 */
export async function convert(transcript, parameters, signal) {
  const response = await ask(`harken/format?${queryOf(parameters)}`, transcript, signal);
  const warnings = JSON.parse(response.headers.get("Harken-Warnings") ?? "[]");
  return { file: await response.blob(), warnings };
}

/**
 * @param {Blob} file JSON, SRT or WebVTT.
 * @param {AbortSignal} [signal]
 * @returns {Promise<{segments: Segment[], language: string | null, duration: number, warnings: string[]}>}
 */
export async function readTranscript(file, signal) {
  return (await ask("harken/format?format=json", file, signal)).json();
}

/**
 * @param {Blob} script Plain text, or a transcript in any format that can be read.
 * @param {object} heard The transcript of its recording.
 * @param {AbortSignal} signal
 * @returns {ReturnType<typeof readTranscript>}
 */
export async function align(script, heard, signal) {
  const form = new FormData();
  form.append("script", script);
  form.append("transcript", new Blob([JSON.stringify(heard)]));
  return (await ask("harken/align", form, signal)).json();
}

/**
 * @param {"sound" | "waveform"} kind
 * @param {Blob} file
 * @param {Record<string, string>} choice Of the track and the channel.
 * @param {AbortSignal} signal
 */
export async function decode(kind, file, choice, signal) {
  return (await ask(`harken/${kind}?${queryOf(choice)}`, file, signal)).blob();
}

/**
 * Resolves when the transcript is complete. Only XMLHttpRequest reports an upload's progress.
 * @param {Blob} file
 * @param {Record<string, string>} settings
 * @param {{onUpload: (fraction: number) => void, onEvent: (event: StreamEvent) => void,
 *   signal: AbortSignal}} listeners
 * @returns {Promise<void>}
 */
export function transcribe(
  file,
  { task = "transcriptions", ...fields },
  { onUpload, onEvent, signal },
) {
  const form = new FormData();
  for (const [name, value] of queryOf(fields)) form.append(name, value);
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
          : new Refusal(request.status, request.responseText),
      );
    };
    signal.addEventListener("abort", () => request.abort());
    request.open("POST", `v1/audio/${task}`);
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    request.send(form);
  });
}

export function openRealtime() {
  const address = new URL("v1/realtime?intent=transcription", location.href);
  address.protocol = address.protocol.replace("http", "ws");
  return new WebSocket(address, ["realtime", ...(key ? [`openai-insecure-api-key.${key}`] : [])]);
}
