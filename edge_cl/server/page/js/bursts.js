// The lessons of one press or one drop are a burst, and are undone as one.
// A lesson's id names its burst, so the history alone tells them apart: after a reload, and on another phone.

import { count, list, quoted } from "./words.js";

const UNDOABLE = new Set(["lesson", "rename", "protect", "unprotect", "unlearn"]);

export class Burst {
  // crypto.randomUUID is withheld from a page that comes over plain HTTP.
  name = [...crypto.getRandomValues(new Uint32Array(2))].map((part) => part.toString(36).padStart(7, "0")).join("");
  #lessons = 0;

  nextId() {
    return `page-${this.name}-${++this.#lessons}`;
  }
}

export const burstOf = (event) => event.id?.match(/^page-(\w+)-\d+$/)?.[1];

/** A burst that is longer than the undo depth is taken back by way of this snapshot. */
export const snapshotBefore = (burst) => `before-files-${burst}`;
export const isBeforeBurst = (name) => /^before-files-[a-z\d]{14}$/.test(name);

/** The events that one press of Undo should take back, newest first. */
export function lastChange(history) {
  const standing = history.filter((event) => UNDOABLE.has(event.kind) && !event.undone).reverse();
  const burst = standing.length && burstOf(standing[0]);
  if (!burst) return standing.slice(0, 1);
  const end = standing.findIndex((event) => burstOf(event) !== burst);
  return end < 0 ? standing : standing.slice(0, end);
}

/** "3 lessons of “cat” and “dog”". */
export function describeLessons(labels) {
  const different = [...new Set(labels)];
  const lessons = count(labels.length, "lesson");
  if (typeof labels[0] === "boolean") return count(labels.length, "vote");
  if (typeof labels[0] !== "string") return lessons;
  return `${lessons} of ${different.length > 3 ? count(different.length, "label") : list(different.map(quoted))}`;
}
