import numpy as np
import pytest

from ood_core import Judge, open_study
from ood_core.maps import plane


@pytest.fixture(scope="module")
def study():
    return open_study("fashion")


@pytest.mark.parametrize(
    "judge", [Judge(), Judge("each"), Judge("best_pair"), Judge("ood_free"), Judge("ensemble")]
)
def test_at_any_rate_two_lines_cut_out_the_four_verdicts(study, judge):
    rates = (0.013, 0.05, 0.4)
    xy, (across, up) = plane.plane(study, judge), plane.ticks(study, judge, rates)
    for alpha in rates:
        right, above = (xy >= (across[alpha], up[alpha])).T
        assert (right + 2 * above == study.verdicts(judge).at(alpha).codes).all()


def test_the_axes_have_no_bands(study):
    def deepest_gap(xy):
        counts = np.histogram(xy[:, 0], 60)[0] + 1
        return (2 * counts[1:-1] / (counts[:-2] + counts[2:])).min()

    assert deepest_gap(plane.plane(study, Judge())) > 0.7


def test_a_judge_of_one_kind_still_gives_every_row_a_place(study):
    assert np.isfinite(plane.plane(study, Judge(indicators=("knn", "pca")))).all()
