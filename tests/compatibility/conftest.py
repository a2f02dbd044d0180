"""Two promises: what the released user docs show keeps working, and what users stored opens whole.

The tests use released surfaces alone: the executable, the public names of `ood_core`, and the app's
addresses. They allow additions, and pin no wording. One changes only by an upgrade step that the
changelog gives. Releases wrote `stored/`, from made-up data: add to it, never remake it.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex

import pandas as pd
import pytest

from ood_core.base.folders import TOKEN_VARIABLE
from tests.browser.driving import Visitor, chromium
from tests.forking import quick_python

STORED = Path(__file__).parent / "stored"
EXECUTABLE = shutil.which("ood-explorer", path=Path(sys.executable).parent)
PATIENCE = 120  # seconds; a busy machine is no failure
NOTICE = "stale or mangled"

_TEXT = """() => {
  const words = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return [node.data];
    if (["STYLE", "SCRIPT", "NOSCRIPT"].includes(node.nodeName.toUpperCase())) return [];
    return [...(node.shadowRoot?.childNodes ?? []), ...node.childNodes].flatMap(words);
  };
  return words(document.body).join(" ").replace(/\\s+/g, " ");
}"""
_AT_REST = '[data-test-script-state="notRunning"] [data-testid="stElementContainer"]'


@pytest.fixture(scope="module", autouse=True)
def empty_data_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OOD_EXPLORER_DATA", str(tmp_path_factory.mktemp("data")))
        patch.setenv("OOD_EXPLORER_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv(TOKEN_VARIABLE, token_hex())
        yield


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A copy of `stored/`, with the zip file unpacked as `zipped/study`."""
    copy = shutil.copytree(STORED, tmp_path_factory.mktemp("released") / "stored")
    shutil.unpack_archive(copy / "zipped" / "study.zip", copy / "zipped")
    return copy


@pytest.fixture(scope="session")
def run():
    """`run("report", study)` returns what the command printed."""

    def command(*arguments, cwd=None, fails=False):
        done = subprocess.run(
            [quick_python(), EXECUTABLE, *map(str, arguments)],
            cwd=cwd,
            env=os.environ | {"PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
            timeout=5 * PATIENCE,
        )
        assert bool(done.returncode) == fails and "Traceback" not in done.stderr, done.stderr
        return done.stdout

    return command


@pytest.fixture(scope="session")
def assert_as_released():
    """Compares a table with a stored one. It may have gained columns, and a report lines."""

    def compare(table, name, combination=False, tolerance=1e-4):
        released = pd.read_parquet(STORED / f"{name}.parquet")
        assert [each for each in table if each in released] == list(released)
        table = table[list(released)]
        if "is_ood" in released:
            table, released = (each.astype({"is_ood": "boolean"}) for each in (table, released))
        if "ood_set" in released:
            keys = ["ood_set", "detector", "fitted_on"]
            table = table.merge(released[keys], on=keys)
        if combination:  # which rows it flags is promised, and not through which kind
            table, released = (
                each.assign(verdict=each["verdict"] != "none") for each in (table, released)
            )
        pd.testing.assert_frame_equal(
            table.reset_index(drop=True),
            released,
            check_dtype=False,
            check_categorical=False,
            rtol=tolerance,
            atol=tolerance,
        )

    return compare


@contextmanager
def _serving(log, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = ["--no-browser", "--host", "127.0.0.1", "--port", port]
    with log.open("w") as file:
        process = subprocess.Popen(
            [quick_python(), EXECUTABLE, "serve", *map(str, [*arguments, *flags])],
            stdout=file,
            stderr=file,
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while not _listens(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.fixture(scope="module")
def serve(tmp_path_factory, empty_data_folder):
    """`serve(*arguments)` returns the address of a server that lasts as long as the module."""
    with ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(
            _serving(tmp_path_factory.mktemp("server") / "log", *arguments)
        )


class Tab:
    def __init__(self, page):
        self.page = page

    def text(self):
        return self.page.evaluate(_TEXT)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert not self.page.get_by_test_id("stException").count(), self.text()
            assert time.monotonic() < deadline, self.text()
            self.page.wait_for_timeout(100)

    def shows(self, *facts):
        """Wait until the page is at rest with every fact on it, and none inside a longer number."""

        def shown():
            text = self.text() if self.page.locator(_AT_REST).count() else None
            return text and all(_holds(text, fact) for fact in facts)

        self.until(shown)
        assert not self.page.get_by_test_id("stException").count(), self.text()
        assert NOTICE not in self.text()
        return self


def _holds(text, fact):
    return re.search(rf"(?<!\d)(?<!\d[.,]){re.escape(fact)}(?![.,]?\d)", text)


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright holds this thread's event loop while it runs."""
    with chromium(light=True) as launched:
        yield launched


@pytest.fixture(scope="module")
def visitor(browser):
    """Shared by a module's tests, so that Streamlit's scripts load once."""
    return Visitor(browser, "", host=False)


@pytest.fixture
def visit(visitor):
    """`visit(address)` opens it in a fresh browser, whose localStorage holds `kept`, if given."""

    def open_tab(address, kept=None):
        visitor.start_afresh("", host=False)
        if kept:
            visitor.start(address).leave()
            visitor.page.evaluate("(kept) => Object.assign(localStorage, kept)", kept)
        return Tab(visitor.start(address).page)

    yield open_tab
    visitor.leave()
