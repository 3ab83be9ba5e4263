// Transcripts kept in this browser. Each line is a record of its own, so that a keystroke writes
// little, and so that two tabs which correct different lines both keep their work.
//
// Version 1 had no recordings, and the keys of its lines were their places, which serve as keys still.

/**
 * @import {Line} from "./lines.js"
 * @import {Changes} from "./transcript.js"
 * @typedef {object} CardRecord All that is stored of a card but its lines and its recording.
 * @property {string} id
 * @property {number} created
 * @property {string} title
 * @property {boolean} live
 * @property {string} status
 * @property {boolean} failed
 * @property {boolean} removed
 * @property {string} lang That of the text, which for a translation is not the one spoken.
 * @property {{language: string | null, duration: number}} summary
 * @property {string[]} warnings
 * @property {Record<string, string>} [settings] With which it was transcribed.
 * @property {boolean} [scripted] Whether its text is a script that was timed.
 * @property {Record<string, string>} [rules] For its subtitles.
 * @typedef {{id: string, record?: CardRecord, lines?: Changes, erased?: true}} News
 * @typedef {"file" | "sound" | "waveform"} Kind
 */

const version = 2;
const tabs = new BroadcastChannel("transcripts-2");

/** Has the event "blocked" while a tab with an older version holds the database, and then "open". */
export const opening = new EventTarget();

/** @type {Promise<IDBDatabase>} */
const database = new Promise((resolve, reject) => {
  const request = indexedDB.open("harken", version);
  request.onupgradeneeded = ({ oldVersion }) => {
    if (oldVersion < 1) {
      request.result.createObjectStore("cards", { keyPath: "id" });
      request.result.createObjectStore("lines"); // By [card's id, key].
    }
    request.result.createObjectStore("recordings"); // By [card's id, kind].
  };
  request.onblocked = () => opening.dispatchEvent(new Event("blocked"));
  request.onsuccess = () => {
    request.result.onversionchange = () => request.result.close();
    opening.dispatchEvent(new Event("open"));
    resolve(request.result);
  };
  request.onerror = () => reject(request.error);
});

/**
 * A list sorts after every number and string.
 * @param {string} id
 */
const allOf = (id) => IDBKeyRange.bound([id], [id, []]);

/**
 * Resolves with what `work` returns, once all of it is stored.
 * @template T
 * @param {IDBTransactionMode} mode
 * @param {string[]} names
 * @param {(...stores: IDBObjectStore[]) => T} work
 */
async function transact(mode, names, work) {
  const transaction = (await database).transaction(names, mode);
  const result = work(...names.map((name) => transaction.objectStore(name)));
  transaction.commit();
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  return result;
}

let askedToPersist = false;

/** Otherwise a browser that is short of room may clear the site. Some ask the user, so not too soon. */
export function persist() {
  if (!askedToPersist) navigator.storage?.persist().catch(() => {});
  askedToPersist = true;
}

/** Latest first. */
export async function loadCards() {
  /** @type {IDBRequest<CardRecord[]>} */
  const cards = await transact("readonly", ["cards"], (cards) => cards.getAll());
  return cards.result.sort((a, b) => b.created - a.created);
}

/**
 * @param {string} id
 * @returns {Promise<Line[]>}
 */
export async function loadLines(id) {
  const { keys, values } = await transact("readonly", ["lines"], (lines) => ({
    keys: lines.getAllKeys(allOf(id)),
    values: lines.getAll(allOf(id)),
  }));
  const paths = /** @type {[string, number][]} */ (keys.result);
  return paths.map(([, key], at) => ({ ...values.result[at], key }));
}

/**
 * @param {string} id
 * @param {CardRecord | undefined} record Without it, the stored one stays.
 * @param {Changes} lines
 */
export async function save(id, record, lines) {
  await transact("readwrite", ["cards", "lines"], (cardStore, lineStore) => {
    if (record) cardStore.put(record);
    for (const [key, line] of lines) {
      if (line) lineStore.put(line, [id, key]);
      else lineStore.delete([id, key]);
    }
  });
  tabs.postMessage({ id, record, lines });
}

/**
 * @param {string} id
 * @param {Kind} kind
 * @returns {Promise<Blob | undefined>}
 */
export async function loadRecording(id, kind) {
  return (await transact("readonly", ["recordings"], (store) => store.get([id, kind]))).result;
}

/**
 * Copying a large file takes a while, during which lines can still be saved.
 * @param {string} id
 * @param {Kind} kind
 * @param {Blob} content
 */
export const saveRecording = (id, kind, content) =>
  transact("readwrite", ["recordings"], (store) => store.put(content, [id, kind]));

/** @param {string} id */
export const eraseRecording = (id) =>
  transact("readwrite", ["recordings"], (store) => store.delete(allOf(id)));

/** @param {string} id */
export async function erase(id) {
  await transact("readwrite", ["cards", "lines", "recordings"], (cards, lines, recordings) => {
    cards.delete(id);
    lines.delete(allOf(id));
    recordings.delete(allOf(id));
  });
  tabs.postMessage({ id, erased: true });
}

/** @param {(news: News) => void} listener */
export function onOtherTab(listener) {
  tabs.onmessage = ({ data }) => listener(data);
}
