// What a camera, a microphone and a motion sensor have in common: asking for it, saying why it is withheld, and files
// in its place.

import { reporting } from "../dock.js";
import { fill, h } from "../dom.js";
import { acceptDrops, choose } from "../files.js";
import { icon, iconButton } from "../icons.js";
import { either, sleep } from "../pace.js";

const ARCHIVE = /\.(zip|tm|tar|t?gz)$/i;

function whyWithheld(noun, error) {
  switch (error.name) {
    case "NotAllowedError":
    case "SecurityError":
      return `The browser may not use the ${noun}. Allow it with the icon beside the address, and try again.`;
    case "NotFoundError":
    case "OverconstrainedError":
      return `No ${noun} was found. You can still teach it from files.`;
    default:
      return `The ${noun} would not start. Another program may be using it: close that, and try again.`;
  }
}

/**
 * An input of the Teach view. Its `current()` and `fresh()` give a shot, `{ sample, thumbnail() }`, or null.
 *
 * A subclass gives `start()` and `disconnect()`, `sense()` for the shot of this moment, `record(isHeld)` for the next
 * one of a held press, and `load(file, signal)`, which shows a file and returns its shot, or `{ recording }` if it is long.
 */
export class Device {
  isOn = false;
  #file = null;
  #session = new AbortController();
  #watch = null;
  #starting = false;

  /**
   * `words` has the `kind`, the `noun`, what a file is to `accept`, and the titles `capture` and `upload`.
   * Folders that are dropped on it go to `teachFiles`, and a long recording to `scan` if the learner has that.
   */
  constructor(words, display, { signal, teachFiles, scan }) {
    Object.assign(this, { words, signal, teachFiles, scan });
    this.cover = h("div.cover");
    this.tools = h("div.tools");
    this.element = h(`div.screen.${words.kind}`, display, this.cover, this.tools);
    acceptDrops(this.element, (found) => this.#tryFile(found));
    signal.addEventListener("abort", () => this.#release());
  }

  get isOffered() {
    return Boolean(navigator.mediaDevices);
  }

  /** Whether the user has allowed it before. */
  async isAllowed() {
    const permission = await navigator.permissions?.query({ name: this.words.noun }).catch(() => null);
    return permission?.state === "granted";
  }

  /** What to say while there is nothing to answer about. */
  get idle() {
    if (this.isOn) return this.words.waiting;
    return `${this.isOffered ? `Turn on the ${this.words.noun}` : this.words.capture}, or try a file.`;
  }

  current() {
    return this.isOn ? this.sense() : this.#file;
  }

  /** A press that comes while it is starting waits for it. */
  async fresh(isHeld) {
    while (this.#starting && isHeld()) await sleep(50);
    return this.isOn ? this.record(isHeld) : this.#file;
  }

  /** Start at once if that is allowed. A learner with a `watch`, which is its address, has a source of its own. */
  async begin(watch) {
    this.#watch = watch;
    this.turnOff();
    this.#starting = true;
    const isWanted = !watch && this.isOffered && (await this.isAllowed());
    this.#starting = false;
    if (isWanted) await this.turnOn();
  }

  async turnOn() {
    this.#release();
    this.#starting = true;
    const signal = either(this.#session.signal, this.signal);
    try {
      await this.start(signal);
      if (signal.aborted) return;
      this.isOn = true;
      this.#starting = false;
      this.#draw();
    } catch (error) {
      if (!signal.aborted) this.turnOff(whyWithheld(this.words.noun, error));
    }
  }

  /** For `start`: a camera's or microphone's stream, which ends when `signal` aborts. */
  async stream(constraints, signal) {
    const stream = await navigator.mediaDevices.getUserMedia(constraints);
    const stop = () => stream.getTracks().forEach((track) => track.stop());
    if (signal.aborted) stop();
    signal.throwIfAborted();
    signal.addEventListener("abort", stop);
    stream.getTracks()[0].onended = () => this.turnOff(`The ${this.words.noun} has stopped. Is it still plugged in?`);
    return stream;
  }

  turnOff(reason) {
    this.#release();
    this.#draw(reason);
  }

  /** More buttons, for while it is on. */
  extraTools() {
    return [];
  }

  #release() {
    this.#session.abort();
    this.#session = new AbortController();
    this.#starting = this.isOn = false;
    this.#file = null;
    this.disconnect();
  }

  #tryFile = reporting(async (found) => {
    const files = await found;
    if (!files.length) return;
    const [{ file, folders }] = files;
    if (files.length > 1 || folders.length || ARCHIVE.test(file.name)) return this.teachFiles(files);
    this.#release();
    const { signal } = this.#session;
    try {
      const shot = await this.load(file, signal);
      if (shot.recording) this.scan(shot.recording);
      else if (!signal.aborted) this.#file = shot;
    } finally {
      if (!signal.aborted) this.#draw();
    }
  });

  #draw(reason) {
    const { kind, noun, accept, capture, upload } = this.words;
    const offered = this.isOffered;
    const hadFocus = this.element.contains(document.activeElement);
    const main = offered
      ? [kind, `Turn on the ${noun}`, () => this.turnOn()]
      : [kind, capture, () => this.#tryFile(choose({ accept, capture: "environment" }))];
    const file = ["upload", upload, () => this.#tryFile(choose({ accept }))];
    const off = ["close", `Turn off the ${noun}`, () => this.turnOff()];
    const wide = (style, [drawing, title, onclick]) => h(`button.button.${style}`, { onclick }, icon(drawing), title);
    const round = ([drawing, title, onclick]) => iconButton(drawing, title, { onclick });
    if (!offered)
      reason = `Browsers allow the live ${noun} only at addresses that start with https or localhost. You can still teach it this way:`;

    if (this.#watch)
      reason = `This learner has a source of its own, on the device. Here you can try files, and teach them.`;
    const first = this.#watch
      ? h("a.button.filled", { href: this.#watch }, icon("watch"), "Open Watch")
      : wide("filled", main);

    const showing = this.isOn || this.#file !== null;
    this.cover.hidden = showing;
    this.element.classList.toggle("showing", showing);
    fill(
      this.cover,
      !showing && [
        h("p", { role: "status" }, reason ?? `The ${noun} is off.`),
        h("div.row", first, wide("plain", file)),
      ],
    );
    fill(
      this.tools,
      showing && (this.isOn ? [...this.extraTools(), file, off] : this.#watch ? [file] : [main, file]).map(round),
    );
    if (hadFocus) this.element.querySelector("button:not([hidden])").focus();
  }
}
