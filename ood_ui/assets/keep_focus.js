/** When a change takes away the control that has the keyboard's focus, it goes to its successor. */
if (!document.body.dataset.keepsFocus) {
  document.body.dataset.keepsFocus = "true";
  /** @type {HTMLElement[]} the control that a key was last pressed on, then all that holds it */
  let path = [];
  addEventListener("keydown", (event) => { path = event.composedPath().filter((node) => node instanceof HTMLElement); }, true);
  for (const name of ["pointerdown", "popstate"]) addEventListener(name, () => { path = []; }, true);
  new MutationObserver(() => {
    const [control] = path;
    if (!control || (control.isConnected && !control.matches(":disabled"))) return;
    if (![document.body, control].some((node) => node === document.activeElement)) return;
    const holder = path.slice(1).find((node) => node.isConnected);
    const key = path.flatMap((node) => [...node.classList]).find((name) => name.startsWith("st-key-"));
    const twins = key ? document.querySelectorAll(`.${CSS.escape(key)} ${control.localName}:enabled`) : [];
    const twin = [...twins].find((node) => node.ariaLabel === control.ariaLabel && node.textContent === control.textContent);
    // Never a neighbour, which a held Enter would press: from what held it, Tab goes on.
    if (!twin && holder && !holder.hasAttribute("tabindex")) holder.tabIndex = -1;
    /** @type {HTMLElement | undefined} */ (twin ?? holder)?.focus({ preventScroll: true });
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["disabled"] });
}
