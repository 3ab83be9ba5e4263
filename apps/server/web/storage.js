// Transcripts kept in this browser. Each line is a record of its own, so that a keystroke writes
// little, and so that two tabs which correct different lines both keep their work.

const version = 1;
const tabs = new BroadcastChannel("transcripts");

const database = new Promise((resolve, reject) => {
  const request = indexedDB.open("harken", version);
  request.onupgradeneeded = () => {
    request.result.createObjectStore("cards", { keyPath: "id" });
    request.result.createObjectStore("lines"); // By [card's id, index].
  };
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

const linesOf = (id) => IDBKeyRange.bound([id, 0], [id, Infinity]);

// Resolves with what `work` returns, once all of it is stored.
async function transact(mode, work) {
  const transaction = (await database).transaction(["cards", "lines"], mode);
  const result = work(transaction.objectStore("cards"), transaction.objectStore("lines"));
  transaction.commit?.();
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  return result;
}

// Each card with its segments, oldest first.
export async function loadAll() {
  const [cards, keys, lines] = await transact("readonly", (cards, lines) => [
    cards.getAll(),
    lines.getAllKeys(),
    lines.getAll(),
  ]);
  const found = new Map(cards.result.map((record) => [record.id, { record, segments: [] }]));
  keys.result.forEach(([id], at) => found.get(id)?.segments.push(lines.result[at]));
  return [...found.values()].sort((a, b) => a.record.created - b.record.created);
}

// `lines` are pairs of an index and a segment. Without `record`, the stored one stays.
export async function save(id, record, lines) {
  await transact("readwrite", (cardStore, lineStore) => {
    if (record) cardStore.put(record);
    for (const [index, segment] of lines) lineStore.put(segment, [id, index]);
  });
  tabs.postMessage({ id, record, lines });
}

export async function erase(id) {
  await transact("readwrite", (cards, lines) => {
    cards.delete(id);
    lines.delete(linesOf(id));
  });
  tabs.postMessage({ id, erased: true });
}

export function onOtherTab(listener) {
  tabs.onmessage = ({ data }) => listener(data);
}
