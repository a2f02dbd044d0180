/** Stores a very large layer's points by their places, so that drawing them seldom waits for memory. */
import { MOST_MARKERS } from "./density.js";
import { boundsAround, sortedByKey } from "./points.js";
/** @import { Layer, Panel } from "./parts.js" */

/** @typedef {Float32Array | Int32Array | Uint16Array | Uint8Array} Column */

const TILES = 128; // across
/** @type {WeakMap<Float32Array, {order: Uint32Array, made: WeakMap<Column, Column>}>} by the places, which reruns seldom change */
const known = new WeakMap();

/** @param {Layer} layer */
function tileOrder(layer) {
  const { xy } = layer, [left, right, bottom, top] = boundsAround([layer]), tiles = new Uint16Array(xy.length / 2);
  const kx = TILES / (right - left), ky = TILES / (top - bottom);
  for (let at = 0; at < tiles.length; at++) tiles[at] = ((ky * (xy[2 * at + 1] - bottom)) | 0) * TILES + kx * (xy[2 * at] - left);
  return sortedByKey(tiles, TILES ** 2);
}

/** @param {Column} column one or two values a point @param {Uint32Array} order */
function reordered(column, order) {
  const made = column.slice(), width = column.length / order.length;
  for (let at = 0; at < order.length; at++) {
    for (let part = 0; part < width; part++) made[width * at + part] = column[width * order[at] + part];
  }
  return made;
}

/** Reorders every array that has an entry for each point. Linked layers stay in step. @param {Panel} panel */
export function sortByTile({ layers, quadrants }) {
  for (const layer of layers.filter(({ xy }) => xy.length / 2 > MOST_MARKERS)) {
    const { order, made } = known.get(layer.xy) ?? { order: tileOrder(layer), made: new WeakMap() };
    known.set(layer.xy, { order, made });
    for (const holder of [layer, ...layer.flags, layer.rows, layer === layers[0] ? quadrants : null]) {
      for (const [name, column] of Object.entries(holder ?? {})) {
        if (!ArrayBuffer.isView(column)) continue;
        const given = /** @type {Column} */ (column);
        if (!made.has(given)) made.set(given, reordered(given, order));
        Reflect.set(holder ?? {}, name, made.get(given));
      }
    }
  }
}
