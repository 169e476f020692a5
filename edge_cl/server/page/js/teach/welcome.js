// The first thing that a newcomer sees: what shall it learn from?

import { createForm } from "../create.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { message } from "../shell.js";

const CHOICES = [
  { kind: "picture", title: "Camera", name: "my-camera", text: "Is the door open? What does the dial say?" },
  { kind: "sound", title: "Microphone", name: "my-sounds", text: "Was that the doorbell or the dishwasher?" },
  { kind: "text", title: "Text", name: "my-messages", text: "Is this message urgent, or can it wait?" },
  { kind: "motion", title: "Motion", name: "my-movements", text: "Which gesture was that? Is the fan off balance?" },
];

export function welcome(learners, signal) {
  const field = h("input.field", { required: true, maxlength: 60, autocomplete: "off", autocapitalize: "none" });

  function choose(choice) {
    form.setKind(choice.kind);
    // The default shows only until the user has typed a name.
    field.defaultValue = choice.name;
    for (let number = 2; learners.some(({ name }) => name === field.defaultValue); number++) {
      field.defaultValue = `${choice.name}-${number}`;
    }
  }

  const cards = CHOICES.map((choice, index) =>
    h(
      "label.choice.card",
      { "data-colour": index },
      h("input", { type: "radio", name: "kind", checked: index === 0, onchange: () => choose(choice) }),
      icon(choice.kind),
      h("strong", choice.title),
      h("span.small.soft", choice.text),
    ),
  );
  const form = createForm({
    view: "teach",
    before: h("div.choices", { role: "radiogroup", "aria-label": "It learns from" }, cards),
    label: "Call it",
    field,
    confirm: "Start teaching",
    signal,
  });
  choose(CHOICES[0]);

  return message(
    "sure",
    "What shall it learn today?",
    h(
      "p.lead",
      "Show it a few examples and it knows them. Correct it and it changes at once. Nothing leaves your device.",
    ),
    form.element,
  );
}
