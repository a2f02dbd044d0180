/** The gallery component. Python's side is gallery.py. */
import { counted, html } from "./dom.js";
import { GalleryTable } from "./gallery_table.js";
import { markerIcon } from "./markers.js";
import { Marker } from "./marking.js";
import { Outbox } from "./outbox.js";
import { themeOf } from "./theme.js";
/** @import { Style } from "./markers.js" */
/** @import { Table } from "./gallery_table.js" */
/** @import { Marking } from "./marking.js" */
/** @import { Envelope, SetStateValue } from "./outbox.js" */

/** @typedef {{row: number, id: string, picture: string, sentence: string, original: string, caption: string, style: Style, opened: boolean}} Tile */
/** @typedef {{start: number, size: number, total: number}} Page */
/** @typedef {Envelope & {tiles: Tile[], columns: number, worded: boolean, table: Table | null, page: Page | null, marking: Marking | null}} Message */

export default class Gallery {
  outbox = new Outbox();
  marker = new Marker(this.outbox);
  grid = html("div", { class: "tiles" });
  table = new GalleryTable((name) => this.outbox.post("sort", name));
  range = html("span", { "aria-live": "polite" });
  turners = [["«", "First page"], ["‹", "Previous page"], ["›", "Next page"], ["»", "Last page"]]
    .map(([sign, name]) => html("button", { "aria-label": name, title: name }, sign));
  pager = html("div", { class: "pager" }, ...this.turners.slice(0, 2), this.range, ...this.turners.slice(2));
  node = html("div", { class: "gallery", "aria-busy": false }, this.grid, html("div", { class: "footer" }, this.pager, this.marker.bar));
  /** @type {Map<string, HTMLElement>} kept between updates, so pictures and focus stay put */
  tiles = new Map();

  /** @param {ShadowRoot} parent */
  constructor(parent) { parent.append(this.node); }

  remove() { this.node.remove(); }

  /** @param {Tile} tile */
  tile({ row, id, picture, sentence, original, caption }) {
    const words = sentence
      ? html("p", {}, original && html("small", { class: "original", dir: "auto" }, original), html("bdi", {}, sentence), html("small", {}, caption))
      : html("span", {}, caption, html("small", {}, id));
    const image = picture && html("img", { src: picture, alt: "" });
    const pair = image && original && html("div", { class: "pair" }, html("img", { src: original, alt: "" }), image, html("small", {}, caption));
    if (image) image.onerror = () => (pair || image).replaceWith(words);
    const clickable = this.outbox.listens.has("row") || this.outbox.listens.has("mark");
    const onclick = (/** @type {MouseEvent} */ event) => this.marker.clicked(event, row) || this.outbox.post("row", row);
    const action = clickable ? { onclick } : { role: "img" };
    const tile = html(clickable ? "button" : "div", { class: "tile", "data-id": id, ...action }, pair || image || words, html("i"));
    return this.marker.cell(tile, row);
  }

  /** @param {Message} data @param {SetStateValue} setStateValue */
  update(data, setStateValue) {
    this.outbox.connect(data, setStateValue);
    const theme = themeOf(this.node), earlier = this.tiles;
    this.tiles = new Map();
    for (const tile of data.tiles) {
      const key = `${tile.id} ${tile.row} ${tile.picture} ${tile.sentence} ${tile.caption}`;
      const cell = earlier.get(key) ?? this.tile(tile), colour = theme.of(tile.style.colour);
      const node = /** @type {HTMLElement} */ (cell.firstElementChild);
      node.title = node.ariaLabel = `${tile.sentence} ${tile.caption} ${tile.id}; ${tile.style.label}`.trim();
      node.ariaCurrent = String(tile.opened);
      node.style.borderColor = colour;
      node.lastElementChild?.replaceChildren(markerIcon(tile.style.shape, colour));
      this.tiles.set(key, cell);
    }
    const nodes = [...this.tiles.values()];
    if (data.table) {
      this.table.update(data.table, nodes);
      if (!this.grid.contains(this.table.node)) this.grid.replaceChildren(this.table.node);
    } else if (nodes.length !== this.grid.children.length || nodes.some((node, at) => node !== this.grid.children[at])) {
      this.grid.replaceChildren(...nodes);
    }
    this.marker.update(data.marking, new Map(data.tiles.map((tile, at) => [tile.row, nodes[at]])));
    this.grid.style.setProperty("--columns", String(data.columns));
    this.grid.classList.toggle("worded", data.worded);
    this.grid.classList.toggle("sample", Boolean(data.marking?.onClick) && !data.page);
    this.pager.hidden = !data.page;
    if (data.page) this.showPage(data.page);
  }

  /** @param {Page} page */
  showPage({ start, size, total }) {
    const last = Math.floor((total - 1) / size) * size;
    this.range.textContent = `${counted(start + 1)} to ${counted(Math.min(total, start + size))} of ${counted(total)}`;
    [0, Math.max(0, start - size), Math.min(last, start + size), last].forEach((target, at) => {
      this.turners[at].disabled = target === start;
      this.turners[at].onclick = () => this.outbox.post("page", target);
    });
  }
}
