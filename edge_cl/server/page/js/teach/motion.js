// A phone's own motion sensors as an input of the Teach view. A sample lasts from a press to its release.

import { PATIENCE, call } from "../api.js";
import { fill, h } from "../dom.js";
import { onHold } from "../hold.js";
import { sleep } from "../pace.js";
import { trace } from "../trace.js";
import { Device } from "./device.js";

const WORDS = {
  kind: "motion",
  noun: "motion sensor",
  accept: ".csv,.tsv,.txt,text/csv",
  capture: "Choose a recording",
  upload: "Try a recording",
  waiting: "Hold a button while you move the phone.",
};
const COLUMNS = "ax,ay,az,gx,gy,gz";
// In ms. A shorter press is a tap, and means the movement that is shown.
const [SHORTEST, LONGEST] = [400, 10_000];
// A computer has the event too, but never fires it with a reading.
const FIRST_READING = 3000;
// A file of more windows than this is scanned. Before the first lesson, a window is taken to have this many readings.
const [LONG_WINDOWS, USUAL_WINDOW] = [4, 200];
// As much of a file as the server reads to have it drawn.
const DRAWN_BYTES = 8 * 2 ** 20;
// Apple's devices give acceleration the opposite sign to the standard's. An iPad calls itself a Mac.
const SIGN = /^(iP|Mac)/.test(navigator.platform) ? -1 : 1;

export class Motion extends Device {
  interval = 200;
  /** One press is one sample, however long. */
  perPress = 1;
  #picture;
  #tried;
  #learner;
  #tryButton;
  #onReading = null;
  #last = null;

  constructor(studio) {
    const picture = h("div.recorded");
    const tried = h("div.tried");
    const tryButton = h("button.button.filled.hold.try", { hidden: true }, "Hold to try");
    super(WORDS, [picture, tried, tryButton], studio);
    this.#learner = studio.learner;
    this.#picture = picture;
    this.#tried = tried;
    this.#tryButton = tryButton;
    onHold(tryButton, (isHeld) => this.record(isHeld));
  }

  get isOffered() {
    return isSecureContext && "DeviceMotionEvent" in window;
  }

  async isAllowed() {
    return false;
  }

  async start(signal) {
    // Safari asks first.
    if ((await DeviceMotionEvent.requestPermission?.()) === "denied") throw new DOMException("", "NotAllowedError");
    addEventListener("devicemotion", (event) => this.#read(event), { signal });
    await new Promise((resolve, reject) => {
      this.#onReading = resolve;
      setTimeout(reject, FIRST_READING, new DOMException("", "NotFoundError"));
    });
    this.#tryButton.hidden = signal.aborted;
  }

  disconnect() {
    this.#last = null;
    this.#tryButton.hidden = true;
    this.#picture.replaceChildren();
    this.#tried.replaceChildren();
  }

  #read({ accelerationIncludingGravity: push, rotationRate: turn }) {
    if (push?.x == null) return;
    const acceleration = [push.x, push.y, push.z].map((value) => SIGN * value);
    this.#onReading?.([...acceleration, turn?.alpha ?? 0, turn?.beta ?? 0, turn?.gamma ?? 0]);
  }

  sense() {
    return this.#last;
  }

  async record(isHeld) {
    const rows = [];
    const start = performance.now();
    const lasted = () => performance.now() - start;
    this.#onReading = (row) => rows.push(row);
    while (isHeld() && this.isOn && lasted() < LONGEST) {
      await sleep(50);
      if (lasted() > SHORTEST) this.#picture.replaceChildren(trace(rows));
    }
    this.#onReading = null;
    if (lasted() <= SHORTEST) return this.#last;
    const sample = new Blob([[COLUMNS, ...rows].join("\n")], { type: "text/csv" });
    return (this.#last = { sample, thumbnail: () => trace(rows) });
  }

  async load(file, signal) {
    const options = { body: file.slice(0, DRAWN_BYTES), signal, patience: PATIENCE.SLOW };
    const { readings, is_timed: isTimed, places, rows } = await call("POST", "/v1/read/motion", options);
    if (this.scan && readings > LONG_WINDOWS * (this.#learner.status.window ?? USUAL_WINDOW)) {
      const element = h("div.screen.motion.recorded");
      const show = ({ start, end }) => {
        const within = rows.filter((_, index) => start <= places[index] && places[index] <= end);
        fill(element, within.length ? trace(within) : h("p.file-name", "This is too far in to be drawn."));
      };
      return {
        recording: { file, name: file.name, length: places.at(-1), isTimed, player: () => ({ element, show }) },
      };
    }
    fill(this.#picture, trace(rows));
    fill(this.#tried, h("p.badge.bare", h("bdi", file.name)));
    return { sample: file, thumbnail: () => trace(rows) };
  }
}
