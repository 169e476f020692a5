// The Undo and Redo buttons. Each names the step that the server would take, and asks for that step and no other.

import { askLater } from "./dialog.js";
import { say, singly } from "./dock.js";
import { fill, h, write } from "./dom.js";
import { isFromThisTab, isOfFiles } from "./groups.js";
import { describe, describeBriefly } from "./history.js";
import { icon } from "./icons.js";
import { onUndoKeys } from "./keys.js";
import { when } from "./words.js";

const WAYS = {
  undo: { title: "Undo", next: "next_undo", opposite: "next_redo", done: "Took back", confirm: "Take it back" },
  redo: { title: "Redo", next: "next_redo", opposite: "next_undo", done: "Brought back", confirm: "Bring it back" },
};

const bar = document.getElementById("steps");
for (const [verb, way] of Object.entries(WAYS)) {
  way.caption = h("span.caption");
  way.button = fill(document.getElementById(verb), icon(verb), h("span", h("strong", way.title), " ", way.caption));
}
onUndoKeys((verb) => WAYS[verb].button.click());

/** A press or an import that is still going on grows, and is still the step that its button named. */
const isSame = (step, other) =>
  step.number === other?.number || (step.group !== null && step.group === other?.group && step.kind === other.kind);

/** Keep the buttons at the learner's service until `signal` aborts. */
export function offerUndo(learner, signal) {
  async function take(verb, step) {
    const { opposite, done } = WAYS[verb];
    // Once it is gone, its labels may be too.
    const what = describe(learner, step);
    try {
      await learner.step(verb, step);
    } catch (error) {
      if (error.status !== 0 && error.status !== 409) throw error;
      // Only the reply may have been lost, or another tab have done the same.
      await learner.refresh();
      if (learner.status[opposite]?.number !== step.number) {
        if (learner.status[WAYS[verb].next]?.number === step.number) throw error;
        throw new Error("It has been changed elsewhere meanwhile, so nothing was done. Look again.");
      }
    }
    say(`${done} ${what}.`);
  }

  async function press(verb) {
    const { next, opposite, done, title, confirm } = WAYS[verb];
    const ask = askLater();
    const named = learner.status[next];
    await learner.settle();
    await learner.refresh();
    const step = learner.status[next];
    if (signal.aborted || !named) return;
    if (learner.status[opposite]?.number === named.number) return say(`${done} ${describe(learner, named)}.`);
    if (!step) return say(`There is nothing to ${verb}.`);
    const isExpected = isSame(step, named) && (verb === "redo" || isFromThisTab(step));
    if (isExpected && !(verb === "undo" && isOfFiles(step) && step.count > 1)) return take(verb, step);
    await ask({
      title: `${title} ${describe(learner, step)}?`,
      text: `That was done ${isFromThisTab(step) ? "here" : "elsewhere"}, at ${when(step.time)}. ${verb === "undo" ? "Redo can bring it back." : ""}`,
      confirm,
      action: () => take(verb, step),
    });
  }

  function draw(status) {
    for (const { button, caption, next, title } of Object.values(WAYS)) {
      const step = status?.[next];
      button.disabled = !step;
      write(caption, step ? describeBriefly(learner, step) : "");
      button.title = step ? `${title} ${describe(learner, step)}` : "";
    }
    if (status?.final && !status.next_undo) write(WAYS.undo.caption, "stops at what was erased");
    bar.hidden = !status;
  }

  const pressOnce = singly(bar, press);
  for (const [verb, { button }] of Object.entries(WAYS)) {
    button.addEventListener("click", (event) => event.detail < 2 && pressOnce(verb), { signal });
  }
  learner.follow(draw, signal);
  signal.addEventListener("abort", () => draw(null));
}
