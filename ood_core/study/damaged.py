"""A study's damaged rows: copies of some iD test rows, which `stress` has damaged and scored.

They are kept apart from its own rows, so that they set no threshold and enter no other figure.
Scores are stored, and no verdict, so they follow whichever judge is chosen.
"""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ood_core.base.arrays import Array, Floats, Integers, Mask, ScoreTable
from ood_core.base.errors import warn
from ood_core.base.folders import cache_folder
from ood_core.judging.judge import CLASS, Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.judging.strata import Columns, Values
from ood_core.rows.roles import Role, digest_names
from ood_core.study import storage, view_part
from ood_core.study.view_part import Neighbourhoods

log = logging.getLogger(__name__)
DAMAGED_FILE = "damaged.parquet"  # in the view part
FEATURES_FILE = "damaged.npz"  # in the scoring part
ORIGINAL = "original"  # the kind of the sample itself, at strength 0
STRENGTHS = (1, 2, 3)
WORDS = ["kind", "title", "meaning", "amount", "warning"]
_NEAR = {"rows": "neighbours", "distances": "distances", "classes": "neighbour_classes"}
COLUMNS = [*WORDS, "strength", "original", "predicted", "confidence", "anchors", *_NEAR.values()]
LEAST_KEPT = 0.5  # of the sample, in a new build; with less, a fresh one says more
OUTDATED = "The damaged rows belong to the study as it was: run ⟦run=stress STUDY⟧ again."
FEWER = "Damaged copies are kept of the {:,} of their {:,} originals that are still test rows."


def cached_part(build: str) -> Path:
    """For a shipped study, which is never written to, and for a run that has not finished."""
    return cache_folder() / "damaged" / build


def near_columns(near: Neighbourhoods) -> dict[str, list[Integers | Floats]]:
    distances = view_part.in_half(near.distances)
    near = Neighbourhoods(near.rows, distances, np.sort(near.classes).astype(np.int32))
    return {column: list(getattr(near, field)) for field, column in _NEAR.items()}


def set_name(kind: str, strength: int) -> str:
    return f"{kind}-{strength}"


class DamagedRows:
    """Arrays follow `table`, which has the same originals in each set, in the same order."""

    def __init__(
        self,
        table: pd.DataFrame,
        own: pd.DataFrame,
        true_classes: Integers,
        classes: tuple[str, ...],
        columns: Columns,
        rank: Callable[[ScoreTable, Columns], RankedRows],
        consulted: Callable[[Judge], tuple[str, ...]],
    ) -> None:
        """`own` are the study's rows, to which `true_classes` and `columns` belong."""
        self.table, self._consulted = table, consulted
        self.originals: Integers = table["original"].to_numpy()  # as the study's row numbers
        self.predicted: Integers = table["predicted"].to_numpy()
        self._digests = own["digest"].to_numpy()[self.originals]
        # What `improve` was told of a row, it may have learnt of its copies.
        self.counted: Mask = own["role"].to_numpy()[self.originals] == Role.TEST
        self.labelled: Mask = true_classes[self.originals] >= 0
        self.wrong: Mask = self.labelled & (self.predicted != true_classes[self.originals])
        originals, answers = self.originals, self.predicted

        def column(name: str) -> Values:
            if name == CLASS:
                return pd.Categorical.from_codes(answers, pd.Index(classes))
            return columns(name)[originals]

        self.ranked = rank(view_part.score_table(table), column)

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def sets(self) -> Mapping[tuple[str, int], Integers]:
        """The rows of each kind and strength."""
        found = self.table.groupby(["kind", "strength"], sort=False, observed=True).indices
        sets = map(np.asarray, found.values())
        return {(self.table["kind"].iat[at[0]], self.strength(at[0])): at for at in sets}

    def strength(self, row: int) -> int:
        return int(self.table["strength"].iat[row])

    @cached_property
    def ids(self) -> "pd.Index[str]":
        """By the original's digest, so that a mark cannot pass to another row."""
        sets = map(set_name, self.table["kind"], self.table["strength"])
        pairs = zip(digest_names(self._digests), sets, strict=True)
        return pd.Index([f"{digest}-{name}" for digest, name in pairs])

    def can_judge(self, judge: Judge) -> bool:
        """They lack the scores of any indicator that could not be run on new rows."""
        return set(self._consulted(judge)) <= set(self.ranked.indicators)

    def neighbourhoods(self, rows: Integers) -> Neighbourhoods:
        return Neighbourhoods(**{key: self.stacked(name, rows) for key, name in _NEAR.items()})

    def stacked(self, column: str, rows: Integers) -> Array:
        return np.stack(self.table[column].iloc[rows].tolist())


def read_damaged(path: Path, rows: int, classes: int) -> pd.DataFrame:
    table = storage.read_table(path)
    with storage.reading(path):
        if missing := set(COLUMNS) - set(table):
            raise KeyError(missing)
        anchors = np.concatenate(table["anchors"].tolist())
        ranges = (table["original"], rows), (anchors, rows), (table["predicted"], classes)
        if not all(0 <= each.min() <= each.max() < end for each, end in ranges):
            raise ValueError("They are not the damaged rows of this study.")
    return table


def read_damaged_features(scoring: Path) -> dict[str, Floats]:
    """By `set_name`. A shipped study leaves them out."""
    path = scoring / FEATURES_FILE
    return storage.read_arrays(path) if path.exists() else {}


def write_damaged(
    view: Path, scoring: Path, table: pd.DataFrame, features: Mapping[str, Floats]
) -> None:
    """`features` are by `set_name`. They go first, since the table says which sets there are."""
    if features:
        storage.write_arrays(scoring / FEATURES_FILE, features, compress=False)
    storage.write_table(view / DAMAGED_FILE, table.astype(dict.fromkeys(WORDS, "category")))


def _places(old: pd.DataFrame, new: pd.DataFrame) -> Integers:
    """Each old row's number among the new ones; -1 unless its answer and scores are the same."""
    places = pd.Index(new["id"]).get_indexer(pd.Index(old["id"]))
    alike = places >= 0
    for name in old.columns.intersection(new.columns):
        if name in ("digest", "predicted"):
            alike &= old[name].to_numpy() == new[name].to_numpy()[places]
        elif name.startswith(view_part.SCORE):
            alike &= np.isclose(old[name], new[name].to_numpy()[places], 1e-4, 1e-6)
    return np.where(alike, places, -1)


def _renumbered(table: pd.DataFrame, places: Integers, stretch: float) -> pd.DataFrame:
    """For other row numbers, and another usual distance. One anchor stands in for any that went."""
    originals, anchors = places[table["original"]], places[np.stack(table["anchors"].tolist())]
    spare = np.where(anchors.max(axis=1) < 0, originals, anchors.max(axis=1))
    return table.assign(
        original=originals.astype(np.int32),
        anchors=list(np.where(anchors < 0, spare[:, None], anchors).astype(np.int32)),
        distances=list(view_part.in_half(stretch * np.array(table["distances"].tolist(), float))),
    )


def carry_damaged(
    folder: Path,
    new: Mapping[str, Path],
    rows: pd.DataFrame,
    train: pd.DataFrame,
    near: Neighbourhoods,
) -> None:
    """Into the parts of a `new` build: the copies of rows that it tests and scores alike."""
    with suppress(storage.DamagedStudyError):  # there is no study yet, or this is its repair
        old = storage.read_manifest(folder)
        view, scoring = (storage.part_folder(folder, old, part) for part in ("view", "scoring"))
        if not (view / DAMAGED_FILE).exists():
            return
        earlier = view_part.read_rows(view, old)
        places = _places(earlier, rows)
        table = read_damaged(view / DAMAGED_FILE, len(places), len(old.classes))
        is_tested = (places >= 0) & (rows["role"].to_numpy()[places] == Role.TEST)
        is_tested &= earlier["role"].to_numpy() != Role.MARKED  # its copies may have been learnt
        sample = table["original"][table["kind"] == ORIGINAL].to_numpy()
        kept, trained = is_tested[sample], _places(view_part.read_train(view), train)
        if kept.mean() < LEAST_KEPT or not np.array_equal(trained, np.arange(len(train))):
            warn(log, OUTDATED)
            return
        if not kept.all():
            warn(log, FEWER.format(kept.sum(), len(kept)))
        before = view_part.read_neighbourhoods(view).distances[sample[kept]].sum(dtype=float)
        after = near.distances[places[sample[kept]]].sum(dtype=float)
        stretch = (after or 1) / (before or 1)
        table = _renumbered(table[is_tested[table["original"]]], places, stretch)
        features = {name: own[kept] for name, own in read_damaged_features(scoring).items()}
        write_damaged(new["view"], new["scoring"], table, features)
