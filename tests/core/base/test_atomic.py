import os
import subprocess
import sys

import pytest

from ood_core.base.atomic import replacing, scratch_folder

WRITER = """
import sys
from pathlib import Path
from ood_core.base.atomic import replacing, scratch_folder

with replacing(out := Path(sys.argv[1])) as partial, scratch_folder(out) as scratch:
    partial.write_text("half")
    (scratch / "scores").write_text("some")
    print(flush=True)
    input()
"""


def write(path):
    with replacing(path) as partial:
        partial.write_text("whole")


@pytest.mark.skipif(sys.platform == "win32", reason="there it waits a day")
def test_the_next_writer_tidies_after_a_killed_one_and_spares_a_live_one(tmp_path):
    (tmp_path / ".partial-notes").write_text("mine")
    command = [sys.executable, "-c", WRITER, tmp_path / "first.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        write(tmp_path / "second.csv")
        assert len(list(tmp_path.glob(".partial-*first.csv"))) == 2
        writer.kill()
    write(tmp_path / "second.csv")
    assert sorted(os.listdir(tmp_path)) == [".partial-notes", "second.csv"]  # noqa: PTH208


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    write(out := tmp_path / "out.csv")
    with pytest.raises(KeyError), replacing(out) as partial, scratch_folder(out) as scratch:
        partial.write_text("half")
        (scratch / "scores").touch()
        raise KeyError
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "whole"
