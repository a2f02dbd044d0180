"""Mirrors on loopback, which serve made-up pictures in the official formats."""

import gzip
import hashlib
import io
import json
import pickle
import struct
import tarfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from scipy.io import savemat

from ood_core.shipped.archives import ARCHIVES, File

RNG = np.random.default_rng(0)
COLOUR = RNG.integers(256, size=(14, 32, 32, 3), dtype=np.uint8)
GREY = RNG.integers(256, size=(14, 28, 28, 1), dtype=np.uint8)
LABELS = np.arange(14) % 10
VOTES = RNG.integers(50, size=(4, 10))
SENTENCES = {"val": [["pay my bill", "bill"]], "oos_test": [['héllo, "moon"', "oos"]]}
TRAIN, TEST = slice(10), slice(10, 14)
NAMES = ["apple", "bee", "bus", "butterfly", "cup", "road", "rose", "sea", "tank", "wolf"]


def written(write, *arguments):
    buffer = io.BytesIO()
    write(buffer, *arguments)
    return buffer.getvalue()


def _cifar(folder, batches, labels, meta, names):
    members = {meta: pickle.dumps({names: NAMES}), "readme.html": b"<html>"}
    for name, rows in batches.items():
        planes = COLOUR[rows].transpose(0, 3, 1, 2).reshape(-1, 3072)
        members[name] = pickle.dumps({"data": planes, labels: LABELS[rows].tolist()})
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(f"{folder}/{name}")
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return [gzip.compress(buffer.getvalue(), mtime=0)]


def _svhn(rows):
    zero_is_ten = np.where(LABELS[rows], LABELS[rows], 10)[:, None]
    return [written(savemat, {"X": COLOUR[rows].transpose(1, 2, 3, 0), "y": zero_is_ten})]


def _idx(rows, stamp):
    return [
        gzip.compress(
            struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes(),
            mtime=stamp,
        )
        for array in (GREY[rows, ..., 0], LABELS[rows].astype(np.uint8))
    ]


_BATCHES = {f"data_batch_{n}": slice(2 * n - 2, 2 * n) for n in (4, 3, 2, 5, 1)}  # as published
CONTENTS = {
    "CIFAR-10": _cifar(
        "cifar-10-batches-py",
        _BATCHES | {"test_batch": TEST},
        *("labels", "batches.meta", "label_names"),
    ),
    "CIFAR-100": _cifar(
        "cifar-100-python",
        {"train": TRAIN, "test": TEST},
        *("fine_labels", "meta", "fine_label_names"),
    ),
    "SVHN's test set": _svhn(TEST),
    "SVHN's training set": _svhn(TRAIN),
    "MNIST": _idx(TRAIN, 1) + _idx(TEST, 1),
    "KMNIST": _idx(TEST, 2),
    "CIFAR-10H": [written(np.save, VOTES)],
    "CLINC150": [json.dumps(SENTENCES).encode()],
}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror = self.server
        _, host, key = self.path.split("/", 2)
        name, start = key.partition("/")[2], int(self.headers.get("Range", "bytes=0-")[6:-1])
        mirror.asked.append((host, name, start))
        if mirror.busy:
            status, retry_after = mirror.busy.pop(0)
            self.send_response(status)
            if retry_after:
                self.send_header("Retry-After", retry_after)
            return self.end_headers()
        fault = mirror.faults.get((host, name)) or mirror.faults.get(name)
        content = mirror.files[key][:: -1 if fault == "garbled" else 1]
        start = 0 if fault in ("no ranges", "portal") else start
        if fault == "silent":
            return mirror.released.wait(5)
        if fault == "gone" or start >= len(content):
            return self.send_error(404 if fault else 416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Type", "text/html" if fault == "portal" else "application/gzip")
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        half = len(content) // 2
        end = {"cut": half, "stalled": half, "flaky": start + half // 2}.get(fault, len(content))
        with suppress(OSError):
            self.wfile.write(content[start:end])
            if fault == "stalled" and mirror.released.wait(120):
                self.wfile.write(content[max(start, end) :])
        return None

    def log_message(self, *_):
        pass


class Mirror(ThreadingHTTPServer):
    """Plays two hosts, `first` and `second`. `faults` are by a file's name, or by host and name."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.address = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.asked = {}, {}, []
        self.busy = []  # the status and Retry-After of the next replies
        self.released = threading.Event()
        self.archives = tuple(self._offer(*each) for each in enumerate(ARCHIVES))

    def _offer(self, number, archive):
        hosts = tuple(f"{self.address}/{host}/{number}/{{}}" for host in ("first", "second"))
        files = []
        for file, content in zip(archive.files, CONTENTS[archive.title], strict=True):
            self.files[f"{number}/{file.name}"] = content
            files.append(File(file.name, file.md5 and hashlib.md5(content).hexdigest(), hosts))
        if archive.gives == "human_counts":
            digest = hashlib.sha256(VOTES.astype("<i2").tobytes()).hexdigest()
            archive = replace(archive, read=partial(archive.read.func, digest))
        return replace(archive, files=tuple(files))


@contextmanager
def mirroring(monkeypatch, tls=None):
    """While it lasts, every download is from the mirror that it yields."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Mirror(tls) as mirror:
        monkeypatch.setattr("ood_core.shipped.downloading.ARCHIVES", mirror.archives)
        threading.Thread(target=mirror.serve_forever, args=[0.01]).start()
        try:
            yield mirror
        finally:
            mirror.released.set()
            mirror.shutdown()
