// What this browser remembers between visits. Storage may be full or switched off; the page then works without it.

const PREFIX = "edge-cl:";
const unsaved = new Map();

export function recall(key, fallback) {
  if (unsaved.has(key)) return unsaved.get(key) ?? fallback;
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key)) ?? fallback;
  } catch {
    return fallback;
  }
}

/** Keep a value, or drop it if it is null. */
export function keep(key, value) {
  try {
    if (value === null) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}

/** Drop all that is kept about a learner. */
export function forgetAll(name) {
  for (const topic of ["untaught", "headlines", "votes"]) keep(`${topic}:${name}`, null);
}
