/** The circles that can be dragged and resized, by pointer or by keyboard. */
import { svg } from "../dom.js";
import { caption } from "./overlay.js";
/** @import { Handle, Pair } from "./parts.js" */
/** @import { Plot } from "./plot.js" */

// Pixels: a tight cluster must still be easy to take hold of, and a finger that misses it scrolls.
const SMALLEST = matchMedia("(pointer: coarse)").matches ? 20 : 13;
/** @type {Record<string, Pair | undefined>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Handles {
  group = svg("g");
  /** @type {Map<string, SVGElement>} kept between draws, so that focus is kept too */
  nodes = new Map();
  /** @type {Handle | null} the one being moved, which is ahead of what Python knows */
  moved = null;
  dragging = false;

  /** @param {Plot} plot */
  constructor(plot) { this.plot = plot; }

  /** @param {string} name */
  find(name) {
    const handle = this.moved?.name === name ? this.moved : this.plot.panel.handles.find((each) => each.name === name);
    return /** @type {Handle} */ (handle); // every node is one of the panel's handles
  }

  draw() {
    const { panel, view, owner } = this.plot;
    if (!this.dragging && !owner.outbox.awaits("handle")) this.moved = null;
    const movable = owner.outbox.listens.has("handle");
    for (const [name, node] of this.nodes) {
      const current = node.matches(".handle") === movable && panel.handles.some((each) => each.name === name);
      if (!current) { node.remove(); this.nodes.delete(name); }
    }
    for (const { name } of panel.handles) {
      const node = this.nodes.get(name) ?? this.group.appendChild(this.make(name, movable));
      this.nodes.set(name, node);
      const { x, y, radius, colour, resizable } = this.find(name);
      const [stroke, r] = [owner.theme.of(colour), Math.max(SMALLEST, radius * view.kx)];
      node.setAttribute("transform", `translate(${view.px(x)} ${view.py(y)})`);
      node.replaceChildren(
        svg("circle", { class: "body", r, fill: "transparent", stroke, "stroke-width": 1.5, "stroke-dasharray": "4 3" }),
        caption(-0.72 * r - 8, -0.72 * r - 8, name, stroke, owner.theme, { "font-weight": 750, "font-size": owner.theme.fontSize + 3 }),
        movable && resizable ? svg("circle", { class: "grip", cx: r, r: 4.5, fill: owner.theme.background, stroke, "stroke-width": 2 }) : "",
      );
    }
  }

  /** @param {string} name @param {boolean} movable */
  make(name, movable) {
    if (!movable) return svg("g");
    return svg("g", {
      class: "handle", "data-name": name, tabindex: 0, role: "button",
      "aria-label": `${name}: arrow keys move it, plus and minus resize it`,
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.key(name, event),
    });
  }

  /** @param {Handle} changed @param {boolean} done */
  report(changed, done) {
    const { view, owner } = this.plot;
    const [left, right, bottom, top] = view.edges();
    const [x, y] = view.rounded([Math.min(right, Math.max(left, changed.x)), Math.min(top, Math.max(bottom, changed.y))]);
    this.moved = { ...changed, x, y };
    this.dragging = !done;
    owner.outbox[done ? "post" : "offer"]("handle", changed.name, x, y, changed.radius, done);
    this.draw();
  }

  /** @param {string} name @param {boolean} resizing @param {Pair} from @returns {import("./gestures.js").Drag} */
  drag(name, resizing, [startX, startY]) {
    const start = this.find(name), { kx, ky } = this.plot.view;
    const changed = (/** @type {Pair} */ [px, py]) => resizing
      ? { ...start, radius: Math.max(1 / kx, start.radius + (px - startX) / kx) }
      : { ...start, x: start.x + (px - startX) / kx, y: start.y + (py - startY) / ky };
    return { move: (at) => this.report(changed(at), false), end: (at) => this.report(changed(at), true) };
  }

  /** @param {string} name @param {KeyboardEvent} event */
  key(name, event) {
    const start = this.find(name), { kx, ky } = this.plot.view;
    const [dx, dy] = ARROWS[event.key] ?? [0, 0];
    const growth = (start.resizable && { "+": 1, "=": 1, "-": -1 }[event.key]) || 0;
    if (!dx && !dy && !growth) return;
    const [left, right] = this.plot.bounds;
    // A fifth of a small radius would be lost when the scene rounds it.
    const radius = Math.max(0, start.radius + growth * Math.max(start.radius / 5, (right - left) / 200));
    event.preventDefault();
    event.stopPropagation();
    this.report({ ...start, x: start.x + (8 * dx) / kx, y: start.y + (8 * dy) / ky, radius }, true);
  }
}
