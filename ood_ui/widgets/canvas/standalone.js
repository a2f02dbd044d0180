/** Draws the canvas of a saved page. Python's side is `canvas/mounting.py`. */
import Canvas from "./canvas.js";

const parent = /** @type {ShadowRoot} */ (document.getElementById("canvas")?.shadowRoot);
const message = JSON.parse(document.getElementById("canvas-message")?.textContent ?? "");
new Canvas(parent).update({ ...message, handled: 0, listens: ["hide"] }, () => {});
