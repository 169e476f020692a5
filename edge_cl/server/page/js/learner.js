// One learner on the server. A sample is a file, or a string of text.

import { call } from "./api.js";
import { burstOf, describeLessons, isBeforeBurst, lastChange, snapshotBefore } from "./bursts.js";
import { Labels } from "./labels.js";
import { oneAtATime } from "./pace.js";
import { forgetAll } from "./stored.js";

const known = new Map();

/** Fires "status" whenever `status` has changed, and "undone" with the ids of the lessons that `undo` took back. */
export class Learner extends EventTarget {
  status = null;
  /** Grows at each change, so that an answer can be known to be out of date. */
  revision = 0;
  /** Whether it has been deleted, or is about to be. Nothing more is then asked about it. */
  isGone = false;
  #underWay = new Set();

  /** The same object each time, so that labels keep their colours from view to view. */
  static named(name) {
    if (!known.has(name)) known.set(name, new Learner(name));
    return known.get(name);
  }

  /** Drop what this browser holds about an earlier learner of that name. */
  static discard(name) {
    if (known.has(name)) known.get(name).isGone = true;
    known.delete(name);
    forgetAll(name);
  }

  constructor(name) {
    super();
    this.name = name;
    this.path = `/v1/learners/${encodeURIComponent(name)}`;
    this.labels = new Labels(name);
  }

  refresh = oneAtATime(async () => {
    const status = await this.#call("GET", "");
    if (JSON.stringify(status) === JSON.stringify(this.status)) return;
    this.status = status;
    this.revision++;
    this.labels.update(status.task === "classify" ? status.labels : {});
    this.dispatchEvent(new Event("status"));
  });

  /** Call `listener` now and after each change, until `signal` aborts. */
  follow(listener, signal) {
    this.addEventListener("status", () => listener(this.status), { signal });
    listener(this.status);
  }

  /** Call a verb that changes the learner. */
  async change(verb, body = {}) {
    const result = await this.#call("POST", `/${verb}`, { body });
    await this.refresh();
    return result;
  }

  learn(sample, label, id) {
    return this.#withSample("learn", sample, { label, id });
  }

  predict(sample) {
    return this.#withSample("predict", sample, { remember: false });
  }

  rank(samples) {
    return this.#call("POST", "/rank", { body: { samples } });
  }

  history(limit) {
    return this.#call("GET", "/history", { query: limit && { limit } });
  }

  snapshots() {
    return this.#call("GET", "/snapshots");
  }

  /** Make sure that `undo` can take back a burst of that many lessons. Only the latest such burst stays so. */
  async prepareFor(burst, lessons) {
    if (lessons <= this.status.undo_depth) return;
    const earlier = Object.keys(await this.snapshots()).filter(isBeforeBurst);
    await this.change("snapshot", { name: snapshotBefore(burst.name) });
    for (const name of earlier) await this.change("delete_snapshot", { name });
  }

  /** Take back the last change, or the whole of the last burst. Returns what to tell the user. */
  async undo() {
    const [history] = await Promise.all([this.history(), this.refresh()]);
    let events = lastChange(history);
    const { undoable } = this.status;
    if (!undoable) return "There is nothing to undo.";
    const name = events.length > undoable && snapshotBefore(burstOf(events[0]));
    if (name && name in (await this.snapshots())) await this.change("rollback", { name });
    else events = await this.change("undo", { steps: Math.min(events.length || 1, undoable) });
    this.labels.save();
    this.dispatchEvent(new CustomEvent("undone", { detail: new Set(events.map((event) => event.id)) }));
    if (events[0].kind !== "lesson") return `Took back the last ${events[0].kind}.`;
    return `Took back ${describeLessons(events.map((event) => event.label))}.`;
  }

  async delete() {
    this.isGone = true;
    try {
      // A request that the deletion overtook would be refused.
      await Promise.allSettled(this.#underWay);
      await call("DELETE", this.path);
    } catch (error) {
      this.isGone = false;
      throw error;
    }
    Learner.discard(this.name);
  }

  async #call(method, route, options) {
    this.#throwIfGone();
    const request = call(method, this.path + route, options);
    this.#underWay.add(request);
    try {
      return await request;
    } finally {
      this.#underWay.delete(request);
      this.#throwIfGone();
    }
  }

  /** The dock does not complain of an abort. */
  #throwIfGone() {
    if (this.isGone) throw new DOMException(`“${this.name}” has been deleted.`, "AbortError");
  }

  #withSample(verb, sample, values) {
    const options = sample instanceof Blob ? { body: sample, query: values } : { body: { text: sample, ...values } };
    return this.#call("POST", `/${verb}`, options);
  }
}
