// The tools under a watched frame that set its crop and its regions. A change says first what it means for the lessons.
// What is changed elsewhere meanwhile joins the editor, and boxes that were not saved wait in this tab.

import { call } from "../api.js";
import { ask, askLater } from "../dialog.js";
import { say, singly } from "../dock.js";
import { h, redraw } from "../dom.js";
import { icon } from "../icons.js";
import { tidyLabel } from "../labels.js";
import { tab } from "../stored.js";
import { Editor } from "./editor.js";
import { areSame, byName, isSameBox, merged, nextName } from "./regions.js";

const layoutOf = ({ crop, regions }) => ({ crop, regions: regions.map(({ id, name, box }) => ({ id, name, box })) });

export class LayoutTools {
  element = h("div.row.layout-tools");
  /** The `Editor`, while one is open. */
  editor = null;
  /** What it edits: "crop" or "regions". */
  #subject;
  /** The layout that the editor's boxes were made from. */
  #base;
  #state;
  #shown;
  #isSaving = false;

  /** An editor is laid over `screen`. `draw` is called when one opens or closes, and `fetch` after saving. */
  constructor(path, learner, screen, { draw, fetch }, signal) {
    Object.assign(this, { path, learner, screen, draw, fetch });
    const keep = () => {
      if (learner.isGone) return;
      const draft = this.#isChanged && { subject: this.#subject, base: this.#base, items: this.editor.items };
      tab.keep(`boxes:${learner.name}`, draft || null);
    };
    addEventListener("pagehide", keep, { signal });
    signal.addEventListener("abort", keep);
    const { subject, base, items } = tab.recall(`boxes:${learner.name}`, {});
    if (subject) this.#edit(subject, base, items, "These changes have not been saved yet.");
  }

  get #isChanged() {
    if (!this.editor) return false;
    const { items } = this.editor;
    return this.#subject === "crop" ? !isSameBox(items[0]?.box, this.#base.crop) : !areSame(items, this.#base.regions);
  }

  /** Follow the watch's state. */
  show(state) {
    this.#state = state;
    if (this.editor) return this.#isSaving || this.#catchUp(layoutOf(state));
    if (this.#shown === (this.#shown = Boolean(state.suggested_crop))) return;
    const editCrop = (box) => this.#begin("crop", box ? [{ box }] : []);
    redraw(
      this.element,
      this.#button([icon("crop"), "Crop"], () => editCrop(this.#state.crop), "crop"),
      this.#button(
        [icon("regions"), "Regions"],
        () => this.#begin("regions", layoutOf(this.#state).regions),
        "regions",
      ),
      this.#shown && this.#button("Crop to where it looks", () => editCrop(this.#state.suggested_crop), "crop"),
    );
  }

  #catchUp(now) {
    const base = this.#base;
    this.#base = now;
    if (this.#subject === "crop") {
      if (!isSameBox(base.crop, now.crop)) say("The crop has been changed elsewhere. Saving replaces that with yours.");
    } else if (!areSame(base.regions, now.regions)) {
      this.editor.replace(merged(base.regions, this.editor.items, now.regions));
      say("The regions have been changed elsewhere. You now see those changes with yours.");
    }
  }

  #button(title, action, key, style = "") {
    return h(`button.button.compact${style}`, { onclick: singly(this.element, action), "data-key": key }, title);
  }

  #begin(subject, items) {
    this.#edit(subject, layoutOf(this.#state), items);
    this.draw();
    this.editor.element.focus({ preventScroll: true });
    this.element.parentElement.scrollIntoView({ block: "nearest" });
  }

  #edit(subject, base, items, warning) {
    [this.#subject, this.#base] = [subject, base];
    const [words, buttons] = subject === "crop" ? this.#cropTools(items) : this.#regionTools(items);
    this.screen.frame.append(this.editor.element);
    redraw(
      this.element,
      h("p.small.soft", warning && h("strong", `${warning} `), words),
      buttons,
      this.#button("Cancel", () => this.#cancel(), subject, ".quiet"),
    );
  }

  #cropTools(items) {
    const editor = (this.editor = new Editor(items));
    return [
      "Drag around the part that matters. Then drag it, a corner, or the knob that turns it.",
      [
        this.#button("Save the crop", () => this.#save({ crop: editor.items[0]?.box ?? {} }), "crop", ".primary"),
        this.#button("Whole frame", () => this.#save({ crop: {} }), "crop", ".quiet"),
      ],
    ];
  }

  #regionTools(items) {
    const oninput = () => {
      editor.chosen.name = tidyLabel(name.value);
      editor.draw();
    };
    const name = h("input.field", { "aria-label": "Region name", placeholder: "Its name", maxlength: 100, oninput });
    const remove = h("button.button.compact", { onclick: () => editor.remove() }, "Remove");
    const add = h(
      "button.button.compact",
      { onclick: () => editor.add(), title: "Add one like it, beside it" },
      icon("plus"),
      "Add",
    );
    const onChoose = () => {
      name.value = editor.chosen?.name ?? "";
      name.disabled = remove.disabled = !editor.chosen;
    };
    const editor = (this.editor = new Editor(items, { nextName, onChoose }));
    onChoose();
    return [
      [
        "Drag around each thing to read. Tap a box to move, resize or turn it.",
        h("span.by-touch", " Two fingers zoom and move."),
      ],
      [
        h("div.row.region-name", name, remove, add),
        this.#button("Save the regions", () => this.#save({ regions: byName(editor.items) }), "regions", ".primary"),
      ],
    ];
  }

  async #cancel() {
    const question = {
      title: "Drop your changes?",
      text: "They have not been saved.",
      confirm: "Drop them",
      danger: true,
    };
    if (!this.#isChanged || (await ask(question))) this.#close();
  }

  #close() {
    this.editor.element.remove();
    this.editor = this.#shown = null;
    this.draw();
  }

  async #save(layout) {
    const askNow = askLater();
    const path = `${this.path}/layout`;
    const body = { ...layout, expect: { crop: this.#base.crop, regions: byName(this.#base.regions) } };
    const explain = (error) => {
      if (error.status !== 409) throw error;
      throw new Error("It has been changed elsewhere meanwhile, so nothing was saved. Look at it, and save again.");
    };
    const apply = () => this.learner.change("layout", body, { path, undoable: true }).catch(explain);
    this.#isSaving = true;
    try {
      const { changed, lessons, stale, message } = await call("POST", path, { body: { ...body, preview: true } }).catch(
        explain,
      );
      if (changed && lessons) {
        const question = {
          title: "Change what it sees?",
          text: message,
          confirm: "Save",
          danger: stale,
          action: apply,
        };
        if (!(await askNow(question))) return;
      } else if (changed) {
        await apply();
      }
      await this.fetch();
      this.#close();
      say(changed ? "Saved." : "Nothing has changed.");
    } finally {
      this.#isSaving = false;
    }
  }
}
