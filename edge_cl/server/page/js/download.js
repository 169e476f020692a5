// The progress of a model's first download.

import { bar, h, setBar, write } from "./dom.js";
import { onEvent } from "./events.js";

/** Returns an `element`, and `start(backbone, words)`, which shows it. The words stand while nothing downloads. */
export function downloadProgress(signal) {
  const meter = bar();
  const stage = h("p.small", { role: "status" });
  const amount = h("p.small.soft");
  const element = h("div.download.stack.tight", { hidden: true }, meter, stage, amount);
  const megabytes = (bytes) => Math.round(bytes / 1e6);
  let backbone, meanwhile;

  function update({ backbone: name, done, total }) {
    if (name !== backbone?.name) return;
    const fetching = total > 1e6 && done < total;
    meter.classList.toggle("endless", !fetching);
    setBar(meter, fetching ? done / total : 0);
    write(stage, fetching ? "Downloading its model. This happens only once." : meanwhile);
    write(amount, fetching ? `${megabytes(done)} of ${megabytes(total)} MB` : "");
  }

  function start(chosen, words = "Getting its model ready…") {
    [backbone, meanwhile] = [chosen, words];
    element.hidden = false;
    update({ backbone: chosen.name, ...chosen.download });
    element.scrollIntoView({ block: "nearest" });
  }

  onEvent("download", update, signal);
  return { element, start };
}
