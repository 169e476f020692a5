// The changes of one press or one drop are a group, and are undone as one.
// A group's name starts with this tab's, so the server's history alone says which changes were made here.

import { tab } from "./stored.js";

// crypto.randomUUID is withheld from a page that comes over plain HTTP.
const random = () =>
  [...crypto.getRandomValues(new Uint32Array(2))].map((part) => part.toString(36).padStart(7, "0")).join("");
const TAB = tab.recall("name") ?? tab.keep("name", `page-${random()}`);

export class Group {
  #lessons = 0;

  constructor({ ofFiles = false } = {}) {
    this.name = `${TAB}-${random()}${ofFiles ? "-files" : ""}`;
  }

  nextId() {
    return `${this.name}-${++this.#lessons}`;
  }
}

export const isFromThisTab = ({ group }) => Boolean(group?.startsWith(TAB));
export const isOfFiles = ({ group }) => Boolean(group?.endsWith("-files"));
