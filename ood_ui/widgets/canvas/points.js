/** Styles, finds and paints a layer's points. Writing pixels directly beats any path API. */
import { sprite } from "../markers.js";
/** @import { Bounds, Layer } from "./parts.js" */
/** @import { Theme } from "../theme.js" */
/** @import { Viewport } from "./viewport.js" */

export const FADED = 0.16;
export const PILES = 6;
const TURN_BITS = 8; // of a lot, which settle the order of markers
const ON_MARKER = 4; // pixels from one that stands over a crowd

/** The order of drawing: faded points first, then by level. @param {number} level @param {number} chosen 0 if faded, or 1 */
export const pileOf = (level, chosen) => level + 3 * chosen;

/** A point's lot, under 2^30: the golden share spreads any run of points evenly. @param {number} at */
export const lotOf = (at) => Math.imul(at + 1, 0x278dde6d) & 0x3fffffff;
/** Whose lot it is, by that factor's inverse. Nobody's, 0, gives -1. @param {number} lot */
export const ownerOf = (lot) => (Math.imul(lot, 0xec0db65) & 0x3fffffff) - 1;

/** Give each point its style at this rank limit, and count the styles. @param {Layer} layer @param {number} limit */
export function restyle(layer, limit) {
  const count = layer.xy.length / 2, passing = (limit + 1) | 0;
  const styled = layer.styled ?? new Uint16Array(count); // fresh memory is slow to touch
  if (layer.groups) styled.set(layer.groups);
  else styled.fill(0);
  for (const { ranks, weight } of layer.flags) {
    for (let at = 0; at < count; at++) styled[at] += weight & ((ranks[at] - passing) >> 31); // a branch is slower
  }
  const lookup = Uint16Array.from(layer.lookup ?? layer.styles.keys());
  const counts = new Uint32Array(layer.styles.length);
  for (let at = 0; at < count; at++) {
    const style = lookup[styled[at]];
    styled[at] = style;
    counts[style]++;
  }
  Object.assign(layer, { styled, counts });
}

/** The places of `keys`, which are under `end`, in their rising order: a counting sort. @param {Uint16Array} keys @param {number} end */
export function sortedByKey(keys, end) {
  const starts = new Uint32Array(end + 1), order = new Uint32Array(keys.length);
  for (let at = 0; at < keys.length; at++) starts[keys[at] + 1]++;
  for (let key = 1; key < end; key++) starts[key] += starts[key - 1];
  for (let at = 0; at < keys.length; at++) order[starts[keys[at]]++] = at;
  return order;
}

/** Each style's level, or -1 if it is hidden. @param {Layer} layer */
export const levelsOf = ({ styles, hidden }) => Int8Array.from(styles, (style, at) => (hidden.includes(at) ? -1 : style.level));

/**
 * The drawn points inside the view, in the order of drawing.
 * Within a pile they go by lot, so that those on top of a crowd are a fair sample of it.
 * @param {Layer} layer @param {Viewport} view
 */
export function pointsInView(layer, view) {
  const { xy, styled, selected } = layer, levels = levelsOf(layer);
  const [left, right, bottom, top] = view.edges();
  const seen = new Uint32Array(styled.length), keys = new Uint16Array(styled.length);
  let count = 0;
  for (let at = 0; at < styled.length; at++) {
    const x = xy[2 * at], y = xy[2 * at + 1];
    if (!(y >= bottom && y <= top && x >= left && x <= right) || levels[styled[at]] < 0) continue;
    keys[count] = (pileOf(levels[styled[at]], selected ? selected[at] : 1) << TURN_BITS) | (lotOf(at) >> (30 - TURN_BITS));
    seen[count++] = at;
  }
  const order = sortedByKey(keys.subarray(0, count), PILES << TURN_BITS);
  for (let turn = 0; turn < count; turn++) order[turn] = seen[order[turn]];
  return order;
}

/**
 * @param {ImageData} image @param {Layer} layer @param {Viewport} view
 * @param {number} ratio device pixels to a CSS pixel @param {number} growth @param {Theme} theme
 */
export function paintPoints(image, layer, view, ratio, growth, theme) {
  const { width, height } = image, data = new Uint8Array(image.data.buffer); // a blend needs no clamping
  const { xy, styled, selected, order } = layer;
  const brushes = layer.styles.map((style) => {
    const rgb = parseInt(theme.of(style.colour).slice(1), 16);
    return { ...sprite(style.shape, style.size * growth * ratio), rgb, opacity: style.opacity };
  });
  const kx = view.kx * ratio, ky = view.ky * ratio, x0 = view.x0 * ratio, y0 = view.y0 * ratio;
  for (let turn = 0; turn < order.length; turn++) {
    const at = order[turn];
    const { reach, cells, rgb, opacity } = brushes[styled[at]];
    const x = (x0 + kx * xy[2 * at]) | 0, y = (y0 + ky * xy[2 * at + 1]) | 0;
    const whole = x >= reach && y >= reach && x < width - reach && y < height - reach;
    const strength = (257 * opacity * (selected && !selected[at] ? FADED : 1)) | 0;
    const red = rgb >> 16, green = (rgb >> 8) & 255, blue = rgb & 255;
    for (let cell = 0; cell < cells.length; cell += 3) {
      const u = x + cells[cell], v = y + cells[cell + 1];
      if (!whole && (u < 0 || v < 0 || u >= width || v >= height)) continue;
      const pixel = 4 * (v * width + u), share = cells[cell + 2] * strength;
      data[pixel] += ((red - data[pixel]) * share + 32768) >> 16;
      data[pixel + 1] += ((green - data[pixel + 1]) * share + 32768) >> 16;
      data[pixel + 2] += ((blue - data[pixel + 2]) * share + 32768) >> 16;
    }
  }
}

/**
 * The drawn point nearest to a pixel, within `reach`; the topmost wins a tie.
 * @param {Layer} layer @param {Viewport} view @param {number} px @param {number} py @param {number} reach
 */
export function nearestPoint(layer, view, px, py, reach) {
  const { order, crowd } = layer;
  if (!crowd) return nearestOf(order, layer, view, px, py, reach);
  return nearestOf(order, layer, view, px, py, ON_MARKER) ?? nearestOf(crowd.around(px, py, reach), layer, view, px, py, reach);
}

/** @param {ArrayLike<number>} order @param {Layer} layer @param {Viewport} view @param {number} px @param {number} py @param {number} reach */
function nearestOf(order, layer, view, px, py, reach) {
  const { xy } = layer;
  let best = null, least = reach * reach;
  for (let turn = 0; turn < order.length; turn++) {
    const at = order[turn];
    const dx = view.px(xy[2 * at]) - px, dy = view.py(xy[2 * at + 1]) - py;
    if (dx * dx + dy * dy <= least) [best, least] = [at, dx * dx + dy * dy];
  }
  return best === null ? null : { layer, at: best, squared: least };
}

/** The bounds of some layers' points, with a margin. @param {Layer[]} layers @returns {Bounds} */
export function boundsAround(layers) {
  let [left, right, bottom, top] = [Infinity, -Infinity, Infinity, -Infinity];
  for (const { xy } of layers) {
    for (let at = 0; at < xy.length; at += 2) {
      if (xy[at] < left) left = xy[at];
      if (xy[at] > right) right = xy[at];
      if (xy[at + 1] < bottom) bottom = xy[at + 1];
      if (xy[at + 1] > top) top = xy[at + 1];
    }
  }
  if (left > right) return [-1, 1, -1, 1];
  const dx = 0.05 * (right - left) || 1, dy = 0.05 * (top - bottom) || 1;
  return [left - dx, right + dx, bottom - dy, top + dy];
}
