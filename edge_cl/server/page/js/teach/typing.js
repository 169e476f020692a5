// A text box as an input of the Teach view. It offers what a `Device` does.

import { h } from "../dom.js";
import { commit } from "../keys.js";

export class Typing {
  interval = 200;
  isOn = false;
  idle = "Type a sentence first.";
  words = { kind: "text", accept: ".txt,.md,.csv,.tsv,.json,.jsonl,.zip,text/plain" };
  #box = h("textarea.field", {
    rows: 3,
    dir: "auto",
    placeholder: "Type a sentence, such as “The kitchen is flooding!”",
    "aria-label": "Your sentence",
  });
  #shot = null;
  element = h("div.typing", this.#box);

  begin() {}

  current() {
    const text = this.#box.value.trim();
    if (text !== this.#shot?.sample)
      this.#shot = text ? { sample: text, thumbnail: () => h("span.quote", text) } : null;
    return this.#shot;
  }

  fresh() {
    return this.current();
  }

  /** The sentence stays, to show how its answer has changed, but typing replaces it. A newer one is left alone. */
  afterLesson(shot) {
    if (shot !== this.current()) return;
    commit(this.#box);
    this.#box.focus({ preventScroll: true });
    this.#box.select();
  }
}
