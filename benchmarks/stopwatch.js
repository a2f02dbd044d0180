/**
 * Times from the next `trigger` event to the frame after the watched thing has changed.
 * @param {{trigger: string, watched: "ourMap" | "ourView" | "ourGallery" | "plotlyMap" | "plotlyGallery"}} what
 */
({ trigger, watched }) => {
  /** @param {string} key @param {string} selector */
  const inside = (key, selector) =>
    document.querySelector(`.st-key-${key} [data-testid="stBidiComponentIsolated"]`)?.shadowRoot?.querySelector(selector);
  const read = {
    ourMap: () => inside("map-canvas", ".canvas")?.getAttribute("data-alpha"),
    ourView: () => inside("map-canvas", ".surface")?.getAttribute("data-transform"),
    ourGallery: () => inside("gallery", ".pager")?.textContent,
    plotlyMap: () => /** @type {{_fullLayout?: {meta: unknown}} | null} */ (document.querySelector(".js-plotly-plot"))?._fullLayout?.meta,
    plotlyGallery: () => document.querySelector('[data-testid="stText"]')?.textContent,
  }[watched];
  const before = read();
  const frame = () => new Promise(requestAnimationFrame);
  const lap = new Promise((done) =>
    window.addEventListener(trigger, async ({ timeStamp }) => {
      do await frame();
      while ((read() ?? before) === before);
      await frame();
      done((performance.now() - timeStamp) / 1000);
    }, { capture: true, once: true }));
  Object.assign(window, { lap });
}
