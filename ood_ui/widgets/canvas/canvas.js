/** The canvas component: panels under one toolbar and one legend. Python's side is `canvas/mounting.py`. */
import { resolvedPanels } from "./columns.js";
import { html } from "../dom.js";
import { drawLegend, drawnWords } from "./legend.js";
import { Outbox } from "../outbox.js";
import { Plot } from "./plot.js";
import { themeOf } from "../theme.js";
import { Toolbar } from "./toolbar.js";
import { Tooltip } from "./tooltip.js";
/** @import { Parcel } from "./columns.js" */
/** @import { Envelope, SetStateValue } from "../outbox.js" */
/** @import { Found, Threshold, Zoom } from "./parts.js" */
/** @import { Theme } from "../theme.js" */

/** @typedef {Envelope & Parcel & {columns: number, height: string, threshold: Threshold | null, figureName: string}} Message */

const ZOOM_SETTLES = 350; // milliseconds before Python is told

/** @type {Set<Canvas>} all those on the page follow one slider */
const canvases = new Set();

export default class Canvas {
  outbox = new Outbox();
  toolbar = new Toolbar(this);
  tooltip = new Tooltip();
  grid = html("div", { class: "grid" });
  legend = html("div", { class: "legend" });
  drawn = html("p", { class: "drawn" });
  node = html("div", { class: "canvas", "aria-busy": true }, this.toolbar.node, this.grid, this.legend, this.drawn, this.tooltip.node);
  /** @type {Plot[]} */
  plots = [];
  tool = "lasso";
  updates = 0;
  frame = 0;
  zoomTimer = 0;
  /** @type {number | undefined} unset without a threshold */
  alpha;
  steps = NaN; // a rank over this is a p-value
  /** @type {Theme} */
  theme;
  resizing = new ResizeObserver(() => this.plots.some(({ view, surface }) =>
    view?.width !== surface.clientWidth || view.height !== surface.clientHeight) && this.drawSoon());

  /** @param {ShadowRoot} parent */
  constructor(parent) {
    this.host = parent.host;
    parent.append(this.node);
    this.resizing.observe(this.grid);
    canvases.add(this);
  }

  remove() {
    canvases.delete(this);
    this.resizing.disconnect();
    this.node.remove();
  }

  get limit() {
    return Math.floor((this.alpha ?? NaN) * this.steps + 1e-9);
  }

  /** @param {Message} data @param {SetStateValue} setStateValue */
  async update(data, setStateValue) {
    const turn = ++this.updates;
    this.node.ariaBusy = "true";
    const panels = await resolvedPanels(data).catch(() => null);
    if (turn !== this.updates) return;
    this.outbox.connect(data, setStateValue);
    this.host.toggleAttribute("data-drawn", true); // the page may hold its place until now
    if (!panels) return this.legend.replaceChildren("The points could not be fetched: reload the page.");
    const ahead = [...canvases].some(({ toolbar, outbox }) => toolbar.sliding || outbox.awaits("alpha"));
    if (!ahead || this.alpha === undefined) this.alpha = data.threshold?.alpha;
    this.steps = data.threshold?.steps ?? NaN;
    this.theme = themeOf(this.node);
    const [left, right, bottom, top] = panels[0]?.bounds ?? [0, 4, 0, 3];
    const ratio = (right - left) / (top - bottom), shape = data.height === "auto" ? ratio : "auto";
    this.grid.style.cssText = `--columns: ${data.columns}; --height: ${data.height}; --shape: ${shape}`;
    // Unshaded strips beside a lone panel's region would read as "not flagged".
    const hugs = panels.length === 1 && panels[0].bounds && panels[0].to_scale && panels[0].regions.length && shape === "auto";
    if (hugs) this.grid.style.maxWidth = `calc(${data.height} * ${ratio})`;
    while (this.plots.length > panels.length) this.plots.pop()?.node.remove();
    for (const [at, panel] of panels.entries()) {
      this.plots[at] ??= new Plot(this);
      if (!this.plots[at].node.parentNode) this.grid.append(this.plots[at].node);
      this.plots[at].show(panel);
    }
    this.toolbar.show(data.figureName, data.threshold?.lowest ?? 0);
    this.judge();
    this.node.ariaBusy = "false";
  }

  /** @param {number} alpha */
  slide(alpha) {
    for (const canvas of canvases) {
      if (canvas.alpha === undefined) continue;
      canvas.alpha = alpha;
      canvas.judge();
    }
  }

  /** @param {Zoom | null} zoom */
  zoomTo(zoom) {
    for (const plot of this.plots) plot.follow(zoom);
    this.hover(null);
    this.drawSoon();
    clearTimeout(this.zoomTimer);
    this.zoomTimer = setTimeout(() => {
      this.zoomTimer = 0;
      const values = zoom ? [...this.plots[0].view.rounded([zoom.x, zoom.y]), +zoom.scale.toPrecision(4)] : [];
      this.outbox.post("zoom", ...values);
    }, ZOOM_SETTLES);
  }

  /** Recolour and recount at the current false-alarm rate. */
  judge() {
    if (this.alpha) this.toolbar.showRate(this.alpha);
    for (const plot of this.plots) plot.judge();
    drawLegend(this.legend, this);
    this.draw();
  }

  draw() {
    for (const plot of this.plots) plot.draw();
    this.drawn.textContent = this.plots.length ? drawnWords(this.plots[0].panel) : "";
    this.node.dataset.alpha = String(this.alpha ?? "");
  }

  drawSoon() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
    });
  }

  /** @param {Found | null} found @param {PointerEvent} [event] */
  hover(found, event) {
    for (const canvas of canvases) for (const plot of canvas.plots) plot.spotlight(found);
    this.tooltip.show(found, event, this.alpha, this.theme);
  }
}
