// Stores one card as it changes, from its first line on. What a write fails to store goes with the next.
import * as storage from "./storage.js";

/**
 * @import {CardRecord} from "./storage.js"
 * @import {Transcript} from "./transcript.js"
 */

export class Keeper {
  /** Whether the card has ever had a line. */
  begun;
  /** Whether any of it may be in the browser's storage. */
  stored;
  #record;
  #transcript;
  #onWritten;
  /** @type {Set<number>} */
  #unsaved = new Set();
  #recordUnsaved;
  #writes = 0;
  #downloaded = false;

  /**
   * @param {CardRecord} record
   * @param {Transcript} transcript
   * @param {boolean} stored
   * @param {(saved: boolean) => void} onWritten
   */
  constructor(record, transcript, stored, onWritten) {
    this.#record = record;
    this.#transcript = transcript;
    this.#onWritten = onWritten;
    this.begun = this.stored = stored;
    this.#recordUnsaved = !stored;
    transcript.listeners.add((changes, _before, cause) => {
      if (cause === "storage") return;
      if (cause === "edit") storage.persist();
      for (const key of changes.keys()) this.#unsaved.add(key);
      this.begun = true;
      this.#downloaded = false;
      this.#write();
    });
  }

  /** Whether leaving the page now would lose work. */
  get atRisk() {
    return this.#writes > 0 || (this.#unsaved.size > 0 && !this.#downloaded);
  }

  saveRecord() {
    this.#recordUnsaved = true;
    if (this.begun) this.#write();
  }

  noteDownload() {
    this.#downloaded = true;
  }

  /** Another tab has deleted the card, so the next write must hold all of it. */
  noteErasure() {
    this.#recordUnsaved = true;
    this.stored = false;
    for (const { key } of this.#transcript.lines) this.#unsaved.add(key);
  }

  async #write() {
    const keys = [...this.#unsaved];
    const record = this.#recordUnsaved ? this.#record : undefined;
    this.#unsaved.clear();
    this.#recordUnsaved = false;
    ++this.#writes;
    try {
      const lines = new Map(keys.map((key) => [key, this.#transcript.get(key)]));
      await storage.save(this.#record.id, record, lines);
      this.stored = true;
    } catch {
      for (const key of keys) this.#unsaved.add(key);
      if (record) this.#recordUnsaved = true;
    }
    --this.#writes;
    this.#onWritten(this.#unsaved.size === 0 && !this.#recordUnsaved);
  }
}
