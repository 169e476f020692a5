// What this browser remembers. Storage may be full or switched off; the page then works without it.
// What a learner knows is never read from here: for that the server is asked.

import { ROOT } from "./root.js";

// Devices behind one proxy share an origin, and must not get each other's tokens.
const PREFIX = `edge-cl${ROOT.pathname.slice(0, -1)}:`;

class Store {
  #unsaved = new Map();

  /** `area` is the name of a storage. Merely naming a forbidden one throws. */
  constructor(area) {
    this.area = area;
  }

  recall(key, fallback) {
    if (this.#unsaved.has(key)) return this.#unsaved.get(key) ?? fallback;
    try {
      return JSON.parse(window[this.area].getItem(PREFIX + key)) ?? fallback;
    } catch {
      return fallback;
    }
  }

  /** Keep a value, or drop it if it is null. */
  keep(key, value) {
    try {
      if (value === null) window[this.area].removeItem(PREFIX + key);
      else window[this.area].setItem(PREFIX + key, JSON.stringify(value));
      this.#unsaved.delete(key);
    } catch {
      this.#unsaved.set(key, value);
    }
    return value;
  }
}

/** Shared by all tabs, so read a value afresh just before changing it. */
export const browser = new Store("localStorage");
/** This tab's alone. It lasts through a reload. */
export const tab = new Store("sessionStorage");

/** Drop all that is kept about a learner. */
export function forgetAll(name) {
  for (const topic of ["order", "headlines", "votes"]) browser.keep(`${topic}:${name}`, null);
  for (const topic of ["untaught", "boxes"]) tab.keep(`${topic}:${name}`, null);
}
