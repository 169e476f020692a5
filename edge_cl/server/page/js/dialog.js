// Questions that need an answer before anything else happens.

import { h } from "./dom.js";

/**
 * Ask, and resolve to whether it went through. `action` gets the text of `field`, if there is one. If it throws,
 * the dialog stays open and shows why. `field` is an input, text area or list, and `label` its name.
 */
export function ask({ title, text, label, field, confirm, danger = false, action }) {
  const mistake = h("p.mistake", { role: "alert" });
  const submit = h(`button.button.${danger ? "danger" : "primary"}`, confirm);
  const cancel = h("button.button.quiet", { type: "button", onclick: () => dialog.close() }, "Cancel");

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await action(field?.value.trim());
      dialog.close("done");
    } catch (error) {
      mistake.textContent = error.message;
      (field ?? cancel).focus();
    }
    submit.disabled = false;
  }

  const dialog = h(
    "dialog.card",
    { "aria-label": title },
    h(
      "form.stack",
      { onsubmit },
      h("h2", title),
      h("p.soft", text),
      field && h("label.labelled", label, field),
      mistake,
      h("div.row", cancel, submit),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  field?.select?.();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    });
  });
}

/** Show a list that is too long for the dock. */
export function tell(title, lines) {
  const dialog = h(
    "dialog.card",
    { "aria-label": title, onclose: () => dialog.remove() },
    h(
      "form.stack",
      { method: "dialog" },
      h("h2", title),
      h(
        "ul.stack.tight.small.soft",
        lines.map((line) => h("li", h("p", line))),
      ),
      h("div.row", h("button.button.primary", "Close")),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
