// The Feed view: headlines that reorder as you vote. Each person's profile is a ranking learner.

import { get } from "../api.js";
import { Burst } from "../bursts.js";
import { createForm } from "../create.js";
import { ask } from "../dialog.js";
import { reporting, say } from "../dock.js";
import { fill, h } from "../dom.js";
import { onEvent } from "../events.js";
import { acceptDrops, choose, readText } from "../files.js";
import { icon } from "../icons.js";
import { oneAtATime, visible } from "../pace.js";
import { NEW, alarmBanner, attend, message, pick, picker } from "../shell.js";
import { count } from "../words.js";
import { HeadlineList } from "./list.js";
import { parseHeadlines } from "./parse.js";
import { MOST_HEADLINES, Shelf } from "./shelf.js";

const RECENT_VOTES = 5;

export async function open(name, signal) {
  const profiles = (await get("/v1/learners")).filter(({ kind, task }) => task === "rank" && kind === "text");
  const entry = pick(profiles, name);
  const links = picker("feed", profiles, entry?.name ?? NEW, "New profile");
  if (!entry) return [links, welcome(signal)];
  const learner = await attend(entry.name, signal);
  return [
    links,
    h("h1.unseen", `Feed of ${learner.name}`),
    alarmBanner(learner, signal),
    new Feed(learner, signal).element,
  ];
}

function welcome(signal) {
  return message(
    "sure",
    "A feed that follows your taste",
    h(
      "p.lead",
      "Vote on a few headlines and the rest fall into order. Change your mind, and it changes too. Each person gets a profile.",
    ),
    createForm({
      view: "feed",
      label: "Whose feed is it?",
      field: h("input.field", { required: true, maxlength: 60, placeholder: "Your first name", autocomplete: "off" }),
      confirm: "Start voting",
      wanted: () => ({ kind: "text", task: "rank" }),
      signal,
    }),
  );
}

class Feed {
  #list = new HeadlineList(reporting((item, like) => this.#vote(item, like)));
  #votes = h("section.card.stack");
  #about = h("p.small.soft");
  #samples = h("button.button.quiet.compact", { onclick: () => this.#useSamples() }, "Back to the samples");
  #voting = new Set();
  #ranked = null;

  constructor(learner, signal) {
    Object.assign(this, { learner, signal, shelf: new Shelf(learner.name) });
    const addFiles = reporting((found) => this.#addFiles(found));
    this.element = h(
      "div.columns.feed",
      h(
        "section.stack",
        h(
          "div.hint",
          icon("hint"),
          h("p", "Vote, and the best come to the top. It slips in a few surprises, in case your taste has changed."),
        ),
        this.#list.element,
      ),
      h(
        "div.stack.beside",
        h(
          "section.card.stack",
          h("div.stack.tight", h("h2", "Your own headlines"), this.#about),
          h(
            "div.row",
            h("button.button.compact", { onclick: () => this.#paste() }, icon("plus"), "Paste lines"),
            h(
              "button.button.compact",
              { onclick: () => addFiles(choose({ multiple: true })) },
              icon("upload"),
              "Open an RSS file",
            ),
            this.#samples,
          ),
        ),
        this.#votes,
      ),
    );
    acceptDrops(this.element, addFiles);
    learner.addEventListener(
      "undone",
      ({ detail }) => this.#setVotes(this.shelf.votes.filter(({ id }) => !detail.has(id))),
      { signal },
    );
    learner.follow(() => this.#update(), signal);
    onEvent("ready", this.#rank, signal);
  }

  #update() {
    this.#drawSides();
    this.element.ariaBusy = true;
    this.#rank();
  }

  #rank = oneAtATime(
    reporting(async () => {
      await visible();
      const items = this.shelf.unvoted;
      const { lessons } = this.learner.status;
      // Ranking embeds every headline, which takes a Pi a while, so it is done once for each state.
      const state = () => JSON.stringify([this.learner.revision, this.shelf.unvoted]);
      const wanted = state();
      if (this.signal.aborted) return;
      if (wanted !== this.#ranked) {
        if (!this.#ranked && !lessons) this.#list.show(items);
        const order = lessons && items.length ? await this.learner.rank(items.map(({ text }) => text)) : null;
        // A vote that came meanwhile has asked for another run.
        if (wanted !== state()) return;
        this.#list.show(order?.map(({ index }) => items[index]) ?? items, true);
        this.#ranked = wanted;
      }
      this.element.ariaBusy = false;
    }),
  );

  async #vote({ text }, like) {
    if (this.#voting.has(text) || this.shelf.votes.some((vote) => vote.text === text)) return;
    this.#voting.add(text);
    this.element.ariaBusy = true;
    try {
      const { id } = await this.learner.learn(text, like, new Burst().nextId());
      this.shelf.setVotes([...this.shelf.votes, { text, like, id }]);
      say(like ? "More like that." : "Less like that.");
      await this.learner.refresh();
    } finally {
      this.#voting.delete(text);
      this.#rank();
    }
  }

  #setVotes(votes) {
    this.shelf.setVotes(votes);
    this.#update();
  }

  #paste() {
    ask({
      title: "Paste headlines",
      text: "One a line, or the text of an RSS or Atom feed.",
      label: "Headlines",
      field: h("textarea.field", { rows: 7, required: true }),
      confirm: "Add them",
      action: (text) => this.#add(parseHeadlines(text, "Pasted")),
    });
  }

  async #addFiles(found) {
    const items = [];
    for (const { file } of await found) items.push(parseHeadlines(await readText(file), file.name));
    if (items.length) this.#add(items.flat());
  }

  #add(items) {
    const { added, left } = this.shelf.add(items);
    say(
      `Added ${count(added, "new headline")}.${left ? ` The list holds ${MOST_HEADLINES}, so ${left} were left out.` : ""}`,
    );
    this.#update();
  }

  #useSamples() {
    ask({
      title: "Go back to the samples?",
      text: "Your own headlines leave this browser. What the profile has learned stays.",
      confirm: "Use the samples",
      action: () => {
        this.shelf.setOwn([]);
        this.#update();
      },
    });
  }

  #drawSides() {
    const { own, votes } = this.shelf;
    const { lessons } = this.learner.status;
    this.#samples.hidden = !own.length;
    this.#about.textContent = own.length
      ? `The list has ${count(own.length, "headline")} of yours. They are kept in this browser only.`
      : "The list shows made-up samples. Bring real ones: they are kept in this browser only.";
    const recent = votes.slice(-RECENT_VOTES).reverse();
    const line = ({ text, like }) =>
      h(
        "li.vote",
        { "data-colour": like ? 0 : 1 },
        icon(like ? "like" : "dislike"),
        h("p", h("span.unseen", like ? "More: " : "Less: "), text),
      );
    fill(
      this.#votes,
      h("div.row.apart", h("h2", "Your votes"), h("span.small.soft", count(lessons, "vote"))),
      recent.length
        ? h("ul.stack.tight.small", recent.map(line))
        : h("p.small.soft", "A headline moves here once you have voted on it."),
      recent.length > 0 &&
        h("div", h("button.button.compact", { onclick: () => this.#setVotes([]) }, "Put them back in the list")),
    );
  }
}
