/** A table of results. Python's side is reproduction.py. */
import { html } from "../../widgets/dom.js";

/** @typedef {{figure?: string, aside?: string, hint?: string, tone?: string, href?: string}} Cell */
/** @typedef {{title: string, labels: string[], headings: string[], sources: string[], lines: {labels: string[], cells: Cell[]}[]}} Table */

export default class ResultsTable {
  node = html("div", { class: "results", "aria-busy": true });

  /** @param {ShadowRoot} parent */
  constructor(parent) {
    parent.append(this.node);
  }

  remove() {
    this.node.remove();
  }

  /** @param {Table} data */
  update(data) {
    const { title, labels, headings, sources, lines } = data;
    const head = html("thead", {},
      html("tr", {},
        ...labels.map((label) => html("th", { scope: "col", rowspan: sources.length ? 2 : 1 }, label)),
        ...headings.map((heading) => html("th", { scope: "col", colspan: sources.length || 1 }, heading))),
      sources.length && html("tr", {}, ...headings.flatMap(() =>
        sources.map((source) => html("th", { scope: "col", class: `source ${source}` }, source)))));
    const body = lines.map((line, at) => {
      const grouped = labels.length > 1;
      const repeats = grouped && line.labels[0] === lines[at - 1]?.labels[0];
      return html("tr", { class: grouped && !repeats ? "first" : null },
        ...line.labels.map((label, column) =>
          html("th", { scope: "row", class: repeats && !column ? "repeat" : null }, label)),
        ...line.cells.map((cell) => this.cell(cell)));
    });
    this.node.replaceChildren(html("table", {}, html("caption", {}, title), head, html("tbody", {}, ...body)));
    this.node.ariaBusy = "false";
  }

  /** @param {Cell} cell */
  cell({ figure, aside, hint, tone, href }) {
    // A plain click stays in this session, as one step of history. st.switch_page would add a
    // second, of this page with the next one's parameters, and Back would land on that.
    const onclick = (/** @type {MouseEvent} */ event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      history.pushState({}, "", href);
      dispatchEvent(new PopStateEvent("popstate"));
    };
    return html("td", { class: tone, title: hint || null },
      href ? html("a", { href, onclick, title: "See what it misses" }, figure) : html("span", {}, figure),
      aside && html("small", {}, ` ${aside}`));
  }
}
