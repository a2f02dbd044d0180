/** The legend, whose counts follow the threshold. */
import { MOST_MARKERS } from "./density.js";
import { counted, html } from "../dom.js";
import { markerIcon } from "../markers.js";
/** @import Canvas from "./canvas.js" */
/** @import { Panel } from "./parts.js" */

const ALWAYS_LISTED = 10; // in a longer legend, styles with no points are left out

/** Each style of the layers that ask for a legend, with its count in words. @param {Panel[]} panels */
export function legendEntries(panels) {
  return panels.flatMap((panel) => panel.layers).filter((layer) => layer.legend).flatMap((layer) => {
    /** @type {Map<string, number>} */
    const totals = new Map();
    for (const [at, { among }] of layer.styles.entries()) totals.set(among, (totals.get(among) ?? 0) + layer.counts[at]);
    return layer.styles
      .map((style, at) => {
        const [count, total] = [layer.counts[at], totals.get(style.among) ?? 0];
        return { layer, style, at, count, total, words: style.among ? `${counted(count)} of ${counted(total)}` : "" };
      })
      .filter(({ count, total }) => count || (total && layer.styles.length <= ALWAYS_LISTED));
  });
}

/** How a panel with very many points shows them just now. @param {Panel} panel */
export function drawnWords({ layers }) {
  const large = layers.find((layer) => layer.styled.length > MOST_MARKERS);
  if (!large) return "";
  if (!large.crowd) return "Every point in view has its own marker.";
  const hasVital = large.styles.some((style, at) => style.vital && !large.hidden.includes(at));
  return `Every point is counted, and shaded by density.${hasVital ? " Crosses stand where that would hide misses." : ""}`;
}

/** @param {HTMLElement} node @param {Canvas} owner */
export function drawLegend(node, owner) {
  const toggles = owner.outbox.listens.has("hide");
  const focused = node.querySelector(":focus")?.getAttribute("data-label");
  const entries = legendEntries(owner.plots.map((plot) => plot.panel)).map((entry) => {
    const { layer, style, at, count, total, words } = entry;
    const hidden = layer.hidden.includes(at);
    const toggle = () => {
      layer.hidden = hidden ? layer.hidden.filter((other) => other !== at) : [...layer.hidden, at];
      owner.outbox.post("hide", layer.hidden);
      owner.judge();
    };
    const facts = { class: "entry", "data-label": style.label, "data-count": count, "data-total": total };
    const button = toggles && { "aria-pressed": !hidden, title: "Hide or show these points", onclick: toggle };
    return html(toggles ? "button" : "span", { ...facts, ...button },
      markerIcon(style.shape, owner.theme.of(style.colour)), style.label, words && html("b", {}, words));
  });
  node.replaceChildren(...entries);
  node.tabIndex = toggles ? -1 : 0; // with no buttons in it, keys could not otherwise scroll it
  entries.find((entry) => entry.dataset.label === focused)?.focus();
}
