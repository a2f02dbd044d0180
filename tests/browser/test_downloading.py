"""The app, with every download pointed at a mirror on loopback."""

import os
import pickle
import subprocess

import pytest
from playwright.sync_api import expect

from tests.browser.driving import free_port, wait_for
from tests.forking import quick_python
from tests.mirror import CONTENTS, mirroring

SERVE = """
import pickle, sys
from ood_core.shipped import downloading
from ood_ui.cli import main
downloading.ARCHIVES = pickle.load(sys.stdin.buffer)
main()
"""
LAST_OF_MNIST = "t10k-labels-idx1-ubyte.gz"


@pytest.fixture
def mirrored(own_cache, tmp_path, monkeypatch):
    port = free_port()
    command = [quick_python(), "-c", SERVE, "serve", "--no-browser", "--port", str(port)]
    with mirroring(monkeypatch) as mirror:
        environment = os.environ | {"OOD_EXPLORER_DATA": str(tmp_path)}
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
            try:
                pickle.dump(mirror.archives, process.stdin)
                process.stdin.flush()
                wait_for(port, process)
                yield mirror, f"http://127.0.0.1:{port}"
            finally:
                process.kill()


def test_a_download_is_shared_outlives_its_page_and_can_be_finished_by_hand(visit, mirrored):
    mirror, address = mirrored
    mirror.faults = {LAST_OF_MNIST: "stalled"}
    first = visit("/missed?study=mnist", at=address)
    first.page.get_by_text("Use an archive that you have").click()
    link = first.page.get_by_role("link", name=LAST_OF_MNIST).first
    assert link.get_attribute("href").startswith(mirror.address)
    first.page.get_by_role("button", name="Download the pictures").click()
    expect(first.page.get_by_text("Downloading MNIST (1 of 2)")).to_be_visible()
    first.context.close()

    page = visit("/missed?study=mnist", at=address, settle=False).page
    expect(page.get_by_text("Downloading MNIST (1 of 2)")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Download the pictures")).to_be_visible()
    mirror.faults.clear()
    kmnist_labels = next(key for key, held in mirror.files.items() if held == CONTENTS["KMNIST"][1])
    mirror.files[kmnist_labels] = b"something else"
    page.get_by_role("button", name="Download the pictures").click()
    expect(page.get_by_text("Could not download KMNIST")).to_be_visible()
    expect(page.get_by_text("To download:")).to_have_text("To download: KMNIST, 3 MB.")
    assert [name for _, name, _ in mirror.asked].count("train-images-idx3-ubyte.gz") == 1

    page.get_by_text("Use an archive that you have").click()
    box, kind = page.locator("input[type=file]"), {"mimeType": "application/gzip"}
    box.set_input_files({"name": "notes.gz", "buffer": b"notes", **kind})
    expect(page.get_by_text("notes.gz is none of the archives")).to_be_visible()
    box.set_input_files({"name": "labels.gz", "buffer": CONTENTS["KMNIST"][1], **kind})
    expect(page.get_by_text("kmnist_test: 0 of 10,000 pictures")).to_be_visible()
    expect(page.get_by_text("To download:")).to_have_count(0)
