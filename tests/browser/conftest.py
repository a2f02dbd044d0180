import pytest

from tests.browser.driving import Visitor, chromium, serving


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright holds this thread's event loop while it runs."""
    with chromium(light=True) as launched:
        yield launched


@pytest.fixture(scope="session")
def server(own_cache):
    with serving() as address:
        yield address


@pytest.fixture(scope="session")
def bare_server(own_cache, tmp_path_factory):
    """One whose data folder is empty."""
    with serving(OOD_EXPLORER_DATA=tmp_path_factory.mktemp("no-data")) as address:
        yield address


@pytest.fixture(scope="module")
def idle(browser):
    """Visitors whose tests have ended."""
    return []


@pytest.fixture
def visit(browser, idle, request):
    """`visit("/map")` opens a page in a fresh browser, on `server` unless `at` names another.

    A later test gets the same tab, wiped, unless it is `tampered` with, as by a route.
    """
    visitors = []

    def open_page(path, at=None, dark=False, host=True, tampered=False):
        place = at or request.getfixturevalue("server"), dark, host
        is_spared = idle and not tampered
        visitor = idle.pop().start_afresh(*place) if is_spared else Visitor(browser, *place)
        visitors.append((visitor, tampered))
        return visitor.open(path)

    yield open_page
    for visitor, tampered in reversed(visitors):
        if tampered or visitor.context.pages != [visitor.page]:
            visitor.context.close()
        else:
            visitor.page.goto("about:blank")
            idle.append(visitor)
