// What lies over a watched frame: its crop, its regions with their answers, and where the learner looks.

import { arrange, fill, h, write } from "../dom.js";
import { heatOf } from "../heat.js";
import { boxUnder, place } from "./geometry.js";

const WHOLE = { left: 0, top: 0, right: 1, bottom: 1 };

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

export class Overlay {
  #crop = h("div.box.crop");
  #heat = h("div.box.bare");
  #regions = new Map();
  element = h("div.boxes", { onclick: (event) => this.#tap(event) });

  /** `choose` gets the id of a region that is tapped. */
  constructor(choose) {
    this.choose = choose;
  }

  /** `part` is the one of `parts` that is in hand, and `where` what to draw over it. */
  show(parts, part, where) {
    const crop = parts.find(({ id }) => id === null)?.box;
    const regions = parts.filter(({ id }) => id !== null);
    if (crop) place(this.#crop, crop);
    this.#crop.classList.toggle("alone", !regions.length);
    place(this.#heat, part.box ?? WHOLE);
    fill(this.#heat, where && heatOf(where));
    this.#regions = new Map(regions.map((region) => [region.id, this.#update(region, region === part)]));
    arrange(this.element, [...(crop ? [this.#crop] : []), this.#heat, ...this.#regions.values()]);
    this.#thinOut();
  }

  /** Words that are cut short, or would lie on others, are left out. Those of the region in hand come first. */
  #thinOut() {
    const tags = new Set(
      [".chosen .box-answer", ".box-answer", ".box-name"].flatMap((some) => [...this.element.querySelectorAll(some)]),
    );
    const shown = [];
    const measured = [...tags].map((tag) => [tag, tag.getBoundingClientRect(), tag.scrollWidth > tag.clientWidth]);
    for (const [tag, rect, isCut] of measured) {
      const fits = !isCut && !shown.some((other) => overlap(rect, other));
      tag.classList.toggle("crowded", !fits);
      if (fits) shown.push(rect);
    }
  }

  /** Where regions overlap, a tap means the one whose words it hits, or else whose middle is nearest. */
  #tap(event) {
    const words = document.elementFromPoint(event.clientX, event.clientY)?.closest(".box-words");
    const box = words?.parentElement ?? boxUnder(event, this.element);
    for (const [id, each] of this.#regions) if (each === box) return this.choose(id);
  }

  /** The list of regions has the same words, for keyboards and for boxes that have no room for them. */
  #update({ id, name, box, condition }, isChosen) {
    const element =
      this.#regions.get(id) ?? h("div.box.region", h("span.box-words", h("bdi.box-name"), h("bdi.box-answer")));
    const [title, answer] = element.firstChild.children;
    place(element, box);
    element.dataset.colour = condition?.colour ?? "none";
    element.classList.toggle("chosen", isChosen);
    element.title = condition ? `${name}: ${condition.title}` : name;
    write(title, name);
    write(answer, condition?.title ?? "");
    return element;
  }
}
