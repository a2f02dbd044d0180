"""With roles held fixed, a row can reach only what its role allows."""

import numpy as np
import pytest

from ood_core.rows.roles import Role
from tests.made_study import made_study

SHIFTS = {"high": 1, "low": -1}


def moved_fits(before, after):
    """The `fitted_on` and set of each fit that has another weight or choice."""

    def learnt(fit):
        return fit.info, {name: array.tobytes() for name, array in fit.combiner.state().items()}

    pairs = zip(before.ranked.fits, after.ranked.fits, strict=True)
    return {(a.info.fitted_on, a.info.ood_set) for a, b in pairs if learnt(a) != learnt(b)}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return made_study(tmp_path_factory.mktemp("original"), SHIFTS)


def test_test_rows_change_no_weight_choice_or_threshold(original, tmp_path):
    changed = made_study(tmp_path, SHIFTS, Role.TEST)
    kept = original.roles != Role.TEST
    fits = original.manifest.fits

    assert {fit.fitted_on for fit in fits} == {"own", "others", "all", "fgsm", "none"}
    assert (original.scores("knn") != changed.scores("knn"))[~kept].all()
    assert not moved_fits(original, changed)
    assert changed.manifest.indicators == original.manifest.indicators
    np.testing.assert_equal(changed.calibration.table, original.calibration.table)
    np.testing.assert_array_equal(changed.verdicts().p[kept], original.verdicts().p[kept])
    for fit in fits:
        which = fit.detector, fit.fitted_on, fit.ood_set
        np.testing.assert_array_equal(
            changed.p_values(*which)[kept], original.p_values(*which)[kept]
        )


def test_calibration_rows_move_thresholds_and_no_fit(original, tmp_path):
    changed = made_study(tmp_path, SHIFTS, Role.CALIBRATION)
    tested = original.roles == Role.TEST

    assert not moved_fits(original, changed)
    assert (changed.p_values("ood_free") != original.p_values("ood_free"))[tested].any()


def test_a_sets_tuning_rows_reach_only_the_fits_that_name_them(original, tmp_path):
    changed = made_study(tmp_path, SHIFTS, Role.WEIGHTS, only="high")
    assert moved_fits(original, changed) == {("own", "high"), ("others", "low"), ("all", None)}
