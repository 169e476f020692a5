// What the camera and the microphone have in common: asking for it, saying why it is withheld, and files in its place.

import { reporting } from "../dock.js";
import { fill, h } from "../dom.js";
import { acceptDrops, choose } from "../files.js";
import { icon, iconButton } from "../icons.js";
import { sleep } from "../pace.js";

function whyWithheld(noun, error) {
  switch (error.name) {
    case "NotAllowedError":
    case "SecurityError":
      return `The browser may not use the ${noun}. Allow it with the icon beside the address, and try again.`;
    case "NotFoundError":
    case "OverconstrainedError":
      return `No ${noun} was found. Plug one in, or use files.`;
    default:
      return `The ${noun} would not start. Another program may be using it: close that, and try again.`;
  }
}

/**
 * An input of the Teach view. Its `current()` and `fresh()` give a shot, `{ sample, thumbnail() }`, or null.
 *
 * A subclass gives `constraints()`, `connect(stream)`, `disconnect()`, `sense()` for the shot of this moment,
 * `record(isHeld)` for the next one of a held press, and `load(file)`, which shows a file and returns its shot.
 */
export class Device {
  #stream = null;
  #file = null;
  #attempt = 0;
  #starting = false;

  /** `words` has the `kind`, the `noun`, what a file is to `accept`, and the titles `capture` and `upload`. */
  constructor(words, display, signal) {
    this.words = words;
    this.signal = signal;
    this.cover = h("div.cover");
    this.tools = h("div.tools");
    this.element = h(`div.screen.${words.kind}`, display, this.cover, this.tools);
    acceptDrops(this.element, (found) => this.#tryFile(found));
    signal.addEventListener("abort", () => this.#release());
  }

  get isOn() {
    return this.#stream !== null;
  }

  /** What to say while there is nothing to answer about. */
  get idle() {
    if (this.isOn) return this.words.waiting;
    return `${navigator.mediaDevices ? `Turn on the ${this.words.noun}` : this.words.capture}, or try a file.`;
  }

  current() {
    return this.isOn ? this.sense() : this.#file;
  }

  /** A press that comes while it is starting waits for it. */
  async fresh(isHeld) {
    while (this.#starting && isHeld()) await sleep(50);
    return this.isOn ? this.record(isHeld) : this.#file;
  }

  /** Start at once if the user has allowed it before; otherwise wait to be asked. */
  async begin() {
    this.turnOff();
    this.#starting = true;
    const permission = await navigator.permissions?.query({ name: this.words.noun }).catch(() => null);
    this.#starting = false;
    if (permission?.state === "granted" && navigator.mediaDevices) await this.turnOn();
  }

  async turnOn() {
    this.#release();
    this.#starting = true;
    const attempt = this.#attempt;
    const isStale = () => attempt !== this.#attempt || this.signal.aborted;
    try {
      const stream = await navigator.mediaDevices.getUserMedia(this.constraints());
      if (isStale()) return stream.getTracks().forEach((track) => track.stop());
      this.#stream = stream;
      stream.getTracks()[0].onended = () => this.turnOff(`The ${this.words.noun} has stopped. Is it still plugged in?`);
      await this.connect(stream);
      if (isStale()) return;
      this.#starting = false;
      this.#draw();
    } catch (error) {
      if (!isStale()) this.turnOff(whyWithheld(this.words.noun, error));
    }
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
    this.#attempt++;
    this.#starting = false;
    this.#stream?.getTracks().forEach((track) => track.stop());
    this.#stream = this.#file = null;
    this.disconnect();
  }

  #tryFile = reporting(async (found) => {
    const [first] = await found;
    if (!first) return;
    this.#release();
    this.#file = await this.load(first.file);
    this.#draw();
  });

  #draw(reason) {
    const { kind, noun, accept, capture, upload } = this.words;
    const offered = Boolean(navigator.mediaDevices);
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

    const showing = this.isOn || this.#file !== null;
    this.cover.hidden = showing;
    this.element.classList.toggle("showing", showing);
    fill(
      this.cover,
      !showing && [
        h("p", { role: "status" }, reason ?? `The ${noun} is off.`),
        h("div.row", wide("filled", main), wide("plain", file)),
      ],
    );
    fill(this.tools, showing && (this.isOn ? [...this.extraTools(), file, off] : [main, file]).map(round));
    if (hadFocus) this.element.querySelector("button").focus();
  }
}
