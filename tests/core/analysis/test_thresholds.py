"""The false-alarm rate that meets a goal."""

import numpy as np
import pytest

from ood_core import ExplorerError, Judge
from ood_core.analysis import thresholds
from ood_core.analysis.thresholds import Budget, Candidate, Catch, shortfall
from ood_core.judging.calibration import RankScale
from ood_core.rows.roles import Role
from ood_core.study.study import Study
from tests.own_examples import blobs, built


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    tables = blobs(300, 0), blobs(1000, 1)
    return built(tmp_path_factory.mktemp("near"), *tables, near=blobs(3000, 2, shift=1.2))


recommend = thresholds.recommended


def test_test_rows_set_no_threshold(study):
    def blanked(role):
        copy = Study(study.folder)
        table = {k: np.where(study.roles == role, 0, own) for k, own in copy.ranked.table.items()}
        copy.ranked = copy.ranked.of(table)
        return recommend(copy, Catch(0.8))

    assert blanked(Role.TEST) == recommend(study, Catch(0.8)) != blanked(Role.CHOICES)


def test_the_recommendation_heeds_the_budget(tmp_path):
    """A few wild iD rows use up a small budget, unless the judge looks only where the OODs lie."""
    inside, near = blobs(3000, 1), blobs(1000, 2)
    inside.loc[::40, "f4"] += 30
    near["f5"] += 7
    wild = built(tmp_path, blobs(300, 0), inside, near=near)

    def caught(judge):
        return wild.verdicts(judge).flagged[wild.test_rows("near")].mean()

    assert caught(Judge("best", 0.01)) < 0.5 < 0.9 < caught(recommend(wild, Budget(0.01)))
    assert recommend(wild, Budget(0.2)) == Judge("best", 0.2)


def test_a_share_to_catch_by_hand():
    nine = Candidate(Judge("knn"), np.array([1, 1, 2, 3, 5, 8, 13, 21, 100]), RankScale(99))
    assert nine.meeting(Catch(0.5)).alpha == 0.05  # the fifth of nine, and of a tenth to come
    assert nine.meeting(Catch(0.75)).alpha == 0.21
    assert nine.meeting(Catch(0.99)).alpha == 0.99  # a rate of 1 is no threshold


def test_a_rounded_rate_flags_the_same_rows():
    for rows in (1, 7, 298, 2000):
        for rank in range(1, rows + 1):
            alpha = Candidate(Judge(), np.array([rank]), RankScale(rows)).meeting(Catch(0.5)).alpha
            assert RankScale(rows).limit(alpha) == rank


@pytest.mark.parametrize("share", [0.5, 0.8, 0.95])
def test_the_share_is_caught_on_test_rows(study, share):
    judge = recommend(study, Catch(share))
    caught = study.verdicts(judge).flagged[study.test_rows("near")].mean()
    assert caught == pytest.approx(share, abs=0.09)
    assert shortfall(study, Catch(share), judge) is None


def test_a_share_that_cannot_be_promised_is_said_to_be(study):
    goal = Catch(0.999)
    assert "ask for less" in shortfall(study, goal, recommend(study, goal))


@pytest.mark.parametrize("oods", [{}, {"few": blobs(150, 2, shift=3)}])
def test_too_few_oods_meet_a_budget_but_no_share_to_catch(tmp_path, oods):
    small = built(tmp_path, blobs(90, 0), blobs(300, 1), **oods)
    assert recommend(small, Budget(0.1)) == Judge("best", 0.1)
    with pytest.raises(ExplorerError, match="at least 200 rows"):
        recommend(small, Catch(0.9))
