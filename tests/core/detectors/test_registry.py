"""The registry is open: no study depends on which indicators this version has."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ood_core
from ood_core import ExplorerError, Judge, Scorer, export, open_study, report
from ood_core.detectors.indicators import INDICATORS
from ood_core.workflows.build.calibrating import replace_inside
from tests.made_study import made_study
from tests.own_examples import blobs, built

LENGTH = """
from dataclasses import dataclass, replace
from ood_core.detectors.indicators.base import Indicator
from ood_core.detectors.indicators.knn import NeighbourDistance

@dataclass
class Length(Indicator):
    facts = replace(NeighbourDistance.facts, key="length", title="Length")

    def score(self, rows):
        return (rows.features**2).sum(axis=1)
"""


def test_a_new_indicator_is_one_file(tmp_path):
    copy = shutil.copytree(Path(ood_core.__file__).parent, tmp_path / "ood_core")
    (copy / "detectors" / "indicators" / "length.py").write_text(LENGTH)
    script = (
        "from ood_core.detectors.indicators.bank import default_indicators as usual;"
        "print(*(each.facts.key for each in usual()))"
    )
    keys = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert set(keys) - set(INDICATORS) == {"length"}


@pytest.fixture
def stranger(tmp_path):
    """A study whose `vim` and `moe` are things that this version has never heard of."""
    known = built(tmp_path, blobs(300, seed=0), blobs(400, seed=1), far=blobs(250, seed=2, shift=4))
    path = known.folder / "study.json"
    stored = json.loads(path.read_text())
    stored["indicators"]["vim"] |= {"base": "from_a_plugin", "family": "future"}
    for fit in stored["fits"]:
        fit["detector"] = fit["detector"].replace("moe", "newer")
    path.write_text(json.dumps(stored))
    return known, open_study(known.folder)


def test_a_study_with_an_unknown_indicator_opens_from_its_own_facts(stranger):
    known, study = stranger
    assert set(known.detectors) - set(study.detectors) == {"moe"}
    for detector in ("vim", "extended"):
        before, after = (export(each, Judge(detector))["verdict"] for each in (known, study))
        assert before.equals(after)
    assert "vim" in set(report(study)["detector"])


def test_new_rows_are_judged_by_all_but_the_unknown_indicator(stranger, tmp_path):
    scorer, rows = Scorer(stranger[1]), blobs(300, seed=3)
    assert "score_vim" not in scorer.score(rows, Judge("together"))
    for detector in ("vim", "extended"):
        with pytest.raises(ExplorerError, match="vim"):
            scorer.score(rows, Judge(detector))
    rows.to_csv(tmp_path / "fresh.csv", index=False)
    with pytest.raises(ExplorerError, match="vim"):
        replace_inside(scorer, tmp_path / "fresh.csv")


@pytest.mark.parametrize("keys", [("knn", "energy"), ("pca", "sbp")])
def test_a_study_needs_none_of_the_papers_four(tmp_path, keys):
    study = made_study(tmp_path / "few", {"far": 3}, indicators=[INDICATORS[k]() for k in keys])
    consulted = ("pca",) if "pca" in keys else (*keys, "knn_stage1")
    np.testing.assert_array_equal(
        export(study)["p_together"], study.verdicts(Judge(indicators=consulted)).p
    )
    assert "paper" not in study.ranked.judge_name(Judge())
    assert {*keys, "extended", "ood_free"} <= set(report(study)["detector"])
