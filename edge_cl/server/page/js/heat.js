// Where a learner looked, drawn over the picture.

import { h } from "./dom.js";

const WIDTH = 160;
// Hardly any scene has this colour, so it is not taken for a light in the picture.
const PINK = [255, 30, 170];
const MOST_OPAQUE = 0.62;

/** A canvas with one pixel for each number of `where`. The browser smooths it as it stretches it. */
export function heatOf(where) {
  const canvas = h("canvas.heat", { width: where[0].length, height: where.length, "aria-hidden": "true" });
  const colour = (value) => [...PINK, 255 * MOST_OPAQUE * value];
  // Only what stands out is coloured, or a learner that looks everywhere would tint the whole picture.
  const values = where.flat();
  const usual = Math.min(...values);
  const pixels = Uint8ClampedArray.from(values.flatMap((value) => colour(((value - usual) / (1 - usual || 1)) ** 2)));
  canvas.getContext("2d").putImageData(new ImageData(pixels, canvas.width), 0, 0);
  return canvas;
}

/** Give `canvas` the shape of a picture that is `aspect` times as wide as high, and draw `where` over its `crop`. */
export function paintHeat(canvas, where, aspect, crop) {
  const { left, top, right, bottom } = crop ?? { left: 0, top: 0, right: 1, bottom: 1 };
  const [width, height] = [(canvas.width = WIDTH), (canvas.height = Math.ceil(WIDTH / aspect))];
  const place = [left * width, top * height, (right - left) * width, (bottom - top) * height];
  canvas.getContext("2d").drawImage(heatOf(where), ...place);
}

/** The line that says what the colour means, and turns it off and on. */
export function heatSwitch(onchange) {
  const box = h("input", { type: "checkbox", checked: true, onchange });
  const title = h("span");
  const element = h("label.heat-switch.small.soft", { hidden: true }, box, title);
  return {
    element,
    /** Returns whether to draw `where`. */
    offer(where, labels) {
      element.hidden = !where;
      title.textContent = labels.taught.length === 1 ? "Show what is unusual" : "Show where it looks";
      return Boolean(where) && box.checked;
    },
  };
}
