// The microphone as an input of the Teach view. A sample is its last second.

import { fill, h, svg } from "../dom.js";
import { icon } from "../icons.js";
import { either, sleep } from "../pace.js";
import { Device } from "./device.js";
import { lengthOf, soundPlayer } from "./player.js";
import { decoded, readable, toWav } from "./wav.js";

const WORDS = {
  kind: "sound",
  noun: "microphone",
  accept: "audio/*",
  capture: "Record a sound",
  upload: "Try a recording",
  waiting: "Listening. It is quiet.",
};
const BLOCKS_A_SECOND = 20;
const BLOCKS_SHOWN = 48;
// About -50 dB of full scale: above a quiet room, and under a voice across it.
const QUIET = 0.003;
// In blocks: the longest press that is a tap, and how long after a sound a tap still means it.
const [TAP, JUST_HEARD] = [8, 60];

// A file that is longer than this is scanned. Its size decides if the browser cannot tell its length.
const [LONG_SECONDS, LONG_BYTES] = [15, 2_000_000];

const level = (samples) => Math.sqrt(samples.reduce((sum, value) => sum + value * value, 0) / samples.length);

/** Whether these blocks are a second with a sound in its middle. One at its very edge is mostly cut off. */
function isAudible(blocks) {
  const levels = blocks.map((block) => block.level);
  const middle = Math.max(...levels.slice(4, -4));
  return blocks.length === BLOCKS_A_SECOND && middle > Math.max(QUIET, Math.max(...levels) / 4);
}

/** One upright stroke a level, in a box that is 40 high and 4 wide for each. */
function strokes(levels) {
  return levels
    .map((value, index) => {
      const height = 36 * Math.min(1, Math.max(0, 1 + Math.log10(value + 1e-9) / 2.8)) ** 1.5;
      return `M${4 * index + 2} ${20 - height / 2}v${height}`;
    })
    .join("");
}

const thumbnail = (levels) => svg("svg.wave", { viewBox: "0 0 40 40" }, svg("path", { d: strokes(levels) }));

export class Microphone extends Device {
  interval = 400;
  #wave;
  #tried;
  #context = null;
  #blocks = [];
  #heard = 0;
  #press = null;
  /** The blocks of the last second, or null if it is quiet. */
  #now = null;
  /** The loudest second of the latest sound: its `blocks` and `loudness`, and when the sound `ended`. */
  #loudest = null;
  #sensed = null;

  constructor(studio) {
    const wave = svg("path");
    const tried = h("div.tried");
    super(
      WORDS,
      [svg("svg.wave", { viewBox: `0 0 ${4 * BLOCKS_SHOWN} 40`, "aria-hidden": "true" }, wave), tried],
      studio,
    );
    this.#wave = wave;
    this.#tried = tried;
  }

  async start(signal) {
    // These are made for speech, and take a beep or a hum for noise.
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    const stream = await this.stream({ audio }, signal);
    const context = (this.#context = new AudioContext());
    // A page that has not been touched since it loaded may not be allowed to start its audio.
    for (const type of ["pointerup", "keydown"]) {
      addEventListener(type, () => context.state === "suspended" && context.resume(), {
        once: true,
        signal,
      });
    }
    await context.audioWorklet.addModule(new URL("recorder.js", import.meta.url));
    const recorder = new AudioWorkletNode(context, "recorder", {
      channelCount: 1,
      channelCountMode: "explicit",
      numberOfOutputs: 0,
      processorOptions: { blockLength: Math.round(context.sampleRate / BLOCKS_A_SECOND) },
    });
    recorder.port.onmessage = ({ data }) => context === this.#context && this.#hear(data);
    context.createMediaStreamSource(stream).connect(recorder);
  }

  disconnect() {
    this.#context?.close();
    this.#context = this.#now = this.#loudest = this.#sensed = null;
    this.#blocks = [];
    this.#wave.removeAttribute("d");
    this.#tried.replaceChildren();
  }

  #hear(samples) {
    this.#heard++;
    this.#blocks = [...this.#blocks.slice(1 - BLOCKS_SHOWN), { samples, level: level(samples) }];
    const silence = Array(BLOCKS_SHOWN - this.#blocks.length).fill(0);
    this.#wave.setAttribute("d", strokes([...silence, ...this.#blocks.map((block) => block.level)]));

    const blocks = this.#blocks.slice(-BLOCKS_A_SECOND);
    this.#now = isAudible(blocks) ? blocks : null;
    if (!this.#now) return;
    const loudness = blocks.reduce((sum, block) => sum + block.level, 0);
    const earlier = this.#loudest && this.#heard - this.#loudest.ended < BLOCKS_A_SECOND ? this.#loudest : null;
    // An old peak counts for less and less, or a long noise would end on its first bang.
    const kept =
      earlier?.loudness > loudness ? { ...earlier, loudness: 0.99 * earlier.loudness } : { blocks, loudness };
    this.#loudest = { ...kept, ended: this.#heard };
  }

  /** The last sound stays through the quiet after it, so that there is time to read its answer and correct it. */
  sense() {
    const blocks = this.#now ?? this.#loudest?.blocks;
    if (!blocks) return null;
    if (blocks !== this.#sensed?.blocks) this.#sensed = { blocks, shot: this.#shot(blocks) };
    return this.#sensed.shot;
  }

  /** Wait for a second that lies wholly within the press. A mere tap teaches the sound that has just been heard. */
  async record(isHeld) {
    if (isHeld !== this.#press?.isHeld)
      this.#press = { isHeld, began: this.#heard, due: this.#heard + BLOCKS_A_SECOND, taken: false };
    const press = this.#press;
    while (isHeld() && this.isOn) {
      if (this.#now && this.#heard >= press.due) {
        Object.assign(press, { due: this.#heard + BLOCKS_A_SECOND / 2, taken: true });
        return this.#shot(this.#now);
      }
      await sleep(1000 / BLOCKS_A_SECOND);
    }
    // A sound counts as going on for most of a second after its end, until it has left the middle of that second.
    const since = this.#heard - press.began < TAP ? press.began - JUST_HEARD : press.began + BLOCKS_A_SECOND;
    return !press.taken && this.#loudest?.ended >= Math.min(since, this.#heard) ? this.sense() : null;
  }

  #shot(blocks) {
    const levels = blocks.map((block) => block.level);
    const samples = new Float32Array(blocks.length * blocks[0].samples.length);
    blocks.forEach((block, index) => samples.set(block.samples, index * block.samples.length));
    return {
      sample: toWav(samples, this.#context.sampleRate),
      thumbnail: () => thumbnail(levels.filter((_, index) => index % 2)),
    };
  }

  async load(file, signal) {
    const sample = await readable(file);
    const length = await lengthOf(sample);
    const isLong = length ? length > LONG_SECONDS : sample.size > LONG_BYTES;
    if (isLong && this.scan) {
      const player = (until) => soundPlayer(sample, until);
      return { recording: { file: sample, name: file.name, length, isTimed: true, player } };
    }
    const sound = await decoded(sample);
    signal.throwIfAborted();
    if (!sound) {
      fill(this.#tried, h("p.file-name", `${file.name}\nThis browser cannot play it.`));
      return { sample };
    }
    const samples = sound.getChannelData(0);
    const levels = (amount) => {
      const size = Math.ceil(samples.length / amount);
      return Array.from(
        { length: amount },
        (_, index) => level(samples.subarray(index * size, (index + 1) * size)) || 0,
      );
    };
    const { element, play } = soundPlayer(sample, either(signal, this.signal));
    element.hidden = true;
    const onclick = () => play({ start: 0, end: Infinity });
    this.#wave.setAttribute("d", strokes(levels(BLOCKS_SHOWN)));
    fill(
      this.#tried,
      element,
      h(
        "button.button.compact.plain",
        { onclick, "aria-label": `Play ${file.name}` },
        icon("play"),
        h("bdi", file.name),
      ),
    );
    return { sample, thumbnail: () => thumbnail(levels(10)) };
  }
}
