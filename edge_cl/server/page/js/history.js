// What has happened to a learner, in words.

import { count, list, quoted } from "./words.js";

const EVENTS = 500;

export const UNDOABLE = new Set(["lesson", "unknown", "rename", "merge_labels", "protect", "unprotect", "unlearn"]);

/** The latest events, oldest first. The lessons of a group come as one. */
export const history = (learner) => learner.get("history", { limit: EVENTS, grouped: true });

export const isLesson = (event) => event.kind === "lesson" || event.kind === "unknown";

const amountOf = (event) => event.detail.count ?? 1;
const name = (label) => (label == null ? "a forgotten label" : quoted(label));

/** "3 lessons of “cat” and “dog”". A label of null is none of the labels. */
export function describeLessons(labels, amount = labels.length) {
  const different = [...new Set(labels)];
  if (typeof labels[0] === "boolean") return count(amount, "vote");
  if (typeof labels[0] === "number" || !labels.length) return count(amount, "lesson");
  const which = different.length > 3 ? count(different.length, "label") : list(different.map(quoted));
  return `${count(amount, "lesson")} of ${which}`;
}

/** The same for events, each of which may stand for a group. */
export function describeRun(events) {
  function labelsOf({ kind, label, detail }) {
    if (kind === "unknown") return [null];
    if (typeof label === "string" || label === null) return detail.labels ? Object.keys(detail.labels) : (label ?? []);
    return [label];
  }
  const amount = events.reduce((sum, event) => sum + amountOf(event), 0);
  return describeLessons(events.flatMap(labelsOf), amount);
}

/** For each kind of event but lessons: its icon, and a line. What was undone or removed is struck out instead. */
export const LINES = {
  rename: ({ label, detail }) => ["rename", `Renamed ${name(label)} to ${name(detail.new)}`],
  merge_labels: ({ label, detail }) => ["join", `Joined ${name(label)} to ${name(detail.new)}`],
  crop: () => ["crop", "Changed the crop or the regions"],
  protect: ({ label }) => ["protect", `Protected ${name(label)}`],
  unprotect: ({ label }) => ["protect", `Stopped protecting ${name(label)}`],
  unlearn: ({ label }) => ["trash", `Unlearned some of ${name(label)}`],
  forget: () => ["trash", "Forgot a label"],
  merge: () => ["join", "Took in what another learner knows"],
  rollback: () => ["undo", "Went back"],
  alarm: ({ detail }) => [
    "alarm",
    `Alarm: lessons contradict ${detail.labels?.length ? list(detail.labels.map(name)) : "what it knew"}`,
  ],
  resume: () => ["check", "Went on learning"],
};
