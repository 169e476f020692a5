// Enlarges a picture within its place: by two buttons, or by two fingers, which also move it.

import { h } from "./dom.js";
import { iconButton } from "./icons.js";

const MOST = 8;

export class Zoom {
  #scale = 1;
  #out = iconButton("minus", "Zoom out", { type: "button", disabled: true, onclick: () => this.#step(1 / 2) });
  #in = iconButton("plus", "Zoom in", { type: "button", onclick: () => this.#step(2) });
  #fingers = null;
  buttons = h("div.zoom-buttons", this.#out, this.#in);

  /** The buttons zoom towards the element within `content` that `focus()` gives, if it gives one. */
  constructor(content, focus = () => null) {
    Object.assign(this, { content, focus });
    this.element = h("div.zoom", content);
    for (const type of ["touchstart", "touchmove", "touchend", "touchcancel"]) {
      this.element.addEventListener(type, (event) => this.#pinch(event), { passive: false });
    }
  }

  /** Bring an element within the picture to the middle. */
  reveal(element) {
    this.#zoom(this.#scale, middleOf(element), middleOf(this.element));
  }

  #step(factor) {
    const from = middleOf(this.focus() ?? this.element);
    const share = this.#shareAt(from);
    this.#zoom(this.#scale * factor, from, from);
    // Its place may have grown.
    this.#scroll(share, middleOf(this.element));
  }

  #pinch(event) {
    const before = this.#fingers;
    const [a, b] = event.touches;
    this.#fingers = b && {
      middle: [(a.clientX + b.clientX) / 2, (a.clientY + b.clientY) / 2],
      spread: Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1,
    };
    if (!b) return;
    if (event.cancelable) event.preventDefault();
    if (before) this.#zoom((this.#scale * this.#fingers.spread) / before.spread, before.middle, this.#fingers.middle);
  }

  /** What lies at the point `from` of the window comes to lie at `to`. */
  #zoom(scale, from, to) {
    const share = this.#shareAt(from);
    this.#scale = Math.min(MOST, Math.max(1, scale));
    this.element.style.setProperty("--zoom", this.#scale);
    this.element.classList.toggle("zoomed", this.#scale > 1);
    this.#out.disabled = this.#scale === 1;
    this.#in.disabled = this.#scale === MOST;
    this.#scroll(share, to);
  }

  #shareAt([x, y]) {
    const { left, top, width, height } = this.content.getBoundingClientRect();
    return [(x - left) / width, (y - top) / height];
  }

  #scroll([across, down], [x, y]) {
    const { left, top, width, height } = this.content.getBoundingClientRect();
    this.element.scrollBy(left + across * width - x, top + down * height - y);
  }
}

function middleOf(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [left + width / 2, top + height / 2];
}
