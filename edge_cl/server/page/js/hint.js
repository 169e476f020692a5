// What to teach next. Once every label has a lesson, that is for the learner's own check to say.

import { address } from "./address.js";
import { h, write } from "./dom.js";
import { icon } from "./icons.js";
import { keepFetching } from "./shell.js";
import { count, quoted } from "./words.js";

const KINDS = {
  picture: {
    name: "Name two things to tell apart, such as “mug” and “empty desk”.",
    first: (label) => `Show it ${label} and press that button.`,
    test: "Try to fool it with other light. If it slips, correct it.",
  },
  sound: {
    name: "Name two sounds to tell apart, such as “clap” and “whistle”.",
    first: (label) => `Let it hear ${label}, and press that button.`,
    test: "Now try it from across the room. If everyday noise gets a label, tap “None of these”.",
  },
  text: {
    name: "Name two kinds of message, such as “urgent” and “can wait”.",
    first: (label) => `Type a sentence that belongs to ${label}, and press its button.`,
    test: "Now try sentences that it has never seen. If it slips, correct it.",
  },
  motion: {
    name: "Name two movements to tell apart, such as “shake” and “circle”.",
    first: (label) => `Hold the button of ${label} while you make that movement, or give it recordings.`,
    test: "Now try it faster, or slower. If it slips, correct it.",
  },
};

const OTHER_LANGUAGE =
  "These sentences do not look like English, which is all that it reads well. Make a new learner, and choose “Another language, or several”.";

function hint({ labels, status }, check) {
  if (status.task === "regress") {
    return check?.advice[0] ?? "Give it the right number for what it has now. Then teach low, middle and high ones.";
  }
  const words = KINDS[status.kind];
  const untaught = labels.named.find((label) => !label.lessons);
  if (!labels.named.length) return words && `${words.name} Or name one, and it will tell you what is unusual.`;
  if (untaught) return words?.first(quoted(untaught.name));
  return check?.advice[0] ?? words?.test;
}

/** Returns an `element`, and `draw()` for when a label has been named. No check is asked for while `isBusy()`. */
export function hintLine(learner, signal, isBusy = () => false) {
  const text = h("span");
  const lessons = h("a", { href: address("lessons", learner.name) });
  const element = h("div.hint", icon("hint"), h("p", text, " ", lessons));
  let check, checked;

  function draw() {
    const warnings = [learner.isOtherLanguage && OTHER_LANGUAGE, check?.warning].filter(Boolean);
    write(text, [...warnings, hint(learner, check)].join(" ").trim());
    lessons.hidden = !check?.suspects.length;
    write(lessons, lessons.hidden ? "" : `Show the ${count(check.suspects.length, "lesson")} in doubt`);
    element.hidden = !text.textContent;
    element.classList.toggle("warning", warnings.length > 0);
  }

  async function fetch() {
    const { revision, status } = learner;
    if (revision === checked || isBusy()) return;
    check = status.lessons ? await learner.check() : null;
    checked = revision;
    draw();
  }

  draw();
  // Whatever else fetches will say that the device is gone.
  keepFetching(learner, fetch, signal).catch(() => {});
  return { element, draw };
}
