/** Where pins and their callouts stand, for drawing them and for finding them under the pointer. */
import { textWidth } from "../dom.js";
/** @import { Pin, Pair } from "./parts.js" */
/** @import { Theme } from "../theme.js" */
/** @import { Viewport } from "./viewport.js" */

/** @typedef {{x: number, y: number, width: number, height: number}} Box by its top left corner */
/** @typedef {Pin & {box: Box | null}} Placed in pixels */

export const RING = 9;
export const PICTURE = 52;
export const PADDING = 5;
const MARGIN = 8;
const OTHER_FONT = 1.12; // a saved figure may be shown in a wider one

/**
 * The pins in view. Callouts stand along the nearer side, in the order of their points.
 * @param {Pin[]} pins @param {Viewport} view @param {Theme} theme @returns {Placed[]}
 */
export function placed(pins, view, theme) {
  const inView = pins
    .map((pin) => ({ ...pin, x: view.px(pin.x), y: view.py(pin.y) }))
    .filter(({ x, y }) => x >= view.left && x <= view.width && y >= 0 && y <= view.floor)
    .sort((one, other) => one.y - other.y);
  const callouts = inView.filter(({ picture, row }) => picture || row !== null);
  const onLeft = (/** @type {Pin} */ { x }) => x < (view.left + view.width) / 2;
  return inView.map((pin) => {
    if (!callouts.includes(pin)) return { ...pin, box: null };
    const side = callouts.filter((other) => onLeft(other) === onLeft(pin)), picture = pin.picture ? PICTURE : 0;
    const width = Math.max(picture, OTHER_FONT * textWidth(pin.text, `600 ${theme.fontSize}px ${theme.fontFamily}`)) + 2 * PADDING;
    const height = picture + theme.fontSize + 2 * PADDING + 3;
    const x = onLeft(pin) ? view.left + MARGIN : view.width - MARGIN - width;
    return { ...pin, box: { x, y: ((side.indexOf(pin) + 0.5) * view.floor) / side.length - height / 2, width, height } };
  });
}

/** The row whose callout or ring is under a pixel. @param {Placed[]} pins @param {Pair} pixel */
export function calledRow(pins, [px, py]) {
  const boxed = pins.find(({ box }) => box && px >= box.x && px <= box.x + box.width && py >= box.y && py <= box.y + box.height);
  /** @param {Placed} pin */
  const gap = ({ x, y }) => Math.hypot(px - x, py - y);
  const [ringed] = pins.filter((pin) => pin.row !== null && gap(pin) <= RING).sort((one, other) => gap(one) - gap(other));
  return (boxed ?? ringed)?.row ?? null;
}
