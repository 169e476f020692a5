// A profile's headlines and votes. They stay in this browser: the device keeps no text.

import { keep, recall } from "../stored.js";
import { HEADLINES } from "./headlines.js";

export const MOST_HEADLINES = 200;

export class Shelf {
  constructor(name) {
    this.name = name;
    /** The user's own `{ text, source, link }`, newest first. The samples stand in until there are any. */
    this.own = recall(`headlines:${name}`, []);
    /** `{ text, like, id }`, oldest first; `id` is the lesson's. */
    this.votes = recall(`votes:${name}`, []);
  }

  get unvoted() {
    const voted = new Set(this.votes.map(({ text }) => text));
    return (this.own.length ? this.own : HEADLINES).filter(({ text }) => !voted.has(text));
  }

  /** Returns how many were new, and how many of those did not fit. The oldest headlines make room. */
  add(items) {
    const known = new Set(this.own.map(({ text }) => text));
    const fresh = items.filter(({ text }) => !known.has(text) && known.add(text));
    this.setOwn([...fresh, ...this.own].slice(0, MOST_HEADLINES));
    return { added: Math.min(fresh.length, MOST_HEADLINES), left: Math.max(0, fresh.length - MOST_HEADLINES) };
  }

  setOwn(items) {
    this.own = items;
    keep(`headlines:${this.name}`, items);
  }

  setVotes(votes) {
    this.votes = votes.slice(-2 * MOST_HEADLINES);
    keep(`votes:${this.name}`, this.votes);
  }
}
