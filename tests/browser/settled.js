/** Waits until the script has finished, every component has drawn, and that has held a moment. Returns the exceptions shown. */
async (patience) => {
  const all = (id) => [...document.querySelectorAll(`[data-testid="${id}"]`)];
  const busy = (root) => root.querySelector('[aria-busy="true"], [data-testid="stSkeleton"]');
  const drawn = ({ shadowRoot }) => shadowRoot?.querySelector("[aria-busy]") && !busy(shadowRoot);
  const idle = () => document.querySelector('[data-test-script-state="notRunning"] [data-testid="stElementContainer"]')
    && !busy(document) && all("stBidiComponentIsolated").every(drawn);
  const start = Date.now();
  for (let quiet = 0; quiet < 8; quiet = idle() ? quiet + 1 : 0) {
    if (Date.now() - start > patience) throw new Error("The page never came to rest.");
    await new Promise((done) => setTimeout(done, 60));
  }
  return all("stException").map((node) => node.innerText);
}
