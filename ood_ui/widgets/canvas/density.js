/** Shades a layer that has too many points in view for markers. Every one of them is counted. */
import { contextOf } from "../dom.js";
import { FADED, PILES, levelsOf, lotOf, ownerOf, pileOf } from "./points.js";
/** @import { Context } from "../dom.js" */
/** @import { Layer } from "./parts.js" */
/** @import { Theme } from "../theme.js" */
/** @import { Viewport } from "./viewport.js" */

export const MOST_MARKERS = 150_000;
const SURVEYED = 4000; // points, by which a view is judged to be crowded
const CELL = 2; // pixels across
const PATCH_BITS = 3, PATCH = 2 ** PATCH_BITS; // cells across, within which a vital style always shows
const FAINTEST = 0.4; // the opacity of a lone point's cell
const FULL = 1000; // points in a cell, past which it gets no darker
const NOTICED = 3; // opaque cells in a patch, which show as well as a marker

/** @param {Layer} layer @param {Viewport} view */
export function isCrowded({ xy, styled, hidden }, view) {
  if (styled.length <= MOST_MARKERS) return false;
  const [left, right, bottom, top] = view.edges();
  let seen = 0;
  for (let turn = 0; turn < SURVEYED; turn++) {
    const at = Math.floor((turn * styled.length) / SURVEYED), x = xy[2 * at], y = xy[2 * at + 1];
    if (x >= left && x <= right && y >= bottom && y <= top && !hidden.includes(styled[at])) seen++;
  }
  return (seen / SURVEYED) * styled.length > MOST_MARKERS;
}

/** `Math.max` of two lots, without a branch. @param {number} one @param {number} other */
const higher = (one, other) => one - ((one - other) & ((one - other) >> 31));

/** By a cell's count: the logarithm, up to that of the fullest. @param {Int32Array[]} piles */
function opacities(piles) {
  let fullest = 2;
  for (const pile of piles) for (let cell = 0; cell < pile.length; cell += 2) if (pile[cell] > fullest) fullest = pile[cell];
  fullest = Math.min(fullest, FULL);
  return Float32Array.from({ length: fullest + 1 }, (_, count) => FAINTEST + ((1 - FAINTEST) * Math.log(count)) / Math.log(fullest));
}

/**
 * Cells, each as dark as it is full. One of its points gives it its colour, since a blend of two
 * verdicts' colours would look like a third's.
 */
export class Crowd {
  /** @param {Layer} layer @param {Viewport} view @param {Theme} theme */
  constructor(layer, view, theme) {
    const side = CELL * PATCH;
    // The cells keep their places in the data, or they would flicker during a pan.
    this.left = view.x0 - side * Math.ceil(view.x0 / side);
    this.top = view.y0 - side * Math.ceil(view.y0 / side);
    this.columns = PATCH * (Math.ceil(view.width / side) + 1);
    this.rows = PATCH * (Math.ceil(view.height / side) + 1);
    const { piles, vitals } = this.counted(layer, view);
    this.image = new ImageData(this.columns, this.rows);
    /** The point whose colour is uppermost in each cell, or -1. */
    this.uppermost = new Int32Array(this.columns * this.rows).fill(-1);
    const shown = this.shade(layer, piles, theme);
    /** A vital point from each patch where the shading would hide them, to be drawn as a marker. */
    this.overlooked = vitals.filter((lot, patch) => lot && shown[patch] < NOTICED).map(ownerOf);
  }

  /** For each pile, every cell's count and highest lot; and each patch's highest vital lot. @param {Layer} layer @param {Viewport} view */
  counted(layer, view) {
    const { xy, styles, styled, selected } = layer, { columns, rows } = this, size = 2 * columns * rows;
    const levels = levelsOf(layer), isVital = Int32Array.from(styles, (style) => -style.vital);
    const cells = new Int32Array(PILES * size), vitals = new Uint32Array((columns * rows) / PATCH ** 2);
    const kx = view.kx / CELL, ky = view.ky / CELL, x0 = (view.x0 - this.left) / CELL, y0 = (view.y0 - this.top) / CELL;
    const across = columns / PATCH;
    let used = 0;
    for (let at = 0; at < styled.length; at++) {
      const x = x0 + kx * xy[2 * at], y = y0 + ky * xy[2 * at + 1], style = styled[at];
      if (!(y >= 0 && y < rows && x >= 0 && x < columns) || levels[style] < 0) continue;
      const chosen = selected ? selected[at] : 1, pile = pileOf(levels[style], chosen), lot = lotOf(at);
      const cell = pile * size + 2 * ((y | 0) * columns + (x | 0)), patch = (y >> PATCH_BITS) * across + (x >> PATCH_BITS);
      used |= 1 << pile;
      cells[cell]++;
      cells[cell + 1] = higher(cells[cell + 1], lot);
      vitals[patch] = higher(vitals[patch], lot & isVital[style] & -chosen);
    }
    const piles = Array.from({ length: PILES }, (_, pile) => cells.subarray(pile * size, (pile + 1) * size));
    return { piles: piles.filter((_, pile) => used & (1 << pile)), vitals };
  }

  /** Lay the piles over each other. Returns how much of each patch has a vital colour. @param {Layer} layer @param {Int32Array[]} piles @param {Theme} theme */
  shade({ styles, styled, selected }, piles, theme) {
    const { columns, rows, uppermost, image: { data } } = this, shown = new Float32Array(uppermost.length / PATCH ** 2);
    const colours = Int32Array.from(styles, (style) => parseInt(theme.of(style.colour).slice(1), 16));
    const isVital = Uint8Array.from(styles, (style) => +style.vital), opacityOf = opacities(piles);
    for (let row = 0, cell = 0; row < rows; row++) {
      for (let column = 0; column < columns; column++, cell++) {
        let red = 0, green = 0, blue = 0, cover = 0, vital = 0;
        for (let turn = 0; turn < piles.length; turn++) {
          const count = piles[turn][2 * cell];
          if (!count) continue;
          const at = ownerOf(piles[turn][2 * cell + 1]), rgb = colours[styled[at]], chosen = selected ? selected[at] : 1;
          const opacity = opacityOf[Math.min(count, FULL)] * (chosen ? 1 : 2 * FADED); // markers would pile up
          red += opacity * ((rgb >> 16) - red);
          green += opacity * (((rgb >> 8) & 255) - green);
          blue += opacity * ((rgb & 255) - blue);
          cover += opacity * (1 - cover);
          vital += opacity * ((isVital[styled[at]] & chosen) - vital);
          uppermost[cell] = at;
        }
        if (!cover) continue;
        data[4 * cell] = red / cover;
        data[4 * cell + 1] = green / cover;
        data[4 * cell + 2] = blue / cover;
        data[4 * cell + 3] = 255 * cover;
        shown[(row >> PATCH_BITS) * (columns >> PATCH_BITS) + (column >> PATCH_BITS)] += vital;
      }
    }
    return shown;
  }

  /** @param {Context} context */
  paint(context) {
    const small = new OffscreenCanvas(this.columns, this.rows);
    contextOf(small).putImageData(this.image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(small, this.left, this.top, CELL * this.columns, CELL * this.rows);
  }

  /** The points whose colours show within `reach` of a pixel. @param {number} px @param {number} py @param {number} reach */
  around(px, py, reach) {
    const [column, row, cells] = [px - this.left, py - this.top, reach].map((length) => Math.floor(length / CELL));
    const points = [];
    for (let y = Math.max(0, row - cells); y <= Math.min(this.rows - 1, row + cells); y++) {
      const line = this.uppermost.subarray(y * this.columns, (y + 1) * this.columns);
      points.push(...line.subarray(Math.max(0, column - cells), column + cells + 1));
    }
    return points.filter((at) => at >= 0);
  }
}
