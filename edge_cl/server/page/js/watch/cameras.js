// Home Assistant's cameras: choosing one to watch, and stopping again.

import { address, reopen } from "../address.js";
import { PATIENCE, call, get, getFile } from "../api.js";
import { makeLearner, taskQuestion, underFreeName } from "../create.js";
import { ask, askLater } from "../dialog.js";
import { reporting } from "../dock.js";
import { fill, h, select } from "../dom.js";
import { downloadProgress } from "../download.js";
import { icon } from "../icons.js";
import { Media } from "../media.js";
import { message } from "../shell.js";
import { count, list, quoted } from "../words.js";

const pathOf = ({ entity }) => `/v1/cameras/${encodeURIComponent(entity)}`;
const watchPath = (camera, name) => `${pathOf(camera)}/watches/${encodeURIComponent(name)}`;

export async function chooser(signal) {
  const { cameras, broker_problem: brokerProblem } = await get("/v1/cameras");
  if (!cameras.length) {
    const lead = h("p.lead", "Add one under Settings, Devices & services. Then come back here.");
    return message(
      "asleep",
      "Home Assistant has no camera",
      lead,
      h("button.button.primary", { onclick: () => reopen() }, "Look again"),
    );
  }
  const pictures = cameras.map(() => new Media("picture", "", signal));
  const card = (camera, place) =>
    h(
      "button.card.camera",
      { onclick: reporting(() => start(camera, signal)), "aria-label": camera.name },
      fill(pictures[place].element, icon("picture")),
      h("strong", h("bdi", camera.name)),
      h("span.small.soft", camera.available ? camera.entity : "It gives no picture now"),
      camera.watches.length > 0 && h("span.small.soft", `Watched as ${list(camera.watches.map(quoted))}`),
    );
  const cards = h("div.cameras", cameras.map(card));
  showPictures(cameras, pictures, signal);
  return message(
    "sure",
    "Which camera shall it watch?",
    h("p.lead", "Teach it a few frames, and it becomes a sensor in Home Assistant. Nothing leaves your home."),
    brokerProblem && h("p.banner", brokerProblem),
    cards,
  );
}

/** One at a time, and one that fails keeps its icon. */
async function showPictures(cameras, pictures, signal) {
  for (const [place, camera] of cameras.entries()) {
    if (!camera.available) continue;
    await getFile(`${pathOf(camera)}/frame`, { signal })
      .then(({ blob }) => pictures[place].show(blob))
      .catch(() => {});
  }
}

async function start(camera, signal) {
  const askNow = askLater();
  const [learners, { watches }] = await Promise.all([get("/v1/learners"), get("/v1/watches")]);
  const idle = learners.filter(
    ({ name, kind, task }) => kind === "picture" && task !== "rank" && !watches.some((each) => each.name === name),
  );
  let suggestion = camera.entity.replace("camera.", "");
  for (let number = 2; learners.some(({ name }) => name === suggestion); number++) {
    suggestion = `${camera.entity.replace("camera.", "")}-${number}`;
  }
  const field = h("input.field", { value: suggestion, maxlength: 60, autocapitalize: "none" });
  const unit = h("input.field", { placeholder: "Such as bar or %", maxlength: 20, autocapitalize: "none" });
  const task = taskQuestion();
  const fresh = h("div.stack", h("label.labelled", "Call it", field), task.element);
  const units = h("label.labelled", { hidden: true }, "Unit", unit);
  const which = select([
    ["", "A new one"],
    ...idle.map(({ name, lessons }) => [name, `${name}, with ${count(lessons, "lesson")}`]),
  ]);
  const progress = downloadProgress(signal);
  const onchange = () => {
    fresh.hidden = Boolean(which.value);
    units.hidden = (idle.find(({ name }) => name === which.value)?.task ?? task.field.value) !== "regress";
  };
  // If the watch cannot be started, a second try must not find the name taken.
  let made;

  await askNow({
    title: `Watch ${quoted(camera.name)}`,
    more: h(
      "div.stack",
      { onchange },
      idle.length > 0 && h("label.labelled", "Learner", which),
      fresh,
      units,
      progress.element,
    ),
    confirm: "Start watching",
    action: async () => {
      const make = (name) => makeLearner(name, { kind: "picture", ...task.settings() }, progress);
      const name =
        which.value ||
        (made ??= await underFreeName(field.value, make).finally(() => (progress.element.hidden = true)));
      const body = !units.hidden && unit.value.trim() ? { unit: unit.value.trim() } : {};
      await call("PUT", watchPath(camera, name), { body, patience: PATIENCE.SLOW });
      if (!signal.aborted) location.hash = address("watch", name);
    },
  });
}

/** Fill `element` with the camera of a watch, a way to stop it, and what is wrong with the broker. */
export async function showCamera(element, name) {
  const { cameras, broker_problem: brokerProblem } = await get("/v1/cameras");
  const camera = cameras.find(({ watches }) => watches.includes(name));
  const stop = () =>
    ask({
      title: `Stop watching ${quoted(camera.name)}?`,
      text: "Its sensors leave Home Assistant. Its lessons and its history stay.",
      confirm: "Stop watching",
      danger: true,
      action: () => call("DELETE", watchPath(camera, name)).then(() => reopen(address("watch"))),
    });
  fill(
    element,
    brokerProblem && h("p.small", brokerProblem),
    camera && [
      h("p.small.soft", "It watches ", h("code", camera.entity), "."),
      h("div", h("button.button.compact", { onclick: stop }, "Stop watching")),
    ],
  );
}
