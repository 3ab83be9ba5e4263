// A card's audio or video, with the sound and the waveform that the server makes of it. The browser
// keeps each of them where it has room. One that it does not keep costs only asking for it again.
import { decode } from "./api.js";
import * as storage from "./storage.js";

/** @import {CardRecord, Kind} from "./storage.js" */

const largestKept = 2e9; // Bytes.

export class Recording {
  file;
  #record;
  #stopper = new AbortController();
  /** @type {Map<Kind, Promise<Blob>>} */
  #made = new Map();

  /** @param {CardRecord} record */
  static async restore(record) {
    const file = await storage.loadRecording(record.id, "file").catch(() => undefined);
    return file && new Recording(record, file);
  }

  /**
   * @param {CardRecord} record
   * @param {Blob} file
   */
  constructor(record, file) {
    this.#record = record;
    this.file = file;
  }

  /** Whether the transcript is of other sound than a browser would play. */
  get isChosenSound() {
    const { settings, warnings } = this.#record;
    const hasTracks = warnings.some((warning) => warning.includes("--track"));
    return hasTracks || Boolean(settings?.track || settings?.channel);
  }

  /** Takes the place of the card's earlier recording. */
  keep() {
    storage.eraseRecording(this.#record.id).catch(() => {});
    this.#keep("file", this.file);
  }

  /** Ends its requests, and stores nothing more. */
  drop() {
    this.#stopper.abort();
  }

  /** @param {"sound" | "waveform"} kind */
  get(kind) {
    const made = this.#made.get(kind) ?? this.#make(kind);
    this.#made.set(kind, made);
    made.catch(() => this.#made.delete(kind));
    return made;
  }

  /** @param {"sound" | "waveform"} kind */
  async #make(kind) {
    const kept = await storage.loadRecording(this.#record.id, kind).catch(() => undefined);
    if (kept) return kept;
    const { track = "", channel = "", language = "" } = this.#record.settings ?? {};
    const made = await decode(kind, this.file, { track, channel, language }, this.#stopper.signal);
    this.#keep(kind, made);
    return made;
  }

  /**
   * Half of the free room is always left for transcripts.
   * @param {Kind} kind
   * @param {Blob} content
   */
  async #keep(kind, content) {
    // Only pages on localhost or HTTPS are told how much there is.
    const { quota = 1e9, usage = 0 } = (await navigator.storage?.estimate().catch(() => {})) ?? {};
    if (content.size > Math.min(largestKept, (quota - usage) / 2)) return;
    if (this.#stopper.signal.aborted) return;
    await storage.saveRecording(this.#record.id, kind, content).catch(() => {});
  }
}
