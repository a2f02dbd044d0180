"""50,000 training rows and 20,000 scored ones, against the paper's recipe.

Fits the paper's four indicators on 50,000 rows of 256 features, scores 20,000, and chooses k for
the ensemble. The baseline is the paper's recipe: scikit-learn's covariance and PCA, and an Annoy
index of 128 trees that a Python loop searches once for each k, for the training rows and the scored
ones. The trees are built on every core, and that loop runs on one. One round.
"""

from collections.abc import Callable

import numpy as np
from annoy import AnnoyIndex
from scipy.special import softmax
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from benchmarks.features import CLASSES, FeatureSource
from benchmarks.measuring import Result, Settings, limit, quicker
from ood_core.base.arrays import Floats, Integers, Scores
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.combinations.fitting import TuningRows, fit_combination
from ood_core.detectors.indicators import INDICATORS, PAPER_FOUR
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.conformance import CHOICES
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import Role

Recipe = Callable[[Outputs, Outputs, Integers, Integers], Scores]


def ours(train: Outputs, rows: Outputs, roles: Integers, is_ood: Integers) -> Scores:
    bank = IndicatorBank.fit(train, [INDICATORS[key]() for key in PAPER_FOUR])
    table = bank.score(rows)
    inside, outside = (TuningRows.of(table, np.where(is_ood == ood, roles, -1)) for ood in (0, 1))
    return fit_combination(COMBINATIONS["ensemble"], bank.infos(), inside, outside).score(table)


def _mahalanobis(train: Floats, labels: Integers, rows: Floats) -> Scores:
    means = np.stack([train[labels == label].mean(axis=0) for label in range(CLASSES)])
    precision = EmpiricalCovariance(assume_centered=True).fit(train - means[labels]).precision_
    nearest: Scores = np.min([np.vecdot((rows - m) @ precision, rows - m) for m in means], axis=0)
    return nearest


def _residuals(train: Floats, rows: Floats) -> Scores:
    pca = PCA(int(0.4 * train.shape[1])).fit(train)
    residuals: Scores = np.linalg.norm(pca.inverse_transform(pca.transform(rows)) - rows, axis=1)
    return residuals


def the_papers(train: Outputs, rows: Outputs, roles: Integers, is_ood: Integers) -> Scores:
    known, labels = train.features, train.labels
    index = AnnoyIndex(known.shape[1], "euclidean")
    for number, row in enumerate(known):
        index.add_item(number, row.tolist())
    index.build(128)

    def conformance(features: Floats, k: int, skip: int) -> Floats:
        found = (index.get_nns_by_vector(row.tolist(), k + skip)[skip:] for row in features)
        pairs = zip(features, found, strict=True)
        return np.stack([np.linalg.norm(known[near] - row, axis=0) for row, near in pairs])

    three = [
        _mahalanobis(known, labels, rows.features),
        np.min([_residuals(known[labels == c], rows.features) for c in range(CLASSES)], axis=0),
        -softmax(rows.logits / 10, axis=1).max(axis=1),
    ]
    weights, choices = roles == Role.WEIGHTS, roles == Role.CHOICES

    def ensemble(k: int) -> Scores:
        fourth = _mahalanobis(conformance(known, k, 1), labels, conformance(rows.features, k, 0))
        four = np.column_stack([*three, fourth])
        four = StandardScaler().fit(four[weights]).transform(four)
        model = LogisticRegression().fit(four[weights], is_ood[weights])
        scores: Scores = model.decision_function(four)
        return scores

    return max(map(ensemble, CHOICES), key=lambda s: roc_auc_score(is_ood[choices], s[choices]))


def measure(settings: Settings) -> list[Result]:
    source = FeatureSource(256)
    train, rows = source.inside(settings.rows(50_000)), source.scored(settings.rows(20_000))
    is_ood = (np.arange(len(rows)) >= len(rows) // 2).astype(int)
    roles = np.resize([Role.WEIGHTS, Role.CHOICES, *[Role.TEST] * 18], len(rows))
    scores: list[Scores] = []

    def timed(recipe: Recipe) -> float:
        return settings.seconds(lambda: scores.append(recipe(train, rows, roles, is_ood)))

    own, baseline = timed(ours), timed(the_papers)
    assert rows.recall is None, "The neighbours must be exact."
    tested = roles == Role.TEST
    own_auroc, its_auroc = (100 * roc_auc_score(is_ood[tested], each[tested]) for each in scores)
    return [
        quicker("the paper's four, against its Annoy recipe", own, baseline, at_least=15),
        limit("AUROC lost against that recipe", its_auroc - own_auroc, 0.5, "points"),
    ]
