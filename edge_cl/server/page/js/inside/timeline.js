// What has happened to a learner, newest first, and the snapshots to go back to.

import { goBack } from "../alarm.js";
import { ask } from "../dialog.js";
import { reporting, say } from "../dock.js";
import { h } from "../dom.js";
import { asStep, describeBriefly, hasLine, iconOf, isLesson, lessonsIn } from "../history.js";
import { icon, iconButton } from "../icons.js";
import { capital, count, quoted, when } from "../words.js";

/** How many events it asks for. The lessons of a group come as one. */
export const EVENTS = 500;
// Lessons that are closer than this, in seconds, share a line.
const SITTING = 600;
const CAUSES = {
  import: "Before an import",
  burst: "Before a run of lessons",
  drift: "Before the alarm",
  rollback: "Before going back",
  merge: "Before a merge",
};

/** Whether a lesson shares the line of the one before. What was taught label by label gets a line a label. */
function follows(event, last) {
  if (!isLesson(event) || last?.kind !== event.kind || last.undone !== event.undone || event.time - last.time > SITTING)
    return false;
  return (
    event.group === last.group || (event.label === last.label && !(event.detail.count > 1 && event.label === null))
  );
}

/** Gather the events into runs, each of which gets one line. A snapshot ends a run, to stand where it was taken. */
function runsOf(history, snapshots) {
  const runs = [];
  for (const event of history.filter(hasLine)) {
    const last = runs.at(-1)?.at(-1);
    const isBetween = ({ time }) => last.time <= time && time < event.time;
    if (follows(event, last) && !snapshots.some(isBetween)) runs.at(-1).push(event);
    else runs.push([event]);
  }
  return runs;
}

function line({ time, drawing, text, colour = "none", note, classes = "" }, ...actions) {
  return h(
    `li.moment${classes}`,
    { "data-colour": colour },
    h("span.marker", icon(drawing)),
    h("div", h("p", text), h("p.small.soft", [when(time), note].filter(Boolean).join(" · "))),
    actions,
  );
}

function eventLine(run, learner) {
  const event = run.at(-1);
  const common = { time: event.time, note: event.undone && "taken back", classes: event.undone ? ".undone" : "" };
  if (isLesson(event)) {
    const isOneLabel =
      run.every(({ label }) => label === event.label) && (event.label !== null || event.kind === "unknown");
    const colour = isOneLabel ? learner.labels.colour(event.label) : "none";
    return line({ ...common, drawing: iconOf(event), text: lessonsIn(learner, run.map(asStep)), colour });
  }
  const text = capital(describeBriefly(learner, asStep(event)));
  return line({ ...common, drawing: iconOf(event), text, colour: event.kind === "alarm" ? 1 : "none" });
}

function snapshotLine(snapshot, learner) {
  const { name, time, lessons, cause } = snapshot;
  // Those that it took by itself share their titles, so each says what it holds.
  const title = cause ? `${CAUSES[cause] ?? "Saved by itself"}, at ${count(lessons, "lesson")}` : name;
  const rollBack = reporting(() => goBack(learner, name, `Go back to ${quoted(title)}?`));
  const remove = () =>
    ask({
      title: `Delete the snapshot ${quoted(title)}?`,
      text: "You will not be able to go back to it. What it knows now stays.",
      confirm: "Delete it",
      danger: true,
      action: () => learner.change("delete_snapshot", { name }).then(() => say("Deleted the snapshot.")),
    });
  return line(
    { time, drawing: "snapshot", text: h("strong", title), colour: 4, note: !cause && count(lessons, "lesson") },
    h(
      "button.button.compact",
      { onclick: rollBack, "aria-label": `Go back to ${quoted(title)}`, "data-key": `back ${name}` },
      "Go back",
    ),
    (!cause || snapshot.permanent) && iconButton("close", `Delete the snapshot ${quoted(title)}`, { onclick: remove }),
  );
}

/** A snapshot is shown for as long as it exists, even if its event is older than `history`. */
export function timeline(learner, history, snapshots) {
  const save = () =>
    ask({
      title: "Save a snapshot",
      text: "A snapshot is what it knows at this moment. You can go back to it at any time.",
      label: "Name",
      field: h("input.field", { required: true, maxlength: 100, placeholder: "Works well by day" }),
      confirm: "Save",
      action: (name) => learner.change("snapshot", { name }).then(() => say("Saved a snapshot.")),
    });
  const lines = [
    ...runsOf(history, snapshots).map((run) => [run.at(-1).time, eventLine(run, learner)]),
    ...snapshots.map((snapshot) => [snapshot.time, snapshotLine(snapshot, learner)]),
  ];
  const newestFirst = lines
    .sort((a, b) => a[0] - b[0])
    .reverse()
    .map(([, element]) => element);
  return [
    h(
      "div.row.apart",
      h("h2", "Timeline"),
      h("button.button.compact", { onclick: save, "data-key": "snapshot" }, icon("snapshot"), "Save a snapshot"),
    ),
    lines.length
      ? h("ol.scrolling", { tabindex: 0, "aria-label": "Timeline, newest first" }, newestFirst)
      : h("p.small.soft", "Nothing has happened yet."),
    history.length >= EVENTS && h("p.small.soft", `These are the last ${EVENTS} changes.`),
  ];
}
