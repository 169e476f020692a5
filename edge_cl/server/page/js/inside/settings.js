// A learner's settings, and what can be done with it as a whole.

import { address } from "../address.js";
import { PATIENCE, get, getFile } from "../api.js";
import { keepingWords, underFreeName } from "../create.js";
import { deleteButton } from "../delete.js";
import { ask, askLater } from "../dialog.js";
import { reporting, say } from "../dock.js";
import { h, option, select } from "../dom.js";
import { downloadProgress } from "../download.js";
import { save } from "../files.js";
import { icon } from "../icons.js";
import { Learner } from "../learner.js";
import { NOUNS, count, quoted } from "../words.js";

const ON_DRIFT = {
  warn: "Tell me, and go on",
  hold: "Pause until I decide",
  rollback: "Go back, and pause",
};
const FORMATS = { onnx: "ONNX, for ONNX Runtime", tflite: "TFLite, for LiteRT" };

const keptCount = (status) => Object.values(status.samples).reduce((sum, each) => sum + each, 0);
const button = (drawing, title, onclick) =>
  h("button.button.compact", { onclick: reporting(onclick) }, icon(drawing), title);

export function settings(learner, signal) {
  const drift = select(Object.entries(ON_DRIFT));
  const keep = h("input", { type: "checkbox" });
  const again = button("swap", "Teach a new learner from the copies", () => reteach(learner, signal));
  const download = button("download", "Download as a model", () => freeze(learner));

  function draw() {
    drift.value = learner.status.on_drift;
    keep.checked = learner.status.keep_samples;
    again.hidden = !keptCount(learner.status);
    download.hidden = !learner.status.lessons;
  }

  /** Whatever becomes of a change, the controls end up showing what the server has. */
  const saving = (action) => reporting(() => action().finally(draw));
  const configure = (values) => learner.change("configure", values).then(() => say("Saved."));
  drift.addEventListener(
    "change",
    saving(() => configure({ on_drift: drift.value })),
  );
  keep.addEventListener(
    "change",
    saving(() => {
      const kept = keptCount(learner.status);
      if (keep.checked || !kept) return configure({ keep_samples: keep.checked });
      return ask({
        title: `Erase ${count(kept, `kept ${NOUNS[learner.status.kind]}`)}?`,
        text: "What it has learned from them stays. This cannot be undone.",
        confirm: "Erase them",
        danger: true,
        action: () => configure({ keep_samples: false }),
      });
    }),
  );
  learner.follow(draw, signal);
  return h(
    "section.card.stack",
    h("h2", "Settings"),
    option(keep, ...keepingWords(learner.status.kind)),
    h("label.labelled", "When lessons start to contradict what it knows", drift),
    h("div.row", again, download, deleteButton(learner)),
  );
}

async function reteach(learner, signal) {
  const askNow = askLater();
  const { kind, backbone, lessons } = learner.status;
  const backbones = (await get("/v1/backbones")).filter((each) => each.kind === kind);
  const others = backbones.filter(({ name }) => name !== backbone).map(({ name }) => [name, name]);
  const model = select([["", `${backbone}, as now`], ...others]);
  const progress = downloadProgress(signal);
  await askNow({
    title: "Teach a new learner",
    text: `It is taught the ${count(keptCount(learner.status), `kept ${NOUNS[kind]}`)}, of ${count(lessons, "lesson")} in all${learner.status.crop ? ", through the present crop" : ""}. ${quoted(learner.name)} stays as it is.`,
    label: "Call it",
    field: h("input.field", { value: `${learner.name}-2`, required: true, maxlength: 60 }),
    more: [h("label.labelled", "Model", model), progress.element],
    confirm: "Teach it",
    canCancel: true,
    action: async (text, cancelled) => {
      progress.start({ name: model.value || backbone }, "Teaching it…");
      const name = await underFreeName(text, (name) =>
        learner.change("reteach", { name, backbone: model.value || undefined }, { patience: PATIENCE.LONG }),
      ).finally(() => (progress.element.hidden = true));
      // The device cannot be interrupted, so what it has made is taken away again.
      if (cancelled.aborted) await Learner.named(name).delete();
      else location.hash = address("inside", name);
    },
  });
}

function freeze(learner) {
  const { kind, task } = learner.status;
  const forFrigate = kind === "picture" && task === "classify" ? { frigate: "For Frigate, as a ZIP" } : {};
  const takes = ["picture", "vector"].includes(kind)
    ? `It takes a ${kind}, and runs without edge-cl.`
    : `It takes the embedding of a ${NOUNS[kind]}, so its backbone must run beside it.`;
  return ask({
    title: "Download as a model",
    text: `One file holds what it knows now, and learns no more. ${takes} It holds embeddings of your lessons, so share it with care.`,
    label: "Format",
    field: select(Object.entries({ ...FORMATS, ...forFrigate })),
    confirm: "Download",
    action: async (format) => {
      const { blob } = await getFile(`${learner.path}/freeze`, { query: { format }, patience: PATIENCE.LONG });
      save(blob, `${learner.name}.${format === "frigate" ? "zip" : format}`);
    },
  });
}
