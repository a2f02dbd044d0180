/** All that is drawn over the points, as SVG, so that a saved figure keeps it sharp. */
import { PADDING, PICTURE, RING, placed } from "./callouts.js";
import { svg } from "../dom.js";
import { placedLabels } from "./labels.js";
import { quadrantMarks } from "./quadrants.js";
/** @import Canvas from "./canvas.js" */
/** @import { Attributes } from "../dom.js" */
/** @import { Axis, Layer, Line, Pin, Panel } from "./parts.js" */
/** @import { Cut } from "./quadrants.js" */
/** @import { Theme } from "../theme.js" */
/** @import { Viewport } from "./viewport.js" */

const THUMBNAILS_FROM = 2; // the zoom at which points may become pictures
const MOST_THUMBNAILS = 350;
const CRAMPED = 260; // pixels, under which the names of territories would cover them

/**
 * Text with a halo of the page's colour.
 * @param {number} x @param {number} y @param {string} text @param {string} fill @param {Theme} theme @param {Attributes} attributes
 */
export function caption(x, y, text, fill, theme, attributes = {}) {
  const look = { "font-size": theme.fontSize, "text-anchor": "middle", "dominant-baseline": "central" };
  const halo = { stroke: theme.background, "stroke-width": 3.5, "stroke-linejoin": "round", "paint-order": "stroke" };
  return svg("text", { x, y, fill, ...look, ...halo, ...attributes }, text);
}

/** @param {string} href @param {number} x @param {number} y @param {number} side */
const picture = (href, x, y, side) =>
  svg("image", { href, x: x - side / 2, y: y - side / 2, width: side, height: side });

/** @param {number} x @param {number} y @param {number} side @param {string} stroke */
const frame = (x, y, side, stroke) =>
  svg("rect", { x: x - side / 2, y: y - side / 2, width: side, height: side, fill: "none", stroke, "stroke-width": 3 });

/** @param {Layer} layer @param {Viewport} view @param {Theme} theme */
function thumbnails({ rows, crowd, order, xy, styles, styled, selected }, view, theme) {
  if (!rows?.pictured || crowd || view.zoom.scale < THUMBNAILS_FROM || order.length > MOST_THUMBNAILS) return [];
  const side = order.length > 120 ? 26 : order.length > 40 ? 34 : 48;
  return Array.from(order, (at) => {
    const [x, y, row] = [view.px(xy[2 * at]), view.py(xy[2 * at + 1]), rows.numbers[at]];
    const image = picture(rows.pictures ? (rows.pictures[row] ?? "data:,") : `${rows.address}/pictures/${row}`, x, y, side);
    const thumbnail = svg("g", { class: "thumbnail", opacity: selected && !selected[at] ? 0.35 : 1 },
      frame(x, y, side + 2, theme.of(styles[styled[at]].colour)), image);
    image.onerror = () => thumbnail.remove();
    return thumbnail;
  });
}

/** @param {number} value @param {number} centre @param {number} half */
const within = (value, centre, half) => Math.min(centre + half, Math.max(centre - half, value));

/** One that has had to leave its place gets a line to it. @param {Panel} panel @param {Viewport} view @param {Theme} theme */
function labels(panel, view, theme) {
  const all = placedLabels(panel, view, theme);
  const lines = all.map(({ x, y, room }) => {
    const [x2, y2] = [within(x, room.x, room.across), within(y, room.y, room.up)];
    return svg("line", { x1: x, y1: y, x2, y2, stroke: theme.ink, opacity: 0.35 });
  });
  return [...lines, ...all.map(({ room, text, colour }) =>
    caption(room.x, room.y, text, theme.of(colour), theme, { "font-weight": 650, class: "label" }))];
}

/** @param {Pin[]} given @param {Viewport} view @param {Canvas} owner */
function pins(given, view, { theme, outbox }) {
  const all = placed(given, view, theme), bold = { "font-weight": 600 };
  const rings = all.map(({ x, y, text, colour, box }) => {
    const stroke = theme.of(colour);
    /** @param {string} paint @param {number} width */
    const ring = (paint, width) => svg("circle", { cx: x, cy: y, r: RING, fill: "none", stroke: paint, "stroke-width": width });
    return svg("g", { class: "pin" },
      box && svg("line", { x1: x, y1: y, x2: box.x + box.width / 2, y2: box.y + box.height / 2, stroke, "stroke-width": 1.5 }),
      ring(theme.background, 6), ring(stroke, 2.5),
      !box && text && caption(x, y + (y < 30 ? 20 : -20), text, theme.ink, theme, bold));
  });
  const callouts = all.flatMap(({ text, colour, picture: address, row, box }) => {
    if (!box) return [];
    const middle = box.x + box.width / 2, image = address && picture(address, middle, box.y + PADDING + PICTURE / 2, PICTURE);
    if (image) image.onerror = () => image.remove();
    const onkeydown = (/** @type {KeyboardEvent} */ { key }) => {
      if (key === "Enter") outbox.post("row", row);
    };
    const button = row !== null && outbox.listens.has("row") && { role: "button", tabindex: 0, onkeydown };
    return [svg("g", { class: "pin callout", ...button },
      svg("rect", { ...box, rx: 5, fill: theme.background, stroke: theme.of(colour), "stroke-width": 2.5 }), image,
      caption(middle, box.y + box.height - PADDING - theme.fontSize / 2 - 1, text, theme.ink, theme, { ...bold, stroke: null }))];
  });
  return [...rings, ...callouts];
}

/** @param {Line} line @param {Viewport} view @param {Theme} theme */
function line({ points, colour, dashed, closed, tint }, view, theme) {
  return svg(closed ? "polygon" : "polyline", {
    points: points.map(([x, y]) => `${view.px(x)},${view.py(y)}`).join(" "),
    fill: tint ? theme.of(colour) : "none", "fill-opacity": tint, class: tint ? "territory" : "line",
    stroke: theme.of(colour), "stroke-width": tint && view.width < CRAMPED ? 0.6 : 1.3, "stroke-linejoin": "round", "stroke-dasharray": dashed ? "5 4" : null,
  });
}

/** @param {[Axis, Axis]} both @param {Viewport} view @param {Theme} theme */
function axes([across, up], view, theme) {
  const { left, floor, width, height } = view;
  /** @param {number} x @param {number} y @param {string} words @param {Attributes} [attributes] */
  const text = (x, y, words, attributes) => caption(x, y, words, theme.ink, theme, attributes);
  return [
    svg("path", { d: `M0 0H${left}V${floor}H${width}V${height}H0z`, fill: theme.background }),
    svg("path", { d: `M${left} 0V${floor}H${width}`, fill: "none", stroke: theme.ink, opacity: 0.4 }),
    ...across.ticks.filter(([x]) => view.px(x) >= left).map(([x, words]) => text(view.px(x), floor + 10, words)),
    ...up.ticks.filter(([y]) => view.py(y) <= floor).map(([y, words]) => text(left - 4, view.py(y), words, { "text-anchor": "end" })),
    text((left + width) / 2, height - 11, across.title, { "font-weight": 600 }),
    text(0, 0, up.title, { "font-weight": 600, transform: `translate(11 ${floor / 2}) rotate(-90)` }),
  ];
}

/** @param {Panel} panel @param {Viewport} view @param {Canvas} owner @param {Cut | null} cut */
export function overlay(panel, view, owner, cut) {
  const { theme } = owner, territories = panel.lines.filter(({ tint }) => tint);
  return [
    ...territories.map((each) => line(each, view, theme)),
    ...panel.layers.flatMap((layer) => thumbnails(layer, view, theme)),
    ...panel.lines.filter(({ tint }) => !tint).map((each) => line(each, view, theme)),
    ...(panel.quadrants && cut ? quadrantMarks(panel.quadrants, cut, view, theme) : []),
    ...(territories.length && view.width < CRAMPED ? [] : labels(panel, view, theme)),
    ...pins(panel.pins, view, owner),
    ...(panel.axes ? axes(panel.axes, view, theme) : []),
  ];
}
