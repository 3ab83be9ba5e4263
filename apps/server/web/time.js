// Times as people read and type them.

const latest = 1e9; // Seconds. The server takes no later time.

/** @param {number} seconds */
export const rounded = (seconds) => Math.round(seconds * 1000) / 1000;

/**
 * "1:02" or "1:02:03".
 * @param {number} seconds
 */
export function clock(seconds) {
  const whole = Math.floor(seconds);
  const two = (/** @type {number} */ value) => String(value).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  const front = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`;
  return `${front}:${two(whole % 60)}`;
}

/**
 * "1:02.500".
 * @param {number} seconds
 */
export function stamp(seconds) {
  const milliseconds = Math.round(seconds * 1000);
  return `${clock(milliseconds / 1000)}.${String(milliseconds % 1000).padStart(3, "0")}`;
}

/**
 * Reads "62.5", "1:02.5" or "00:01:02,500".
 * @param {string} text
 */
export function parseTime(text) {
  const plain = text.normalize("NFKC").trim().replace(",", ".");
  if (!/^\d+(:[0-5]?\d){0,2}(\.\d*)?$/.test(plain)) return undefined;
  const seconds = plain.split(":").reduce((sum, field) => 60 * sum + Number(field), 0);
  return seconds <= latest ? rounded(seconds) : undefined;
}
