// What has happened to a learner, in words.

import { count, list, quoted } from "./words.js";

export const isLesson = ({ kind }) => kind === "lesson" || kind === "unknown";

/** "3 lessons of “cat” and “dog”". A label of null is none of the labels. */
export function describeLessons({ status, labels }, names, amount = names.length) {
  const different = [...new Set(names)];
  if (status.task === "rank") return count(amount, "vote");
  if (!different.length || (status.task === "regress" && amount > 1)) return count(amount, "lesson");
  const which = different.length > 3 ? count(different.length, "label") : list(different.map(labels.quoted).sort());
  return `${count(amount, "lesson")} of ${which}`;
}

/** What to say of an `outcome` of `Learner.teach`. */
export function lessonNews(learner, outcome, label, amount = 1) {
  if (outcome === "repeated") return "It has had that lesson already.";
  if (outcome === "replaced") return `Changed that lesson to ${learner.labels.quoted(label)}.`;
  return `Taught ${describeLessons(learner, [label], amount)}.`;
}

/** An event of the history has in its `detail` what a step of Undo has beside it. */
export const asStep = (event) => ({ ...event, count: event.detail.count ?? 1, labels: event.detail.labels });

function namesOf({ kind, label, labels }) {
  if (label !== null) return [label];
  const names = Object.keys(labels ?? {});
  return kind === "unknown" && !names.length ? [null] : names;
}

/** The lessons of some steps, together. */
export function lessonsIn(learner, steps) {
  const amount = steps.reduce((sum, step) => sum + step.count, 0);
  return describeLessons(learner, steps.flatMap(namesOf), amount);
}

const name = (label) => (label == null ? "a forgotten label" : quoted(label));

function layoutChange({ crop, added = [], removed = [], moved = [], renamed = {} }) {
  const regions = (names) => (names.length > 1 ? count(names.length, "region") : `the region ${quoted(names[0])}`);
  const changes = Object.entries({ addition: added, removal: removed, move: moved, renaming: Object.keys(renamed) })
    .filter(([, names]) => names.length)
    .map(([what, names]) => `the ${what} of ${regions(names)}`);
  if (crop) changes.push("the change of the crop");
  return changes.length ? list(changes) : "the change of the crop or the regions";
}

/** For each kind of step: its icon, and what to call it. */
const KINDS = {
  lesson: ["teach", (step, learner) => lessonsIn(learner, [step])],
  unknown: ["teach", (step, learner) => lessonsIn(learner, [step])],
  relabel: [
    "swap",
    (step) =>
      `the relabelling of ${count(step.count, "lesson")}${step.label === null ? "" : ` as ${quoted(step.label)}`}`,
  ],
  retract: ["trash", (step, learner) => `the removal of ${lessonsIn(learner, [step])}`],
  erase: ["trash", (step) => `the erasure of ${count(step.count, "lesson")}`],
  rename: ["rename", ({ label, detail }) => `the renaming of ${name(label)} to ${name(detail.new)}`],
  merge_labels: ["join", ({ label, detail }) => `the joining of ${name(label)} to ${name(detail.new)}`],
  crop: ["crop", ({ detail }) => layoutChange(detail)],
  protect: ["protect", ({ label }) => `the protection of ${name(label)}`],
  unprotect: ["protect", ({ label }) => `the end of protecting ${name(label)}`],
  unlearn: ["trash", ({ label }) => `the weakening of ${name(label)}`],
  forget: ["trash", () => "the forgetting of a label"],
  merge: ["join", () => "the merge with another learner"],
  rollback: ["undo", ({ detail }) => `going back${detail.alarm ? " from an alarm" : ""}`],
  alarm: [
    "alarm",
    ({ detail }, learner) => `an alarm: lessons contradict ${contradicted(learner, detail.labels) ?? "what it knew"}`,
  ],
  resume: ["check", () => "keeping the lessons of an alarm"],
};

/** The labels of an alarm, if they have names that mean something to the user. */
export const contradicted = ({ status }, labels) =>
  status.task === "classify" && labels?.length ? list(labels.slice(0, 5).map(name)) : null;

/** Undo and Redo have no line of their own: what they took back is struck out instead. */
export const hasLine = ({ kind }) => kind in KINDS;
export const iconOf = ({ kind }) => KINDS[kind][0];

/** "the removal of 2 lessons of “cat”". */
export const describe = (learner, step) => KINDS[step.kind]?.[1](step, learner) ?? "a change";

/** The same without its article. */
export const describeBriefly = (learner, step) => describe(learner, step).replace(/^(the|an) /, "");
