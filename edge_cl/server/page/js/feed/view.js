// The Feed view: headlines that reorder as you vote. Each person's profile is a ranking learner.

import { alarmBanner } from "../alarm.js";
import { PATIENCE, get } from "../api.js";
import { createForm } from "../create.js";
import { reporting, say, singly } from "../dock.js";
import { h, redraw } from "../dom.js";
import { acceptDrops } from "../files.js";
import { icon, iconButton } from "../icons.js";
import { oneAtATime, visible } from "../pace.js";
import { among, attend, message } from "../shell.js";
import { count } from "../words.js";
import { HeadlineList } from "./list.js";
import { ownHeadlines } from "./own.js";
import { Shelf } from "./shelf.js";

export async function open(name, signal) {
  const isProfile = ({ kind, task }) => task === "rank" && kind === "text";
  async function show({ name }) {
    const learner = await attend(name, signal);
    return [h("h1.unseen", `Feed of ${name}`), alarmBanner(learner, signal), new Feed(learner, signal).element];
  }
  return among("feed", name, signal, {
    list: async () => (await get("/v1/learners")).filter(isProfile),
    noun: "profile",
    newTitle: "New profile",
    show,
    empty: () => welcome(signal),
  });
}

function welcome(signal) {
  const form = createForm({
    view: "feed",
    task: "rank",
    label: "Whose feed is it?",
    field: h("input.field", { required: true, maxlength: 60, placeholder: "Your first name", autocomplete: "off" }),
    confirm: "Start voting",
    signal,
  });
  form.setKind("text");
  return message(
    "sure",
    "A feed that follows your taste",
    h(
      "p.lead",
      "Vote on a few headlines and the rest fall into order. Change your mind, and it changes too. Each person gets a profile.",
    ),
    form.element,
  );
}

class Feed {
  #votes = h("section.card.stack");
  /** The shots of the votes that have had no answer, by their text. */
  #unanswered = new Map();
  /** The ids of the votes that can no longer be taken back. */
  #tooOld = new Set();
  #ranked = null;
  #updates = 0;

  constructor(learner, signal) {
    const shelf = new Shelf(learner.name);
    Object.assign(this, { learner, signal, shelf, own: ownHeadlines(shelf, () => this.#update()) });
    this.list = new HeadlineList({
      vote: (item, like) => this.#vote(item, like),
      remove: (item) => this.#remove(item),
    });
    const hint = "Vote, and the best come to the top. It slips in a few surprises, in case your taste has changed.";
    this.element = h(
      "div.columns.feed",
      h("section.stack", h("div.hint", icon("hint"), h("p", hint)), this.list.element),
      h("div.stack.beside", this.own.element, this.#votes),
    );
    acceptDrops(document.documentElement, this.own.addFiles, signal);
    learner.addEventListener("refreshed", () => this.#update(), { signal });
    addEventListener("storage", () => this.#update(), { signal });
    this.#update();
  }

  async #update() {
    this.own.draw();
    this.element.ariaBusy = ++this.#updates > 0;
    await this.#rank();
    this.element.ariaBusy = --this.#updates > 0;
  }

  #rank = oneAtATime(
    reporting(async () => {
      await visible();
      if (this.signal.aborted) return;
      const { learner, shelf } = this;
      const ids = shelf.sent.map(({ id }) => id);
      const standing = ids.length ? await learner.ask("lessons", { ids }) : [];
      shelf.standing = new Set(standing.map(({ id }) => id));
      this.#tooOld = new Set(standing.filter(({ editable }) => !editable).map(({ id }) => id));
      this.#drawVotes();

      // Ranking embeds every headline, which takes a Pi a while, so it is done once for each state.
      const items = shelf.unvoted;
      const state = () => JSON.stringify([learner.revision, shelf.unvoted]);
      const wanted = state();
      if (wanted === this.#ranked) return;
      const samples = learner.status.lessons ? items.map(({ text }) => text) : [];
      const order = samples.length ? await learner.ask("rank", { samples }, { patience: PATIENCE.SLOW }) : null;
      // A vote that came meanwhile has asked for another run.
      if (wanted !== state()) return;
      this.list.show(order?.map(({ index }) => items[index]) ?? items, {
        marked: true,
        removable: shelf.own.length > 0,
      });
      this.#ranked = wanted;
    }),
  );

  async #vote({ text }, like) {
    if (this.shelf.votes.some((vote) => vote.text === text)) return;
    const shot = this.#unanswered.get(text) ?? { sample: text };
    this.#unanswered.set(text, shot);
    this.element.ariaBusy = true;
    const teaching = this.learner.teach(shot, like);
    // Noted before the answer, which may never come although the vote has counted.
    const { id } = shot.lesson;
    this.shelf.sent = [...this.shelf.sent.filter((vote) => vote.id !== id), { text, like, id }];
    try {
      await teaching;
      this.#unanswered.delete(text);
      this.shelf.standing.add(id);
      say(like ? "More like that." : "Less like that.");
      await this.learner.refresh();
    } finally {
      this.element.ariaBusy = this.#updates > 0;
    }
  }

  #remove({ text }) {
    this.shelf.own = this.shelf.own.filter((each) => each.text !== text);
    say("Removed that headline.");
    return this.#update();
  }

  #retract = singly(this.#votes, async (ids) => {
    await this.learner.change("retract_many", { ids }, { undoable: true, patience: PATIENCE.SLOW });
    say(`Took back ${count(ids.length, "vote")}.`);
  });

  #drawVotes() {
    const votes = this.shelf.votes.reverse();
    const line = ({ text, like, id }) =>
      h(
        "li.vote",
        { "data-colour": like ? 0 : 1 },
        icon(like ? "like" : "dislike"),
        h("p", h("span.unseen", like ? "More: " : "Less: "), text),
        !this.#tooOld.has(id) &&
          iconButton("close", "Take back this vote", {
            "aria-label": `Take back the vote on: ${text}`,
            "data-key": id,
            onclick: () => this.#retract([id]),
          }),
      );
    const recent = votes.map(({ id }) => id).filter((id) => !this.#tooOld.has(id));
    const takeAllBack = () => this.#retract(recent);
    redraw(
      this.#votes,
      h("div.row.apart", h("h2", "Your votes"), h("span.small.soft", count(this.learner.status.lessons, "vote"))),
      votes.length
        ? [
            h("ul.scrolling.small", votes.map(line)),
            recent.length > 0 &&
              h(
                "div",
                h(
                  "button.button.compact",
                  { onclick: takeAllBack },
                  `Take ${recent.length < votes.length ? "the recent ones" : "them all"} back`,
                ),
              ),
          ]
        : h("p.small.soft", "A headline moves here once you have voted on it."),
    );
  }
}
