/** The false-alarm slider, and the buttons for selecting, zooming and saving. */
import { html, percent } from "../dom.js";
import { selectView } from "./gestures.js";
/** @import Canvas from "./canvas.js" */

const STOPS = [0.1, 0.2, 0.5, ...Array.from({ length: 50 }, (_, at) => at + 1)].map((stop) => stop / 100);
const SETTLES = 120; // milliseconds, so that a held arrow key makes one rerun

export class Toolbar {
  slider = html("input", { type: "range", min: 0, max: STOPS.length - 1, "aria-label": "False-alarm rate" });
  reading = html("b");
  rate = html("label", { class: "rate", title: "The share of iD inputs that may be flagged by mistake" },
    "False-alarm rate", this.slider, this.reading);
  buttons = html("div", { class: "buttons" });
  node = html("div", { class: "toolbar", hidden: "" }, this.rate, this.buttons);
  /** Whether the slider is ahead of what Python has been told. */
  sliding = false;
  timer = 0;

  /** @param {Canvas} owner */
  constructor(owner) {
    this.owner = owner;
    this.slider.oninput = () => {
      this.sliding = true;
      clearTimeout(this.timer);
      owner.slide(STOPS[this.slider.valueAsNumber]);
    };
    this.slider.onchange = this.slider.onpointerup = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => {
        if (this.sliding) owner.outbox.post("alpha", owner.alpha);
        this.sliding = false;
      }, SETTLES);
    };
  }

  /** @param {number} alpha */
  showRate(alpha) {
    const gaps = STOPS.map((stop) => Math.abs(stop - alpha));
    this.slider.valueAsNumber = gaps.indexOf(Math.min(...gaps));
    this.slider.ariaValueText = this.reading.textContent = percent(alpha);
  }

  /** @param {string} figureName @param {number} lowest the lowest rate that can be met */
  show(figureName, lowest) {
    this.slider.min = String(STOPS.slice(0, -1).filter((stop) => stop < lowest).length);
    const { owner } = this, { listens } = owner.outbox;
    const wanted = [listens.has("outline"), listens.has("zoom"), figureName];
    this.rate.hidden = !listens.has("alpha");
    this.node.hidden = this.rate.hidden && !wanted.some(Boolean);
    if (String(wanted) === this.built) return;
    this.built = String(wanted);
    /** @param {string} text @param {string} title @param {() => unknown} onclick */
    const button = (text, title, onclick) => html("button", { title, onclick, "aria-label": text.length > 1 ? null : title }, text);
    /** @param {string} name @param {string} text @param {string} title */
    const tool = (name, text, title) => {
      const made = button(text, title, () => {
        owner.tool = name;
        for (const other of made.parentNode?.children ?? []) other.ariaPressed = String(other === made);
      });
      made.ariaPressed = String(owner.tool === name);
      return made;
    };
    /** @param {string} text @param {string} title @param {number} factor */
    const zoom = (text, title, factor) => button(text, title, () => owner.zoomTo(owner.plots[0].view.zoomed(factor)));
    const save = (/** @type {string} */ kind) => button(kind.toUpperCase(), "Save this figure", async () =>
      (await import("./figure.js")).saveFigure(owner, `${figureName}.${kind}`));
    /** @param {...HTMLElement} members */
    const group = (...members) => html("div", {}, ...members);
    const selecting = wanted[0] ? [
      group(
        tool("lasso", "Lasso", "Drag around points to select them"),
        tool("box", "Box", "Drag a box to select points"),
        tool("pan", "Pan", "Drag to move the map; Shift does so with any tool"),
      ),
      group(button("Select view", "Select every point in view", () => selectView(owner.plots[0]))),
    ] : [];
    const zooming = wanted[1] ? [group(zoom("+", "Zoom in", 1.8), zoom("−", "Zoom out", 1 / 1.8), zoom("Fit", "Show the whole map", 0))] : [];
    const rare = [...selecting, ...(figureName ? [group(save("png"), save("svg"))] : [])];
    const fold = () => {
      for (const each of rare) each.hidden = !each.hidden;
      opener.ariaExpanded = String(!rare[0].hidden);
    };
    const opener = button("Tools", "Other ways to select, and saving the figure", fold);
    if (selecting.length) fold();
    this.buttons.replaceChildren(...zooming, ...(selecting.length ? [group(opener)] : []), ...rare);
  }
}
