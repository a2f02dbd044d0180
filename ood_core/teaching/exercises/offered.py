"""Exercises 6 to 10, on the plane, and 11 and 12, on the results of lesson 9.

Each first draws which option is to be right, then draws scenes until running one gives that answer
clearly. So every option is right equally often, and the words of the question never vary.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from ood_core.base.arrays import Floats
from ood_core.base.stats.metrics import Reliability, reliability
from ood_core.base.stats.rates import Rate
from ood_core.base.stats.softmax import softmax
from ood_core.judging.verdicts import Verdict
from ood_core.teaching.answers import Bands
from ood_core.teaching.exercises.posing import (
    ALPHA,
    CATCHERS,
    FAR,
    LETTERS,
    Exercise,
    OnThePlane,
    best_errors,
    distances,
    drawn,
    posed,
    roomy_places,
    trained,
    with_clusters,
    with_places,
)
from ood_core.teaching.experiments import AMOUNTS, KNOWN, STRANGERS
from ood_core.teaching.lessons.abstaining import scores
from ood_core.teaching.lessons.shift import AU_KEY, EU_KEY, known, strangers
from ood_core.toy import Gap, Scene
from ood_core.toy.rows import training_rows
from ood_core.toy.shapes import CENTRE, FRAME
from ood_core.toy.toy_model import train_committee

DOUBTS = ("Mostly AU: expected entropy", "Mostly EU: mutual information", "There is hardly any")
SLIGHT = 0.1  # nats
FLOORS = Bands((0.05, 0.15, 0.27))
MISCOUNTS = (-0.01, 0.01)  # of the stray points, which must still give the right floor
OVERLAPS = ("Under 6%", "6% to 8.5%", "8.5% or more")
CLEAR = 0.8  # the share of a cluster that must fare alike
APART = 0.6  # between clusters
DOT = 0.02  # a point's width, as a share of its plot
CLOUD = 8  # dots
_PAIRED = ("sbp", "entropy", "odin", "energy", "mahalanobis", "mahalanobis_global", "pca", "knn")


def _is_clear(rate: Rate) -> bool:
    return max(rate.share, 1 - rate.share) >= CLEAR


def who_if_any(luck: Generator) -> OnThePlane:
    wanted = Verdict(int(luck.integers(len(Verdict))))
    while True:
        results, places = with_places(luck, wanted)
        results = with_clusters(results, [luck.choice(places[wanted])])
        eu, au = (results.caught(key, ALPHA) for key in ("mahalanobis", "sbp"))
        found = Verdict((eu.share > 0.5) + 2 * (au.share > 0.5))
        if found is wanted and _is_clear(eu) and _is_clear(au):
            return posed(results, tuple(CATCHERS.values()), CATCHERS[found], {"eu": eu, "au": au})


def _apart(luck: Generator, pools: list[Floats]) -> list[Floats]:
    """A place from each pool, clear of the others; fewer if there is no room."""
    chosen: list[Floats] = []
    for pool in pools:
        for taken in chosen:
            pool = pool[distances(pool, taken) > APART]
        chosen += [luck.choice(pool)] if len(pool) else []
    return chosen


def _seen_among(usual: Floats, clusters: dict[str, Floats]) -> list[str]:
    """The clusters that a plot of the features shows among the training points; none if in doubt.

    A ReLU can put a whole class on the origin, and a cluster that covers it seems to lie alone.
    """
    side = np.ptp(np.concatenate([usual, *clusters.values()]), axis=0)
    dots = KDTree(np.unique((usual / side / DOT).round(), axis=0) * DOT)
    centres = {name: each.mean(axis=0) / side for name, each in clusters.items()}
    around = {name: len(dots.query_ball_point(at, 0.1)) for name, at in centres.items()}
    near = [name for name, at in centres.items() if dots.query(at)[0] < 0.12]
    plain = all(around[name] >= CLOUD and centres[name].max() > 0.1 for name in near)
    return near if plain else []


def hidden_cluster(luck: Generator) -> OnThePlane:
    wanted = int(luck.integers(len(LETTERS)))
    while True:
        training = replace(drawn(luck, "moons", "blobs"), hidden=(16, 2), steps=200)
        results = trained(training)
        model = results.toy_model
        if model.accuracy.share < 0.97 or (model.train.features > 0).mean(axis=0).min() < 0.3:
            continue
        away = FRAME.image(KDTree(model.points).query(FRAME.points())[0])
        p = results.region("mahalanobis")
        hidden, seen = (roomy_places(cells & (away > FAR)) for cells in (p > 0.2, p < 0.002))
        if len(places := _apart(luck, [hidden, seen, seen])) < len(LETTERS):
            continue
        places.insert(wanted, places.pop(0))
        results = with_clusters(results, places)
        catches = results.catches("mahalanobis", ALPHA)
        features = {name: results.outputs.features[results.rows_of(name)] for name in LETTERS}
        usual = model.train.features
        missed = [name for name, rate in catches.items() if rate.share < 0.5]
        if missed == [LETTERS[wanted]] == _seen_among(usual, features):
            facts = {**catches, "features": features, "training_features": usual}
            return posed(results, LETTERS, missed[0], facts)


def kind_of_doubt(luck: Generator) -> OnThePlane:
    wanted, grid = int(luck.integers(len(DOUBTS))), FRAME.points()
    while True:
        turn = luck.uniform(0, 2 * np.pi)
        x, y = (CENTRE + 1.65 * np.array([np.cos(turn), np.sin(turn)])).round(2).tolist()
        training = replace(drawn(luck, "circles"), overlap=0.25, gaps=(Gap(x, y, 1.3),), steps=120)
        committee = train_committee(training)
        au, eu = committee.split(grid)
        # Lest "far from the data" be enough to answer, the calm places may be anywhere.
        clear = (au > 0.55) & (eu < 0.03), (eu > 0.3) & (eu > 2 * au), au + eu < SLIGHT / 10
        if not len(places := roomy_places(FRAME.image(clear[wanted]), 3)):
            continue
        probe = luck.choice(places)
        au_there, eu_there = (float(part[0]) for part in committee.split(probe[None]))
        found = 2 if au_there + eu_there < SLIGHT else int(eu_there > au_there)
        maps = np.array([FRAME.image(softmax(each)[:, 1]) for each in committee.logits(grid)])
        facts = {"au": au_there, "eu": eu_there, "probe": probe, "maps": maps.astype(np.float16)}
        rows = training_rows(training)
        return OnThePlane(DOUBTS, DOUBTS[found], facts, Scene(training, ()), *rows, maps.mean(0))


def error_floor(luck: Generator) -> OnThePlane:
    wanted = int(luck.integers(len(FLOORS.options)))
    while True:
        noise = (0, 0.1, 0.21, 0.35)[wanted]
        few = replace(drawn(luck, "moons", "circles", "blobs"), size=200, label_noise=noise)
        points, labels = training_rows(few)
        strays = float(np.mean(few.truth.posterior(points).argmax(axis=1) != labels))
        if {FLOORS.of(strays + slip) for slip in MISCOUNTS} != {FLOORS.options[wanted]}:
            continue
        before, after = trained(few), trained(replace(few, size=1200))
        right = after.toy_model.accuracy
        errors = Rate(right.total - right.count, right.total)
        if FLOORS.of(errors.share) == FLOORS.options[wanted]:
            facts = {"noise": noise, "after": errors, "best": best_errors(after)}
            return posed(before, FLOORS.options, FLOORS.of(errors.share), facts)


def shared_alarms(luck: Generator) -> OnThePlane:
    wanted = int(luck.integers(len(OVERLAPS)))
    low, high = ((0.9, 1), (0.45, 0.6), (0, 0.1))[wanted]  # of the first one's alarms, shared
    while True:
        results = trained(replace(drawn(luck, "moons", "circles", "blobs"), overlap=0.15))
        inside = np.asarray(results.outputs.inputs)
        flagged = {key: results.verdicts(key, ALPHA).flagged for key in _PAIRED}
        pairs = [
            (first, second)
            for first, second in combinations(flagged, 2)
            if all(abs(flagged[key].mean() - ALPHA) < 0.005 for key in (first, second))
            and low <= flagged[second][flagged[first]].mean() <= high
        ]
        if pairs:
            pair = pairs[luck.integers(len(pairs))]
            first, second = (flagged[key] for key in pair)
            either = Rate.of(first | second)
            facts = {
                "titles": [results.title(key) for key in pair],
                "alarms": [inside[first], inside[second]],
                "alone": [Rate.of(first), Rate.of(second)],
                "shared": int((first & second).sum()),
                "either": either,
            }
            found = (either.share >= 0.06) + (either.share >= 0.085)
            if found == wanted:
                return posed(results, OVERLAPS, OVERLAPS[found], facts)


VERDICTS = tuple(verdict.name.capitalize() for verdict in Verdict)
TEMPERATURES = {"Double the temperature": 2.0, "Leave it": 1.0, "Halve the temperature": 0.5}


def picture_verdict(luck: Generator) -> Exercise:
    wanted, batch = Verdict(int(luck.integers(len(Verdict)))), strangers()
    eu, au = batch.flagged[EU_KEY], batch.flagged[AU_KEY]
    usual, distance = scores(KNOWN, EU_KEY), scores(STRANGERS, EU_KEY)
    lowest, highest = np.quantile(usual, [0.8, 0.985])
    clear = ((distance < lowest) | (distance > highest)) & (
        (batch.confidence < 0.58) | (batch.confidence > 0.95)
    )
    row = int(luck.choice(np.flatnonzero(clear & (eu + 2 * au == wanted))))
    facts = {
        "row": row,
        "name": batch.names[row],
        "distances": np.sqrt(usual),
        "distance": float(np.sqrt(distance[row])),
        "confidences": known().confidence,
        "confidence": float(batch.confidence[row]),
        "further": float(np.mean(usual >= distance[row])),
        "less_sure": float(np.mean(known().confidence <= batch.confidence[row])),
    }
    return Exercise(VERDICTS, VERDICTS[int(eu[row]) + 2 * int(au[row])], facts)


def temperature(luck: Generator) -> Exercise:
    options = tuple(TEMPERATURES)
    wanted = options[luck.integers(len(options))]
    while True:
        kind = str(luck.choice(list(AMOUNTS)))
        batch = known(kind, int(luck.choice(AMOUNTS[kind][2:])))
        start = float(np.exp(luck.uniform(np.log(0.5), np.log(5))))
        tried: dict[str, Reliability] = {
            name: reliability(softmax(batch.logits / (start * times)).max(axis=1), batch.right)
            for name, times in TEMPERATURES.items()
        }
        best, second, _ = sorted(options, key=lambda name: tried[name].ece)
        if best == wanted and tried[best].ece < min(0.04, tried[second].ece - 0.06):
            facts = {
                "batch": batch,
                "rows": luck.choice(len(batch.names), 6, replace=False).tolist(),
                "shown": tried["Leave it"],
                "eces": [each.ece for each in tried.values()],
            }
            return Exercise(options, best, facts)
