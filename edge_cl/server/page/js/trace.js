// A movement, drawn as one line for each channel of its sensor.

import { svg } from "./dom.js";

const CHANNELS = 3;
const POINTS = 150;

/** `rows` are (samples, channels). The first few channels share one scale, each about its own mean. */
export function trace(rows) {
  const step = Math.ceil(rows.length / POINTS);
  const shown = rows.filter((_, index) => index % step === 0).map((row) => [row].flat().slice(0, CHANNELS));
  const channels = (shown[0] ?? []).map((_, channel) => {
    const mean = shown.reduce((sum, row) => sum + row[channel], 0) / shown.length;
    return shown.map((row) => row[channel] - mean);
  });
  const reach = Math.max(1e-9, ...channels.flat().map(Math.abs));
  const line = (values, channel) =>
    svg("polyline", {
      "data-colour": channel,
      points: values.map((value, index) => `${index},${(-value / reach).toFixed(3)}`).join(" "),
    });
  const viewBox = `0 -1.1 ${Math.max(1, shown.length - 1)} 2.2`;
  return svg("svg.trace", { viewBox, preserveAspectRatio: "none", "aria-hidden": "true" }, channels.map(line));
}
