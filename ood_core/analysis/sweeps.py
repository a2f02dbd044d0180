"""A new input, or a picture at every step of a distortion: verdicts, explanations and places."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from ood_core.analysis.reasons import Explanation, explain
from ood_core.base.arrays import Floats, Integers
from ood_core.base.neighbours import NeighbourIndex
from ood_core.detectors.indicators import Uncertainty
from ood_core.inputs.pictures.distortions import DISTORTIONS, distorted
from ood_core.inputs.pictures.extractor import PictureExtractor
from ood_core.inputs.pictures.lookup import has_picture
from ood_core.judging.judge import Judge
from ood_core.maps.projections import ANCHORS, place
from ood_core.rows.sets import IN_SET
from ood_core.scoring.remade_part import mapped_rows
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.scoring.scorer import Scorer
from ood_core.study.cache import per_study
from ood_core.study.small_bank import SCALE_ROWS
from ood_core.study.study import Study
from ood_core.study.view_part import SHOWN_NEIGHBOURS, Neighbourhoods

WORKING_SIDE = 768  # pixels; a larger picture is scaled down, so that a sweep stays quick
STARTERS = 8


@per_study
def starting_rows(study: Study) -> Integers:
    """A few rows to show: accepted iD rows of unlike classes, then some of each other set."""
    random = np.random.default_rng(0)
    ordinary = study.test_rows(IN_SET) & (study.verdicts(Judge("together")).p > 0.5)
    inside = random.permutation(
        np.flatnonzero(ordinary if ordinary.any() else study.test_rows(IN_SET))
    )
    inside = inside[np.sort(np.unique(study.predicted[inside], return_index=True)[1])]
    sets = [info.name for info in study.manifest.sets[1:] if info.on_map][: STARTERS // 2]
    each = STARTERS // 2 // max(1, len(sets))
    others = [random.permutation(np.flatnonzero(study.test_rows(name)))[:each] for name in sets]
    rows = np.concatenate([inside[: STARTERS - sum(map(len, others))], *others])
    return np.array([row for row in rows if study.sentence(row) or has_picture(study, row)], int)


class Examiner:
    """A `Scorer`, with what it takes to explain new rows. Visitors can share one."""

    def __init__(self, scorer: Scorer) -> None:
        assert isinstance(scorer.study, Study)
        self.scorer, self.study = copy(scorer), scorer.study
        if isinstance(scorer.extractor, PictureExtractor):
            self.scorer.extractor = scorer.extractor.taking_pictures()
        self._mapped_rows, self._mapped_features = mapped_rows(self.study)
        self._usual_distance = self._find_usual_distance()

    @property
    def stretches(self) -> bool:
        """Whether it has to guess how a picture becomes the model's input."""
        form = self.extractor.form
        return bool(form and self.extractor.prepare == form.stretched)

    @property
    def extractor(self) -> PictureExtractor:
        assert isinstance(self.scorer.extractor, PictureExtractor)
        return self.scorer.extractor

    @cached_property
    def input_side(self) -> int:
        return self.extractor.input_side

    @property
    def working_side(self) -> int:
        return max(WORKING_SIDE, 2 * self.input_side)

    def _find_usual_distance(self) -> float:
        """A study keeps distances as multiples of it, so a few measured again give it back."""
        stored = self.study.neighbourhoods.distances[self._mapped_rows[:SCALE_ROWS]].astype(float)
        features = self._mapped_features[:SCALE_ROWS]
        measured = self.scorer.bank.train.index.nearest(features, stored.shape[1]).distances
        return float(measured.sum() / stored.sum()) if stored.any() else 1.0

    def shrinks(self, picture: Image.Image) -> bool:
        return max(picture.size) > self.working_side

    def shrunk(self, picture: Image.Image) -> Image.Image:
        """An RGB copy that is small enough to sweep."""
        copy = picture.convert("RGB")
        copy.thumbnail((self.working_side, self.working_side))
        return copy

    def sweep(self, picture: Image.Image, amounts: Mapping[str, int], along: str) -> "Sweep":
        """Score every step of the distortion `along`, with the others held at `amounts`."""
        steps = [
            distorted(picture, {**amounts, along: amount}, self.input_side)
            for amount in DISTORTIONS[along].amounts
        ]
        return Sweep(**vars(self.examine(steps)), along=along, pictures=steps)

    def examine(self, inputs: Sequence[Image.Image] | Sequence[str]) -> "Examined":
        new = self.scorer.read(inputs)
        return Examined(self, new, self.neighbourhoods(new))

    def neighbourhoods(self, new: ScoredRows) -> Neighbourhoods:
        found = new.outputs.neighbours_in(self.scorer.bank.train)
        return Neighbourhoods(
            found.rows[:, :SHOWN_NEIGHBOURS],
            found.distances[:, :SHOWN_NEIGHBOURS] / self._usual_distance,
            self.scorer.bank.train.labels[found.rows],
        )

    def anchors(self, new: ScoredRows) -> Integers:
        """The study's rows that are nearest to each, of those that have features here."""
        return self._mapped_rows[self._mapped.nearest(new.outputs.features, ANCHORS).rows]

    def places(self, new: ScoredRows, projection: str) -> Floats:
        """Approximate places on one of the study's maps, among the nearest mapped rows."""
        return place(self.study.layout(projection).xy, self.anchors(new))

    @cached_property
    def _mapped(self) -> NeighbourIndex:
        return NeighbourIndex(self._mapped_features)

    def as_seen(self, picture: Image.Image) -> Image.Image:
        """What the network is given, or the picture itself where that is no longer pixels."""
        pixels = self.extractor.prepare(picture)
        if pixels.dtype != np.uint8:
            return picture.copy()
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


@dataclass(frozen=True, eq=False)
class Examined:
    examiner: Examiner
    new: ScoredRows
    near: Neighbourhoods

    @property
    def scorer(self) -> Scorer:
        return self.examiner.scorer

    def explanation(self, judge: Judge, step: int) -> Explanation:
        new, alone = self.new, slice(step, step + 1)
        ranked, near = new.ranked.take(alone), self.near.take(alone)
        predicted, confidence = int(new.predicted[step]), float(new.confidence[step])
        return explain(
            self.examiner.study, self.scorer.runnable(judge), ranked, near, predicted, confidence
        )

    def p_values(self, judge: Judge) -> dict[Uncertainty, Floats]:
        """At each step, the false-alarm rate from which each kind of indicator flags it."""
        verdicts = self.new.ranked.verdicts(self.scorer.runnable(judge))
        ranks = {Uncertainty.EPISTEMIC: verdicts.eu_ranks, Uncertainty.ALEATORIC: verdicts.au_ranks}
        scale = verdicts.scale
        return {kind: scale.p(own) for kind, own in ranks.items() if own.max() < scale.never}

    def places(self, projection: str) -> Floats:
        return self.examiner.places(self.new, projection)


@dataclass(frozen=True, eq=False)
class Sweep(Examined):
    along: str
    pictures: list[Image.Image]
