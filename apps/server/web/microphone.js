// Live captions from the microphone, over the realtime WebSocket.
import { openRealtime } from "./api.js";

/** @import {Card} from "./card.js" */

const transcription = "conversation.item.input_audio_transcription";

async function openMicrophone() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers give the microphone only to pages on localhost or HTTPS.");
  }
  const media = await navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1 } });
  const context = new AudioContext();
  await context.audioWorklet.addModule("capture.js");
  const node = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0 });
  context.createMediaStreamSource(media).connect(node);
  const close = () => {
    node.port.onmessage = null;
    for (const track of media.getTracks()) track.stop();
    if (context.state !== "closed") context.close();
  };
  return { rate: context.sampleRate, port: node.port, track: media.getTracks()[0], close };
}

/**
 * Resolves when the user has stopped and the last words have arrived.
 * @param {Card} card
 * @param {Record<string, string>} settings
 */
export async function caption(card, settings) {
  const microphone = await openMicrophone();
  const socket = openRealtime();
  const send = (/** @type {object} */ event) =>
    socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(event));
  const turns = new Map();
  let updates = 0;

  const configure = () => {
    const { model, language, hotwords: prompt } = settings;
    const format = { type: "audio/pcm", rate: microphone.rate };
    const audio = { input: { format, transcription: { model, language, prompt } } };
    send({ type: "session.update", session: { audio, include: ["harken.previews"] } });
  };
  // The server finishes all earlier audio before it answers an update.
  const stop = () => {
    microphone.close();
    card.show("Finishing");
    configure();
  };
  /**
   * @param {{type: string, item_id: string, audio_start_ms: number, audio_end_ms: number,
   *   delta: string, text: string, seconds: number}} event Each type has only some of these.
   */
  const onEvent = (event) => {
    const turn = turns.get(event.item_id);
    if (event.type === "input_audio_buffer.speech_started") {
      turns.set(event.item_id, { start: event.audio_start_ms / 1000, text: "" });
    } else if (event.type === "input_audio_buffer.speech_stopped") {
      turn.end = event.audio_end_ms / 1000;
    } else if (event.type === `${transcription}.delta`) {
      turn.text += event.delta;
      card.part(".preview").textContent = turn.text;
    } else if (event.type === "harken.preview") {
      card.part(".preview").textContent = turn.text + event.text;
    } else if (event.type === `${transcription}.completed`) {
      if (turn.text) card.add([{ ...turn, text: ` ${turn.text}` }]);
      card.part(".preview").textContent = "";
      turns.delete(event.item_id);
      if (updates === 1 && !card.signal.aborted) card.show("Listening");
    } else if (event.type === "harken.behind") {
      card.show(`Listening, ${Math.round(event.seconds)} seconds behind`);
    }
  };

  try {
    await new Promise((resolve, reject) => {
      socket.onclose = () => reject(new Error("The connection to the server was lost."));
      socket.onopen = () => {
        configure();
        microphone.port.onmessage = ({ data }) => {
          const audio = btoa(String.fromCharCode(...new Uint8Array(data)));
          send({ type: "input_audio_buffer.append", audio });
        };
        card.show("Listening");
        card.signal.addEventListener("abort", stop);
        microphone.track.onended = stop;
        if (card.signal.aborted) stop();
      };
      socket.onmessage = ({ data }) => {
        const event = JSON.parse(data);
        card.warn(event.warnings);
        if (event.type === "error") reject(new Error(event.error.message));
        else if (event.type === "session.updated" && ++updates === 2) resolve(undefined);
        else onEvent(event);
      };
    });
  } finally {
    microphone.close();
    socket.close();
  }
}
