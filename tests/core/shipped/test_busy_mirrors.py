from email.utils import formatdate

import numpy as np
import pytest

from ood_core import ExplorerError
from ood_core.rows.public_sets import load_image_set
from ood_core.shipped import downloading, transfer
from tests.mirror import COLOUR, TEST, VOTES, mirroring, written


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("OOD_EXPLORER_DATA", str(tmp_path))
    with mirroring(monkeypatch) as server:
        yield server


@pytest.fixture(autouse=True)
def slept(monkeypatch):
    monkeypatch.setattr(transfer, "sleep", (seconds := []).append)
    return seconds


def download(name, *progress):
    downloading.download(downloading.needed([name]), *progress)


@pytest.mark.parametrize(
    ("replies", "seconds"),
    [
        ([(429, "7"), (503, "3")], 10),
        ([(503, None), (429, "soon"), (503, "-1")], 2 + 4 + 8),
        ([(429, "Wed, 21 Oct 2015 07:28:00 GMT")], 0),
    ],
)
def test_a_busy_mirror_is_waited_for(mirror, slept, replies, seconds):
    mirror.busy = [*replies]
    download("svhn_test")
    np.testing.assert_array_equal(load_image_set("svhn_test").images, COLOUR[TEST])
    assert sum(slept) == seconds
    assert [host for host, *_ in mirror.asked] == ["first"] * (len(replies) + 1)


def test_a_date_is_waited_for_and_the_wait_can_be_cancelled(mirror, slept, monkeypatch):
    monkeypatch.setattr(transfer, "time", lambda: 10**9)
    mirror.busy = [(503, formatdate(10**9 + 40, usegmt=True)), (429, "60")]

    def cancel(task, done):
        if sum(slept) == 45:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        download("svhn_test", cancel)
    assert len(mirror.asked) == 2


def test_a_mirror_that_stays_busy_or_asks_too_much_is_left(mirror, slept):
    mirror.busy = [(429, "86400"), *[(503, "1")] * 99]
    with pytest.raises(ExplorerError, match=r"is busy \(error 429\).* is busy \(error 503\)"):
        download("svhn_test")
    assert sum(slept) == transfer.RETRIES


def test_votes_with_one_count_changed_are_refused(mirror, tmp_path):
    changed = VOTES.copy()
    changed[2, 3] += 1
    (key,) = (key for key in mirror.files if key.endswith("counts.npy"))
    mirror.files[key] = written(np.save, changed)
    with pytest.raises(ExplorerError, match=r"CIFAR-10H .*wrong checksum"):
        download("cifar10_test")
    assert load_image_set("cifar10_test").human_counts is None
