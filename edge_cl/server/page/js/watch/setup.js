// Where a watch publishes, and how sources are added. Outside Home Assistant, the page only shows the commands.

import { reopen } from "../address.js";
import { device } from "../api.js";
import { fill, h } from "../dom.js";
import { onEvent } from "../events.js";
import { message } from "../shell.js";
import { showCamera } from "./cameras.js";

const SOURCE = "SOURCE is picamera, usb, microphone, a folder, or the address of a camera or an MQTT topic.";

export function howToStart({ add_command: command }, signal) {
  onEvent("watch", () => reopen(), signal);
  return message(
    "asleep",
    "Nothing is being watched",
    h(
      "p.lead",
      "It can keep an eye on a camera or an ear on a microphone with no browser open, and tell Home Assistant. For your privacy, that is set up on the device itself:",
    ),
    h("pre", command),
    h("p.small.soft", `${SOURCE} It shows here at once.`),
  );
}

function describeMqtt(mqtt) {
  if (mqtt === undefined) return [h("p.state", "The device does not answer, so the state of MQTT is not known.")];
  if (!mqtt && device.home_assistant) return [];
  if (!mqtt)
    return [
      h(
        "p.small.soft",
        "No MQTT broker is set, so Home Assistant is not told. To set one, add a source with ",
        h("code.unbroken", "--mqtt mqtt://HOST"),
        ".",
      ),
    ];
  return [
    h(
      "p.state",
      { "data-colour": mqtt.connected ? 6 : 1 },
      h("span.dot"),
      `MQTT is ${mqtt.connected ? "connected" : "not connected"}.`,
    ),
    h("p.small.soft", "It publishes under ", h("code", mqtt.topic), "."),
  ];
}

/** Returns an `element`, and `show(mqtt)`. */
export function connections(name, { add_command: add, remove_command: remove }) {
  const broker = h("div.stack.tight");
  const source = h("div.stack.tight");
  if (!device.home_assistant) {
    fill(
      source,
      h("p.small.soft", "To add or remove a source, run one of these on the device:"),
      h("pre", `${add}\n${remove}`),
      h("p.small.soft", SOURCE),
    );
  }
  let shown = "";
  function show(mqtt) {
    if (shown === (shown = JSON.stringify(mqtt))) return;
    fill(broker, describeMqtt(mqtt));
    if (device.home_assistant)
      showCamera(source, name).catch((error) => fill(source, h("p.small.soft", error.message)));
  }
  return { element: h("section.card.stack", h("h2", "Connections"), broker, source), show };
}
