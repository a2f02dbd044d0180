/** The two thresholds across a plane, and the name and count of each quadrant that they cut out. */
import { counted, svg, textWidth } from "../dom.js";
/** @import { Quadrants } from "./parts.js" */
/** @import { Theme } from "../theme.js" */
/** @import { Viewport } from "./viewport.js" */

/** @typedef {{at: number[], counts: Uint32Array, total: number}} Cut */

const INSET = 6;

/**
 * Each line lies midway between the nearest points on its two sides.
 * @param {Quadrants} quadrants @param {Float32Array} xy @param {number} limit @returns {Cut}
 */
export function cutAt({ across, up, among }, xy, limit) {
  const at = [across, up].map((ranks, axis) => {
    let [below, above] = [-Infinity, Infinity];
    for (let point = 0; point < ranks.length; point++) {
      const place = xy[2 * point + axis];
      if (ranks[point] <= limit) above = Math.min(above, place);
      else below = Math.max(below, place);
    }
    const sides = [below, above].filter(Number.isFinite);
    return (sides[0] + sides[sides.length - 1]) / 2 || 0;
  });
  const counts = new Uint32Array(4);
  for (let point = 0; point < among.length; point++) {
    counts[+(across[point] <= limit) + 2 * +(up[point] <= limit)] += among[point];
  }
  return { at, counts, total: counts.reduce((sum, count) => sum + count) };
}

/** Names stand in bands above and below the points. @param {Quadrants} quadrants @param {Cut} cut @param {Viewport} view @param {Theme} theme */
export function quadrantMarks({ names, colours, unit }, { at, counts, total }, view, theme) {
  const [x, y] = [view.px(at[0]), view.py(at[1])], height = theme.fontSize + 8;
  const line = svg("path", {
    d: `M${x} 0V${view.floor}M${view.left} ${y}H${view.width}`,
    stroke: theme.ink, "stroke-width": 1.3, "stroke-dasharray": "6 4", class: "cut",
  });
  const plates = names.flatMap((name, number) => {
    const [right, top] = [number & 1, number & 2];
    if ((right ? x >= view.width : x <= view.left) || (top ? y <= 0 : y >= view.floor)) return [];
    const wide = (/** @type {string} */ words) => textWidth(words, `650 ${theme.fontSize}px ${theme.fontFamily}`) + 14;
    const brief = `${name}: ${counted(counts[number])}`, whole = `${brief} of ${counted(total)} ${unit}`;
    const words = wide(whole) + 2 * INSET < (view.width - view.left) / 2 ? whole : brief, width = wide(words);
    const [left, upper] = [right ? view.width - INSET - width : view.left + INSET, top ? INSET : view.floor - INSET - height];
    return svg("g", { class: "quadrant", "data-label": name, "data-count": counts[number], "data-total": total },
      svg("rect", { x: left, y: upper, width, height, rx: 5, fill: theme.background, stroke: theme.of(colours[number]), "stroke-width": 2 }),
      svg("text", {
        x: left + width / 2, y: upper + height / 2, fill: theme.ink,
        "font-size": theme.fontSize, "font-weight": 650, "text-anchor": "middle", "dominant-baseline": "central",
      }, words));
  });
  return [line, ...plates];
}
