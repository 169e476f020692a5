// The Inside view: how a learner is doing, what it forgets, and what has happened to it.

import { get } from "../api.js";
import { ask } from "../dialog.js";
import { reporting, say } from "../dock.js";
import { h, redraw } from "../dom.js";
import { onEvent } from "../events.js";
import { icon } from "../icons.js";
import { Learner } from "../learner.js";
import { oneAtATime, sleep } from "../pace.js";
import { address, alarmBanner, attend, message, pick, picker, reopen } from "../shell.js";
import { count } from "../words.js";
import { labelTable } from "./labels.js";
import { accuracy, forgetting } from "./progress.js";
import { timeline } from "./timeline.js";

const EVENTS = 500;
const ON_DRIFT = {
  warn: "Tell me, and go on learning",
  hold: "Stop learning until I decide",
  rollback: "Roll back, then wait for me",
};

export async function open(name, signal) {
  const learners = await get("/v1/learners");
  const entry = pick(learners, name);
  if (!entry) {
    const start = h("a.button.primary", { href: address("teach") }, "Teach it something");
    return message(
      "asleep",
      "Nothing inside yet",
      h("p.lead", "Once it has had a few lessons, you can see here how it is doing and what it is forgetting."),
      start,
    );
  }
  const links = picker("inside", learners, entry.name);
  if (entry.error)
    return [
      links,
      message(
        "unsure",
        "This learner cannot be opened",
        h("p.lead", entry.error.message),
        deleteButton(Learner.named(entry.name)),
      ),
    ];

  const learner = await attend(entry.name, signal);
  const [right, fading, labels, events] = Array.from({ length: 4 }, () => h("section.card.stack"));
  const summary = h("p.soft");

  const drawTimeline = oneAtATime(async () => {
    const [history, snapshots] = await Promise.all([learner.history(EVENTS), learner.snapshots()]);
    keepingScroll(events, timeline(learner, history, snapshots));
  });

  // A snapshot changes no status, so the timeline follows the server's events as well.
  const catchUp = oneAtATime(reporting(() => signal.aborted || drawTimeline().then(() => sleep(500))));
  onEvent("changed", (event) => event.learner === learner.name && catchUp(), signal);
  onEvent("ready", catchUp, signal);
  await drawTimeline();
  learner.follow((status) => {
    summary.textContent = `${count(status.lessons, "lesson")} · ${status.backbone} · ${status.head}`;
    redraw(right, accuracy(status));
    redraw(fading, forgetting(status, learner.labels));
    keepingScroll(labels, labelTable(learner));
    labels.hidden = status.task === "regress";
  }, signal);

  return [
    links,
    h("div.title", h("h1", learner.name), summary),
    alarmBanner(learner, signal),
    h("div.columns.inside", h("div.stack", right, labels, settings(learner, signal)), h("div.stack", fading, events)),
  ];
}

function keepingScroll(card, content) {
  const top = card.querySelector(".scrolling")?.scrollTop ?? 0;
  redraw(card, content);
  card.querySelector(".scrolling")?.scrollTo(0, top);
}

function settings(learner, signal) {
  const onchange = reporting(() => learner.change("configure", { on_drift: select.value }).then(() => say("Saved.")));
  const select = h(
    "select.field",
    { onchange },
    Object.entries(ON_DRIFT).map(([value, title]) => h("option", { value }, title)),
  );
  learner.follow((status) => (select.value = status.on_drift), signal);
  return h(
    "section.card.stack.settings",
    h("h2", "Settings"),
    h("label.labelled", "When lessons start to contradict what it knows", select),
    h("div", deleteButton(learner)),
  );
}

function deleteButton(learner) {
  const onclick = () =>
    ask({
      title: `Delete “${learner.name}”?`,
      text: "All that it has learned goes, with its snapshots. This cannot be undone.",
      confirm: "Delete it",
      danger: true,
      action: async () => {
        await learner.delete();
        history.replaceState(null, "", address("inside"));
        reopen();
      },
    });
  return h("button.button.danger.compact", { onclick }, icon("trash"), "Delete this learner");
}
