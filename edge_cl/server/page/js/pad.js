// Where a learner of numbers is taught: type or slide a value. It offers what `LabelRows` does.

import { reporting, say } from "./dock.js";
import { h, write } from "./dom.js";
import { commit } from "./keys.js";
import { scaleOf } from "./reading.js";
import { count, number } from "./words.js";

/** A field that takes a number. Its type is text, as browsers drop a comma from one of numbers in silence. */
export const numberField = (attributes) =>
  h("input.field.number", { autocomplete: "off", enterkeyhint: "send", ...attributes });

/** What was typed, with a decimal point or comma. Throws if that is no number, or could be two. */
export function readNumber(text) {
  const plain = text.trim().replace("−", "-");
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(plain)) {
    throw new Error(`Write ${plain.replace(",", "")} or ${plain.replace(",", ".")}, whichever you mean.`);
  }
  const value = /^[-+]?(\d+[.,]?\d*|[.,]\d+)$/.test(plain) ? Number(plain.replace(",", ".")) : NaN;
  if (!Number.isFinite(value)) throw new Error("Give it a number, such as 4.5.");
  return value;
}

export class NumberPad {
  #field = numberField({
    id: "number",
    oninput: () => (this.#slider.value = this.#field.value.replace(",", ".")),
  });
  #slider = h("input", {
    type: "range",
    "aria-label": "Slide to the right number",
    oninput: () => commit(this.#field, this.#slider.value),
  });
  #ends = [h("span"), h("span")];
  #lessons = h("span.small.soft");
  #button = h("button.button.filled");

  /** `teach(value, isHeld)` is called at each press, and `action()` gives the button's title. */
  constructor(learner, { teach, action, unit }, signal) {
    Object.assign(this, { learner, action });
    const submit = reporting(async () => {
      if (!this.#field.value.trim()) {
        this.#field.focus();
        return say("Type or slide the right number first.");
      }
      const value = readNumber(this.#field.value);
      commit(this.#field);
      await teach(value, () => false);
    });
    this.element = h(
      "form.card.stack.pad",
      { onsubmit: (event) => (event.preventDefault(), submit()) },
      h("label.labelled", { for: "number" }, unit ? `The right number, in ${unit}` : "The right number"),
      h("div.row", this.#field, this.#button),
      h("div.slider.small.soft", this.#ends[0], this.#slider, this.#ends[1]),
      this.#lessons,
    );
    learner.follow((status) => this.#fit(status), signal);
  }

  #fit(status) {
    const { min, max, step } = scaleOf(status);
    Object.assign(this.#slider, { min, max, step });
    // An iPhone's pad of digits has no minus, which may be needed until the lessons say otherwise.
    this.#field.inputMode = status.period || (status.lessons > 2 && min > 0) ? "decimal" : "text";
    this.#slider.value = this.#field.value.replace(",", ".");
    [min, max].forEach((end, place) => write(this.#ends[place], number(end, 6)));
    const [least, greatest] = (status.span ?? []).map((value) => number(value, 6));
    write(
      this.#lessons,
      count(status.lessons, "lesson") + (least !== greatest ? `, from ${least} to ${greatest}` : ""),
    );
    this.show();
  }

  /** Until a number is given, the slider starts from the answer. */
  show(answer) {
    if (!this.#field.value && answer?.value != null && !this.#slider.matches(":active"))
      this.#slider.value = answer.value;
    write(this.#button, this.action());
  }

  taught() {}
}
