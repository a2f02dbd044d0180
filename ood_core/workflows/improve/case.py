"""A study with its marks: which rows may be learnt from, and which can no longer be test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers, Mask, ScoreTable
from ood_core.base.errors import ExplorerError
from ood_core.judging.judge import Judge
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import Digests, Role
from ood_core.rows.sets import identities
from ood_core.scoring.remade_part import KnownFeatures
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.study import view_part
from ood_core.study.marks import Mark, Marks
from ood_core.study.study import Study
from ood_core.workflows.improve.damaged_marks import marked_copies, opinion_on
from ood_core.workflows.improve.opinion import Opinion


@dataclass(frozen=True, eq=False)
class MarkedStudy:
    """Its arrays cover the study's rows, and then any new ones.

    Without `features`, the only remedy is another judge.
    """

    study: Study
    judge: Judge
    marks: Marks
    features: KnownFeatures | None = None
    opinion: Opinion | None = None
    new: Sequence[tuple[Mark, ScoredRows]] = ()
    new_opinions: Sequence[Floats] = field(default=(), kw_only=True)
    memo: dict[object, Any] = field(default_factory=dict, init=False)  # see `Learning`

    def __post_init__(self) -> None:
        """Marked rows that `stress` made count as new ones."""
        copies = marked_copies(self.study, self.marks) if self.features else []
        object.__setattr__(self, "new", [*self.new, *copies])
        if self.opinion:
            opinions = [opinion_on(self.study, each, self.opinion) for _, each in copies]
            object.__setattr__(self, "new_opinions", [*self.new_opinions, *opinions])

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Which row is which, in the columns of a study's training rows."""
        own = self.study.rows[self.study.train_rows.columns.intersection(self.study.rows.columns)]
        if not self.new:
            return own
        new = identities([each.rows for _, each in self.new]).reindex(columns=own.columns)
        texts = own.columns.difference(["digest", "position"])
        parts = [part.astype(dict.fromkeys(texts, "str")) for part in (own, new)]
        return pd.concat(parts, ignore_index=True).fillna("")

    @cached_property
    def table(self) -> ScoreTable:
        """A new row is the most ordinary of all to an indicator that cannot score it."""
        if not self.new:
            return self.study.ranked.table

        def of(new: ScoredRows, key: str, own: Floats) -> Floats:
            return new.ranked.table.get(key, np.full(len(new), own.min()))

        return {
            key: np.concatenate([own, *(of(new, key, own) for _, new in self.new)])
            for key, own in self.study.ranked.table.items()
        }

    @cached_property
    def units(self) -> Digests:
        """Each row's group, or itself."""
        new = (each.rows.units for _, each in self.new)
        return np.concatenate([view_part.units(self.study.rows), *new])

    def _extended(self, own: Integers, filler: int) -> Integers:
        return np.append(own, np.full(len(self.units) - len(own), filler, own.dtype))

    @cached_property
    def set_numbers(self) -> Integers:
        """-1 for a new row."""
        return self._extended(self.study.set_numbers, -1)

    @cached_property
    def _said(self) -> Mapping[Mark, Mask]:
        said, ids = {}, self.study.rows["id"]
        for mark in Mark:
            own = ids.isin([key for key, its in self.marks.items() if its is mark]).to_numpy()
            said[mark] = np.concatenate([own, *(np.full(len(n), m is mark) for m, n in self.new)])
        if (both := said[Mark.OUTLIER] & self._copies(said[Mark.INLIER])).any():
            raise ExplorerError(
                f"The row {self.rows['id'].iat[both.argmax()]} is marked as an outlier, and a copy "
                "of it as belonging here: take one mark off."
            )
        return said

    def _copies(self, rows: Mask) -> Mask:
        """Those rows, and their duplicates."""
        digests = self.rows["digest"].to_numpy()
        return np.isin(digests, digests[rows])

    def _groups(self, rows: Mask) -> Mask:
        """Those rows, and the rest of their groups."""
        return np.isin(self.units, self.units[rows])

    @cached_property
    def _calibrating(self) -> Mask:
        """To take out or learn the ones that stand out would lower the threshold."""
        own = self.roles == Role.CALIBRATION
        return self._groups(own) | self._copies(own)

    @cached_property
    def roles(self) -> Integers:
        roles = self._extended(self.study.roles, Role.MARKED)
        kin = self._groups(self._copies(self._said[Mark.OUTLIER] | self._said[Mark.INLIER]))
        roles[kin & (roles != Role.CALIBRATION)] = Role.MARKED
        return roles

    def usable_marks(self, mark: Mark) -> Integers:
        """One copy of each row with that mark, unless it calibrates or is a training row."""
        rows = np.flatnonzero(self._said[mark] & ~self._calibrating)
        digests, first = np.unique(self.rows["digest"].to_numpy()[rows], return_index=True)
        trained = np.isin(digests, self.study.train_rows["digest"].to_numpy())
        return np.sort(rows[first[~trained]])

    def classes(self, rows: Integers) -> Integers:
        """The true class where it is one of the study's, or else the predicted one."""
        predicted = np.concatenate([self.study.predicted, *(n.predicted for _, n in self.new)])
        labels = pd.Index(self.rows["label"].iloc[rows].astype(str))
        true = pd.Index(self.study.classes).get_indexer(labels)
        return np.where(true < 0, predicted[rows], true)

    @cached_property
    def _outputs(self) -> Outputs:
        assert self.features
        features, opinion = self.features.rows, self.opinion.rows if self.opinion else None
        if self.new:
            new = (each.outputs.features for _, each in self.new)
            features = np.concatenate([features, *new], dtype=features.dtype)
            opinion = None if opinion is None else np.concatenate([opinion, *self.new_opinions])
        return Outputs(features, np.empty((len(features), 0)), opinion=opinion)

    def outputs(self, rows: Integers | None = None) -> Outputs:
        """The same object for the same rows, since it remembers their neighbours."""
        if rows is None:
            return self._outputs
        taken: Outputs = self.memo.setdefault(rows.tobytes(), self._outputs.take(rows))
        return taken

    @property
    def remarks(self) -> list[str]:
        said, own = self._said[Mark.OUTLIER] | self._said[Mark.INLIER], len(self.study)
        left = (self.study.roles == Role.TEST) & (self.roles[:own] != Role.TEST)
        remarks = []
        if left.any():
            kin = int((left & ~said[:own]).sum())
            others = f", with {kin:,} copies or rows of their groups" if kin else ""
            remarks.append(
                f"{left.sum() - kin:,} marked test rows are left out both before and after{others}."
                if left.sum() > kin
                else f"{kin:,} test rows are left out before and after: their copies are marked."
            )
        if calibrating := int((said & self._calibrating).sum()):
            remarks.append(
                f"{calibrating:,} marked rows set the thresholds, so nothing is learnt from them: "
                "that would break the promise on false alarms."
            )
        copies = self.study.damaged.ids.isin(list(self.marks)).sum() if self.study.damaged else 0
        if strangers := len(self.marks) - int(said[:own].sum() + copies):
            remarks.append(f"{strangers:,} marks are of rows that the study no longer has.")
        return remarks
