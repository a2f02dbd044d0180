/** The map between the data's units and a panel's pixels. */
/** @import { Bounds, Pair, Panel, Zoom } from "./parts.js" */

const MOST_ZOOM = 500;
const AXIS_ROOM = { left: 58, bottom: 40 };

export class Viewport {
  /** @param {Bounds} bounds @param {Zoom | null} zoom @param {number} width @param {number} height @param {Panel} panel */
  constructor(bounds, zoom, width, height, { to_scale, axes }) {
    const [left, right, bottom, top] = bounds;
    this.zoom = zoom ?? { x: (left + right) / 2, y: (bottom + top) / 2, scale: 1 };
    this.width = width;
    this.height = height;
    this.left = axes ? AXIS_ROOM.left : 0;
    this.floor = height - (axes ? AXIS_ROOM.bottom : 0);
    let [kx, ky] = [(width - this.left) / (right - left), this.floor / (top - bottom)];
    if (to_scale) kx = ky = Math.min(kx, ky);
    this.kx = kx * this.zoom.scale;
    this.ky = -ky * this.zoom.scale;
    this.x0 = (this.left + width) / 2 - this.kx * this.zoom.x;
    this.y0 = this.floor / 2 - this.ky * this.zoom.y;
  }

  /** @param {number} x */
  px(x) { return this.x0 + this.kx * x; }
  /** @param {number} y */
  py(y) { return this.y0 + this.ky * y; }

  /** The place under a pixel. @param {number} px @param {number} py */
  at(px, py) { return [(px - this.x0) / this.kx, (py - this.y0) / this.ky]; }

  edges() {
    const [left, bottom] = this.at(this.left, this.floor), [right, top] = this.at(this.width, 0);
    return [left, right, bottom, top];
  }

  /** A place with no more digits than a tenth of a pixel needs, which keeps URLs short. @param {Pair} place */
  rounded([x, y]) {
    const digits = (/** @type {number} */ k) => Math.min(100, Math.max(0, Math.ceil(Math.log10(10 * Math.abs(k)))));
    return [+x.toFixed(digits(this.kx)), +y.toFixed(digits(this.ky))];
  }

  /** @param {number} dx @param {number} dy */
  panned(dx, dy) {
    return { ...this.zoom, x: this.zoom.x - dx / this.kx, y: this.zoom.y - dy / this.ky };
  }

  /** Zoomed by `factor` about a pixel; null once the whole is in view again. @param {number} factor */
  zoomed(factor, px = (this.left + this.width) / 2, py = this.floor / 2) {
    const scale = Math.min(MOST_ZOOM, this.zoom.scale * factor);
    if (scale <= 1) return null;
    const [x, y] = this.at(px, py), shrink = this.zoom.scale / scale;
    return { x: x + (this.zoom.x - x) * shrink, y: y + (this.zoom.y - y) * shrink, scale };
  }
}
