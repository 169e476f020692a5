// Lessons per label, with rename, join, protect and forget.

import { ask } from "../dialog.js";
import { say, singly } from "../dock.js";
import { bar, h, select } from "../dom.js";
import { iconButton } from "../icons.js";
import { tidyLabel } from "../labels.js";
import { count, quoted } from "../words.js";

/** `card` is what will hold it. */
export function labelTable(learner, card) {
  const { status, labels } = learner;
  const most = Math.max(1, ...Object.values(status.labels));
  const row = (colour, title, lessons, ...actions) =>
    h(
      "li.label-line",
      { "data-colour": colour },
      h(
        "div",
        h("p.row.apart", h("strong", h("bdi", title)), h("span.small.soft", count(lessons, "lesson"))),
        bar(lessons / most),
      ),
      h("span.label-actions", actions),
    );
  const rows =
    status.task === "rank"
      ? Object.entries(status.labels).map(([name, lessons]) =>
          row(...(name.toLowerCase() === "true" ? [0, "More like this"] : [1, "Less like this"]), lessons),
        )
      : labels.taught.map((label) => row(label.colour, label.name, label.lessons, actions(learner, label, card)));
  return [
    h("h2", "Lessons per label"),
    rows.length ? h("ul.scrolling", rows) : h("p.small.soft", "It has no labels yet."),
  ];
}

function actions(learner, label, card) {
  const { name } = label;
  const change = (verb, body) => learner.change(verb, body, { undoable: true });
  const others = learner.labels.taught.filter((each) => each !== label);
  const isProtected = learner.status.protected.includes(name);
  const button = (drawing, verb, action, attributes) =>
    iconButton(drawing, `${verb} ${quoted(name)}`, {
      "data-key": `${verb} ${label.key}`,
      onclick: action,
      ...attributes,
    });

  const rename = () =>
    ask({
      title: `Rename ${quoted(name)}`,
      text: "It keeps all that it has learned.",
      label: "New name",
      field: h("input.field", { value: name, required: true, maxlength: 200 }),
      confirm: "Rename",
      action: async (text) => {
        if (tidyLabel(text) === name) return;
        learner.labels.checkFree(tidyLabel(text), label);
        await change("rename", { old: name, new: text });
        say(`Renamed it to ${quoted(text)}.`);
      },
    });

  const join = () =>
    ask({
      title: `Join ${quoted(name)} to another label`,
      text: `Its ${count(label.lessons, "lesson")} will count for the other, and the name ${quoted(name)} will go. Undo takes this back.`,
      label: "Join it to",
      field: select(others.map((each) => [each.name, each.name])),
      confirm: "Join them",
      action: async (other) => {
        await change("merge_labels", { old: name, new: other });
        say(`Joined ${quoted(name)} to ${quoted(other)}.`);
      },
    });

  async function protect() {
    await change(isProtected ? "unprotect" : "protect", { label: name });
    say(
      isProtected
        ? `${quoted(name)} can change again.`
        : `${quoted(name)} will not fade, and lessons that contradict it are refused.`,
    );
  }

  const forget = () =>
    ask({
      title: `Forget ${quoted(name)} for good?`,
      text: `Its ${count(label.lessons, "lesson")} will be erased, with any kept copies, from the snapshots and a watch's history too. Neither this nor anything before it can then be undone.`,
      confirm: "Forget it",
      danger: true,
      action: async () => {
        await learner.change("forget", { label: name });
        say("Forgotten.");
      },
    });

  return [
    button("rename", "Rename", rename),
    others.length > 0 && button("join", "Join", join),
    button("protect", "Protect", singly(card, protect), { "aria-pressed": `${isProtected}` }),
    button("trash", "Forget", forget),
  ];
}
