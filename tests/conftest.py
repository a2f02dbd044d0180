import gc
import logging
import os
import sys
from contextlib import ExitStack
from functools import cache
from tempfile import TemporaryDirectory
from unittest import mock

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


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Or each full collection of garbage walks all that the tests import."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    """The core's short tests come last, so that the workers end together."""
    items.sort(key=lambda item: item.nodeid.startswith("tests/core/"))


def pytest_collection_finish():
    """Each export to ONNX would spend a second on listing the same operators."""
    if "transformers" in sys.modules:  # as in a run of everything; a short one need not wait
        from torch.onnx._internal.exporter._registration import ONNXRegistry

        ONNXRegistry.from_torchlib = staticmethod(cache(ONNXRegistry.from_torchlib))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests never read or write the user's cache, nor their record of trusted code."""
    os.environ["OOD_EXPLORER_STATE"] = str(tmp_path_factory.mktemp("state"))
    os.environ["OOD_EXPLORER_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def no_maps_in_the_background():
    """A process that nobody waits for would compile UMAP for minutes, and outlive the tests."""
    with mock.patch("ood_core.study.layout_jobs.detach"):
        yield


@pytest.fixture(scope="session")
def needs_data():
    """`needs_data("cifar10_test")` skips the test unless those sets are in the data folder."""

    def check(*names):
        if absent := [name for name in names if not (data_folder() / f"{name}.npz").exists()]:
            pytest.skip(f"The data folder {data_folder()} lacks {', '.join(absent)}.")

    return check
