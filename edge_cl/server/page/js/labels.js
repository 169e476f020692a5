// A learner's labels as the page shows them: in a steady order, each with its colour, and with those that have been
// named in this tab but not yet taught, which the server knows nothing of.

import { browser, tab } from "./stored.js";
import { labelTitle, quoted } from "./words.js";

const COLOURS = 8;
/** The colour of what is unusual. */
export const UNUSUAL = 5;

/** The spelling that the server keeps. */
export const tidyLabel = (text) => text.normalize("NFC").trim();

export class Labels {
  /** Each is `{ key, id, name, colour, lessons }`, and stays the same object through a rename. A new one has no name. */
  all = [];
  #learner;
  #added = 0;
  #onServer = null;

  constructor(learnerName) {
    this.#learner = learnerName;
  }

  get named() {
    return this.all.filter((label) => label.name);
  }

  get taught() {
    return this.all.filter((label) => label.lessons);
  }

  /** With one label alone, all that it can say is whether a sample is usual. */
  get only() {
    return this.named.length === 1 ? this.taught[0] : undefined;
  }

  find(name) {
    return this.named.find((label) => label.name === name);
  }

  /** The label that someone who writes `name` means: this very one, or else one that differs only in its capitals. */
  findLike(name) {
    return this.find(name) ?? this.named.find((label) => label.name.toLowerCase() === name.toLowerCase());
  }

  /** Throws unless `label` may take that name. */
  checkFree(name, label) {
    const other = this.named.find((each) => each !== label && each.name.toLowerCase() === name.toLowerCase());
    if (other) throw new Error(`There is already a label ${quoted(other.name)}.`);
  }

  /** A label inside a sentence. Beside a single label, "none of these" is what is unusual. */
  quoted = (name) => (name === null && this.only ? "“unusual”" : quoted(name));

  /** A label that stands by itself. */
  title = (name) => (name === null && this.only ? "Unusual" : labelTitle(name));

  colour(name) {
    if (name === null && this.only) return UNUSUAL;
    return this.find(name)?.colour ?? "none";
  }

  add(name = "") {
    const used = new Set(this.all.map((label) => label.colour));
    const colour = [...Array(COLOURS).keys()].find((each) => !used.has(each)) ?? this.all.length % COLOURS;
    const label = { key: ++this.#added, name, colour, lessons: 0 };
    this.all.push(label);
    return label;
  }

  remove(label) {
    this.all = this.all.filter((each) => each !== label);
    this.save();
  }

  /** Follow the server's `{ name: lessons }` and `{ name: id }`. A label that has left it goes, unless `keepGone`. */
  update(counts, ids, keepGone) {
    const lessons = new Map(Object.entries(counts));
    const idOf = new Map(Object.entries(ids));
    const nameOf = new Map([...idOf].map(([name, id]) => [id, name]));
    if (!this.#onServer) this.#restore([...lessons.keys()]);
    for (const label of this.all) label.name = nameOf.get(label.id) ?? label.name;
    // One that was renamed elsewhere may have taken a name that waited here for its first lesson.
    const isShadowed = (label) =>
      !nameOf.has(label.id) && this.all.some((each) => each.name === label.name && nameOf.has(each.id));
    this.all = this.all.filter((label) => !isShadowed(label));
    const known = new Set(this.all.map((label) => label.name));
    const arrived = [...lessons.keys()].filter((name) => !known.has(name));
    const gone = this.named.filter(({ name }) => this.#onServer?.has(name) && !lessons.has(name));
    if (!keepGone) this.all = this.all.filter((label) => !gone.includes(label));
    for (const name of arrived) (this.all.find((label) => !label.name) ?? this.add()).name = name;
    for (const label of this.all) {
      label.lessons = lessons.get(label.name) ?? 0;
      label.id = lessons.has(label.name) ? idOf.get(label.name) : undefined;
    }
    this.#onServer = lessons;
    this.save();
  }

  save() {
    const names = this.named.map(({ name }) => name);
    browser.keep(`order:${this.#learner}`, names);
    tab.keep(
      `untaught:${this.#learner}`,
      names.filter((name) => !this.#onServer.has(name)),
    );
  }

  /** The stored order only sorts: it never brings a name back. */
  #restore(taught) {
    const present = new Set([...taught, ...tab.recall(`untaught:${this.#learner}`, [])]);
    const ordered = browser.recall(`order:${this.#learner}`, []).filter((name) => present.has(name));
    for (const name of new Set([...ordered, ...present])) this.add(name);
  }
}
