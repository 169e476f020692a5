// Boxes that are drawn, moved, resized and turned on a frame: by pointer, or by keyboard.

import { arrange, h, write } from "../dom.js";
import { beside, boxUnder, changed, clamp, place, resized, spanned, turned } from "./geometry.js";

const STEP = 0.01;
// Fewer pixels than this are a tap, not a drag.
const SLIP = 3;
const CORNERS = [
  [-1, -1],
  [1, -1],
  [1, 1],
  [-1, 1],
];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const TURNS = { ",": -1, ".": 1 };
const MIDDLE = { left: 0.35, top: 0.35, right: 0.65, bottom: 0.65 };

export class Editor {
  #elements = new WeakMap();
  /** A region that has just been drawn has no handles until it is tapped: the next is often drawn right beside it. */
  #justDrawn = null;
  #cancelDrag = null;
  /** The one of `items` that is in hand. */
  chosen = null;
  element = h("div.boxes.editing", {
    tabindex: 0,
    role: "application",
    "aria-label": "Arrow keys move the box, and with Shift resize it. Comma and full stop turn it.",
    // A second finger means to zoom.
    onpointerdown: (event) => (event.isPrimary ? event.button === 0 && this.#drag(event) : this.#cancelDrag?.()),
    // Despite `touch-action`, Chromium takes a quick drag for a fling, and the next tap only stops that.
    ontouchmove: (event) => event.cancelable && event.preventDefault(),
    onkeydown: (event) => this.#key(event),
  });

  /** `items` are `{ name, box }`. Without `nextName` there is one at most. `onChoose` is told of a new `chosen`. */
  constructor(items, { nextName, onChoose } = {}) {
    Object.assign(this, { items, nextName, onChoose });
    this.element.classList.toggle("single", !nextName);
    this.chosen = nextName ? null : items[0];
    this.draw();
  }

  /** Add one like the one in hand, beside it. */
  add() {
    const { offsetWidth, offsetHeight } = this.element;
    const box = this.chosen && this.nextName ? beside(this.chosen.box, [offsetWidth, offsetHeight]) : MIDDLE;
    const item = { name: this.nextName?.(this.items), box };
    this.items = this.nextName ? [...this.items, item] : [item];
    this.choose(item);
    this.#elements.get(item).focus({ preventScroll: true });
  }

  remove() {
    this.replace(this.items.filter((item) => item !== this.chosen));
  }

  replace(items) {
    this.items = items;
    this.choose(items.includes(this.chosen) ? this.chosen : null);
  }

  choose(item) {
    this.chosen = item;
    this.#justDrawn = null;
    this.draw();
    this.onChoose?.();
  }

  draw() {
    arrange(
      this.element,
      this.items.map((item) => this.#update(item)),
    );
  }

  #update(item) {
    if (!this.#elements.has(item)) {
      const handles = CORNERS.map((_, corner) => h("span.handle", { "data-corner": corner }));
      const onfocus = ({ target }) => item === this.chosen || !target.matches(":focus-visible") || this.choose(item);
      this.#elements.set(
        item,
        h("div.box", { tabindex: 0, onfocus }, h("span.box-words", h("bdi.box-name")), handles, h("span.handle.turn")),
      );
    }
    const element = this.#elements.get(item);
    place(element, item.box);
    write(element.querySelector(".box-name"), item.name ?? "");
    element.classList.toggle("chosen", item === this.chosen);
    element.classList.toggle("handled", item === this.chosen && item !== this.#justDrawn);
    return element;
  }

  #drag(event) {
    const frame = this.element.getBoundingClientRect();
    const size = [frame.width, frame.height];
    const at = ({ clientX, clientY }) => [
      clamp(clientX - frame.left, 0, size[0]),
      clamp(clientY - frame.top, 0, size[1]),
    ];
    const from = at(event);
    // The event's own target is whatever a finger came near.
    const target = document.elementFromPoint(event.clientX, event.clientY) ?? this.element;
    const { classList, dataset } = target;
    const before = this.items;
    // Only a box that has its handles is dragged. Regions may overlap, so a drag from within any other draws a new one.
    let item = target.closest(".handled") && this.chosen;
    const start = item?.box;

    function boxAt(to) {
      if (!start) return spanned(from, to, size);
      if (classList.contains("turn")) return turned(start, to, size);
      if (dataset.corner) return resized(start, CORNERS[dataset.corner], to, size);
      return changed(start, { x: (to[0] - from[0]) / size[0], y: (to[1] - from[1]) / size[1] });
    }

    let isDragging = false;
    const move = (moved) => {
      const to = at(moved);
      if (!moved.isPrimary || !(isDragging ||= Math.hypot(to[0] - from[0], to[1] - from[1]) >= SLIP)) return;
      if (!item) {
        this.add();
        item = this.chosen;
        if (this.nextName) this.#justDrawn = item;
      }
      item.box = boxAt(to);
      this.draw();
    };
    const dragging = new AbortController();
    const { signal } = dragging;
    const end = () => {
      dragging.abort();
      this.#cancelDrag = null;
    };
    this.#cancelDrag = () => {
      end();
      if (start) item.box = start;
      this.replace(before);
    };
    this.element.setPointerCapture(event.pointerId);
    this.element.addEventListener("pointermove", move, { signal });
    const lift = () => {
      end();
      if (isDragging || !this.nextName || target.matches(".handle")) return;
      const box = boxUnder(event, this.element);
      this.choose(this.items.find((each) => this.#elements.get(each) === box) ?? null);
    };
    this.element.addEventListener("pointerup", lift, { signal });
    this.element.addEventListener("pointercancel", this.#cancelDrag, { signal });
  }

  #key(event) {
    const focused = this.items.find((item) => this.#elements.get(item) === event.target);
    if (focused && !this.chosen) this.choose(focused);
    if (event.key === "Delete") return this.remove();
    if (!(event.key in ARROWS || event.key in TURNS)) return;
    event.preventDefault();
    if (!this.chosen) return this.add();
    const [x, y] = (ARROWS[event.key] ?? [0, 0]).map((direction) => direction * STEP);
    const steps = event.shiftKey ? { x: x / 2, y: y / 2, width: x, height: y } : { x, y, angle: TURNS[event.key] ?? 0 };
    this.chosen.box = changed(this.chosen.box, steps);
    this.draw();
  }
}
