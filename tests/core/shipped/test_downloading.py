import shutil
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import silent
from ood_core.rows.public_sets import load_image_set, load_sentence_set
from ood_core.shipped import archives, downloading, transfer
from ood_ui.cli import main
from tests.mirror import COLOUR, CONTENTS, GREY, LABELS, TEST, TRAIN, VOTES, mirroring

CIFAR100 = "cifar-100-python.tar.gz"
HALF = len(CONTENTS["CIFAR-100"][0]) // 2


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OOD_EXPLORER_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture(autouse=True)
def mirror(folder, monkeypatch):
    with mirroring(monkeypatch) as server:
        yield server


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ood-explorer", "download", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        results, remarks = capsys.readouterr()
        return bool(stop.value.code), results, f"{remarks}{stop.value.code}"

    return run


def download(*wanted, progress=silent):
    downloading.download(downloading.needed(wanted), progress)


def stored(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file() and path.name != "lock")


@pytest.mark.parametrize(
    ("name", "pixels", "rows", "first_class"),
    [
        ("cifar10_train", COLOUR, TRAIN, "apple"),
        ("cifar10_test", COLOUR, TEST, "apple"),
        ("cifar100_test", COLOUR, TEST, "apple"),
        ("scifar100", COLOUR, [1, 3, 5, 7], "apple"),
        ("svhn_train", COLOUR, TRAIN, "0"),
        ("svhn_test", COLOUR, TEST, "0"),
        ("mnist_train", GREY, TRAIN, "0"),
        ("mnist_test", GREY, TEST, "0"),
        ("kmnist_test", GREY, TEST, "o"),
    ],
)
def test_each_set_arrives_pixel_for_pixel(name, pixels, rows, first_class):
    download(name)
    arrived = load_image_set(name)
    np.testing.assert_array_equal(arrived.images, pixels[rows], strict=True)
    np.testing.assert_array_equal(arrived.labels, LABELS[rows])
    assert arrived.class_names[0] == first_class


@pytest.mark.slow
def test_addresses_checksums_and_formats_are_torchvisions(tmp_path, monkeypatch):
    from torchvision import datasets

    theirs = {(kind.url, kind.tgz_md5) for kind in (datasets.CIFAR10, datasets.CIFAR100)}
    theirs |= {(url, md5) for url, _, md5 in datasets.SVHN.split_list.values()}
    for kind in (datasets.MNIST, datasets.KMNIST):
        theirs |= {(kind.mirrors[0] + name, md5) for name, md5 in kind.resources}
    for file in (it for each in archives.ARCHIVES if each.gives == "images" for it in each.files):
        assert theirs & {(url, file.md5) for url in file.urls}
    assert tuple(datasets.KMNIST.classes) == archives.KANA

    monkeypatch.setattr(datasets.cifar, "check_integrity", lambda *_: True)
    download("cifar10_train", "cifar100_test")
    for title, kind, name in [
        ("CIFAR-10", datasets.CIFAR10, "cifar10_train"),
        ("CIFAR-100", datasets.CIFAR100, "cifar100_test"),
    ]:
        (tmp_path / kind.filename).write_bytes(CONTENTS[title][0])
        datasets.utils.extract_archive(tmp_path / kind.filename)
        peer, ours = kind(tmp_path, train=name.endswith("train")), load_image_set(name)
        np.testing.assert_array_equal(ours.images, peer.data)
        assert (ours.labels.tolist(), list(ours.class_names)) == (peer.targets, peer.classes)


def test_sentences_arrive_with_their_intents_and_splits(command):
    failed, results, remarks = command("clinc150")
    arrived = load_sentence_set("clinc150")
    assert not failed and remarks.startswith("To download: CLINC150, 3 MB.")
    assert results == "clinc150: 0 of 23,700 sentences of the study clinc150 matched.\n"
    assert arrived.sentences.tolist() == ["pay my bill", 'héllo, "moon"']
    assert [arrived.class_names[at] for at in arrived.labels] == ["bill", "oos"]
    assert arrived.splits.tolist() == ["val", "oos_test"]
    assert command("clinc150")[2].startswith("There is nothing to download.")


def test_a_study_stands_for_its_sets():
    wanted = downloading.wanted_sets(["mnist", "KMNIST", "moons"])
    assert wanted == ["mnist_train", "mnist_test", "kmnist_test", "fashion_test"]
    with pytest.raises(ExplorerError, match=r"no study or set 'cifar11'.*svhn_test"):
        downloading.wanted_sets(["cifar11"])


def test_the_command_gives_sizes_then_progress_then_matches_and_fetches_once(command, mirror):
    failed, results, remarks = command()
    assert not failed
    assert remarks.startswith("To download: 404 MB")
    assert "Downloading CIFAR-100" in remarks
    assert [line.split()[0] for line in results.splitlines()] == [
        *("cifar10_train:", "cifar10_test:", "svhn_test:", "scifar100:", "cifar100_test:"),
        *("Tiny", "Places"),
    ]
    np.testing.assert_array_equal(load_image_set("cifar10_test").human_counts, VOTES)
    mirror.asked.clear()
    assert command()[2].startswith("There is nothing to download.")
    assert mirror.asked == []


@pytest.mark.parametrize(
    ("fault", "said", "resumed_at"),
    [
        ("gone", "answered with error 404", 0),
        ("cut", "broke off", HALF),
        ("garbled", "sent a file with the wrong checksum", 0),
        ("portal", "sent a web page", 0),
        ("silent", "did not answer", 0),
    ],
)
def test_a_failure_is_named_spares_the_rest_and_is_resumed(
    mirror, folder, monkeypatch, fault, said, resumed_at
):
    mirror.faults[CIFAR100] = fault
    with monkeypatch.context() as patch:
        patch.setattr(transfer, "PATIENCE", 1 if fault == "silent" else 30)
        with pytest.raises(ExplorerError, match=rf"download CIFAR-100 \(127.0.0.1 {said}"):
            download("scifar100", "svhn_test")
    assert [path.name for path in folder.glob("*.npz")] == ["svhn_test.npz"]
    mirror.faults.clear()
    mirror.asked.clear()
    download("scifar100", "svhn_test")
    assert mirror.asked == [("first", CIFAR100, resumed_at)]
    assert stored(folder) == ["cifar100_test.npz", "scifar100.npz", "svhn_test.npz"]


@pytest.mark.parametrize(
    ("first", "second", "last_request"),
    [
        ("cut", None, ("second", CIFAR100, HALF)),
        ("cut", "no ranges", ("second", CIFAR100, HALF)),
        ("garbled", None, ("second", CIFAR100, 0)),
        ("flaky", "gone", None),
    ],
)
def test_mirrors_make_up_for_each_other(mirror, first, second, last_request):
    mirror.faults = {("first", CIFAR100): first, ("second", CIFAR100): second}
    download("cifar100_test")
    np.testing.assert_array_equal(load_image_set("cifar100_test").images, COLOUR[TEST])
    assert last_request in (None, mirror.asked[-1])


@pytest.mark.parametrize("left", [b"wrong", bytes(3 * HALF), CONTENTS["CIFAR-100"][0]], ids=len)
def test_what_a_killed_download_left_is_checked(mirror, folder, left):
    def interrupt(task, done):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        download("cifar100_test", progress=interrupt)
    (part,) = folder.rglob("*.part")
    part.write_bytes(left)
    (folder / ".partial-0123abcd-scifar100.npz").touch()
    mirror.faults["second", CIFAR100] = "gone"
    download("cifar100_test")
    assert stored(folder) == ["cifar100_test.npz", "scifar100.npz"]


def test_a_second_download_waits_and_fetches_nothing_again(mirror):
    mirror.faults[CIFAR100] = "stalled"
    begun = Event()
    with ThreadPoolExecutor() as threads:
        first = threads.submit(download, "scifar100", progress=lambda *_: begun.set())
        begun.wait(60)
        download("scifar100", progress=lambda *_: mirror.released.set())
        first.result()
    assert len(mirror.asked) == 1


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_a_certificate_error_is_named_and_its_fix_works(tmp_path, monkeypatch):
    making = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out own.pem "
        "-subj /CN=mirror -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(making.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "own.pem", tmp_path / "key.pem")
    with mirroring(monkeypatch, tls):
        with pytest.raises(ExplorerError, match=r"certificate.*self.signed.*SSL_CERT_FILE"):
            download("svhn_test")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own.pem"))
        monkeypatch.setattr("urllib.request._opener", None)  # as in a new process
        download("svhn_test")


@pytest.mark.parametrize("fault", ["gone", "garbled"])
def test_pictures_stay_when_their_votes_fail(mirror, fault):
    mirror.faults["cifar10h-counts.npy"] = fault
    with pytest.raises(ExplorerError, match="CIFAR-10H"):
        download("cifar10_test")
    assert load_image_set("cifar10_test").human_counts is None
    assert [each.title for each in downloading.needed(["cifar10_test"])] == ["CIFAR-10H"]
    mirror.faults.clear()
    download("cifar10_test")
    np.testing.assert_array_equal(load_image_set("cifar10_test").human_counts, VOTES)


@pytest.mark.parametrize(
    "spoil", [lambda old: old[:1000], lambda old: old[:1000] + bytes(9) + old[1009:]]
)
def test_a_damaged_file_is_named_and_replaced_and_its_sibling_is_left_alone(folder, spoil):
    download("mnist_test")
    damaged = folder / "mnist_test.npz"
    damaged.write_bytes(spoil(damaged.read_bytes()))
    sibling = (folder / "mnist_train.npz").stat().st_ino
    said = downloading.size_sentence(downloading.needed(["mnist_test"]))
    assert said == "To download: MNIST, 12 MB, to replace a damaged file."
    download("mnist_test")
    np.testing.assert_array_equal(load_image_set("mnist_test").images, GREY[TEST])
    assert (folder / "mnist_train.npz").stat().st_ino == sibling


def test_a_users_archives_are_known_by_checksum_and_need_no_network(command, mirror, tmp_path):
    files = {"cifar (1).tgz": CONTENTS["CIFAR-10"][0], CIFAR100: CONTENTS["CIFAR-100"][0][:-1]}
    files |= dict(zip(("pictures", "labels"), CONTENTS["KMNIST"], strict=True)) | {"empty": b""}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for name, said in [
        (CIFAR100, "wrong checksum"),
        ("empty", "none of the archives"),
        ("absent", "Cannot read"),
        ("pictures", "t10k-labels-idx1-ubyte.gz"),
    ]:
        failed, _, remarks = command("--archive", tmp_path / name)
        assert failed and said in remarks
    assert not command("--archive", tmp_path / "labels", "--archive", tmp_path / "cifar (1).tgz")[0]
    np.testing.assert_array_equal(load_image_set("cifar10_train").images, COLOUR[TRAIN])
    np.testing.assert_array_equal(load_image_set("kmnist_test").images, GREY[TEST])
    assert mirror.asked == []
    assert all((tmp_path / name).read_bytes() == content for name, content in files.items())


def test_a_set_without_a_download_says_where_its_file_belongs(command):
    failed, _, remarks = command("places")
    assert failed and "Places has no download" in remarks and "places_scenes.npz" in remarks


def test_an_unusable_data_folder_is_named(folder):
    folder.write_text("a file")
    with pytest.raises(ExplorerError, match=r"Cannot write to .*OOD_EXPLORER_DATA"):
        download("svhn_test")


def test_matches_are_counted_against_a_shipped_study():
    download("kmnist_test")
    made_up, shipped = downloading.match_lines(["kmnist_test", "fashion_test"])
    assert made_up == "kmnist_test: 0 of 10,000 pictures of the study mnist matched."
    assert shipped.startswith("fashion_test: 10,000 of 10,000 pictures")
