from functools import cache

import pytest
from streamlit.components.v2 import manifest_scanner

from ood_ui import crowd

# Each `AppTest` would search every installed package for components.
manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)


@pytest.fixture(scope="module", autouse=True)
def published_studies():
    """`AppTest` sends no cookies, so it is a visitor, who sees only what is published."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OOD_EXPLORER_PUBLISHED", "1")
        yield


@pytest.fixture(autouse=True)
def no_crowd(monkeypatch):
    """Earlier tests' sessions would make one."""
    monkeypatch.setattr(crowd, "_active", crowd.TTLCache(crowd.CROWD, 600))
