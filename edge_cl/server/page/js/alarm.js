// Going back to a snapshot, and the banner that offers it while a drift alarm waits for an answer.

import { PATIENCE } from "./api.js";
import { askLater } from "./dialog.js";
import { say, singly } from "./dock.js";
import { arrange, fill, h } from "./dom.js";
import { asStep, contradicted, describe, describeLessons } from "./history.js";
import { icon } from "./icons.js";
import { LessonCards } from "./lessons/cards.js";
import { count } from "./words.js";

const PAGE = 24;

/** The cards of some lessons, a page at a time. */
function gallery(learner, lessons, signal) {
  const cards = new LessonCards(learner, null, signal);
  const element = h("ul.cards", { "aria-label": "The lessons that will go" });
  const more = h("button.button.compact", { type: "button", onclick: lengthen });
  function lengthen() {
    arrange(element, cards.of(lessons.slice(0, element.children.length + PAGE)));
    more.hidden = element.children.length === lessons.length;
    more.textContent = `Show more of the other ${lessons.length - element.children.length}`;
  }
  lengthen();
  return h("div.stack.tight.scrolling.going", { tabindex: 0 }, element, more);
}

/** Show what going back would cost, as the learner stands now, and ask. An alarm's snapshot needs no `title`. */
export async function goBack(learner, name, title) {
  const ask = askLater();
  const preview = await learner.ask("preview_rollback", { name }, { patience: PATIENCE.SLOW });
  const { lessons, lost, regained, edits, number } = preview;
  const going = lost ? await learner.ask("lessons", { ids: preview.lost_ids }) : [];
  const labels = going.map(({ label }) => label);
  const moves = [
    lost && `${describeLessons(learner, labels, lost)} will go`,
    regained && `${count(regained, "lesson")} will come back`,
  ].filter(Boolean);
  const closed = new AbortController();
  await ask({
    // That keeps the good lessons since, so it is more than the snapshot holds.
    title: name === learner.status.alarm?.snapshot ? "Take back the lessons that contradict it?" : title,
    text: `${moves.length ? `${moves.join(" and ")}, which leaves ${lessons}` : "Every lesson stays"}. Undo takes this back.`,
    more: [
      edits.length > 0 &&
        h(
          "div.stack.tight",
          h("h3.small", "These changes will be undone"),
          h(
            "ul.small.soft.scrolling.edits",
            edits.map((edit) => h("li", h("p", describe(learner, asStep(edit))))),
          ),
        ),
      going.length > 0 && gallery(learner, going, closed.signal),
    ],
    confirm: "Go back",
    action: async () => {
      try {
        await learner.change("rollback", { name, expect: number }, { undoable: true, patience: PATIENCE.SLOW });
      } catch (error) {
        if (error.status !== 409) throw error;
        throw new Error("It has been changed since this list was made, so nothing was done. Cancel, and look again.");
      }
      say("It has gone back.");
    },
  });
  closed.abort();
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
    const labels = contradicted(learner, alarm.labels);
    fill(
      banner,
      icon("alarm"),
      h(
        "p",
        h("strong", held ? "Lessons are on hold. " : "Have you changed your mind? "),
        `Recent lessons contradict what it knew${labels ? ` about ${labels}` : ""}.`,
        rolledBack && " It has gone back to before they began.",
      ),
      button(held ? "Resume learning" : "Yes, keep them", resume),
      !rolledBack && button("Go back to before", () => goBack(learner, alarm.snapshot)),
    );
  }, signal);
  return banner;
}
