// A watch's current frame or last sound. What is shown here is what gets taught, whatever the source has by then.

import { PATIENCE, call, getFile } from "../api.js";
import { reporting } from "../dock.js";
import { h, write } from "../dom.js";
import { Media } from "../media.js";
import { SECOND_THOUGHTS } from "../pace.js";
import { requote } from "../words.js";
import { Zoom } from "../zoom.js";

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

/** Whether there is a frame to look at. A blocked one is shown, as the camera may have been turned on purpose. */
const hasFrame = ({ available, blocked, frame }) => (available || blocked) && frame !== null;

export class Screen {
  #problem = h("p");
  #retry = h(
    "button.button.compact.filled",
    { onclick: reporting(() => call("POST", `${this.path}/retry`)) },
    "Try now",
  );
  #cover = h("div.cover", { hidden: true }, this.#problem, h("div.row", this.#retry));
  #badge = h("span.badge");
  #newer = h(
    "button.button.compact.filled.newer",
    { hidden: true, onclick: () => this.#release() },
    "Show the newer sound",
  );
  #number = null;
  /** A sound that has been played stays, until it is taught or the user asks for the next. */
  #isPlayed = false;
  #lingersUntil = 0;
  #shots = new Map();
  /** The latest of the watch's states that is about what is shown. */
  state = null;

  constructor(path, kind, signal) {
    Object.assign(this, { path, kind, signal });
    this.media = new Media(kind, DESCRIPTIONS[kind] ?? "The last reading", signal);
    this.frame = h("div.frame", this.media.element);
    this.frame.addEventListener("play", () => (this.#isPlayed = true), { capture: true });
    this.zoom = new Zoom(this.frame, () => this.frame.querySelector(".boxes:not([hidden]) :is(.chosen, .alone)"));
    const shown = kind === "picture" ? [this.zoom.element, this.zoom.buttons] : this.frame;
    this.element = h(`div.screen.${kind}`, shown, this.#cover, this.#badge, this.#newer);
  }

  get isShowing() {
    return this.#number !== null;
  }

  get #isKept() {
    return this.isShowing && (this.#isPlayed || performance.now() < this.#lingersUntil);
  }

  #release() {
    this.#isPlayed = false;
    this.#lingersUntil = 0;
    this.#newer.hidden = true;
  }

  /** Call `teach` with the shot of what is shown, or of one region of it. That stays for a moment after. */
  async teaching(region, teach) {
    const values = { frame: this.#number, region: region ?? undefined };
    if (!this.#shots.has(region)) this.#shots.set(region, { path: `${this.path}/learn`, values });
    this.#lingersUntil = Infinity;
    try {
      const outcome = await teach(this.#shots.get(region));
      this.#release();
      return outcome;
    } finally {
      this.#lingersUntil = performance.now() + SECOND_THOUGHTS;
    }
  }

  /** Fetch the frame of a state, if that is new. */
  async follow(state) {
    if (hasFrame(state) && state.frame !== this.#number && !this.#isKept) {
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
    this.#newer.hidden = !this.#isPlayed || state.frame === this.#number;
  }

  draw({ available, blocked, problem, source, knock, retry_at: retryAt }) {
    if (!available && !blocked) {
      this.#number = null;
      this.#release();
    }
    this.frame.hidden = this.zoom.buttons.hidden = !this.isShowing;
    this.#cover.hidden = this.isShowing;
    this.#retry.hidden = !retryAt;
    const waiting =
      { picture: "Waiting for a frame…", sound: "Listening. It is quiet." }[this.kind] ?? "Waiting for a reading…";
    write(this.#problem, available ? waiting : (requote(problem) ?? "Connecting…"));
    write(this.#badge, SOURCES[source] ?? source);
    this.#badge.dataset.colour = available ? 6 : "none";
    // The picture is moved back to where the lessons had it, so that every box still lies on its thing.
    const back =
      knock && !blocked && `rotate(${-knock.angle}deg) translate(${-100 * knock.right}%, ${-100 * knock.down}%)`;
    this.media.element.style.setProperty("--back", back || "none");
  }
}
