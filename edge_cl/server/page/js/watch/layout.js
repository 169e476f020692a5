// The tools under a watched frame that set its crop and its regions. A change says first what it means for the lessons.

import { call } from "../api.js";
import { askLater } from "../dialog.js";
import { say, singly } from "../dock.js";
import { h, redraw } from "../dom.js";
import { icon } from "../icons.js";
import { tidyLabel } from "../labels.js";
import { quoted } from "../words.js";
import { Editor } from "./editor.js";

function nextName(items) {
  let number = items.length + 1;
  while (items.some(({ name }) => name === `Region ${number}`)) number++;
  return `Region ${number}`;
}

function regionsOf(items) {
  const names = items.map(({ name }) => name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (names.includes("")) throw new Error("Give every region a name.");
  if (twice) throw new Error(`Two regions are called ${quoted(twice)}. Give each its own name.`);
  return Object.fromEntries(items.map(({ name, box }) => [name, box]));
}

export class LayoutTools {
  element = h("div.row.layout-tools");
  /** The `Editor`, while one is open. */
  editor = null;
  #state;
  #shown;

  /** An editor is laid over `frame`. `draw` is called when one opens or closes, and `fetch` after saving. */
  constructor(path, frame, { draw, fetch }) {
    Object.assign(this, { path, frame, draw, fetch });
  }

  /** Follow the watch's state. */
  show(state) {
    this.#state = state;
    const shown = this.editor ? null : Boolean(state.suggested_crop);
    if (shown === null || shown === this.#shown) return;
    this.#shown = shown;
    redraw(
      this.element,
      this.#button([icon("crop"), "Crop"], () => this.#editCrop(this.#state.crop), "crop"),
      this.#button([icon("regions"), "Regions"], () => this.#editRegions(), "regions"),
      shown && this.#button("Crop to where it looks", () => this.#editCrop(this.#state.suggested_crop), "crop"),
    );
  }

  #button(title, action, key, style = "") {
    return h(`button.button.compact${style}`, { onclick: singly(this.element, action), "data-key": key }, title);
  }

  #editCrop(box) {
    const editor = new Editor(box ? [{ box }] : []);
    this.#open(
      editor,
      "crop",
      "Drag around the part that matters. Then drag it, a corner, or the knob that turns it.",
      [
        this.#button("Save the crop", () => this.#save({ crop: editor.items[0]?.box ?? {} }), "crop", ".primary"),
        this.#button("Whole frame", () => this.#save({ crop: {} }), "crop", ".quiet"),
      ],
    );
  }

  #editRegions() {
    const oninput = () => {
      editor.chosen.name = tidyLabel(name.value);
      editor.draw();
    };
    const name = h("input.field", { "aria-label": "Region name", placeholder: "Its name", maxlength: 100, oninput });
    const remove = h("button.button.compact", { onclick: () => editor.remove() }, "Remove");
    const add = h("button.button.compact", { onclick: () => editor.add() }, icon("plus"), "Add");
    const onChoose = () => {
      name.value = editor.chosen?.name ?? "";
      name.disabled = remove.disabled = !editor.chosen;
    };
    const editor = new Editor(
      this.#state.regions.map(({ name, box }) => ({ name, box })),
      { nextName, onChoose },
    );
    onChoose();
    this.#open(
      editor,
      "regions",
      "Drag around each thing to tell apart, such as each parking space. All share the lessons.",
      [
        h("div.row.region-name", name, remove, add),
        this.#button("Save the regions", () => this.#save({ regions: regionsOf(editor.items) }), "regions", ".primary"),
      ],
    );
  }

  #open(editor, key, words, buttons) {
    this.editor = editor;
    this.frame.append(editor.element);
    redraw(
      this.element,
      h("p.small.soft", words),
      buttons,
      this.#button("Cancel", () => this.#close(), key, ".quiet"),
    );
    this.draw();
    editor.element.focus({ preventScroll: true });
  }

  #close() {
    this.editor.element.remove();
    this.editor = this.#shown = null;
    this.draw();
  }

  async #save(layout) {
    const ask = askLater();
    const send = (preview) => call("POST", `${this.path}/layout`, { body: { ...layout, preview } });
    const { changed, lessons, stale, message } = await send(true);
    if (changed && lessons) {
      const question = { title: "Change what it sees?", text: message, confirm: "Save", danger: stale };
      if (!(await ask({ ...question, action: () => send(false) }))) return;
    } else if (changed) {
      await send(false);
    }
    await this.fetch();
    this.#close();
    say(changed ? "Saved." : "Nothing has changed.");
  }
}
