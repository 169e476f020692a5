// The form that makes a learner.

import { address } from "./address.js";
import { PATIENCE, call, get } from "./api.js";
import { fill, h, option, select } from "./dom.js";
import { downloadProgress } from "./download.js";
import { Learner } from "./learner.js";
import { numberField, readNumber } from "./pad.js";
import { NOUNS, quoted } from "./words.js";

const MULTILINGUAL = "minilm-multilingual";

/** The name whose making had no answer. If it is taken now, that was by this page, which may ask again. */
let unanswered = null;

/** Call `make` with a name as people type it, in the letters that a learner's name may have. Resolves to that name. */
export async function underFreeName(text, make) {
  const name = text
    .normalize("NFC")
    .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "-")
    .replace(/^[._-]+|-+$/g, "");
  if (!name) throw new Error("Give it a name with a letter or a digit in it.");
  const isTaken = (await get("/v1/learners")).some((each) => each.name.toLowerCase() === name.toLowerCase());
  if (isTaken && name !== unanswered) throw new Error(`The name ${quoted(name)} is taken. Choose another.`);
  unanswered = null;
  await make(name).catch((error) => {
    if (error.status === 0) unanswered = name;
    throw error;
  });
  Learner.discard(name);
  return name;
}

export const keepingWords = (kind) => [
  `Keep a small copy of each ${NOUNS[kind]} that I teach`,
  "You can then look through them, and teach them afresh to a better model. The latest of each label stay, on this device only.",
];

/** Asks whether it answers with a label or a number. Returns its `element` and `field`, and `settings()` for the learner. */
export function taskQuestion() {
  const task = select([
    ["classify", "A label, like “open”"],
    ["regress", "A number, like 4.5"],
  ]);
  const period = numberField({ placeholder: "10, 360, or empty" });
  const more = h("label.labelled", { hidden: true }, "If the scale is round, where does it start again?", period);
  task.addEventListener("change", () => (more.hidden = task.value !== "regress"));
  return {
    field: task,
    element: h("div.stack", h("label.labelled", "It answers with", task), more),
    settings: () => ({
      task: task.value,
      ...(!more.hidden && period.value.trim() && { period: readNumber(period.value) }),
    }),
  };
}

/** Make a learner with the `backbone` of that name, or else the device's own for that `kind`. */
export async function makeLearner(name, { kind, backbone: named, ...settings }, progress) {
  const backbones = await get("/v1/backbones");
  const backbone = backbones.find((each) => (named ? each.name === named : each.kind === kind && each.default));
  progress.start(backbone);
  const body = { backbone: backbone.name, ...settings };
  await call("PUT", `/v1/learners/${encodeURIComponent(name)}`, { body, patience: PATIENCE.LONG });
}

/**
 * Returns the form as `element`, and `setKind(kind)`, which fits its questions to a kind of sample.
 * `before` is what it shows above them, and `field` takes the name. With no `task`, it asks for that too.
 */
export function createForm({ view, task, before, label, field, confirm, signal }) {
  const submit = h("button.button.primary", confirm);
  const mistake = h("p.mistake", { role: "alert" });
  const progress = downloadProgress(signal);
  const keep = h("input", { type: "checkbox" });
  const questions = h("div.questions.stack");
  const answers = task ? null : taskQuestion();
  const language = select([
    ["", "English only"],
    [MULTILINGUAL, "Another language, or several"],
  ]);
  if (!navigator.language.startsWith("en")) language.value = MULTILINGUAL;
  let kind;

  function setKind(chosen) {
    kind = chosen;
    const tongue = kind === "text" && h("label.labelled", "Which language will it read?", language);
    fill(questions, answers?.element, tongue, option(keep, ...keepingWords(kind)));
  }

  function create(name) {
    const backbone = kind === "text" && language.value;
    return makeLearner(name, { kind, backbone, task, ...answers?.settings(), keep_samples: keep.checked }, progress);
  }

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    mistake.replaceChildren();
    try {
      const name = await underFreeName(field.value, create);
      if (!signal.aborted) location.hash = address(view, name);
    } catch (error) {
      mistake.textContent = error.message;
      progress.element.hidden = true;
      submit.disabled = false;
      mistake.scrollIntoView({ block: "nearest" });
    }
  }

  const naming = h("div.naming", h("label.labelled", label, field), submit);
  return { element: h("form", { onsubmit }, before, questions, naming, mistake, progress.element), setKind };
}
