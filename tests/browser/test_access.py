"""Who may see and change what: the host, who has the link, and visitors."""

import http.client
import shutil
import socket
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from ood_core import open_study
from ood_ui.hosting import HOST_COOKIE
from tests.browser.driving import TOKEN, Visitor, serving

PATHS = ("/", "/map", "/_stcore/health", "/api/scripts/widgets/dom.js")


@pytest.fixture(scope="module")
def secret(tmp_path_factory):
    return shutil.copytree(open_study("moons").folder, tmp_path_factory.mktemp("own") / "secret")


@pytest.fixture(scope="module")
def private(own_cache, secret, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    shutil.copytree(secret, cache / "studies" / "rebuilt")
    with serving(secret, OOD_EXPLORER_DATA=cache / "data", OOD_EXPLORER_CACHE=cache) as address:
        yield address


def reply(address, path, name, **headers):
    """From our own server on loopback, asked for under that name."""
    with closing(http.client.HTTPConnection(urlsplit(address).netloc)) as connection:
        connection.request("GET", path, headers={"Host": name, **headers})
        return connection.getresponse()


def takes_a_websocket(address, name):
    with (
        socket.create_connection(("127.0.0.1", urlsplit(address).port)) as line,
        suppress(InvalidStatus),
        connect(f"ws://{name}/_stcore/stream", sock=line, proxy=None),
    ):
        return True
    return False


@pytest.mark.parametrize(
    ("name", "is_ours"),
    [
        *((name, True) for name in ("localhost:9000", "127.0.0.1", "[::1]:8501")),
        *((name, False) for name in ("other.example", "localhost.other.example:8501")),
    ],
)
def test_a_private_server_answers_to_this_computers_names_alone(private, name, is_ours):
    assert {reply(private, path, name).status for path in PATHS} == {200 if is_ours else 403}
    assert takes_a_websocket(private, name) == is_ours


def test_the_link_works_under_any_name_and_a_wrong_token_gains_nothing(private):
    right, wrong = (
        reply(private, f"/map?study=a&token={token}&row=b", "tunnel.example")
        for token in (TOKEN, "guess")
    )
    assert right.headers["location"] == wrong.headers["location"] == "./map?study=a&row=b"
    assert "set-cookie" not in wrong.headers and "HttpOnly" in right.headers["set-cookie"]
    cookie = right.headers["set-cookie"].partition(";")[0]
    assert reply(private, "/", "tunnel.example", Cookie=cookie).status == 200
    assert reply(private, "/", "tunnel.example", Cookie=f"{HOST_COOKIE}=guess").status == 403


def test_only_the_link_opens_the_hosts_studies_and_no_view_passes_it_on(visit, private):
    visitor = visit("/map?study=secret", private, host=False)
    page, picker = visitor.page, visitor.page.get_by_role("combobox", name="Study")
    expect(page.get_by_test_id("stAlert").first).to_contain_text("open the link that it printed")
    for name in ("secret", "rebuilt"):
        picker.fill(name)
        expect(page.get_by_text("No results")).to_be_visible()

    visitor.open(f"/missed?study=secret&token={TOKEN}")
    expect(picker).to_have_value("secret")
    report = visitor.press("Export").download("HTML report").decode()
    assert "study=secret" in report and TOKEN not in report + page.url + page.content()
    expect(visitor.open("/map?study=rebuilt").page.get_by_text("is not here")).to_have_count(0)


def test_a_published_study_is_read_and_marked_but_not_changed(visit, secret, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in secret.rglob("*")}
    names = {"STREAMLIT_SERVER_ALLOWED_HOSTS": "127.0.0.1 class.example"}
    with serving(secret, "--shared", OOD_EXPLORER_DATA=tmp_path, **names) as address:
        for name, status in {"class.example": 200, "other.example": 400}.items():
            assert {reply(address, path, name).status for path in PATHS} == {status}
        visitor = visit("/threshold?study=secret&pick=knn", address, host=False)
        expect(visitor.page.get_by_text("Only the host can change this study")).to_be_visible()
        expect(visitor.page.get_by_role("button", name="Save in the study")).to_have_count(0)
        assert str(secret) not in visitor.page.content()
        mark_and_reload(visitor)
    assert {path: path.stat().st_mtime_ns for path in secret.rglob("*")} == before


def mark_and_reload(visitor):
    tile = visitor.open("/missed?study=secret").page.locator(".tile").first
    tile.focus()
    visitor.page.keyboard.press("o")
    visitor.open(visitor.settle().page.url)
    expect(visitor.page.locator('.cell[data-mark="outlier"]')).to_have_count(1)


def test_marks_outlast_a_reload_on_a_read_only_server_that_can_store_nothing(
    visit, secret, tmp_path
):
    (tmp_path / "uploads").touch()
    flags = "--read-only", "--shared"
    with serving(secret, *flags, OOD_EXPLORER_DATA=tmp_path, TMPDIR=tmp_path) as address:
        mark_and_reload(visit("/glossary", address, host=False))
        other = visit("/missed?study=secret", address, host=False).page
        expect(other.locator('.cell[data-mark="outlier"]')).to_have_count(0)
    assert not (secret / "marks.csv").exists()


def test_show_works_in_a_frame_on_another_site_and_starts_a_browser_without_the_token(
    browser, secret, monkeypatch, request
):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    app = open_study(secret).show()

    class Notebook(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f'<html><iframe width=1200 height=700 src="{app.url}">'.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Notebook) as notebook:
        Thread(target=notebook.serve_forever, daemon=True).start()
        try:
            link = urlsplit(opened[0])
            replies = [reply(app.url, f"/?{link.query}", "localhost") for _ in range(2)]
            assert TOKEN not in link.query
            assert ["set-cookie" in each.headers for each in replies] == [True, False]
            page = Visitor(browser, "", host=False).page
            request.addfinalizer(page.context.close)
            page.goto(f"http://127.0.0.1:{notebook.server_port}")
            picker = page.frame_locator("iframe").get_by_role("combobox", name="Study")
            expect(picker).to_have_value("secret")
        finally:
            notebook.shutdown()
            app.stop()
