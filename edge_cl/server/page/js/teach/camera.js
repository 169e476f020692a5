// The camera as an input of the Teach view.

import { h, write } from "../dom.js";
import { paintHeat } from "../heat.js";
import { Device } from "./device.js";

const WORDS = {
  kind: "picture",
  noun: "camera",
  accept: "image/*",
  capture: "Take a photo",
  upload: "Try a photo",
  waiting: "Starting the camera…",
};
// Above any backbone's input size, and still only some 20 kB a frame.
const LONG_SIDE = 384;
// A scene that has changed by less, of 255, need not be asked about again.
const SAME_SCENE = 2.5;

/** The root mean square, in which one small thing that moves outweighs a faint noise all over. */
function change(before, after) {
  return Math.sqrt(before.reduce((sum, value, index) => sum + (value - after[index]) ** 2, 0) / before.length);
}

/** A square from the middle of a picture. */
function thumbnail(picture) {
  const canvas = h("canvas", { width: 72, height: 72 });
  const side = Math.min(picture.width, picture.height);
  canvas
    .getContext("2d")
    .drawImage(picture, (picture.width - side) / 2, (picture.height - side) / 2, side, side, 0, 0, 72, 72);
  return canvas;
}

function paint(canvas, picture, width, height, longSide) {
  const scale = Math.min(1, longSide / Math.max(width, height));
  canvas.width = Math.ceil(width * scale);
  canvas.height = Math.ceil(height * scale);
  canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
}

export class Camera extends Device {
  interval = 250;
  #video;
  #still;
  #heat;
  #fileName;
  #coarse = h("canvas", { width: 24, height: 18 }).getContext("2d", { willReadFrequently: true });
  #last = null;
  #cameras = [];
  #chosen;

  constructor(studio) {
    const video = h("video", { playsinline: true, "aria-label": "What the camera sees" });
    const still = h("canvas", { role: "img", "aria-label": "The photo being tried" });
    const heat = h("canvas.heat", { "aria-hidden": "true" });
    const fileName = h("p.file-name");
    super(WORDS, [video, still, heat, fileName], studio);
    video.muted = true;
    this.#video = video;
    this.#still = still;
    this.#heat = heat;
    this.#fileName = fileName;
  }

  async start(signal) {
    const which = this.#chosen ? { deviceId: { exact: this.#chosen } } : { facingMode: "environment" };
    this.#chosen = undefined;
    const stream = await this.stream({ video: { ...which, width: 640, height: 480, frameRate: 15 } }, signal);
    this.#video.srcObject = stream;
    this.#video.hidden = false;
    // A camera that faces its user is easier to aim as a mirror. What is sent is never mirrored.
    this.element.classList.toggle("mirrored", stream.getVideoTracks()[0].getSettings().facingMode === "user");
    await this.#video.play();
    const devices = await navigator.mediaDevices.enumerateDevices();
    this.#cameras = devices.filter((device) => device.kind === "videoinput").map((device) => device.deviceId);
  }

  disconnect() {
    this.#video.srcObject = this.#last = null;
    this.#video.hidden = this.#still.hidden = this.#heat.hidden = true;
    this.#fileName.replaceChildren();
    this.element.classList.remove("mirrored");
  }

  /** Draw an answer's `where` over the learner's `crop` of the picture, or nothing. */
  showWhere(where, crop) {
    const [video, still] = [this.#video, this.#still];
    const aspect = this.isOn ? video.videoWidth / video.videoHeight : !still.hidden && still.width / still.height;
    this.#heat.hidden = !(where && aspect);
    if (!this.#heat.hidden) paintHeat(this.#heat, where, aspect, crop);
  }

  extraTools() {
    const next = () => {
      const now = this.#cameras.indexOf(this.#video.srcObject.getVideoTracks()[0].getSettings().deviceId);
      this.#chosen = this.#cameras[(now + 1) % this.#cameras.length];
      this.turnOn();
    };
    return this.#cameras.length > 1 ? [["swap", "Use the next camera", next]] : [];
  }

  /** A video knows its size before it has a frame, and would then be drawn black. */
  get #hasFrame() {
    return this.#video.readyState >= HTMLMediaElement.HAVE_CURRENT_DATA;
  }

  sense() {
    if (!this.#hasFrame) return null;
    this.#coarse.imageSmoothingQuality = "medium";
    this.#coarse.drawImage(this.#video, 0, 0, 24, 18);
    const pixels = this.#coarse.getImageData(0, 0, 24, 18).data;
    if (!this.#last || change(this.#last.pixels, pixels) > SAME_SCENE) this.#last = { pixels, shot: this.record() };
    return this.#last.shot;
  }

  async record() {
    if (!this.#hasFrame) return null;
    const { videoWidth, videoHeight } = this.#video;
    const frame = h("canvas");
    paint(frame, this.#video, videoWidth, videoHeight, LONG_SIDE);
    const sample = await new Promise((resolve) => frame.toBlob(resolve, "image/jpeg", 0.9));
    return { sample, thumbnail: () => thumbnail(frame) };
  }

  /** The file itself is sent, so it is read just as the command line would. The browser may be unable to show it. */
  async load(file) {
    const picture = await createImageBitmap(file).catch(() => null);
    if (!picture) {
      write(this.#fileName, `${file.name}\nThis browser cannot show it.`);
      return { sample: file };
    }
    paint(this.#still, picture, picture.width, picture.height, 800);
    picture.close();
    this.#still.hidden = false;
    return { sample: file, thumbnail: () => thumbnail(this.#still) };
  }
}
