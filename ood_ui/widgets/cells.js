/** A table of buttons. Python's side is cells.py. */
import { html } from "./dom.js";
import { Outbox } from "./outbox.js";
import { themeOf } from "./theme.js";
/** @import { Envelope, SetStateValue } from "./outbox.js" */
/** @import { Colour, Theme } from "./theme.js" */

/** @typedef {[text: string, value: string | null, hint: string, look: string, strength: number, colour: Colour]} Cell */
/** @typedef {Envelope & {alt: string, headers: string[], lines: Cell[][], chosen: string | null}} Message */

export default class Cells {
  outbox = new Outbox();
  node = html("div", { class: "cells", role: "group", tabindex: 0, "aria-busy": false });
  drawn = "";

  /** @param {ShadowRoot} parent */
  constructor(parent) { parent.append(this.node); }

  remove() { this.node.remove(); }

  /** @param {Cell} cell @param {Theme} theme */
  cell([text, value, hint, look, strength, colour], theme) {
    const style = `--colour: ${theme.of(colour)}; --strength: ${strength}`;
    const content = [(look === "bar" || look === "dot") && html("i"), html("span", {}, text)];
    const onclick = () => this.outbox.post("choose", value);
    const named = { title: hint || null, "aria-label": hint || null };
    return html("td", { class: look, style }, value === null
      ? html("div", hint ? { ...named, role: "img" } : {}, ...content)
      : html("button", { ...named, "data-value": value, onclick }, ...content));
  }

  /** @param {Message} message @param {SetStateValue} setStateValue */
  update({ alt, headers, lines, chosen, ...data }, setStateValue) {
    this.outbox.connect(data, setStateValue);
    const theme = themeOf(this.node), drawn = JSON.stringify([headers, lines, theme]);
    if (drawn !== this.drawn) {
      this.drawn = drawn;
      this.node.ariaLabel = alt;
      this.node.replaceChildren(html("table", { class: lines.length <= 3 && headers.length <= 3 ? "roomy" : null },
        html("thead", {}, html("tr", {}, ...headers.map((header) => html(header ? "th" : "td", { title: header }, header)))),
        html("tbody", {}, ...lines.map((line) => html("tr", {}, ...line.map((cell) => this.cell(cell, theme)))))));
    }
    for (const button of this.node.querySelectorAll("button")) button.ariaPressed = String(button.dataset.value === chosen);
  }
}
