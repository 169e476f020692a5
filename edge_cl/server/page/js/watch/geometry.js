// Moves, resizes and turns a box. A box is `{ left, top, right, bottom, angle }`: shares of the frame, then turned by
// that many degrees about its centre. Points are `[x, y]` in pixels, and `size` is the frame's `[width, height]`.

// A little over the least that the server takes, so that rounding cannot go under it.
const SMALLEST = 0.0102;
const SNAP = 3;

export const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));

function turn([x, y], degrees) {
  const [cos, sin] = [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
  return [x * cos - y * sin, x * sin + y * cos];
}

const shapeOf = ({ left, top, right, bottom, angle = 0 }) => ({
  x: (left + right) / 2,
  y: (top + bottom) / 2,
  width: right - left,
  height: bottom - top,
  angle,
});

/** The nearest box that fits the frame: wholly if it is upright, and with its centre if it is turned. */
function boxOf({ x, y, width, height, angle }) {
  const sides = (middle, length) => {
    const half = clamp(length, SMALLEST) / 2;
    const centre = angle ? clamp(middle, SMALLEST, 1 - SMALLEST) : clamp(middle, half, 1 - half);
    return [centre - half, centre + half].map((side) => Number(side.toFixed(4)) + 0);
  };
  const [[left, right], [top, bottom]] = [sides(x, width), sides(y, height)];
  return { left, top, right, bottom, ...(angle && { angle }) };
}

/** The box with these opposite corners. */
export function spanned(from, to, [width, height], angle = 0) {
  const [across, down] = turn([to[0] - from[0], to[1] - from[1]], -angle);
  const [x, y] = [(from[0] + to[0]) / 2 / width, (from[1] + to[1]) / 2 / height];
  return boxOf({ x, y, width: Math.abs(across) / width, height: Math.abs(down) / height, angle });
}

/** Add to any of a box's `x`, `y`, `width`, `height` and `angle`. */
export function changed(box, steps) {
  const shape = shapeOf(box);
  for (const [name, step] of Object.entries(steps)) shape[name] += step;
  return boxOf(shape);
}

/** The same box once more, next to it in its own direction. */
export function beside(box, size) {
  const { width, angle } = shapeOf(box);
  const [across, down] = turn([width * size[0], 0], angle);
  return changed(box, { x: across / size[0], y: down / size[1] });
}

/** Pull the corner `[±1, ±1]` to a point. The opposite one stays. */
export function resized(box, [right, below], to, size) {
  const { x, y, width, height, angle } = shapeOf(box);
  const [across, down] = turn([(-right * width * size[0]) / 2, (-below * height * size[1]) / 2], angle);
  return spanned([x * size[0] + across, y * size[1] + down], to, size, angle);
}

/** Turn a box so that its top faces a point. */
export function turned(box, to, size) {
  const shape = shapeOf(box);
  const angle = Math.round((Math.atan2(to[0] - shape.x * size[0], shape.y * size[1] - to[1]) * 180) / Math.PI);
  return boxOf({ ...shape, angle: Math.abs(angle) < SNAP ? 0 : angle });
}

/** Of the boxes within `parent` that lie under a pointer, the one whose middle is nearest. */
export function boxUnder({ clientX: x, clientY: y }, parent) {
  const distance = (box) => {
    const { left, top, width, height } = box.getBoundingClientRect();
    return Math.hypot(left + width / 2 - x, top + height / 2 - y);
  };
  const boxes = document.elementsFromPoint(x, y).filter((each) => each.parentElement === parent);
  return boxes.sort((a, b) => distance(a) - distance(b))[0];
}

/** Lay an element over that part of its parent. */
export function place(element, { left, top, right, bottom, angle = 0 }) {
  element.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
  // Its words would stand on their heads.
  element.classList.toggle("upturned", Math.cos((angle * Math.PI) / 180) < -0.01);
  element.style.rotate = angle ? `${angle}deg` : "";
}
