/** What a page cuts off: words wider than their box, and with `edges` "all", what lies below the screen. */
(edges) => {
  const all = (root) => [...root.querySelectorAll("*")].flatMap((node) => [node, ...(node.shadowRoot ? all(node.shadowRoot) : [])]);
  const seen = all(document.querySelector('[data-testid="stMain"]')).filter((node) => node.checkVisibility({ opacityProperty: true, visibilityProperty: true }));
  const words = seen.filter((node) => node.matches("p, li, h1, figcaption, button, text") && node.textContent.trim());
  const clipped = (node) => {
    const box = node.getBoundingClientRect();
    for (let parent = node; parent; parent = parent.parentElement ?? parent.getRootNode().host) {
      if (getComputedStyle(parent).overflowX === "visible" || (parent === node && node.matches("text"))) continue;
      const room = parent.getBoundingClientRect();
      if (box.right > room.right + 2 || box.left < room.left - 2 || (parent === node && node.scrollWidth > node.clientWidth + 1)) return true;
      if (parent.matches("svg") && (box.top < room.top - 3 || box.bottom > room.bottom + 3)) return true;
    }
    return false;
  };
  const below = (node) => edges === "all" && node.getBoundingClientRect().bottom > innerHeight;
  const plots = seen.filter((node) => node.matches(".surface, .js-plotly-plot, img"));
  return [...words, ...plots].filter((node) => clipped(node) || below(node))
    .map((node) => `${clipped(node) ? "clipped" : Math.round(node.getBoundingClientRect().bottom)}: ${node.textContent.slice(0, 30) || node.tagName}`);
}
