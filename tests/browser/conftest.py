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


@pytest.fixture
def visit(browser, request):
    """`visit("/map")` opens a page in a fresh browser, on `server` unless `at` names another."""
    visitors = []

    def open_page(path, at=None, dark=False, host=True):
        visitors.append(Visitor(browser, at or request.getfixturevalue("server"), dark, host))
        return visitors[-1].open(path)

    yield open_page
    for visitor in visitors:
        visitor.context.close()
