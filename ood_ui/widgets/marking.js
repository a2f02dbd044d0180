/** Marks a gallery's rows as outliers or as belonging: by click, by selection or by key. */
import { counted, html } from "./dom.js";
/** @import { Outbox } from "./outbox.js" */

/** @typedef {"outlier" | "inlier" | ""} Mark */
/** @typedef {{marks: Record<number, Mark>, listed: number | null, onClick: Mark | null}} Marking */

/** @type {[mark: Mark, sign: string, words: string, key: string][]} */
const MARKS = [["outlier", "!", "Outlier", "o"], ["inlier", "✓", "Belongs here", "b"], ["", "", "Unmark", "u"]];
const KEYS = "On a row, press O for outlier, B for belongs here, U to unmark and Ctrl+Z to undo. "
  + "Arrows move. Shift or Ctrl selects several.";

export class Marker {
  /** @type {Map<number, HTMLElement>} each row's cell, in the order shown */
  cells = new Map();
  /** @type {Set<number>} */
  selected = new Set();
  /** @type {number | null} the row that was last clicked, from which Shift selects */
  anchor = null;
  /** @type {Marking | null} */
  marking = null;
  scope = html("select", { "aria-label": "Rows to mark" });
  undo = html("button", { onclick: () => this.outbox.post("undo") }, "Undo");
  bar = html("div", { class: "marker", role: "group", "aria-label": "Mark rows", title: KEYS }, this.scope,
    ...MARKS.map(([mark, sign, words]) => html("button", { class: mark, onclick: () => this.markScope(mark) },
      sign && html("b", { "aria-hidden": true }, sign), words)),
    this.undo);

  /** @param {Outbox} outbox */
  constructor(outbox) { this.outbox = outbox; }

  /** A tile with its two small buttons, which the keyboard has no need of. @param {HTMLElement} tile @param {number} row */
  cell(tile, row) {
    const buttons = MARKS.slice(0, 2).map(([mark, sign, words, key]) => html("button", {
      class: `flag ${mark}`, tabindex: -1, "aria-hidden": true, title: `${words} (${key.toUpperCase()})`,
      onclick: () => this.toggle(row, mark),
    }, sign));
    const onkeydown = (/** @type {KeyboardEvent} */ event) => this.pressed(event, row);
    return html("div", { class: "cell", onkeydown }, tile, ...buttons);
  }

  /** Whether the click was for marking or selecting, and so opens nothing. @param {MouseEvent} event @param {number} row */
  clicked(event, row) {
    if (!this.marking) return false;
    const selects = event.shiftKey || event.ctrlKey || event.metaKey;
    if (event.shiftKey) this.extend(row);
    else if (selects && !this.selected.delete(row)) this.selected.add(row);
    else if (!selects) this.selected = new Set(this.marking.onClick ? [] : [row]);
    if (!event.shiftKey) this.anchor = row;
    if (!selects && this.marking.onClick) this.toggle(row, this.marking.onClick);
    this.show();
    return selects || Boolean(this.marking.onClick);
  }

  /** @param {number} row */
  extend(row) {
    const rows = [...this.cells.keys()];
    if (this.anchor === null || !this.cells.has(this.anchor)) this.anchor = row;
    const ends = [rows.indexOf(this.anchor), rows.indexOf(row)];
    this.selected = new Set(rows.slice(Math.min(...ends), Math.max(...ends) + 1));
  }

  /** @param {KeyboardEvent} event @param {number} row */
  pressed(event, row) {
    if (!this.marking || event.altKey) return;
    const key = event.key.toLowerCase(), commanded = event.ctrlKey || event.metaKey;
    const rows = [...this.cells.keys()], tops = [...this.cells.values()].map((cell) => Math.round(cell.getBoundingClientRect().top));
    const across = tops.filter((top) => top === tops[0]).length;
    const step = { arrowleft: -1, arrowright: 1, arrowup: -across, arrowdown: across }[key];
    const said = commanded ? undefined : MARKS.find((each) => each[3] === key);
    if (said) this.mark(this.selected.has(row) ? [...this.selected] : [row], said[0]);
    else if (commanded && key === "z") this.outbox.post("undo");
    else if (commanded && key === "a") this.selected = new Set(rows);
    else if (key === "escape") this.selected.clear();
    else if (step) this.move(row, rows[rows.indexOf(row) + step] ?? row, event.shiftKey);
    else return;
    event.preventDefault();
    this.show();
  }

  /** @param {number} from @param {number} to @param {boolean} selects */
  move(from, to, selects) {
    if (!this.selected.has(from)) this.anchor = from;
    if (selects) this.extend(to);
    else this.selected.clear();
    this.cells.get(to)?.querySelector("button")?.focus();
  }

  /** @param {number} row @param {Mark} mark */
  toggle(row, mark) { this.mark([row], this.marking?.marks[row] === mark ? "" : mark); }

  /** @param {Mark} mark */
  markScope(mark) {
    const rows = { selected: [...this.selected], page: [...this.cells.keys()] }[this.scope.value];
    this.mark(rows ?? null, mark);
  }

  /** Shown at once, before Python has saved it. @param {number[] | null} rows null is the whole list @param {Mark} mark */
  mark(rows, mark) {
    for (const row of rows ?? this.cells.keys()) if (this.marking) this.marking.marks[row] = mark;
    this.outbox.post("mark", rows, mark);
    this.show();
  }

  /** @param {Marking | null} marking @param {Map<number, HTMLElement>} cells */
  update(marking, cells) {
    const unsaved = this.outbox.awaits("mark") ? this.marking?.marks : {};
    this.marking = marking && { ...marking, marks: { ...marking.marks, ...unsaved } };
    this.cells = cells;
    this.selected = new Set([...this.selected].filter((row) => cells.has(row)));
    this.bar.hidden = !marking?.listed;
    this.undo.disabled = !this.outbox.listens.has("undo");
    this.show();
  }

  show() {
    const { marking, selected, scope } = this;
    for (const [row, cell] of this.cells) {
      const mark = marking?.marks[row] ?? "", tile = cell.firstElementChild;
      cell.classList.toggle("markable", Boolean(marking));
      cell.classList.toggle("selected", selected.has(row));
      cell.dataset.mark = mark;
      tile?.setAttribute("aria-description", mark && `Marked: ${MARKS.find((each) => each[0] === mark)?.[2]}`);
    }
    const options = [
      ...(selected.size ? [["selected", `Mark ${selected.size} selected`]] : []),
      ["page", `Mark these ${this.cells.size}`],
      ...((marking?.listed ?? 0) > this.cells.size ? [["all", `Mark all ${counted(marking?.listed ?? 0)}`]] : []),
    ];
    if (scope.textContent === options.map(([, words]) => words).join("")) return;
    scope.replaceChildren(...options.map(([value, words]) => html("option", { value }, words)));
  }
}
