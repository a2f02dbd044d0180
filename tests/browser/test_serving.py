"""Every page by its URL on a cold server, and the ways of hosting it."""

import asyncio
import shutil
import sys
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from ood_core import open_study
from ood_ui.navigation import PAGES
from tests.browser.driving import free_port, serving


@pytest.mark.parametrize(
    ("name", "pictures"), [*((name, False) for name in PAGES), ("feature_map", True)]
)
def test_a_deep_link_opens_its_page_on_a_cold_server(visit, needs_data, tmp_path, name, pictures):
    if pictures:
        needs_data("cifar10_test")
    # With pictures, in a new interpreter that has imported no library either.
    how = {"python": sys.executable} if pictures else {"OOD_EXPLORER_DATA": tmp_path}
    with serving(**how) as address:
        page = visit(f"/{PAGES[name].path}", at=address).page
        expect(page).to_have_title(PAGES[name].title)
        expect(page.get_by_role("heading", level=1)).to_contain_text("?")
        expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)


@contextmanager
def proxying(address, prefix):
    """A proxy on loopback that, like a shared one, passes on only what is under `prefix`."""
    port, loop = free_port(), asyncio.new_event_loop()

    async def pipe(reader, writer):
        while data := await reader.read(2**16):
            if data.startswith(b"GET /") and not data.startswith(f"GET {prefix}".encode()):
                strays.append(data.split()[1])
                break
            writer.write(data)
        writer.close()

    async def forward(reader, writer):
        back, out = await asyncio.open_connection("127.0.0.1", int(address.rpartition(":")[2]))
        await asyncio.gather(pipe(reader, out), pipe(back, writer), return_exceptions=True)

    strays = []
    threading.Thread(target=loop.run_forever, daemon=True).start()
    starting = asyncio.start_server(forward, "127.0.0.1", port)
    server = asyncio.run_coroutine_threadsafe(starting, loop).result()
    yield f"http://127.0.0.1:{port}", strays
    loop.call_soon_threadsafe(server.close)


def test_behind_a_proxy_under_a_sub_path_with_uploads_off(visit):
    with (
        serving("--base-path", "/class/ood", "--read-only") as address,
        proxying(address, "/class/ood") as (proxy, strays),
    ):
        visitor = visit("/class/ood/", at=proxy)
        expect(visitor.canvas("idea").node.locator(".surface")).to_be_visible()
        visitor.open("/class/ood/map?study=fashion").canvas("map-canvas").slide(10)
        assert visitor.page.url.startswith(f"{proxy}/class/ood/map?")
        image = visitor.page.locator(".tile img").first
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") == 28
        assert not strays
        visitor.open("/class/ood/data")
        expect(visitor.page.get_by_test_id("stFileUploader")).to_have_count(0)


def test_two_servers_share_a_studies_folder_and_write_nothing_there(visit, tmp_path):
    shutil.copytree(open_study("moons").folder, tmp_path / "ours")

    def files():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    before = files()
    with serving(tmp_path, "--read-only") as first, serving(tmp_path, "--read-only") as second:
        visitors = [visit("/map", at=address) for address in (first, second)]
        for visitor in visitors:
            visitor.canvas("map-canvas").slide(12)
            assert "study=ours" in visitor.page.url
        assert (
            visitors[0].canvas("map-canvas").counts() == visitors[1].canvas("map-canvas").counts()
        )
        assert files() == before

        next(tmp_path.glob("ours/view-*/neighbours.npz")).write_bytes(b"cut short")
        visitors[0].open("/missed")
        expect(visitors[0].page.get_by_text("missing or damaged")).to_be_visible()
