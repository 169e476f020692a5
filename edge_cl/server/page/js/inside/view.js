// The Inside view: how a learner is doing, what it forgets, and what has happened to it.

import { alarmBanner } from "../alarm.js";
import { get } from "../api.js";
import { h, redraw } from "../dom.js";
import { among, attend, keepFetching, nothingYet } from "../shell.js";
import { count, requote } from "../words.js";
import { report } from "./check.js";
import { labelTable } from "./labels.js";
import { accuracy, forgetting } from "./progress.js";
import { settings } from "./settings.js";
import { EVENTS, timeline } from "./timeline.js";

export async function open(name, signal) {
  const show = async ({ name }) => inside(await attend(name, signal), signal);
  const empty = () =>
    nothingYet(
      "Nothing inside yet",
      "Once it has had a few lessons, you can see here how it is doing and what to teach next.",
    );
  return among("inside", name, signal, { list: () => get("/v1/learners"), noun: "learner", show, empty });
}

async function inside(learner, signal) {
  const [right, fading, labels, events] = Array.from({ length: 4 }, () => h("section.card.stack"));
  const summary = h("p.soft");
  const advice = h("p.banner");

  async function fetch() {
    const check = learner.status.task !== "rank" && (await learner.check());
    redraw(right, check && report(learner, check), accuracy(learner.status, check));
    const [happened, snapshots] = await Promise.all([
      learner.get("history", { limit: EVENTS, grouped: true }),
      learner.get("snapshots"),
    ]);
    keepingScroll(events, timeline(learner, happened, Object.values(snapshots)));
  }

  await keepFetching(learner, fetch, signal);
  learner.follow((status) => {
    summary.textContent = `${count(status.lessons, "lesson")} · ${status.backbone} · ${status.head}`;
    advice.hidden = !status.advice.length;
    advice.textContent = status.advice.map(requote).join(" ");
    redraw(fading, forgetting(status, learner.labels));
    keepingScroll(labels, labelTable(learner, labels));
    labels.hidden = status.task === "regress";
  }, signal);

  return [
    h("div.title", h("h1", learner.name), summary),
    alarmBanner(learner, signal),
    advice,
    h("div.columns.inside", h("div.stack", right, labels), h("div.stack", events, fading, settings(learner, signal))),
  ];
}

function keepingScroll(card, content) {
  const top = card.querySelector(".scrolling")?.scrollTop ?? 0;
  redraw(card, content);
  card.querySelector(".scrolling")?.scrollTo(0, top);
}
