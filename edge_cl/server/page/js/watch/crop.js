// A crop that is drawn on a frame: by dragging, or with the arrow keys. Its sides are shares of the whole frame.

import { h } from "../dom.js";

const WHOLE = { left: 0, top: 0, right: 1, bottom: 1 };
const SMALLEST = 0.04;
const STEP = 0.02;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));

export class Crop {
  #box = h("div.crop-box");
  #editing = false;
  /** What is shown, or null for the whole frame. */
  value = null;
  element = h("div.crop", this.#box);

  constructor() {
    this.element.addEventListener("pointerdown", (event) => this.#editing && this.#drag(event));
    this.element.addEventListener("keydown", (event) => this.#editing && this.#nudge(event));
  }

  get editing() {
    return this.#editing;
  }

  set editing(editing) {
    this.#editing = editing;
    this.element.classList.toggle("editing", editing);
    this.element.tabIndex = editing ? 0 : -1;
    this.element.role = editing ? "application" : null;
    this.element.ariaLabel = editing ? "Crop. Arrow keys move it, and with Shift resize it." : null;
    if (editing) this.element.focus({ preventScroll: true });
  }

  show(crop) {
    this.value = crop;
    this.#box.hidden = !crop;
    const { left, top, right, bottom } = crop ?? WHOLE;
    this.#box.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
  }

  #drag(event) {
    const frame = this.element.getBoundingClientRect();
    const at = ({ clientX, clientY }) => [
      clamp((clientX - frame.left) / frame.width),
      clamp((clientY - frame.top) / frame.height),
    ];
    const [x0, y0] = at(event);
    const dragging = new AbortController();
    const move = (moved) => {
      const [x, y] = at(moved);
      if (Math.abs(x - x0) < SMALLEST || Math.abs(y - y0) < SMALLEST) return;
      this.show({ left: Math.min(x0, x), top: Math.min(y0, y), right: Math.max(x0, x), bottom: Math.max(y0, y) });
    };
    this.element.setPointerCapture(event.pointerId);
    this.element.addEventListener("pointermove", move, { signal: dragging.signal });
    this.element.addEventListener("lostpointercapture", () => dragging.abort(), { once: true });
  }

  #nudge(event) {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [dx, dy] = ARROWS[event.key].map((direction) => direction * STEP);
    const { left, top, right, bottom } = this.value ?? { left: 0.25, top: 0.25, right: 0.75, bottom: 0.75 };
    if (event.shiftKey) {
      this.show({ left, top, right: clamp(right + dx, left + SMALLEST), bottom: clamp(bottom + dy, top + SMALLEST) });
    } else {
      const [x, y] = [clamp(dx, -left, 1 - right), clamp(dy, -top, 1 - bottom)];
      this.show({ left: left + x, top: top + y, right: clamp(right + x), bottom: clamp(bottom + y) });
    }
  }
}
