/**
 * Ends the app in this tab and, given an address, starts it anew there, in a new session.
 * It has a reload's effect at a third of the cost, since the scripts stay loaded and compiled.
 * Returns false if the tab holds no app, or one from another place.
 */
async (address) => {
  const root = document.getElementById("root");
  const key = Object.keys(root ?? {}).find((name) => name.startsWith("__reactContainer"));
  const folder = (url) => new URL(".", url).href;
  if (!key || (address && folder(address) !== folder(location.href))) return false;

  // Streamlit keeps no handle on its React root, but any class component's updater can reach it.
  const tree = root[key].stateNode, running = tree.current.memoizedState.element;
  const updaterIn = (fiber) => fiber && (fiber.stateNode?.updater ?? updaterIn(fiber.child) ?? updaterIn(fiber.sibling));
  tree.app ??= { element: running, updater: updaterIn(tree.current) };
  const render = (element) => new Promise((done) =>
    tree.app.updater.enqueueSetState({ _reactInternals: tree.current }, { element }, done));
  await render(null);

  // Our own scripts mark and watch the body.
  const body = document.createElement("body");
  body.append(...document.body.childNodes);
  document.body.replaceWith(body);
  document.title = "";
  if (!address) return true;

  const { ok, url } = await fetch(address, { headers: { accept: "text/html" } }); // cookies and redirects
  if (!ok) throw new Error(`The server refuses ${address}`);
  history[running && url !== location.href ? "pushState" : "replaceState"]({}, "", url);
  await render(tree.app.element);
  return true;
}
