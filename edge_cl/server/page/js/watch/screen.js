// A watch's current frame or last sound. What is shown here is what gets taught, whatever the source has by then.

import { PATIENCE, getFile } from "../api.js";
import { h, write } from "../dom.js";
import { Media } from "../media.js";

const SOURCES = {
  picamera: "Pi camera",
  usb: "USB camera",
  url: "Network camera",
  stream: "Network camera",
  video: "Video file",
  recording: "Sound file",
  folder: "Folder",
  microphone: "Microphone",
  topic: "MQTT topic",
};
const DESCRIPTIONS = { picture: "The current frame", sound: "The last sound heard" };

export class Screen {
  #cover = h("div.cover", { hidden: true }, h("p"));
  #badge = h("span.badge");
  #newer = h(
    "button.button.compact.filled.newer",
    { hidden: true, onclick: () => this.release() },
    "Show the newer sound",
  );
  #number = null;
  /** A sound that has been played stays, until it is taught or the user asks for the next. */
  #isKept = false;
  #shots = new Map();
  /** The latest of the watch's states that is about what is shown. */
  state = null;

  constructor(path, kind, signal) {
    Object.assign(this, { path, kind, signal });
    this.media = new Media(kind, DESCRIPTIONS[kind] ?? "The last reading", signal);
    this.frame = h("div.frame", this.media.element);
    this.frame.addEventListener("play", () => (this.#isKept = true), { capture: true });
    this.element = h(`div.screen.${kind}`, this.frame, this.#cover, this.#badge, this.#newer);
  }

  get isShowing() {
    return this.#number !== null;
  }

  release() {
    this.#isKept = false;
    this.#newer.hidden = true;
  }

  /** The shot of what is shown, or of one region of it. */
  shot(region) {
    const values = { frame: this.#number, region: region ?? undefined };
    if (!this.#shots.has(region)) this.#shots.set(region, { path: `${this.path}/learn`, values });
    return this.#shots.get(region);
  }

  /** Fetch the frame of a state, if that is new. */
  async follow(state) {
    if (state.available && state.frame !== null && state.frame !== this.#number && !this.#isKept) {
      const { blob, headers } = await getFile(`${this.path}/frame`, {
        signal: this.signal,
        patience: 2 * PATIENCE.BRIEF,
      });
      if (!this.#isKept) {
        await this.media.show(blob);
        this.#number = Number(headers.get("X-Frame"));
        this.#shots.clear();
        this.state = null;
      }
    }
    // One picture is much like the next, but each sound has an answer of its own.
    if (this.kind !== "sound" || state.frame === this.#number) this.state = state;
    this.#newer.hidden = !this.#isKept || state.frame === this.#number;
  }

  draw({ available, problem, source }) {
    if (!available) {
      this.#number = null;
      this.release();
    }
    this.frame.hidden = !this.isShowing;
    this.#cover.hidden = this.isShowing;
    const waiting =
      { picture: "Waiting for a frame…", sound: "Listening. It is quiet." }[this.kind] ?? "Waiting for a reading…";
    write(this.#cover.firstChild, available ? waiting : (problem ?? "Connecting…"));
    write(this.#badge, SOURCES[source] ?? source);
    this.#badge.dataset.colour = available ? 6 : "none";
  }
}
