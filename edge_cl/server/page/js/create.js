// The form that makes a learner, and shows the progress of its model's first download.

import { call, get } from "./api.js";
import { bar, h, setBar, write } from "./dom.js";
import { onEvent } from "./events.js";
import { Learner } from "./learner.js";
import { address } from "./shell.js";

/** A name as people type it, in the letters that a learner's name may have. */
const toName = (text) =>
  text
    .normalize("NFC")
    .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "-")
    .replace(/^[._-]+|-+$/g, "");

/** `wanted()` gives the `{ kind, task }` to make. `before` is what the form shows above its `field` for the name. */
export function createForm({ view, before, label, field, confirm, wanted, signal }) {
  const submit = h("button.button.primary", confirm);
  const mistake = h("p.mistake", { role: "alert" });
  const progress = downloadProgress();

  async function create() {
    const name = toName(field.value);
    if (!name) throw new Error("Give it a name with a letter or a digit in it.");
    const [learners, backbones] = await Promise.all([get("/v1/learners"), get("/v1/backbones")]);
    if (learners.some((each) => each.name.toLowerCase() === name.toLowerCase())) {
      throw new Error(`The name “${name}” is taken. Choose another.`);
    }
    const { kind, task } = wanted();
    const backbone = backbones.find((each) => each.kind === kind && each.default);
    progress.start(backbone);
    await call("PUT", `/v1/learners/${encodeURIComponent(name)}`, { body: { backbone: backbone.name, task } });
    Learner.discard(name);
    if (!signal.aborted) location.hash = address(view, name);
  }

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    mistake.replaceChildren();
    try {
      await create();
    } catch (error) {
      mistake.textContent = error.message;
      progress.element.hidden = true;
      submit.disabled = false;
      mistake.scrollIntoView({ block: "nearest" });
    }
  }

  onEvent("download", progress.update, signal);
  return h(
    "form",
    { onsubmit },
    before,
    h("div.naming", h("label.labelled", label, field), submit),
    mistake,
    progress.element,
  );
}

function downloadProgress() {
  const meter = bar();
  const stage = h("p.small", { role: "status" });
  const amount = h("p.small.soft");
  const element = h("div.download.stack.tight", { hidden: true }, meter, stage, amount);
  const megabytes = (bytes) => Math.round(bytes / 1e6);
  let backbone;

  function update({ backbone: name, done, total }) {
    if (name !== backbone?.name) return;
    const fetching = total > 1e6 && done < total;
    meter.classList.toggle("endless", !fetching);
    setBar(meter, fetching ? done / total : 0);
    write(stage, fetching ? "Downloading its model. This happens only once." : "Getting its model ready…");
    write(amount, fetching ? `${megabytes(done)} of ${megabytes(total)} MB` : "");
  }

  function start(chosen) {
    backbone = chosen;
    element.hidden = false;
    update({ backbone: chosen.name, ...chosen.download });
    element.scrollIntoView({ block: "nearest" });
  }

  return { element, start, update };
}
