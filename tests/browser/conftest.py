import pytest

from tests.browser.driving import Visitor, chromium, serving

MOST_IDLE = 6


@pytest.fixture(scope="package")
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


@pytest.fixture(scope="package")
def idle(browser):
    """Visitors whose tests have ended."""
    return []


@pytest.fixture
def visit(browser, idle, request):
    """`visit("/map")` opens a page in a fresh browser, on `server` unless `at` names another.

    A later test gets the same tab, wiped, unless it is `tampered` with, as by a route.
    Without `settle`, it does not wait for the page to come to rest.
    """
    visitors = []

    def open_page(path, at=None, dark=False, host=True, tampered=False, settle=True):
        address = at or request.getfixturevalue("server")
        if not tampered and (spare := [each for each in idle if each.address == address]):
            idle.remove(visitor := spare[-1])
            visitor.start_afresh(address, dark, host)
        else:
            visitor = Visitor(browser, address, dark, host)
        visitors.append((visitor, tampered))
        return visitor.open(path) if settle else visitor.start(path)

    yield open_page
    for visitor, tampered in reversed(visitors):
        if tampered or not visitor.context.pages:
            visitor.context.close()
        else:
            visitor.leave()
            idle.append(visitor)
    while len(idle) > MOST_IDLE:
        idle.pop(0).context.close()
