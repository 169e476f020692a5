// What lies over a watched frame: its crop, its regions with their labels, and where the learner looks.

import { arrange, fill, h, write } from "../dom.js";
import { heatOf } from "../heat.js";
import { answerColour, answerTitle } from "../verdict.js";
import { place } from "./geometry.js";

const WHOLE = { left: 0, top: 0, right: 1, bottom: 1 };
// More names than this would cover the picture.
const NAMED = 8;

export class Overlay {
  #crop = h("div.box.crop");
  #heat = h("div.box.bare");
  #regions = new Map();
  element = h("div.boxes");

  /** `choose` gets the name of a region that is tapped. */
  constructor(labels, choose) {
    Object.assign(this, { labels, choose });
  }

  /** `part` is the one in hand, and `where` what to draw over it. */
  show({ crop, regions }, part, where) {
    if (crop) place(this.#crop, crop);
    this.#crop.classList.toggle("alone", !regions.length);
    place(this.#heat, part.box ?? WHOLE);
    fill(this.#heat, where && heatOf(where));
    this.#regions = new Map(regions.map((region) => [region.name, this.#update(region, part, regions.length)]));
    arrange(this.element, [...(crop ? [this.#crop] : []), this.#heat, ...this.#regions.values()]);
  }

  #update({ name, box, label, answer }, part, amount) {
    const element =
      this.#regions.get(name) ?? h("button.box.region", { onclick: () => this.choose(name) }, h("bdi.box-name"));
    const isChosen = name === part.name;
    place(element, box);
    element.dataset.colour = answerColour(this.labels, label);
    element.ariaPressed = isChosen;
    element.ariaLabel = element.title = answer?.best == null ? name : `${name}: ${answerTitle(this.labels, label)}`;
    write(element.firstChild, isChosen || amount <= NAMED ? element.title : "");
    return element;
  }
}
