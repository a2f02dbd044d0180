"""The shipped notebook, in a real kernel, and the app that it shows, in a real browser."""

import socket
import time
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

from ood_core import open_study
from tests.browser.driving import Visitor
from tests.forking import quick_python

NOTEBOOK = Path(__file__).parents[2] / "docs" / "notebook.ipynb"


def test_the_notebook_runs_and_shows_its_study(browser, tmp_path):
    notebook = nbformat.read(NOTEBOOK, 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace('out="mine"', 'out="mine", layouts=False')
    client = NotebookClient(notebook, startup_timeout=300)
    client.km = client.create_kernel_manager()
    client.km.kernel_spec.argv[0] = quick_python()
    with client.setup_kernel(cwd=str(tmp_path)):
        for number, cell in enumerate(notebook.cells):
            client.execute_cell(cell, number)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        [shown] = [each.data for each in outputs if each.output_type == "display_data"]
        address = shown["text/plain"]
        assert f'<iframe src="{address}"' in shown["text/html"]

        visitor = Visitor(browser, address.partition("/map")[0], host=False).open(address)
        expect(visitor.page.get_by_role("combobox", name="Study")).to_have_value("mine")
        visitor.page.wait_for_function(
            "picture => picture.naturalWidth === 8",
            arg=visitor.page.locator("img[src*='/pictures/']").first.element_handle(),
        )
        visitor.open("/picture?study=mine&noise=60")  # which runs the kernel's own model
        expect(visitor.page.locator(".explained .said")).to_be_visible()
        expect(visitor.page.get_by_role("combobox", name="Study")).to_have_value("mine")
        visitor.open("/threshold")
        expect(visitor.page.get_by_text("model=net")).to_be_visible()
        visitor.context.close()

    study = open_study(tmp_path / "mine")
    assert study.accuracy.share > 0.9 and study.ood_sets == ["unknown", "night"]
    assert study.verdicts().flagged[study.test_rows("night")].mean() > 0.9
    assert "Warning" not in "".join(each.get("text", "") for each in outputs)
    assert "True" in outputs[-1].data["text/plain"].splitlines()[-1]
    with pytest.raises(OSError):  # the app has ended with the kernel
        for _ in range(100):
            socket.create_connection(("127.0.0.1", urlsplit(address).port)).close()
            time.sleep(0.1)
