/** Finds room for a panel's labels, at whatever size it is drawn. */
import { textWidth } from "../dom.js";
/** @import { Panel } from "./parts.js" */
/** @import { Theme } from "../theme.js" */
/** @import { Viewport } from "./viewport.js" */

/** @typedef {{x: number, y: number, across: number, up: number}} Room a centre, with half the width and height */

const STEP = 6; // pixels between the places that are tried
const FEW = 50; // points, which labels then keep clear of
const POINT = 9;
const NEARBY = 30; // how far a label may stray in a crowd, where its line would be lost
const MANY = 40; // labels, which would bury the points if they strayed to fill every gap

/** @param {Room} one @param {Room} other */
const overlap = (one, other) =>
  Math.abs(one.x - other.x) < one.across + other.across && Math.abs(one.y - other.y) < one.up + other.up;

/** The free place nearest to the one wanted. @param {Room} wanted @param {Room[]} taken @param {Viewport} view @param {number} reach */
function nearest(wanted, taken, view, reach) {
  const { across, up } = wanted, steps = Math.floor(reach / STEP);
  const near = taken.filter((other) => overlap({ ...wanted, across: across + reach, up: up + reach }, other));
  let best = null, least = Infinity;
  for (let column = -steps; column <= steps; column++) {
    for (let row = -steps; row <= steps; row++) {
      const [dx, dy] = [column * STEP, row * STEP], [x, y] = [wanted.x + dx, wanted.y + dy];
      const cost = Math.hypot(Math.max(0, Math.abs(dx) - across), Math.max(0, Math.abs(dy) - up)) + 0.3 * Math.abs(dy) + 0.1 * Math.abs(dx);
      if (cost >= least || x < view.left + across || x > view.width - across || y < up || y > view.floor - up) continue;
      const room = { x, y, across, up };
      if (!near.some((other) => overlap(room, other))) [best, least] = [room, cost];
    }
  }
  return best;
}

/** Each label in view that there is room for, and the pixel that it names. @param {Panel} panel @param {Viewport} view @param {Theme} theme */
export function placedLabels({ labels, layers }, view, theme) {
  const few = layers.every(({ order, crowd }) => !crowd && order.length <= FEW) && !layers.some(({ rows }) => rows);
  /** @type {Room[]} */
  const taken = !few ? [] : layers.flatMap(({ order, xy }) =>
    Array.from(order, (at) => ({ x: view.px(xy[2 * at]), y: view.py(xy[2 * at + 1]), across: POINT, up: POINT })));
  return labels.flatMap((label) => {
    const [x, y] = [view.px(label.x), view.py(label.y)];
    if (x < view.left || x > view.width || y < -NEARBY || y > view.floor) return [];
    const across = textWidth(label.text, `650 ${theme.fontSize}px ${theme.fontFamily}`) / 2 + 3;
    const reach = few ? view.height : labels.length > MANY ? STEP : NEARBY + across / 2;
    const room = nearest({ x, y, across, up: theme.fontSize / 2 + 1 }, taken, view, reach);
    if (!room) return [];
    taken.push(room);
    return [{ ...label, x, y, room }];
  });
}
