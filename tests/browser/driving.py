"""Starts the app on loopback and drives it in Chromium, for the tests and the benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from ood_core.base.folders import TOKEN_VARIABLE
from ood_ui.hosting import HOST_COOKIE
from tests.forking import quick_python

# Every server that this process starts takes it, and so none reads or writes the user's own.
TOKEN = os.environ[TOKEN_VARIABLE] = secrets.token_hex()
PATIENCE = 90_000  # milliseconds; a busy machine is no failure
SCREEN = {"width": 1366, "height": 768}
expect.set_options(timeout=PATIENCE)

_SETTLED = Path(__file__).with_name("settled.js").read_text(encoding="utf-8")
_RESTART = Path(__file__).with_name("restart.js").read_text(encoding="utf-8")

# Without a GPU, a spinner that turns while the page waits takes more time than the page.
_STILL = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`*, ::before, ::after {
    animation-duration: 0s !important; transition-duration: 0s !important; caret-animation: manual;
  }
  [data-testid="stStatusWidgetRunningIcon"] { display: none !important; }`);
  document.adoptedStyleSheets.push(sheet);
}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


_ports = []


def _familiar_port():
    """One that an earlier server had, if it can be: a tab may still hold the app from there."""
    if not (port := next(filter(_is_free, _ports), None)):
        _ports.append(port := free_port())
    return port


def wait_for(port, process, log=None):
    while process.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    if log:
        log.seek(0)
    raise RuntimeError(f"The server stopped: {log.read() if log else process.poll()}")


@contextmanager
def serving(*arguments, port=None, python=None, **environment):
    """Yield the address of a cold `ood-explorer serve ARGUMENTS`."""
    port = port or _familiar_port()
    arguments = ["serve", "--no-browser", "--port", str(port), *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    with tempfile.NamedTemporaryFile("w+") as log:
        command = [python or quick_python(), "-c", "from ood_ui.cli import main; main()"]
        process = subprocess.Popen(command + arguments, env=environment, stdout=log, stderr=log)
        try:
            wait_for(port, process, log)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()
            deadline = time.monotonic() + 10
            while not _is_free(port) and time.monotonic() < deadline:  # a fork ends a little later
                time.sleep(0.02)


@contextmanager
def chromium(light=False):
    """The one on the PATH, or else Playwright's own. `light` has no window's frame and no WebGL."""
    found = (light and shutil.which("chromium-headless-shell")) or shutil.which("chromium")
    # Memory is spent to save time, and no page lives long enough to repay the last compiler.
    engine = "--min-semi-space-size=64 --initial-old-space-size=1024 --no-flush-bytecode"
    flags = ["--disable-gpu", "--disable-software-rasterizer", f"--js-flags={engine} --no-turbofan"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=flags * light)


class Visitor:
    """One fresh browser, which has opened the host's link unless `host` is false.

    `problems` gathers script errors and requests to other hosts.
    """

    def __init__(self, browser, address, dark=False, host=True):
        self.context = browser.new_context(viewport=SCREEN)
        self.context.set_default_timeout(PATIENCE)
        self.context.add_init_script(_STILL)
        self.problems, self.origins, self.lacks_a_script = [], set(), False
        self.new_tab()
        self.start_afresh(address, dark, host)

    def start_afresh(self, address, dark=False, host=True):
        """Forgets all but the app's compiled scripts, which take seconds to load."""
        self.address = address
        self.problems.clear()
        self.context.clear_cookies()
        self.page.set_viewport_size(SCREEN)
        self.page.emulate_media(color_scheme="dark" if dark else "light")
        tools = self.context.new_cdp_session(self.page)
        tools.send("Page.resetNavigationHistory")
        for origin in self.origins:
            tools.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "all"})
        tools.detach()
        if host:
            cookie = {"name": HOST_COOKIE, "value": TOKEN, "domain": "127.0.0.1", "path": "/"}
            self.context.add_cookies([cookie])
        return self

    def leave(self):
        """Ends the session, and keeps one tab for `start_afresh`."""
        self.page, *others = self.context.pages
        for page in others:
            page.close()
        if self.page.evaluate(_RESTART):
            self.page.evaluate("localStorage.clear(), sessionStorage.clear()")
        else:
            self.page.goto("about:blank")

    def new_tab(self):
        """It becomes `page`, the one that is driven."""
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("request", self._check_host)
        self.page.on("requestfailed", self._note_failure)
        return self.page

    def _note_failure(self, request):
        """A page never asks again for a script that it lost, as when its server stopped."""
        self.lacks_a_script |= request.resource_type == "script"

    def _check_host(self, request):
        here = "http://127.0.0.1:", "http://localhost:"
        if request.url.startswith(here):
            self.origins.add("/".join(request.url.split("/")[:3]))
        elif request.url.startswith("http"):
            self.problems.append(f"A request to {request.url}")

    def start(self, path):
        """A new session at that address. A tab that holds the app does not load it again."""
        address = path if path.startswith("http") else self.address + path
        if self.lacks_a_script or not self.page.evaluate(_RESTART, address):
            self.lacks_a_script = False
            self.page.goto(address)
        return self

    def open(self, path):
        return self.start(path).settle()

    def turn_to(self, path):
        """As Back and Forward do, which keeps the session."""
        self.page.evaluate("(path) => history.pushState({}, '', path)", path)
        self.page.evaluate("dispatchEvent(new PopStateEvent('popstate'))")
        return self.settle()

    def settle(self):
        shown = self.page.evaluate(_SETTLED, PATIENCE)
        assert not shown and not self.problems, [*shown, *self.problems]
        return self

    def choose(self, label, option):
        """Pick from a select box or a multi-select."""
        box = self.page.get_by_role("combobox", name=label)
        box.click()
        box.fill(option)
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Escape")
        return self.settle()

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()
        return self.settle()

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).first.click()
        return started.value.path().read_bytes()

    def canvas(self, key):
        return Canvas(self, key)


class Canvas:
    def __init__(self, visitor, key):
        self.visitor, self.mouse = visitor, visitor.page.mouse
        self.node = visitor.page.locator(f".st-key-{key}")

    def pixel(self, x, y, panel=0):
        """Where on the screen a place in the data's units is."""
        surface = self.node.locator(".surface").nth(panel)
        surface.scroll_into_view_if_needed()
        x0, kx, y0, ky = map(float, surface.get_attribute("data-transform").split(","))
        box = surface.bounding_box()
        return box["x"] + x0 + kx * float(x), box["y"] + y0 + ky * float(y)

    def drag(self, places, panel=0):
        first, *rest = (self.pixel(x, y, panel) for x, y in places)
        self.mouse.move(*first)
        self.mouse.down()
        for pixel in rest:
            self.mouse.move(*pixel, steps=3)
        self.mouse.up()
        self.visitor.settle()

    def slide(self, percent):
        """Set the false-alarm rate to a whole percentage."""
        self.node.get_by_role("slider", name="False-alarm rate").fill(str(percent + 2))
        self.visitor.settle()

    def counts(self, panel=None):
        """`{label: (count, total)}` from the legend, or from one panel's tallies."""
        tallies = self.node.locator("figure").nth(panel or 0).locator(".tally")
        found = self.node.locator(".entry") if panel is None else tallies
        facts = found.evaluate_all("nodes => nodes.map((node) => ({ ...node.dataset }))")
        return {fact["label"]: (int(fact["count"]), int(fact["total"])) for fact in facts}
