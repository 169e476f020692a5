// What has happened to a learner, newest first, and the snapshots to go back to.

import { burstOf, describeLessons, isBeforeBurst } from "../bursts.js";
import { ask } from "../dialog.js";
import { say } from "../dock.js";
import { h } from "../dom.js";
import { icon, iconButton } from "../icons.js";
import { count, list, quoted, when } from "../words.js";

// Lessons that are closer than this, in seconds, share a line.
const SITTING = 600;
const CAUSES = {
  import: "Before an import",
  burst: "Before a run of lessons",
  drift: "Before the alarm",
  rollback: "Before a rollback",
};

// Undo and retract have no line of their own: what they took back is struck out.
const LINES = {
  rename: ({ label, detail }) => ["rename", `Renamed ${name(label)} to ${name(detail.new)}`],
  protect: ({ label }) => ["protect", `Protected ${name(label)}`],
  unprotect: ({ label }) => ["protect", `Stopped protecting ${name(label)}`],
  unlearn: ({ label }) => ["trash", `Unlearned some of ${name(label)}`],
  forget: () => ["trash", "Forgot a label"],
  rollback: () => ["undo", "Rolled back"],
  alarm: ({ detail }) => [
    "alarm",
    `Alarm: lessons contradict ${detail.labels?.length ? list(detail.labels.map(name)) : "what it knew"}`,
  ],
  resume: () => ["check", "Went on learning"],
};

const name = (label) => (label == null ? "a forgotten label" : quoted(label));

/** Whether a lesson shares the line of the one before. What was taught here, label by label, gets a line a label. */
function follows(event, run) {
  if (event.kind !== "lesson" || !run?.labels || run.undone !== event.undone || event.time - run.time > SITTING)
    return false;
  return typeof event.label !== "string" || event.label === run.label || burstOf(event) === burstOf(run);
}

/** Join each run of lessons into one event with `labels`. */
function joinLessons(history) {
  const joined = [];
  for (const event of history) {
    const run = joined.at(-1);
    if (follows(event, run)) {
      run.labels.push(event.label);
      run.time = event.time;
    } else {
      joined.push(event.kind === "lesson" ? { ...event, labels: [event.label] } : event);
    }
  }
  return joined;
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

function eventLine(event, labels) {
  const common = { time: event.time, note: event.undone && "taken back", classes: event.undone ? ".undone" : "" };
  if (event.labels) {
    const colour = new Set(event.labels).size === 1 ? labels.colour(event.label) : "none";
    return line({ ...common, drawing: "teach", text: describeLessons(event.labels), colour });
  }
  const [drawing, text] = LINES[event.kind](event);
  return line({ ...common, drawing, text, colour: event.kind === "alarm" ? 1 : "none" });
}

function snapshotLine(snapshot, learner) {
  const { name, time, lessons, cause } = snapshot;
  const title = isBeforeBurst(name) ? CAUSES.import : (CAUSES[cause] ?? name);
  const rollBack = () =>
    ask({
      title: `Roll back to ${quoted(title)}?`,
      text: `It will be as it was at ${when(time)}, with ${count(lessons, "lesson")}. What it knows now is kept as a snapshot, so you can come back.`,
      confirm: "Roll back",
      action: () => learner.change("rollback", { name }).then(() => say("Rolled back.")),
    });
  const remove = () =>
    ask({
      title: `Delete the snapshot ${quoted(title)}?`,
      text: "You will not be able to roll back to it. What it knows now stays.",
      confirm: "Delete it",
      danger: true,
      action: () => learner.change("delete_snapshot", { name }).then(() => say("Deleted the snapshot.")),
    });
  return line(
    { time, drawing: "snapshot", text: h("strong", title), colour: 4, note: count(lessons, "lesson") },
    h(
      "button.button.compact",
      { onclick: rollBack, "aria-label": `Roll back to ${quoted(title)}`, "data-key": `back ${name}` },
      "Roll back",
    ),
    !cause && iconButton("close", `Delete the snapshot ${quoted(title)}`, { onclick: remove }),
  );
}

/** A snapshot is shown for as long as it exists, even if its event is older than `history`. */
export function timeline(learner, history, snapshots) {
  const save = () =>
    ask({
      title: "Save a snapshot",
      text: "A snapshot is what it knows at this moment. You can roll back to it at any time.",
      label: "Name",
      field: h("input.field", { required: true, maxlength: 100, placeholder: "Works well by day" }),
      confirm: "Save",
      action: (name) => learner.change("snapshot", { name }).then(() => say("Saved a snapshot.")),
    });
  const lines = [
    ...joinLessons(history)
      .filter(({ kind }) => kind === "lesson" || kind in LINES)
      .map((event) => [event.time, eventLine(event, learner.labels)]),
    ...Object.values(snapshots).map((snapshot) => [snapshot.time, snapshotLine(snapshot, learner)]),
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
  ];
}
