// A learner's labels as the page shows them: in a steady order, each with its colour, and with those that have been
// named but not yet taught, which the server knows nothing of.

import { keep, recall } from "./stored.js";

const COLOURS = 8;

/** The spelling that the server keeps. */
export const tidyLabel = (text) => text.normalize("NFC").trim();

export class Labels {
  /** Each is `{ name, colour, lessons }`, and stays the same object through a rename. A new one has no name. */
  all = [];
  #key;
  #restored = false;

  constructor(learnerName) {
    this.#key = `untaught:${learnerName}`;
  }

  get named() {
    return this.all.filter((label) => label.name);
  }

  get taught() {
    return this.all.filter((label) => label.lessons);
  }

  find(name) {
    return this.named.find((label) => label.name === name);
  }

  colour(name) {
    return this.find(name)?.colour ?? "none";
  }

  add(name = "") {
    const used = new Set(this.all.map((label) => label.colour));
    const colour = [...Array(COLOURS).keys()].find((each) => !used.has(each)) ?? this.all.length % COLOURS;
    const label = { name, colour, lessons: 0 };
    this.all.push(label);
    return label;
  }

  remove(label) {
    this.all = this.all.filter((each) => each !== label);
    this.save();
  }

  /** Follow the server's `{ name: lessons }`. */
  update(counts) {
    const lessons = new Map(Object.entries(counts));
    const known = new Set(this.all.map((label) => label.name));
    const arrived = [...lessons.keys()].filter((name) => !known.has(name));
    const gone = this.taught.filter((label) => !lessons.has(label.name));
    if (gone.length === 1 && arrived.length === 1) gone[0].name = arrived.pop();
    for (const name of arrived) (this.all.find((label) => !label.name) ?? this.add()).name = name;
    if (!this.#restored) for (const name of recall(this.#key, [])) this.find(name) ?? this.add(name);
    this.#restored = true;
    for (const label of this.all) label.lessons = lessons.get(label.name) ?? 0;
  }

  /** Keep the names that have no lessons, for the next visit. */
  save() {
    const names = this.named.filter((label) => !label.lessons).map((label) => label.name);
    keep(this.#key, names.length ? names : null);
  }
}
