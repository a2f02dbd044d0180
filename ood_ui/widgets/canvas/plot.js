/** One panel: its title, its picture and its tallies. */
import { calledRow, placed } from "./callouts.js";
import { Crowd, isCrowded } from "./density.js";
import { contextOf, counted, html, svg } from "../dom.js";
import { paintBackdrop, paintRegion } from "./fields.js";
import { listen } from "./gestures.js";
import { Handles } from "./handles.js";
import { overlay } from "./overlay.js";
import { boundsAround, nearestPoint, paintPoints, pointsInView, restyle } from "./points.js";
import { cutAt } from "./quadrants.js";
import { sortByTile } from "./tiles.js";
import { Viewport } from "./viewport.js";
/** @import Canvas from "./canvas.js" */
/** @import { Context } from "../dom.js" */
/** @import { Bounds, Found, Pair, Panel, Zoom } from "./parts.js" */
/** @import { Cut } from "./quadrants.js" */

const HOVER_REACH = 12;

export class Plot {
  heading = html("figcaption");
  picture = html("canvas");
  drawings = svg("g");
  sketch = svg("g"); // a lasso or a stroke, until Python has answered it
  spot = svg("g");
  handles = new Handles(this);
  surface = html("div", { class: "surface", role: "group" }, this.picture,
    svg("svg", {}, this.drawings, this.handles.group, this.sketch, this.spot));
  tallies = html("div", { class: "tallies" });
  words = html("p", { class: "words" });
  node = html("figure", {}, this.heading, this.surface, this.tallies, this.words);
  growth = 1;
  /** @type {Zoom | null} */
  zoom = null;
  /** @type {Cut | null} */
  cut = null;
  /** @type {Panel} */
  panel;
  /** @type {Bounds} */
  bounds;
  /** @type {Viewport} unset until the panel has been drawn */
  view;

  /** @param {Canvas} owner */
  constructor(owner) {
    this.owner = owner;
    listen(this);
  }

  /** @param {Panel} panel */
  show(panel) {
    const { outbox } = this.owner;
    sortByTile(panel);
    this.panel = panel;
    this.bounds = panel.bounds ?? boundsAround(panel.layers);
    if (!this.owner.zoomTimer && !outbox.awaits("zoom")) this.zoom = panel.zoom;
    if (!outbox.awaits("outline") && !outbox.awaits("paint") && !this.owner.grid.matches(":active")) this.sketch.replaceChildren();
    this.heading.replaceChildren(panel.title && html("b", {}, panel.title), panel.subtitle && html("span", {}, panel.subtitle));
    this.heading.title = `${panel.title} ${panel.subtitle}`;
    this.heading.hidden = !panel.title && !panel.subtitle;
    this.words.replaceChildren(html("b", {}, panel.finding), html("span", {}, panel.note));
    this.words.hidden = !panel.finding && !panel.note;
    const zooms = outbox.listens.has("zoom");
    this.surface.ariaLabel = panel.alt + (zooms ? " Arrow keys pan, plus and minus zoom, 0 shows all." : "");
    if (zooms) this.surface.tabIndex = 0;
    const takes = (/** @type {string} */ name) => panel.live && outbox.listens.has(name);
    this.surface.classList.toggle("aims", ["click", "paint", "outline"].some(takes));
    this.surface.classList.toggle("drags", ["paint", "outline", "zoom"].some(takes));
  }

  /** Apply the threshold to the points and the tallies. */
  judge() {
    const { limit, theme } = this.owner;
    for (const layer of this.panel.layers) restyle(layer, limit);
    this.cut = this.panel.quadrants && cutAt(this.panel.quadrants, this.panel.layers[0].xy, limit);
    this.tallies.replaceChildren(...this.panel.tallies.map(({ label, ranks, colour }) => {
      let count = 0;
      for (let at = 0; at < ranks.length; at++) count += +(ranks[at] <= limit);
      const style = `--colour: ${theme.of(colour)}; --share: ${(100 * count) / (ranks.length || 1)}%`;
      return html("div", { class: "tally", style, "data-label": label, "data-count": count, "data-total": ranks.length },
        html("b", {}, label), html("i"), html("span", {}, `${counted(count)} of ${counted(ranks.length)}`));
    }));
  }

  /** @param {Context} context */
  paintGround(context) {
    const { panel, view, owner: { alpha = NaN, theme } } = this;
    context.fillStyle = theme.background;
    context.fillRect(0, 0, view.width + 1, view.height + 1);
    if (panel.backdrop) paintBackdrop(context, panel.backdrop, view);
    for (const region of panel.regions) paintRegion(context, region, alpha, view, theme);
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.surface;
    if (!width || !height) return;
    const { panel, picture } = this, ratio = Math.min(2, window.devicePixelRatio);
    const view = new Viewport(this.bounds, this.zoom, width, height, panel);
    this.view = view;
    [picture.width, picture.height] = [Math.round(width * ratio), Math.round(height * ratio)];
    const context = contextOf(picture);
    context.scale(ratio, ratio);
    this.paintGround(context);
    for (const layer of panel.layers) {
      layer.crowd = isCrowded(layer, view) ? new Crowd(layer, view, this.owner.theme) : null;
      layer.crowd?.paint(context);
      layer.order = layer.crowd?.overlooked ?? pointsInView(layer, view);
    }
    const image = context.getImageData(0, 0, picture.width, picture.height);
    // Markers shrink in a crowd, and grow as zooming thins it out.
    const crowding = panel.layers.reduce((sum, layer) => sum + layer.order.length, 0) / (width * height);
    const roomy = panel.layers.some((layer) => layer.rows && !layer.crowd) ? 1.7 : 1;
    this.growth = Math.min(roomy, Math.max(0.45, (0.014 / (crowding || 1e-9)) ** 0.27));
    for (const layer of panel.layers) paintPoints(image, layer, view, ratio, this.growth, this.owner.theme);
    context.putImageData(image, 0, 0);
    this.drawings.replaceChildren(...overlay(panel, view, this.owner, this.cut));
    this.handles.draw();
    this.surface.dataset.transform = [view.x0, view.kx, view.y0, view.ky].join();
  }

  /** @param {Zoom | null} zoom */
  follow(zoom) {
    this.zoom = zoom;
    this.view = new Viewport(this.bounds, zoom, this.view.width, this.view.height, this.panel);
  }

  /** A callout's point, the topmost picture's, or else the nearest that has something to tell. @param {Pair} pixel @returns {Found | null} */
  pointAt([px, py]) {
    const row = calledRow(placed(this.panel.pins, this.view, this.owner.theme), [px, py]);
    const called = this.panel.layers.find((layer) => layer.rows);
    if (row !== null && called?.rows) return { layer: called, at: called.rows.numbers.indexOf(row) };
    const boxes = Array.from(this.drawings.querySelectorAll(".thumbnail rect"), (frame) => /** @type {SVGRectElement} */ (frame).getBBox());
    const top = boxes.reverse().find(({ x, y, width, height }) => px >= x && px <= x + width && py >= y && py <= y + height);
    if (top && called) return nearestPoint(called, this.view, top.x + top.width / 2, top.y + top.height / 2, 1);
    return this.panel.layers
      .filter((layer) => layer.order && (layer.link || layer.rows))
      .map((layer) => nearestPoint(layer, this.view, px, py, HOVER_REACH))
      .filter((found) => found !== null)
      .sort((one, other) => one.squared - other.squared)[0] ?? null;
  }

  /** Ring the hovered point, or its twin in this panel. @param {Found | null} found */
  spotlight(found) {
    const layer = found && this.view && this.panel.layers.find((each) => each === found.layer || (each.link && each.link === found.layer.link));
    if (!layer) return this.spot.replaceChildren();
    const [cx, cy] = [this.view.px(layer.xy[2 * found.at]), this.view.py(layer.xy[2 * found.at + 1])];
    /** @param {string} stroke @param {number} width */
    const ring = (stroke, width) => svg("circle", { class: "spot", cx, cy, r: 7, fill: "none", stroke, "stroke-width": width });
    this.spot.replaceChildren(ring(this.owner.theme.background, 5), ring(this.owner.theme.ink, 2));
  }
}
