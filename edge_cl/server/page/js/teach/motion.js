// A phone's own motion sensors as an input of the Teach view. A sample lasts from a press to its release.

import { h, write } from "../dom.js";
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
// Apple's devices give acceleration the opposite sign to the standard's. An iPad calls itself a Mac.
const SIGN = /^(iP|Mac)/.test(navigator.platform) ? -1 : 1;

export class Motion extends Device {
  interval = 200;
  /** One press is one sample, however long. */
  perPress = 1;
  #picture;
  #fileName;
  #tryButton;
  #onReading = null;
  #last = null;

  constructor(signal) {
    const picture = h("div.recorded");
    const fileName = h("p.file-name");
    const tryButton = h("button.button.filled.hold.try", { hidden: true }, "Hold to try");
    super(WORDS, [picture, fileName, tryButton], signal);
    this.#picture = picture;
    this.#fileName = fileName;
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
    this.#fileName.replaceChildren();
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

  async load(file) {
    write(this.#fileName, file.name);
    return { sample: file };
  }

  samplesIn(file) {
    return [file];
  }
}
