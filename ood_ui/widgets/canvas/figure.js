/** Saves a canvas's panels, with their legend, as a self-contained SVG or a PNG. */
import { contextOf, html, percent, svg, textWidth } from "../dom.js";
import { drawnWords, legendEntries } from "./legend.js";
import { markerPath } from "../markers.js";
import { FADED } from "./points.js";
/** @import Canvas from "./canvas.js" */
/** @import { Plot } from "./plot.js" */
/** @import { Theme } from "../theme.js" */

const MOST_VECTOR_POINTS = 60_000; // more than this are saved as pixels
const ROUNDS = 100; // in which the styles take turns, so that none buries another
const LINE = 20;
const FONT_SIZE = 13;
const MARGIN = 8;
const ICON = 18;

/** With room to spare, since another program may show an SVG in a wider font. @param {string} words */
const room = (words) => 1.1 * textWidth(words, `${FONT_SIZE}px sans-serif`);

/** @param {string} sentence @param {number} width */
function wrapped(sentence, width) {
  /** @type {string[]} */
  const lines = [];
  for (const word of sentence.split(" ")) {
    if (lines.length && room(`${lines.at(-1)} ${word}`) <= width) lines[lines.length - 1] += ` ${word}`;
    else lines.push(word);
  }
  return lines;
}

/** @param {Plot} plot @param {Theme} theme */
function vectorPoints({ panel, view, growth }, theme) {
  return panel.layers.flatMap(({ order, xy, styles, styled, selected }) => {
    /** @type {Map<string, {fill: string, opacity: number, d: string}>} */
    const paths = new Map();
    for (const [turn, at] of order.entries()) {
      const style = styles[styled[at]], faded = selected && !selected[at];
      const key = `${Math.floor((ROUNDS * turn) / order.length)} ${styled[at]} ${faded}`;
      const path = paths.get(key) ?? { fill: theme.of(style.colour), opacity: style.opacity * (faded ? FADED : 1), d: "" };
      paths.set(key, path);
      path.d += markerPath(style.shape, view.px(xy[2 * at]), view.py(xy[2 * at + 1]), style.size * growth);
    }
    return [...paths.values()].map((path) => svg("path", path));
  });
}

/** @param {SVGImageElement} image */
async function embedded(image) {
  const reader = new FileReader();
  reader.readAsDataURL(await (await fetch(image.href.baseVal)).blob());
  await new Promise((done) => reader.addEventListener("load", done));
  image.setAttribute("href", String(reader.result));
}

/** @param {Plot} plot @param {Theme} theme @param {{x: number, y: number}} corner */
async function drawn(plot, theme, corner) {
  const { panel, view: { width, height } } = plot, drawings = document.importNode(plot.drawings, true);
  await Promise.all([...drawings.querySelectorAll("image")].map(embedded));
  const points = plot.owner.plots.flatMap((each) => each.panel.layers).reduce((sum, layer) => sum + layer.order.length, 0);
  const asPixels = points > MOST_VECTOR_POINTS || panel.backdrop || panel.regions.length || panel.layers.some((layer) => layer.crowd);
  return svg("svg", { ...corner, width, height },
    ...(asPixels ? [svg("image", { href: plot.picture.toDataURL(), width, height })] : vectorPoints(plot, theme)), drawings);
}

/** @param {Canvas} owner */
async function figure({ plots, grid, theme, alpha }) {
  const { panel } = plots[0], { left, top, width, height } = grid.getBoundingClientRect();
  const entries = legendEntries([panel]).filter(({ layer, at }) => !layer.hidden.includes(at));
  /** @param {number} x @param {number} y @param {string} words */
  const text = (x, y, words) => svg("text", { x, y, fill: theme.ink, "font-size": FONT_SIZE }, words);
  const names = entries.map(({ style, words }) => `${style.label}  ${words}`);
  const column = ICON + Math.max(0, ...names.map(room)) + MARGIN;
  const wide = Math.ceil(Math.max(width, MARGIN + column)), across = Math.max(1, Math.floor((wide - MARGIN) / column));
  const caption = wrapped([panel.alt, alpha && `False-alarm rate ${percent(alpha)}.`, drawnWords(panel)].filter(Boolean).join(" "), wide - 2 * MARGIN);
  const legend = entries.flatMap(({ style }, at) => {
    const [x, y] = [MARGIN + (at % across) * column, height + LINE * (caption.length + 1 + Math.floor(at / across))];
    return [svg("path", { d: markerPath(style.shape, x + 6, y - 4, 5), fill: theme.of(style.colour) }), text(x + ICON, y, names[at])];
  });
  const panels = await Promise.all(plots.map(async (plot) => {
    const box = plot.surface.getBoundingClientRect(), [x, y] = [box.left - left, box.top - top];
    const tally = [...plot.tallies.querySelectorAll("b, span")].map((part) => part.textContent).join(" ");
    return [await drawn(plot, theme, { x, y }), plot.panel.title && text(x + MARGIN, y - 6, plot.panel.title),
      tally && text(x + MARGIN, y + box.height + FONT_SIZE + 2, tally)];
  }));
  const whole = Math.ceil(height) + LINE * (caption.length + 1 + Math.ceil(entries.length / across));
  return svg("svg", { width: wide, height: whole, viewBox: `0 0 ${wide} ${whole}`, "font-family": "sans-serif" },
    svg("rect", { width: wide, height: whole, fill: theme.background }),
    ...panels.flat(),
    ...caption.map((line, at) => text(MARGIN, height + LINE * (at + 1), line)), ...legend);
}

/** @param {Blob} blob */
async function rasterised(blob) {
  const image = html("img", { src: URL.createObjectURL(blob) });
  await image.decode();
  URL.revokeObjectURL(image.src);
  const picture = new OffscreenCanvas(2 * image.width, 2 * image.height);
  contextOf(picture).drawImage(image, 0, 0, picture.width, picture.height);
  return picture.convertToBlob();
}

/** @param {Canvas} owner @param {string} name ends in .svg or .png */
export async function saveFigure(owner, name) {
  const vector = new Blob([new XMLSerializer().serializeToString(await figure(owner))], { type: "image/svg+xml" });
  const href = URL.createObjectURL(name.endsWith(".png") ? await rasterised(vector) : vector);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
