// Boxes that are drawn, moved, resized and turned on a frame: by pointer, or by keyboard.

import { arrange, h, write } from "../dom.js";
import { changed, clamp, place, resized, spanned, turned } from "./geometry.js";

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
  /** The one of `items` that is in hand. */
  chosen = null;
  element = h("div.boxes.editing", {
    tabindex: 0,
    role: "application",
    "aria-label": "Arrow keys move the box, and with Shift resize it. Comma and full stop turn it.",
    onpointerdown: (event) => event.button === 0 && this.#drag(event),
    onkeydown: (event) => this.#key(event),
  });

  /** `items` are `{ name, box }`. Without `nextName` there is one at most. `onChoose` is told of a new `chosen`. */
  constructor(items, { nextName, onChoose } = {}) {
    Object.assign(this, { items, nextName, onChoose });
    this.element.classList.toggle("single", !nextName);
    this.chosen = nextName ? null : items[0];
    this.draw();
  }

  add(box = MIDDLE) {
    const item = { name: this.nextName?.(this.items), box };
    this.items = this.nextName ? [...this.items, item] : [item];
    this.choose(item);
    this.#elements.get(item).focus({ preventScroll: true });
  }

  remove() {
    this.items = this.items.filter((item) => item !== this.chosen);
    this.choose(null);
  }

  choose(item) {
    this.chosen = item;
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
      const onfocus = () => item === this.chosen || this.choose(item);
      this.#elements.set(
        item,
        h("div.box", { tabindex: 0, onfocus }, h("bdi.box-name"), handles, h("span.handle.turn")),
      );
    }
    const element = this.#elements.get(item);
    place(element, item.box);
    write(element.firstChild, item.name ?? "");
    element.classList.toggle("chosen", item === this.chosen);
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
    const { classList, dataset } = event.target;
    let item = this.items.find((each) => this.#elements.get(each).contains(event.target));
    const start = item?.box;
    if (item) this.choose(item);

    function boxAt(to) {
      if (!start) return spanned(from, to, size);
      if (classList.contains("turn")) return turned(start, to, size);
      if (dataset.corner) return resized(start, CORNERS[dataset.corner], to, size);
      return changed(start, { x: (to[0] - from[0]) / size[0], y: (to[1] - from[1]) / size[1] });
    }

    let isDragging = false;
    const move = (moved) => {
      const to = at(moved);
      if (!(isDragging ||= Math.hypot(to[0] - from[0], to[1] - from[1]) >= SLIP)) return;
      if (!item) this.add();
      item = this.chosen;
      item.box = boxAt(to);
      this.draw();
    };
    const dragging = new AbortController();
    this.element.setPointerCapture(event.pointerId);
    this.element.addEventListener("pointermove", move, { signal: dragging.signal });
    this.element.addEventListener("lostpointercapture", () => dragging.abort(), { once: true });
  }

  #key(event) {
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
