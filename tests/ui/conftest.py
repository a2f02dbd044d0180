import pytest


@pytest.fixture(scope="module", autouse=True)
def published_studies():
    """`AppTest` sends no cookies, so it is a visitor, who sees only what is published."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OOD_EXPLORER_PUBLISHED", "1")
        yield
