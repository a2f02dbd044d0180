/** A gallery as a table, each of whose lines begins with its row's tile. */
import { counted, html } from "./dom.js";

/** @typedef {{text: string, colour?: string, strength?: number, kind?: string}} Cell */
/** @typedef {{names: string[], lines: Cell[][], sorted: string, down: boolean, omitted: number}} Table */

export class GalleryTable {
  head = html("tr");
  body = html("tbody");
  node = html("table", {}, html("thead", {}, this.head), this.body);
  /** @type {Map<string, HTMLElement>} kept between updates, so that focus stays put */
  headings = new Map();

  /** @param {(name: string) => void} sort */
  constructor(sort) { this.sort = sort; }

  /** @param {string} name */
  heading(name) {
    const button = html("button", { title: `Sort by ${name}`, onclick: () => this.sort(name) }, name);
    const heading = this.headings.get(name) ?? html("th", { scope: "col" }, button);
    this.headings.set(name, heading);
    return heading;
  }

  /** @param {Table} table @param {HTMLElement[]} tiles */
  update({ names, lines, sorted, down, omitted }, tiles) {
    const headings = names.map((name) => this.heading(name));
    for (const [name, heading] of this.headings) heading.ariaSort = name !== sorted ? null : down ? "descending" : "ascending";
    const shown = [...this.head.querySelectorAll("th:has(button)")];
    if (shown.length !== headings.length || shown.some((heading, at) => heading !== headings[at])) {
      const rest = omitted ? [html("td", {}, `and ${counted(omitted)} more`)] : [];
      this.head.replaceChildren(html("th", { scope: "col" }, "Row"), ...headings, ...rest);
    }
    if (tiles.length !== this.body.rows.length || tiles.some((tile, at) => !this.body.rows[at].contains(tile))) {
      this.body.replaceChildren(...tiles.map((tile) => html("tr", {}, html("th", { scope: "row" }, tile))));
    }
    lines.forEach((line, at) => {
      const row = this.body.rows[at];
      while (row.cells.length > 1) row.deleteCell(-1);
      row.append(...line.map((cell) => cellOf(cell, tiles[at])));
    });
  }
}

/** A click on it is one on its row's tile, with the same keys held. @param {Cell} cell @param {HTMLElement} tile */
function cellOf({ text, colour, strength, kind }, tile) {
  const onclick = (/** @type {MouseEvent} */ event) => tile.firstElementChild?.dispatchEvent(new MouseEvent("click", event));
  const mark = colour && html("mark", { title: `It raises the row's ${kind}`, style: `--tint:${colour};--strength:${strength}` }, text);
  return html("td", { onclick, dir: "auto" }, mark || text);
}
