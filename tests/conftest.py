import gc
import logging
import os
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import pytest

from ood_core.base.folders import data_folder
from tests.forking import forking

# The data folder lies inside the cache by default, so pin it before the cache is moved.
os.environ["OOD_EXPLORER_DATA"] = str(data_folder())

# torch writes out every graph that it exports if this logger has a handler, and pytest adds one.
logging.getLogger("torch.__trace").addHandler = lambda handler: None


def pytest_configure(config):
    if sys.platform == "linux" and not hasattr(config, "workerinput"):
        config.add_cleanup((stack := ExitStack()).close)
        stack.enter_context(forking(stack.enter_context(TemporaryDirectory())))


def pytest_collection_modifyitems(items):
    """The core's short tests come last, so that the workers end together."""
    items.sort(key=lambda item: item.nodeid.startswith("tests/core/"))


def pytest_collection_finish():
    """Or each full collection of garbage walks all that the tests import."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests never read or write the user's cache, nor their record of trusted code."""
    os.environ["OOD_EXPLORER_STATE"] = str(tmp_path_factory.mktemp("state"))
    os.environ["OOD_EXPLORER_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def needs_data():
    """`needs_data("cifar10_test")` skips the test unless those sets are in the data folder."""

    def check(*names):
        if absent := [name for name in names if not (data_folder() / f"{name}.npz").exists()]:
            pytest.skip(f"The data folder {data_folder()} lacks {', '.join(absent)}.")

    return check
