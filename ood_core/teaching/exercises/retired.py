"""The answers to exercises 1 to 5, which no page asks: sheets that hold them are graded."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ood_core.base.stats.rates import Rate
from ood_core.judging.judge import Judge
from ood_core.judging.verdicts import Verdict
from ood_core.teaching.answers import Bands, around_alpha
from ood_core.teaching.exercises.posing import (
    ALPHA,
    CATCHERS,
    LETTERS,
    Exercise,
    distances,
    drawn,
    trained,
    with_clusters,
    with_places,
)
from ood_core.toy import Gap, SceneResults, limits
from ood_core.toy.shapes import CENTRE

AREA = 0.3  # the radius of an area in which errors are counted


def who_catches(luck: Generator) -> Exercise:
    kind = (Verdict.EPISTEMIC, Verdict.ALEATORIC, Verdict.BOTH)[luck.integers(3)]
    results, places = with_places(luck, kind)
    results = with_clusters(results, [luck.choice(places[kind])])
    eu, au = (results.caught(key, ALPHA) for key in ("mahalanobis", "sbp"))
    answer = CATCHERS[Verdict((eu.share > 0.5) + 2 * (au.share > 0.5))]
    return Exercise(tuple(CATCHERS.values()), answer, {})


def softmax_sees(luck: Generator) -> Exercise:
    results, places = with_places(luck, Verdict.EPISTEMIC, Verdict.BOTH)
    far = places[Verdict.EPISTEMIC]
    torn = luck.choice(places[Verdict.BOTH])
    first = luck.choice(far[distances(far, torn) >= np.median(distances(far, torn))])
    second = far[np.minimum(distances(far, torn), distances(far, first)).argmax()]
    results = with_clusters(results, list(luck.permutation([torn, first, second])))
    catches = results.catches("sbp", ALPHA)
    return Exercise(LETTERS, max(LETTERS, key=lambda name: catches[name].count), {})


def where_to_collect(luck: Generator) -> Exercise:
    turn = luck.uniform(0, 2 * np.pi)

    def disc(distance: float, angle: float, radius: float = AREA) -> Gap:
        x, y = CENTRE + distance * np.array([np.cos(turn + angle), np.sin(turn + angle)])
        return Gap(round(float(x), 2), round(float(y), 2), radius)

    cut, between, whole_ring = disc(1.4, 0), disc(0.88, 2.3), disc(1.5, -2.3)
    whole = replace(drawn(luck, "circles"), overlap=0.22, size=1200)
    points, labels = whole.truth.sample(30_000, luck)

    def errors(results: SceneResults, area: Gap) -> float:
        inside = area.holds(points)
        predicted = results.toy_model.network.outputs(points[inside]).logits.argmax(axis=1)
        return Rate.of(predicted != labels[inside]).share

    # A network that bridges the cut by luck would leave nothing for more data to mend.
    sparse = replace(whole, size=400, gaps=(disc(1.9, 0, 1.4),))
    while errors(before := trained(sparse), cut) < 0.3:
        sparse = replace(sparse, seed=sparse.seed % int(limits.SEED.high) + 1)
    after = trained(replace(whole, seed=sparse.seed))
    areas = tuple((cut, between, whole_ring)[at] for at in luck.permutation(3))
    gains = [errors(before, area) - errors(after, area) for area in areas]
    return Exercise(LETTERS, LETTERS[int(np.argmax(gains))], {})


def noisy_labels(luck: Generator) -> Exercise:
    noise = int(luck.choice([7, 9, 16, 17, 25, 28])) / 100
    training = replace(drawn(luck, "moons", "circles", "blobs"), size=1200, label_noise=noise)
    right, bands = trained(training).toy_model.accuracy, Bands((0.05, 0.13, 0.21))
    return Exercise(bands.options, bands.of((right.total - right.count) / right.total), {})


def price_of_or(luck: Generator) -> Exercise:
    pairs = ("sbp", "entropy"), ("sbp", "odin"), ("mahalanobis_global", "sbp"), ("pca", "odin")
    pair, alpha = pairs[luck.integers(len(pairs))], float(luck.choice([0.05, 0.08, 0.1]))
    either = trained(drawn(luck, "moons")).false_alarms(Judge("each", alpha, pair), alpha)
    bands = around_alpha(alpha, len(pair))
    return Exercise(bands.options, bands.of(either.share), {})
