"""A server forked from a process that has imported the large libraries, but none of our code."""

import gc
import multiprocessing
import os
import sys
import tempfile
from types import ModuleType

import pytest

LIBRARIES = [
    *("numpy", "pandas", "pyarrow.parquet", "scipy.stats", "sklearn.linear_model", "torch"),
    *("plotly.graph_objects", "pydantic.main", "streamlit.web.cli", "typer", "uvicorn", "pytest"),
]
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(LIBRARIES)


class ForkedServer(_CONTEXT.Process):
    """`ood-explorer ARGUMENTS`, with as much of `Popen` as the tests use."""

    def __init__(self, arguments, environment, log):
        super().__init__()
        self.order = arguments, environment, log
        with pytest.MonkeyPatch.context() as patch:
            # The child would run `__main__` again, which after an AppTest is a page.
            patch.setitem(sys.modules, "__main__", ModuleType("__main__"))
            self.start()

    def run(self):
        gc.freeze()
        arguments, environment, log = self.order
        os.environ.clear()
        os.environ.update(environment)
        tempfile.tempdir = None
        for stream in (1, 2):
            os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
        sys.argv = ["ood-explorer", *arguments]
        from ood_ui.cli import main

        main()

    def poll(self):
        return self.exitcode

    def wait(self):
        self.join()
