// Going back to a snapshot, and the banner that offers it while a drift alarm waits for an answer.

import { PATIENCE } from "./api.js";
import { askLater } from "./dialog.js";
import { say, singly } from "./dock.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { count, list, quoted } from "./words.js";

/** Say what going back would cost, as the learner stands now, and ask. An alarm's snapshot needs no `title`. */
export async function goBack(learner, name, title) {
  const ask = askLater();
  const { lessons, lost, regained } = await learner.ask("preview_rollback", { name }, { patience: PATIENCE.SLOW });
  const returning = regained ? ` and ${regained} will come back` : "";
  await ask({
    // That keeps the good lessons since, so it is more than the snapshot holds.
    title: name === learner.status.alarm?.snapshot ? "Take back the lessons that contradict it?" : title,
    text: `${count(lost, "lesson")} will go${returning}, which leaves ${lessons}. What it knows now is kept as a snapshot, so you can come back.`,
    confirm: "Go back",
    action: () =>
      learner.change("rollback", { name }, { patience: PATIENCE.SLOW }).then(() => say("It has gone back.")),
  });
}

export function alarmBanner(learner, signal) {
  const banner = h("div.banner", { role: "alert" });
  const button = (title, action) => h("button.button.compact", { onclick: singly(banner, action) }, title);
  const resume = () => learner.change("resume").then(() => say("It goes on learning."));
  let shown;

  learner.follow(({ alarm, held }) => {
    banner.hidden = !alarm;
    if (!alarm || shown === (shown = JSON.stringify([alarm, held]))) return;
    const rolledBack = alarm.action === "rollback";
    const about = alarm.labels.length ? ` about ${list(alarm.labels.slice(0, 5).map(quoted))}` : "";
    fill(
      banner,
      icon("alarm"),
      h(
        "p",
        h("strong", held ? "Lessons are on hold. " : "Have you changed your mind? "),
        `Recent lessons contradict what it knew${about}.`,
        rolledBack && " It has gone back to before they began.",
      ),
      button(held ? "Resume learning" : "Yes, keep them", resume),
      !rolledBack && button("Go back to before", () => goBack(learner, alarm.snapshot)),
    );
  }, signal);
  return banner;
}
