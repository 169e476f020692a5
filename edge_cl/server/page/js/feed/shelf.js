// A profile's headlines, and the words of its votes. They stay in this browser, as the device keeps no text.
// Other tabs share them, so each change starts from what is stored now.

import { browser } from "../stored.js";
import { HEADLINES } from "./headlines.js";

export const MOST_HEADLINES = 200;

export class Shelf {
  /** The ids of the votes that the server holds. Only those count. */
  standing = new Set();

  constructor(name) {
    this.name = name;
  }

  /** The user's own `{ text, source, link }`, newest first. The samples stand in until there are any. */
  get own() {
    return browser.recall(`headlines:${this.name}`, []);
  }

  set own(items) {
    browser.keep(`headlines:${this.name}`, items);
  }

  /** Each vote that was sent, as `{ text, like, id }`, oldest first. `id` is its lesson's. */
  get sent() {
    return browser.recall(`votes:${this.name}`, []);
  }

  set sent(votes) {
    browser.keep(`votes:${this.name}`, votes.slice(-2 * MOST_HEADLINES));
  }

  get votes() {
    return this.sent.filter(({ id }) => this.standing.has(id));
  }

  get unvoted() {
    const { own } = this;
    const voted = new Set(this.votes.map(({ text }) => text));
    return (own.length ? own : HEADLINES).filter(({ text }) => !voted.has(text));
  }

  /** Returns how many were `added`, how many new ones were `left` out, and how many old ones were `dropped` for them. */
  add(items) {
    const { own } = this;
    const known = new Set(own.map(({ text }) => text));
    const fresh = items.filter(({ text }) => !known.has(text) && known.add(text));
    const added = Math.min(fresh.length, MOST_HEADLINES);
    this.own = [...fresh, ...own].slice(0, MOST_HEADLINES);
    return { added, left: fresh.length - added, dropped: Math.max(0, own.length + added - MOST_HEADLINES) };
  }
}
