"""Packs of format 1 give the verdicts that they gave when they were written."""

from pathlib import Path

import pandas as pd
import pytest

from ood_core import Scorer

PACKS = Path(__file__).parent / "stored" / "packs"
SOURCES = {"table": "../table/new.csv", "text": "said.txt"}


@pytest.mark.parametrize("name", SOURCES)
def test_a_pack_scores_as_it_did(name):
    now = Scorer(PACKS / f"{name}.ood").score(PACKS / SOURCES[name])
    then = pd.read_parquet(PACKS / f"{name}.parquet")
    pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-3, atol=1e-3)
