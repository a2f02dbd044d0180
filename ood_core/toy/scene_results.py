"""A scene's clusters, tried against its detectors. Nothing here trains the classifier."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats, Integers, Mask, Scores, ScoreTable
from ood_core.base.cache import Memo, weakly
from ood_core.base.errors import ExplorerError
from ood_core.base.stats.rates import Rate
from ood_core.detectors.combinations import COMBINATIONS, Combination
from ood_core.detectors.combinations.fitting import Fit, TuningRows, fit_combination
from ood_core.detectors.combinations.simple import Logistic
from ood_core.detectors.indicators import INDICATORS, PAPER_FOUR
from ood_core.detectors.indicators.bank import default_indicators
from ood_core.detectors.indicators.info import IndicatorInfo
from ood_core.judging.calibration import Calibration
from ood_core.judging.judge import MODES, Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.judging.verdicts import Verdicts
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import Role
from ood_core.rows.sets import IN_SET
from ood_core.toy.rows import cluster_rows
from ood_core.toy.scene import OFFERED, RULES, Scene
from ood_core.toy.shapes import FRAME, Frame
from ood_core.toy.toy_model import Place, ToyModel, toy_model_of

OWN = "own_ensemble"
"""The key of the scene's own `Ensemble`."""
Detector = str | Judge
"""An indicator's key, a combination's, `OWN`, or a `Judge` for `together` and `each`."""


class SceneResults:
    """Its rows are the test rows alone: the iD ones, then each cluster's.

    Combinations are fitted on the tuning rows of all the clusters, and thresholds come from the iD
    calibration rows. Each detector is worked out when it is first asked for.
    """

    def __init__(self, scene: Scene, toy_model: ToyModel) -> None:
        self.scene, self.toy_model = scene, toy_model
        self._places: list[Place] = [None, *scene.clusters]
        self._roles = [toy_model.held_roles, *(cluster_rows(each)[1] for each in scene.clusters)]
        self._tested = np.concatenate(self._roles) == Role.TEST
        self.sets = [IN_SET, *(cluster.name for cluster in scene.clusters)]
        sizes = [len(roles) for roles in self._roles]
        self.set_numbers: Integers = np.repeat(np.arange(len(sizes)), sizes)[self._tested]
        self._ranked_rows = Memo(weakly(self._find_ranked), 48)
        self._regions = Memo(weakly(self._find_region), 32)

    def rows_of(self, name: str) -> Mask:
        rows: Mask = self.set_numbers == self.sets.index(name)
        return rows

    @cached_property
    def outputs(self) -> Outputs:
        """The test rows' points (as `inputs`), features and logits."""
        clusters = (cluster_rows(cluster)[0] for cluster in self.scene.clusters)
        points = np.concatenate([self.toy_model.held_points, *clusters])
        return self.toy_model.network.outputs(points[self._tested])

    def title(self, key: str) -> str:
        if key in INDICATORS:
            return INDICATORS[key].facts.title
        return MODES.get(key) or self._combination(key).title

    def members(self, detector: Detector) -> tuple[str, ...]:
        """The indicators that a detector consults."""
        key = _key(detector)
        if key in MODES:
            return detector.indicators if isinstance(detector, Judge) else PAPER_FOUR
        if key in INDICATORS:
            return (key,)
        if key == OWN:
            return self.scene.ensemble.members
        return self._combination(key).members(_QUICK)

    def obstacle(self, key: str) -> str | None:
        """Why this scene cannot have that detector, if it cannot."""
        if key in INDICATORS or key in MODES:
            return None
        if not self.members(key):
            return "An ensemble needs indicators: choose at least one."
        if self._combination(key).combiner().learns_from_oods and not self.scene.clusters:
            return "Its weights are learnt from OODs: add a cluster."
        return None

    def ranked(self, detector: Detector) -> RankedRows:
        """The test rows, with all that it takes to judge them by that detector."""
        return self._ranked_rows(_key(detector), self.members(detector))

    def judge(self, detector: Detector, alpha: float = 0.05) -> Judge:
        return Judge(_key(detector), alpha, self.members(detector) or PAPER_FOUR)

    def fit(self, key: str) -> Fit:
        return self.ranked(key).fit(key)

    def verdicts(self, detector: Detector, alpha: float = 0.05) -> Verdicts:
        return self.ranked(detector).verdicts(self.judge(detector, alpha))

    def catches(self, detector: Detector, alpha: float) -> dict[str, Rate]:
        """How many of each cluster's test rows are flagged."""
        flagged = self.verdicts(detector, alpha).flagged
        return {name: Rate.of(flagged[self.rows_of(name)]) for name in self.sets[1:]}

    def caught(self, detector: Detector, alpha: float) -> Rate:
        """Of all the clusters together: the true negative rate."""
        return Rate.of(self.verdicts(detector, alpha).flagged[self.set_numbers > 0])

    def false_alarms(self, detector: Detector, alpha: float) -> Rate:
        return Rate.of(self.verdicts(detector, alpha).flagged[self.set_numbers == 0])

    def on_grid(self, detector: Detector, frame: Frame = FRAME) -> RankedRows:
        """`frame.points()`, judged as the test rows are."""
        return self.ranked(detector).of(self._table(self.members(detector), frame))

    def region(self, detector: Detector, frame: Frame = FRAME) -> Floats:
        """The smallest alpha at which each cell is flagged, as `frame.image`."""
        return self._regions(self.judge(detector), frame)

    def at_points(self, detector: Detector, points: Floats | Outputs) -> RankedRows:
        """Any points (n, 2), judged as the test rows are."""
        rows = points if isinstance(points, Outputs) else self.toy_model.network.outputs(points)
        table: dict[str, Scores] = {}
        for key in self.members(detector):
            table |= self.toy_model.bank(key, self.scene.settings_of(key)).score(rows)
        return self.ranked(detector).of(table)

    def _combination(self, key: str) -> Combination:
        recipe = COMBINATIONS.get(RULES[self.scene.ensemble.rule] if key == OWN else key)
        if recipe is None:
            choices = ", ".join([*OFFERED, *COMBINATIONS, OWN])
            raise ExplorerError(f"A scene has no detector {key!r}: choose from {choices}.")
        if recipe.combiner is Logistic:
            recipe = replace(recipe, combiner=partial(Logistic, c=self.scene.c))
        return replace(recipe, key=OWN, title="Your ensemble") if key == OWN else recipe

    def _table(self, members: Sequence[str], place: Place) -> ScoreTable:
        tables = (self.toy_model.table(key, self.scene.settings_of(key), place) for key in members)
        return {column: scores for table in tables for column, scores in table.items()}

    def _find_ranked(self, key: str, members: tuple[str, ...]) -> RankedRows:
        if obstacle := self.obstacle(key):
            raise ExplorerError(obstacle)
        tables = [self._table(members, place) for place in self._places]
        infos: dict[str, IndicatorInfo] = {}
        for member in members:
            infos |= self.toy_model.bank(member, self.scene.settings_of(member)).infos()
        fits = []
        if key not in INDICATORS and key not in MODES:
            recipe = self._combination(key)
            inside, *clusters = map(TuningRows.of, tables, self._roles)
            outside = TuningRows.joined(clusters) if recipe.combiner().learns_from_oods else None
            fits.append(fit_combination(recipe, infos, inside, outside))
        calibrating = self.toy_model.held_roles == Role.CALIBRATION
        return RankedRows(
            {name: np.concatenate([t[name] for t in tables])[self._tested] for name in tables[0]},
            Calibration({name: scores[calibrating] for name, scores in tables[0].items()}),
            infos,
            fits,
        )

    def _find_region(self, judge: Judge, frame: Frame) -> Floats:
        return frame.image(self.on_grid(judge, frame).verdicts(judge).p.astype(np.float32))


def _key(detector: Detector) -> str:
    return detector.detector if isinstance(detector, Judge) else detector


def _quick_indicators() -> dict[str, IndicatorInfo]:
    """Those that a study has unasked, from which the wider combinations take their members."""
    facts = (each.facts for each in default_indicators())
    return {
        f.key: IndicatorInfo(base=f.key, title=f.title, uncertainty=f.uncertainty, family=f.family)
        for f in facts
        if f.key in OFFERED
    }


_QUICK = _quick_indicators()
_RESULTS = Memo(lambda scene: SceneResults(scene, toy_model_of(scene.training)), 32)


def results_of(scene: Scene) -> SceneResults:
    return _RESULTS(scene)


class Member(NamedTuple):
    key: str
    weight: float | None  # on its standardised score; the OR and max rules have none
    leads: Rate  # of the OODs caught, those to whose score it adds most


def members_of(results: SceneResults, key: str, alpha: float) -> list[Member]:
    fit = results.fit(key)
    caught = results.verdicts(key, alpha).flagged & (results.set_numbers > 0)
    shares = fit.shares(results.ranked(key).table)[caught]
    leads = shares == shares.max(axis=1, keepdims=True, initial=-np.inf)  # a tie counts for each
    weights = fit.combiner.weights_.tolist() if isinstance(fit.combiner, Logistic) else None
    return [
        Member(member, weights[at] if weights else None, Rate.of(leads[:, at]))
        for at, member in enumerate(fit.info.members)
    ]


class ProbeScore(NamedTuple):
    score: float
    p: float
    flagged: bool


@dataclass(frozen=True, eq=False)
class Probe:
    results: SceneResults
    x: float
    y: float

    @property
    def points(self) -> Floats:
        return np.array([[self.x, self.y]])

    @cached_property
    def outputs(self) -> Outputs:
        return self.results.toy_model.network.outputs(self.points)

    @property
    def neighbours(self) -> Integers:
        """The training rows that DkNN consults: the nearest in penultimate space."""
        k = int(self.results.scene.setting("dknn", "k"))
        rows: Integers = self.outputs.neighbours_in(self.results.toy_model.train).rows[0, :k]
        return rows

    @property
    def votes(self) -> Integers:
        """How many of the neighbours are of each class."""
        toy_model = self.results.toy_model
        return np.bincount(toy_model.labels[self.neighbours], minlength=toy_model.training.classes)

    def reading(self, key: str, alpha: float) -> ProbeScore:
        ranked = self.results.at_points(key, self.points)
        verdicts = ranked.verdicts(self.results.judge(key, alpha))
        return ProbeScore(
            float(ranked.scores(key)[0]), float(verdicts.p[0]), bool(verdicts.flagged[0])
        )
