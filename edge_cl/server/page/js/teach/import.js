// Teaches dropped files, one at a time. Bad ones are listed, and the rest are taught.

import { Burst, describeLessons } from "../bursts.js";
import { tell } from "../dialog.js";
import { say } from "../dock.js";
import { bar, h, setBar } from "../dom.js";
import { tidyLabel } from "../labels.js";
import { count } from "../words.js";

const LISTED = 20;

/** Returns an `element` that shows progress, and `teach(found, label)`. With no label, folders are the labels. */
export function importer(learner, input, signal) {
  const meter = bar();
  const text = h("p.small");
  let running = false;
  const stop = h("button.button.compact", { onclick: () => (running = false) }, "Stop");
  const element = h("div.card.stack.tight", { hidden: true }, h("div.row.apart", text, stop), meter);

  async function teach(found, label) {
    const files = await found;
    if (!files.length) return;
    if (!element.hidden) throw new Error("Other files are still being taught. Wait for them, or stop them first.");
    if (!label && !files.some(({ folders }) => folders.length)) {
      throw new Error(
        "Drop files on the label that they belong to, or drop folders that are named after their labels.",
      );
    }
    const taught = [];
    const skipped = [];
    running = true;
    element.hidden = false;
    element.scrollIntoView({ block: "nearest" });
    try {
      await teachAll(await read(files, label, skipped), taught, skipped);
    } finally {
      element.hidden = true;
      await learner.refresh();
    }
    say(taught.length ? `Taught ${describeLessons(taught)}.` : "Nothing was taught.");
    const more = skipped.length > LISTED ? [`And ${skipped.length - LISTED} more.`] : [];
    if (skipped.length)
      tell(`${count(skipped.length, "item")} could not be taught`, [...skipped.slice(0, LISTED), ...more]);
  }

  async function read(files, label, skipped) {
    // In one folder that holds folders, those are the labels.
    const depth =
      new Set(files.map(({ folders }) => folders[0])).size === 1 && files.some(({ folders }) => folders[1]) ? 1 : 0;
    const lessons = [];
    text.textContent = "Reading the files…";
    for (const { file, folders } of files) {
      const origin = [...folders, file.name].join("/");
      try {
        const name = label ?? tidyLabel(folders[depth] ?? "");
        if (!name) throw new Error("It is in no label's folder.");
        for (const sample of await input.samplesIn(file)) lessons.push({ sample, label: name, origin });
      } catch (error) {
        skipped.push(`${origin}: ${error.message}`);
      }
    }
    return lessons;
  }

  async function teachAll(lessons, taught, skipped) {
    const burst = new Burst();
    await learner.prepareFor(burst, lessons.length);
    for (const [index, { sample, label, origin }] of lessons.entries()) {
      if (!running || signal.aborted) return;
      text.textContent = `Teaching ${index + 1} of ${lessons.length}…`;
      setBar(meter, index / lessons.length);
      try {
        await learner.learn(sample, label, burst.nextId());
        taught.push(label);
      } catch (error) {
        if (!error.isAboutSample) throw error;
        skipped.push(`${origin}: ${error.message}`);
      }
    }
  }

  return { element, teach };
}
