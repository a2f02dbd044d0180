"""A damaged pack gives the verdicts that it gave, or says that it is damaged."""

import random
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from ood_core import ExplorerError, Judge, Scorer, pack

STORED = Path(__file__).parents[2] / "compatibility" / "stored"


def test_a_flipped_bit_or_a_cut_is_harmless_or_named(tmp_path):
    released, path = STORED / "packs" / "table.ood", tmp_path / "damaged.ood"
    whole, rows = released.read_bytes(), pd.read_csv(STORED / "table" / "new.csv")
    expected, draw, refused = Scorer(released).score(rows), random.Random(0), 0
    index = whole.index(b"PK\1\2")  # no checksum covers it
    for trial in range(300):
        damaged, at = bytearray(whole), draw.randrange(index if trial % 3 else 0, len(whole))
        damaged[at] ^= 1 << draw.randrange(8)
        path.write_bytes(damaged if trial % 10 else whole[:at])
        try:
            assert Scorer(path).score(rows).equals(expected)
        except ExplorerError as error:
            assert "is damaged" in str(error)
            refused += 1
    assert refused > 150


def test_a_pack_that_lacks_any_member_is_damaged(tmp_path):
    pack(STORED / "table" / "study", tmp_path / "whole.ood", Judge("mahalanobis"))
    with zipfile.ZipFile(tmp_path / "whole.ood") as whole:
        for left_out in whole.namelist():
            with zipfile.ZipFile(tmp_path / "less.ood", "w") as less:
                for name in set(whole.namelist()) - {left_out}:
                    less.writestr(name, whole.read(name))
            with pytest.raises(ExplorerError, match="is damaged"):
                Scorer(tmp_path / "less.ood")
