// Lessons per label, with rename, protect and forget.

import { ask } from "../dialog.js";
import { reporting, say } from "../dock.js";
import { bar, h } from "../dom.js";
import { iconButton } from "../icons.js";
import { count, quoted } from "../words.js";

export function labelTable(learner) {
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
      actions,
    );
  const rows =
    status.task === "rank"
      ? Object.entries(status.labels).map(([name, lessons]) =>
          row(...(name.toLowerCase() === "true" ? [0, "More like this"] : [1, "Less like this"]), lessons),
        )
      : labels.taught.map((label) => row(label.colour, label.name, label.lessons, actions(learner, label)));
  return [
    h("h2", "Lessons per label"),
    rows.length ? h("ul.scrolling", rows) : h("p.small.soft", "It has no labels yet."),
  ];
}

function actions(learner, label) {
  const { name } = label;
  const isProtected = learner.status.protected.includes(name);
  const button = (drawing, verb, action, attributes) =>
    iconButton(drawing, `${verb} ${quoted(name)}`, {
      "data-key": `${verb} ${name}`,
      onclick: reporting(action),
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
        if (text === name) return;
        await learner.change("rename", { old: name, new: text });
        say(`Renamed it to ${quoted(text)}.`);
      },
    });

  async function protect() {
    await learner.change(isProtected ? "unprotect" : "protect", { label: name });
    say(
      isProtected
        ? `${quoted(name)} can change again.`
        : `${quoted(name)} will not fade, and lessons that contradict it are refused.`,
    );
  }

  const forget = () =>
    ask({
      title: `Forget ${quoted(name)} for good?`,
      text: `Its ${count(label.lessons, "lesson")} will be erased, from the snapshots too. This cannot be undone, and it clears Undo.`,
      confirm: "Forget it",
      danger: true,
      action: async () => {
        await learner.change("forget", { label: name });
        learner.labels.remove(label);
        say("Forgotten.");
      },
    });

  return [
    button("rename", "Rename", rename),
    button("protect", "Protect", protect, { "aria-pressed": `${isProtected}` }),
    button("trash", "Forget", forget),
  ];
}
