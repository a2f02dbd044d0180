"""Lesson 6: which indicators notice the iD pictures that are hard to label.

The votes are CIFAR-10H's (Peterson, Battleday, Griffiths and Russakovsky, 2019; CC BY-NC-SA 4.0).
Without them, the hard pictures are those of the Fashion-MNIST classes that are mixed up most.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ood_core.analysis.failing import is_failing
from ood_core.base.arrays import Integers, Mask
from ood_core.base.stats.metrics import metrics
from ood_core.base.stats.rates import Rate
from ood_core.detectors.indicators import Uncertainty
from ood_core.inputs.pictures.lookup import IndexedSet, indexed_set
from ood_core.rows.roles import Role
from ood_core.rows.sets import IN_SET, SetKind
from ood_core.study.study import Study

KEYS = (
    *("sbp", "odin", "dknn", "conformance", "mahalanobis", "mahalanobis_global", "pca"),
    *("knn", "mahalanobis_unit", "relative_mahalanobis"),
)
"""Seven of the paper's, and three newer ones that are filed under EU."""
ALPHA = 0.05
AGREEMENT = 0.7  # a picture is disputed if its commonest label has less than this share of votes


@dataclass(frozen=True)
class Notice:
    """How well one indicator tells the hard pictures from the others."""

    key: str
    title: str
    uncertainty: Uncertainty
    hard: Rate  # flagged
    easy: Rate
    auroc: float  # in percent
    fails: bool  # even on OODs, so that it says nothing about its kind


@dataclass(frozen=True, eq=False)
class HardPictures:
    study: Study
    rows: Integers  # the iD test rows
    hard: Mask  # of `rows`
    votes: Integers | None = None  # (len(rows), classes)
    pair: tuple[str, ...] = ()  # the confusable classes, if there are no votes

    @cached_property
    def flagged(self) -> dict[str, Mask]:
        return {key: self.study.p_values(key)[self.rows] <= ALPHA for key in KEYS}

    @cached_property
    def notices(self) -> list[Notice]:
        """The best at ranking first."""
        found = []
        for key, flagged in self.flagged.items():
            info, scores = self.study.manifest.indicators[key], self.study.scores(key)[self.rows]
            rates = Rate.of(flagged[self.hard]), Rate.of(flagged[~self.hard])
            auroc = metrics(scores[~self.hard], scores[self.hard]).auroc
            fails = bool(is_failing(self.study, key))
            found.append(Notice(key, info.title, info.uncertainty, *rates, auroc, fails))
        return sorted(found, key=lambda notice: -notice.auroc)

    def of_kind(self, uncertainty: Uncertainty) -> list[Notice]:
        """Those that work on this network."""
        return [each for each in self.notices if each.uncertainty is uncertainty and not each.fails]

    def mean_auroc(self, uncertainty: Uncertainty) -> float:
        return float(np.mean([notice.auroc for notice in self.of_kind(uncertainty)]))

    def examples(self, count: int, page: int = 0) -> Integers:
        """Places in `rows` of some hard pictures, drawn by chance and not by any score."""
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(self.hard))
        return shuffled.take(np.arange(page * count, (page + 1) * count), mode="wrap")


def disputed(study: Study) -> HardPictures | None:
    """By people's votes, matched by each picture's digest. None if the data folder has none."""
    name = study.set_info(IN_SET).image_set
    found = indexed_set(name) if name else None
    return _by_votes(study, found) if found else None


@lru_cache(2)
def _by_votes(study: Study, found: IndexedSet) -> HardPictures | None:
    if found.pictures.human_counts is None:
        return None
    rows = np.flatnonzero(study.test_rows(IN_SET))
    at = found.locate(*(study.rows[column].to_numpy()[rows] for column in ("digest", "position")))
    votes = found.pictures.human_counts[at[at >= 0]].astype(int)
    hard = votes.max(axis=1) < AGREEMENT * votes.sum(axis=1)
    return HardPictures(study, rows[at >= 0], hard, votes) if 0 < hard.sum() < len(hard) else None


@lru_cache(2)
def confusable(study: Study) -> HardPictures:
    """By the pair of classes that the classifier mixes up most, outside the test rows."""
    choosing = study.of_kind(SetKind.IN) & (study.roles != Role.TEST)
    mixed = np.zeros((len(study.classes),) * 2, int)
    np.add.at(mixed, (study.true_classes[choosing], study.predicted[choosing]), 1)
    pair = np.unravel_index(np.triu(mixed + mixed.T, 1).argmax(), mixed.shape)
    rows = np.flatnonzero(study.test_rows(IN_SET))
    hard = np.isin(study.true_classes[rows], pair)
    return HardPictures(study, rows, hard, pair=tuple(study.classes[each] for each in pair))
