// What to teach next.

import { count, quoted } from "../words.js";

const KINDS = {
  picture: {
    enough: 8,
    name: "Name two things to tell apart, such as “mug” and “empty desk”.",
    first: (label) => `Point the camera at ${label} and hold its button. Move it about a little.`,
    more: "Add a few from another angle or distance.",
    test: "Try to fool it with other light. If it slips, correct it.",
  },
  sound: {
    enough: 5,
    name: "Name two sounds to tell apart, such as “clap” and “whistle”.",
    first: (label) => `Hold the button of ${label} while the sound plays.`,
    more: "Add a few, nearer or further away.",
    test: "Now try it from across the room. If everyday noise gets a label, teach that noise as one of its own.",
  },
  text: {
    enough: 5,
    name: "Name two kinds of message, such as “urgent” and “can wait”.",
    first: (label) => `Type a sentence that belongs to ${label}, and press its button.`,
    more: "Add a few in other words.",
    test: "Now try sentences that it has never seen. If it slips, correct it.",
  },
};

export function hint(kind, labels, answer) {
  const words = KINDS[kind];
  if (labels.named.length < 2)
    return labels.taught.length ? "It needs something to compare with. Name a second label." : words.name;
  const weakest = labels.named.reduce((least, label) => (label.lessons < least.lessons ? label : least));
  if (!weakest.lessons) return words.first(quoted(weakest.name));
  if (answer?.label === null) return "This is new to it. If it belongs to one of your labels, teach it now.";
  if (answer?.runner_up != null && answer.scores[answer.runner_up] > 0.6 * answer.confidence) {
    return `It wavers between ${quoted(answer.best)} and ${quoted(answer.runner_up)} here. A lesson now would help most.`;
  }
  if (weakest.lessons < words.enough)
    return `${quoted(weakest.name)} has only ${count(weakest.lessons, "lesson")}. ${words.more}`;
  return words.test;
}
