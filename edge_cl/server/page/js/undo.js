// The Undo button. It takes back this tab's own last change, whatever others have taught since.

import { askLater } from "./dialog.js";
import { reporting, say } from "./dock.js";
import { fill } from "./dom.js";
import { LINES, UNDOABLE, describeRun, history, isLesson } from "./history.js";
import { isFromThisTab } from "./groups.js";
import { icon } from "./icons.js";
import { onUndoKey } from "./keys.js";
import { count, when } from "./words.js";

const button = fill(document.getElementById("undo"), icon("undo"), "Undo");
onUndoKey(() => button.click());

// Undo does not reach back past these.
const BARRIERS = new Set(["forget", "rollback", "merge"]);

function describe(events) {
  const lessons = events.filter(isLesson);
  if (!lessons.length) return `this: ${LINES[events[0].kind](events[0])[1]}`;
  // A lesson that was relabelled is taught again, and notes when it was first.
  return lessons[0].detail.taught ? `the relabelling of ${count(lessons.length, "lesson")}` : describeRun(lessons);
}

/** Keep the button at the learner's service until `signal` aborts. */
export function offerUndo(learner, signal) {
  // Its answer may be lost. The next press must then take back the same change, and not the one before.
  let unanswered = null;

  async function takeBack(event) {
    unanswered = event;
    const events = await learner.undo(event.group ? { group: event.group } : { steps: 1 }).catch((error) => {
      if (error.status) unanswered = null;
      throw error;
    });
    unanswered = null;
    say(events.length ? `Took back ${describe(events)}.` : "That had been taken back already.");
  }

  async function undo() {
    const ask = askLater();
    await learner.settle();
    if (unanswered) return takeBack(unanswered);
    const events = await history(learner);
    const standing = events
      .slice(events.findLastIndex(({ kind }) => BARRIERS.has(kind)) + 1)
      .filter((event) => UNDOABLE.has(event.kind) && !event.undone);
    const mine = standing.findLast(isFromThisTab);
    if (mine) return takeBack(mine);
    const last = standing.at(-1);
    if (!last || !learner.status.undoable) return say("There is nothing to undo.");
    await ask({
      title: "Take back a change from elsewhere?",
      text: `Nothing is left to undo of what was done in this tab. The last change, at ${when(last.time)}, was ${describe([last])}.`,
      confirm: "Take it back",
      action: () => takeBack(last),
    });
  }

  // Quick presses wait their turn, as each must see the history that the one before has left.
  let turn = Promise.resolve();
  button.addEventListener("click", () => (turn = turn.then(reporting(() => signal.aborted || undo()))), { signal });
  learner.follow((status) => (button.disabled = !status.undoable), signal);
  signal.addEventListener("abort", () => (button.disabled = true));
}
