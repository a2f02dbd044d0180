/** Marker shapes, as SVG paths for legends and figures, and as pixels for the plot. */
import { contextOf, svg } from "./dom.js";
/** @import { Colour } from "./theme.js" */

/** @typedef {{label: string, colour: Colour, shape: string, size: number, opacity: number, level: number, among: string, vital: boolean}} Style */

const ARM = 0.36;
const PLUS = [[ARM, 1.25], [ARM, ARM], [1.25, ARM], [1.25, -ARM], [ARM, -ARM], [ARM, -1.25]];
/** @param {number[]} corner */
const turned = ([x, y]) => [(x - y) * Math.SQRT1_2, (x + y) * Math.SQRT1_2];
const plus = [...PLUS, ...PLUS.map(([x, y]) => [-x, -y])];
/** @type {Record<string, number[][]>} */
const CORNERS = {
  triangle: [[0, -1.3], [1.2, 0.85], [-1.2, 0.85]],
  wedge: [[0, 1.3], [-1.2, -0.85], [1.2, -0.85]],
  square: [[-0.88, -0.88], [0.88, -0.88], [0.88, 0.88], [-0.88, 0.88]],
  diamond: [[0, -1.25], [1.25, 0], [0, 1.25], [-1.25, 0]],
  plus,
  cross: plus.map(turned),
};
/** @param {number} value */
const short = (value) => Math.round(value * 100) / 100;

/** @param {number} x @param {number} y @param {number} radius @param {0 | 1} sweep */
function disc(x, y, radius, sweep) {
  const r = short(radius);
  return `M${short(x - r)} ${short(y)}a${r} ${r} 0 1 ${sweep} ${2 * r} 0a${r} ${r} 0 1 ${sweep} ${-2 * r} 0z`;
}

/** @param {number[][]} corners @param {number} x @param {number} y @param {number} radius */
const polygon = (corners, x, y, radius) => `M${corners.map(([u, v]) => `${short(x + u * radius)} ${short(y + v * radius)}`).join("L")}z`;

/** @param {string} shape @param {number} x @param {number} y @param {number} radius */
export function markerPath(shape, x, y, radius) {
  if (shape === "circle") return disc(x, y, radius, 0);
  if (shape === "ring" || shape === "open circle") return disc(x, y, radius * 1.15, 0) + disc(x, y, radius * 0.65, 1);
  const solid = shape.replace("open ", ""), corners = CORNERS[solid];
  if (solid === shape) return polygon(corners, x, y, radius);
  return polygon(corners, x, y, radius * 1.1) + polygon([...corners].reverse(), x, y, radius * 0.6);
}

/** @param {string} shape @param {string} fill */
export const markerIcon = (shape, fill) =>
  svg("svg", { viewBox: "-7 -7 14 14", width: 14, height: 14, "aria-hidden": true },
    svg("path", { d: markerPath(shape, 0, 0, 4.8), fill }));

/** @type {Map<string, {reach: number, cells: Int32Array}>} */
const sprites = new Map();

/** The pixels that a marker covers: triples of x, y and coverage out of 255. @param {string} shape @param {number} radius */
export function sprite(shape, radius) {
  const size = Math.max(0.5, Math.round(radius * 16) / 16);
  const key = shape + size;
  const known = sprites.get(key);
  if (known) return known;
  const reach = Math.ceil(size * 1.35);
  const side = 2 * reach + 1;
  const context = contextOf(new OffscreenCanvas(side, side));
  context.fill(new Path2D(markerPath(shape, side / 2, side / 2, size)));
  const { data } = context.getImageData(0, 0, side, side);
  const cells = [];
  for (let at = 0; at < side * side; at++) {
    const coverage = data[4 * at + 3];
    if (coverage > 20) cells.push((at % side) - reach, Math.floor(at / side) - reach, coverage);
  }
  const made = { reach, cells: Int32Array.from(cells) };
  sprites.set(key, made);
  return made;
}
