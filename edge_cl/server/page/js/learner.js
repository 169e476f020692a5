// One learner on the server.
//
// What the user is shown and may teach is a shot: `{ sample }`, with a file or a text, or else `{ path, values }`
// for a sample that the server holds. A lesson is given on a shot, so it is about that sample and no later one.

import { PATIENCE, call } from "./api.js";
import { Group } from "./groups.js";
import { Labels } from "./labels.js";
import { oneAtATime } from "./pace.js";
import { forgetAll } from "./stored.js";
import { requote } from "./words.js";

const known = new Map();

/** How the server is told a label. */
export const labelling = (label) => (label === null ? { unknown: true } : { label });

/** Fires "status" when `status` has changed, "refreshed" when anything may have, and "undo" before a step. */
export class Learner extends EventTarget {
  status = null;
  /** Grows at each change, so that an answer can be known to be out of date. */
  revision = 0;
  /** Whether it has been deleted, or is about to be. Nothing more is then asked about it. */
  isGone = false;
  /** Whether the server has found that its model cannot read the language of the lessons. */
  isOtherLanguage = false;
  /** The groups that have been seen taken back. */
  undone = new Set();
  #underWay = new Set();
  /** The latest change, if it had no answer: `{ request, group }`. */
  #unanswered = null;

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

  get isOfNumbers() {
    return this.status.task === "regress";
  }

  refresh = oneAtATime(async () => {
    const status = await this.#call("GET", this.path);
    if (JSON.stringify(status) !== JSON.stringify(this.status)) {
      this.status = status;
      this.revision++;
      if (status.next_redo) this.undone.add(status.next_redo.group);
      this.undone.delete(status.next_undo?.group);
      // Whoever takes back a label's last lesson means to teach it again.
      this.labels.update(status.task === "classify" ? status.labels : {}, status.label_ids, status.next_redo !== null);
      this.dispatchEvent(new Event("status"));
    }
    this.dispatchEvent(new Event("refreshed"));
  });

  /** Call `listener` now and after each change, until `signal` aborts. */
  follow(listener, signal) {
    this.addEventListener("status", () => listener(this.status), { signal });
    listener(this.status);
  }

  /** Call a verb that changes nothing. */
  ask(verb, body = {}, options = {}) {
    return this.#call("POST", `${this.path}/${verb}`, { body, ...options });
  }

  get(part, query) {
    return this.#call("GET", `${this.path}/${part}`, { query });
  }

  /**
   * Call a verb that changes the learner, or another `path` that does. If no answer came and the user tries again, the
   * two count as one. What is `undoable` is marked as this tab's.
   */
  async change(verb, body = {}, { undoable = false, patience, path = `${this.path}/${verb}` } = {}) {
    const request = JSON.stringify([path, body]);
    if (this.#unanswered?.request !== request) this.#unanswered = { request, group: new Group().name };
    const { group } = this.#unanswered;
    const options = { body: undoable ? { ...body, group } : body, key: group, patience };
    const result = await this.#call("POST", path, options).catch((error) => {
      throw error.status === 404 && body.ids
        ? new Error("Some of those lessons have gone meanwhile. Choose again.")
        : error;
    });
    await this.refresh();
    this.#unanswered = null;
    return result;
  }

  /**
   * Teach that a shot has a label, or with null none of them. The shot keeps its `lesson`, so that the same press again
   * counts once, and another label replaces the first. Resolves to "taught", "replaced" or "repeated".
   */
  async teach(shot, label, group = new Group()) {
    const earlier = shot.lesson && !this.undone.has(shot.lesson.group) && shot.lesson;
    if (!earlier || earlier.label !== label) {
      shot.lesson = { label, id: group.nextId(), group: group.name, replaces: shot.lessonId };
    }
    const { lesson } = shot;
    this.#unanswered = null;
    const replaced = await this.#replace(shot);
    // The lesson may count although its answer never comes.
    if (!replaced) shot.lessonId = lesson.id;
    const { id, advice, repeated } = replaced ?? (await this.#sendLesson(shot));
    shot.lessonId = id;
    this.isOtherLanguage ||= Boolean(advice);
    const isNews = !repeated || !lesson.isAnswered;
    lesson.isAnswered = true;
    return isNews ? (replaced ? "replaced" : "taught") : "repeated";
  }

  predict(sample) {
    return this.#withSample("predict", sample, { remember: false });
  }

  async check() {
    const check = await this.ask("check");
    return { ...check, advice: check.advice.map(requote), warning: requote(check.warning) };
  }

  /** Stop whatever is teaching, and wait for its last lesson. */
  async settle() {
    this.dispatchEvent(new Event("undo"));
    await Promise.allSettled(this.#underWay);
  }

  /** "undo" or "redo" one of the status's steps. The server refuses if that is no longer the next. */
  async step(verb, { number }) {
    await this.ask(verb, { expect: number }, { patience: PATIENCE.SLOW });
    await this.refresh();
  }

  async delete() {
    this.isGone = true;
    try {
      // A request that the deletion overtook would be refused.
      await Promise.allSettled(this.#underWay);
      await call("DELETE", this.path);
    } catch (error) {
      // An earlier press, whose answer was lost, may have done it.
      this.isGone = error.status === 404;
      if (!this.isGone) throw error;
    }
    Learner.discard(this.name);
  }

  async #call(method, path, options) {
    this.#throwIfGone();
    const request = call(method, path, options);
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

  /** Resolves to nothing if the shot has no earlier lesson that still stands. */
  async #replace({ lesson: { label, group, replaces } }) {
    const ids = [replaces];
    if (!replaces || !(await this.ask("lessons", { ids })).length) return null;
    return (await this.ask("relabel", { ids, group, ...labelling(label) }, { patience: PATIENCE.SLOW }))[0];
  }

  #sendLesson({ lesson: { label, id, group }, sample, path, values, origin = "the page" }) {
    if (path) return this.#call("POST", path, { body: { id, group, ...values, ...labelling(label) } });
    if (label === null) return this.#withSample("learn_unknown", sample, { id, group, origin });
    return this.#withSample("learn", sample, { id, group, origin, label });
  }

  #withSample(verb, sample, values) {
    return sample instanceof Blob
      ? this.ask(verb, sample, { query: values })
      : this.ask(verb, { text: sample, ...values });
  }
}
