from itertools import permutations

import numpy as np

from ood_core import open_study
from ood_core.maps.places import inside, outlines, territories

CORNERS = np.full(2, -20.0), np.full(2, 20.0)


def blob(x, y, rows=1000):
    return np.random.default_rng(rows).normal((x, y), 1.5, (rows, 2))


def test_a_contour_goes_around_each_large_part_of_a_class_and_ignores_strays():
    parted = np.vstack([blob(-12, 0, 600), blob(12, 0, 380), blob(0, -14, 20)])
    whole, parts, few = outlines([blob(0, 10), parted, blob(0, 0, 5)], *CORNERS)
    assert (len(whole), len(parts), few) == (1, 2, [])
    # Of a Gaussian, 85% lie within 1.95 standard deviations.
    np.testing.assert_allclose(np.hypot(*(whole[0] - (0, 10)).T), 1.95 * 1.5, rtol=0.15)


def test_the_first_maps_ten_classes_stand_apart_and_hold_their_own_rows():
    study = open_study("cifar10-resnet50")
    xy, tested = study.layout("balanced").xy, study.test_rows("in")
    found = territories(study, "balanced")
    assert len(found) == 10
    for name, _, rings in found:
        within = np.any([inside(xy, ring) for ring in rings], axis=0) & tested
        own = tested & (study.true_classes == study.classes.index(name))
        assert (within & own).sum() > max(0.5 * own.sum(), 0.8 * within.sum()), name
    for one, other in permutations((ring for each in found for ring in each.outlines), 2):
        assert not inside(one, other).any()
