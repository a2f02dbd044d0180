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

/** For each pile, every cell's count and highest lot; and every cell's highest vital lot. @param {Layer} layer @param {Int32Array} homes @param {number} size */
function counted(layer, homes, size) {
  const { styles, styled, selected } = layer, levels = levelsOf(layer), isVital = Int32Array.from(styles, (style) => -style.vital);
  const cells = new Int32Array(2 * PILES * size), vitals = new Int32Array(size);
  let used = 0;
  for (let at = 0; at < homes.length; at++) {
    const home = homes[at], style = styled[at], level = levels[style];
    if ((home | level) < 0) continue;
    const chosen = selected ? selected[at] : 1, pile = pileOf(level, chosen), lot = lotOf(at), cell = 2 * (pile * size + home);
    used |= 1 << pile;
    cells[cell]++;
    cells[cell + 1] = higher(cells[cell + 1], lot);
    vitals[home] = higher(vitals[home], lot & isVital[style] & -chosen);
  }
  const piles = Array.from({ length: PILES }, (_, pile) => cells.subarray(2 * pile * size, 2 * (pile + 1) * size));
  return { piles: piles.filter((_, pile) => used & (1 << pile)), vitals };
}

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
    const side = CELL * PATCH, last = layer.crowd;
    // The cells keep their places in the data, or they would flicker during a pan.
    this.left = view.x0 - side * Math.ceil(view.x0 / side);
    this.top = view.y0 - side * Math.ceil(view.y0 / side);
    this.columns = PATCH * (Math.ceil(view.width / side) + 1);
    this.rows = PATCH * (Math.ceil(view.height / side) + 1);
    this.key = [view.x0, view.kx, view.y0, view.ky, view.width, view.height].join();
    /** @type {Int32Array} each point's cell, or -1, which a new threshold leaves as it is */
    this.homes = last?.homes ?? new Int32Array(layer.styled.length);
    if (last?.key !== this.key) this.place(layer.xy, view);
    this.image = new ImageData(this.columns, this.rows);
    /** The point whose colour is uppermost in each cell, or -1. */
    this.uppermost = new Int32Array(this.columns * this.rows).fill(-1);
    /** A vital point from each patch where the shading would hide them, to be drawn as a marker. */
    this.overlooked = this.shade(layer, counted(layer, this.homes, this.uppermost.length), theme);
  }

  /** @param {Float32Array} xy @param {Viewport} view */
  place(xy, view) {
    const { columns, rows, homes } = this;
    const kx = view.kx / CELL, ky = view.ky / CELL, x0 = (view.x0 - this.left) / CELL, y0 = (view.y0 - this.top) / CELL;
    for (let at = 0; at < homes.length; at++) {
      const x = x0 + kx * xy[2 * at], y = y0 + ky * xy[2 * at + 1];
      homes[at] = y >= 0 && y < rows && x >= 0 && x < columns ? (y | 0) * columns + (x | 0) : -1;
    }
  }

  /** Lay the piles over each other. Returns the points that are overlooked. @param {Layer} layer @param {ReturnType<typeof counted>} cells @param {Theme} theme */
  shade({ styles, styled, selected }, { piles, vitals }, theme) {
    const { columns, rows, uppermost, image: { data } } = this;
    // For each patch, its highest vital lot, and how much of it has a vital colour.
    const lots = new Uint32Array(uppermost.length / PATCH ** 2), shown = new Float32Array(lots.length);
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
        const patch = (row >> PATCH_BITS) * (columns >> PATCH_BITS) + (column >> PATCH_BITS);
        shown[patch] += vital;
        lots[patch] = higher(lots[patch], vitals[cell]);
      }
    }
    return lots.filter((lot, patch) => lot && shown[patch] < NOTICED).map(ownerOf);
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
