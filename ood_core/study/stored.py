"""What pages, analyses and workflows read of a study. None of it is public: see `Study`."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers, Mask
from ood_core.base.cache import weakly
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import SHIPPED_STUDIES
from ood_core.base.names import counterparts, listed
from ood_core.base.stats.rates import Rate
from ood_core.detectors.combinations import COMBINATIONS, GUARDED, TUNED
from ood_core.detectors.combinations.fitting import Fit
from ood_core.judging.calibration import Calibration
from ood_core.judging.choosing import Chooser, ChosenJudge
from ood_core.judging.judge import CLASS, SELF_CHOOSING, Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.judging.strata import Values, as_text
from ood_core.judging.verdicts import Verdicts
from ood_core.rows.public_sets import sentences_by_digest
from ood_core.rows.roles import Role
from ood_core.rows.sets import IN_SET, SetInfo, SetKind
from ood_core.study import storage, view_part
from ood_core.study.damaged import DAMAGED_FILE, DamagedRows, cached_part, read_damaged
from ood_core.study.layouts import PROJECTIONS, Layout, read_layout
from ood_core.study.manifest import Manifest
from ood_core.study.scorable import Scorable
from ood_core.study.tuning import chooser_of, fitted
from ood_core.study.view_part import read_metadata

Content = TypeVar("Content")


def _public_sentences(manifest: Manifest) -> Mapping[int, str]:
    name = manifest.train.sentence_set
    return sentences_by_digest(name) if name else {}


def sentences_of(table: pd.DataFrame, manifest: Manifest) -> list[str]:
    """One for each of the table's rows, which is empty where none is at hand."""
    own = table[view_part.TEXT] if view_part.TEXT in table else [""] * len(table)
    public = _public_sentences(manifest)
    pairs = zip(own, table["digest"].tolist(), strict=True)
    return [text or public.get(digest, "") for text, digest in pairs]


class StoredStudy(Scorable):
    """Reads each file when it is first needed. Arrays follow the order of `rows`."""

    def __init__(self, folder: Path, trusted: bool = True, lazy: bool = False) -> None:
        """Unless it is `lazy`, its rows and fits are read at once, so that damage shows here.

        A study that is not `trusted`, such as an upload, never has its paths followed.
        """
        self.folder = folder
        self.trusted = trusted
        self.manifest = storage.read_manifest(folder)
        self._columns: dict[str, Values] = {}
        if not lazy:
            _ = self.ranked
        self.caches: dict[object, Callable[..., Any]] = {}  # see `study.cache`
        self.live: dict[str, Any] = {}  # the objects that `build` was given, for `show` to hand on
        self._read: dict[Path, tuple[int, Any]] = {}

    def reopened(self, folder: Path | None = None) -> Self:
        """As it is stored now, or its copy in `folder`. It keeps the objects that it was given."""
        study = type(self)(folder or self.folder, self.trusted)
        study.live = self.live
        return study

    @cached_property
    def rows(self) -> pd.DataFrame:
        return view_part.read_rows(self.part("view"), self.manifest)

    @cached_property
    def fits(self) -> list[Fit]:
        """With the sums that `best` stands for, even if it was stored without them."""
        stored = view_part.read_fits(self.part("view"), self.manifest)
        sums = COMBINATIONS[GUARDED], COMBINATIONS[TUNED]
        is_whole = any(fit.info.detector == GUARDED for fit in stored)
        return stored if is_whole else [*stored, *fitted(self.manifest, self.rows, sums)]

    @cached_property
    def metadata(self) -> pd.DataFrame:
        """The user's other columns, with their types. It has none if none were given."""
        return read_metadata(self.part("view"), len(self))

    @cached_property
    def roles(self) -> Integers:
        return self.rows["role"].to_numpy()

    @cached_property
    def set_numbers(self) -> Integers:
        return self.rows["set"].cat.codes.to_numpy()

    @cached_property
    def predicted(self) -> Integers:
        return self.rows["predicted"].to_numpy()

    @cached_property
    def calibration(self) -> Calibration:
        grouped, columns = self.manifest.grouped, weakly(self.column)
        if "rows" not in vars(self):
            return view_part.read_calibration(self.part("view"), grouped, columns)
        return view_part.calibration(self.rows[self.roles == Role.CALIBRATION], grouped, columns)

    def column(self, name: str) -> Values:
        """Each row's predicted class, or its value in a metadata column, as text."""
        if name not in self._columns:
            if name == CLASS:
                values = pd.Categorical.from_codes(self.predicted, pd.Index(self.classes))
            elif found := counterparts([name], list(self.metadata.columns))[0]:
                values = as_text(self.metadata[found])
            else:
                raise ExplorerError(
                    f"This study has no column {listed([name])}: "
                    f"choose from {listed([CLASS, *self.metadata.columns], 40)}."
                )
            self._columns[name] = values
        return self._columns[name]

    @cached_property
    def ranked(self) -> RankedRows:
        return self.rank(view_part.score_table(self.rows), weakly(self.column))

    @cached_property
    def chooser(self) -> Chooser:
        return chooser_of(self.manifest, self.rows, self.ranked)

    @property
    def self_choosing(self) -> list[str]:
        """`best`, after `best_pair` if the study has both kinds of indicator."""
        kinds = {info.uncertainty for info in self.manifest.indicators.values()}
        return list(SELF_CHOOSING) if len(kinds) > 1 else ["best"]

    @property
    def lacks_au(self) -> bool:
        """For want of classes."""
        return not self.has_classes and "best_pair" not in self.self_choosing

    def choice(self, key: str) -> ChosenJudge:
        """What the tuning rows make of `best` or `best_pair`."""
        return self.chooser.best if key == "best" else self.chooser.best_pair

    def choice_reason(self, key: str) -> str:
        """On what evidence `best` or `best_pair` is what it is."""
        judge, fresh = self.ranked.resolved(Judge(key)), self.choice(key)
        name = self.ranked.judge_name
        if name(judge) == name(fresh.contender.judge):
            return f"The {SELF_CHOOSING[key].lower()} here is {name(judge)}. {fresh.reason}"
        return (
            f"The {SELF_CHOOSING[key].lower()} was {name(judge)} when it was saved. "
            f"Chosen afresh, it would be {name(fresh.contender.judge)}."
        )

    def _chosen(self, key: str) -> Judge:
        if not key:
            return self.manifest.judge
        saved = self.manifest.resolved_judge if key == self.manifest.judge.detector else None
        return saved or self.choice(key).contender.judge

    def __len__(self) -> int:
        return len(self.rows)

    def verdicts(self, judge: Judge | None = None) -> Verdicts:
        """What `judge`, by default the one that the study records, says of every row."""
        return self.ranked.verdicts(self.judge_or_own(judge))

    def test_rows(self, *sets: str) -> Mask:
        """The rows of those sets on which figures may be reported."""
        wanted = np.zeros(len(self.manifest.sets), bool)
        wanted[[self.manifest.sets.index(self.set_info(name)) for name in sets]] = True
        rows: Mask = wanted[self.set_numbers] & (self.roles == Role.TEST)
        return rows

    @cached_property
    def _group_numbers(self) -> Integers:
        return pd.factorize(view_part.units(self.rows))[0]

    def groups_of(self, rows: Integers | Mask) -> Integers | None:
        """A number for the group of each of those rows; None if the study has no groups."""
        return self._group_numbers[rows] if view_part.GROUP in self.rows else None

    def rate(self, hits: Mask, among: Integers | Mask) -> Rate:
        """The share of `hits`, which covers every row, among some rows. It heeds their groups."""
        return Rate.of(hits[among], self.groups_of(among))

    def set_info(self, name: str) -> SetInfo:
        for info in self.manifest.sets:
            if info.name == name:
                return info
        choices = ", ".join(info.name for info in self.manifest.sets)
        raise ExplorerError(f"This study has no set {name!r}: choose from {choices}.")

    @property
    def ood_numbers(self) -> list[int]:
        """The `set_numbers` of its OOD sets."""
        return [at for at, info in enumerate(self.manifest.sets) if info.kind is SetKind.OOD]

    def set_of(self, row: int) -> SetInfo:
        return self.manifest.sets[self.set_numbers[row]]

    @property
    def has_sentences(self) -> bool:
        """Those of a public set count only once they have been downloaded."""
        return view_part.TEXT in self.rows or bool(_public_sentences(self.manifest))

    def sentences(self, train: bool = False) -> list[str]:
        return sentences_of(self.train_rows if train else self.rows, self.manifest)

    def sentence(self, row: int, train: bool = False) -> str:
        """Empty unless the study is of sentences."""
        if not self.has_sentences:
            return ""
        table = self.train_rows if train else self.rows
        return sentences_of(table.iloc[[row]], self.manifest)[0]

    def of_kind(self, kind: SetKind) -> Mask:
        rows: Mask = np.array([info.kind is kind for info in self.manifest.sets])[self.set_numbers]
        return rows

    def row_number(self, row_id: str) -> int | None:
        found = np.flatnonzero(self.rows["id"] == row_id)
        return int(found[0]) if len(found) else None

    @cached_property
    def true_classes(self) -> Integers:
        """Each iD row's class number; -1 for other rows, and where the label is unknown."""
        labels = self.rows["label"].cat
        numbers = pd.Index(self.classes).get_indexer(labels.categories)[labels.codes]
        return np.where(self.of_kind(SetKind.IN) & self.has_classes, numbers, -1)

    @property
    def accuracy(self) -> Rate:
        """The classifier's, on the labelled iD test rows."""
        labelled = self.test_rows(IN_SET) & (self.true_classes >= 0)
        return self.rate(self.predicted == self.true_classes, labelled)

    @cached_property
    def train_rows(self) -> pd.DataFrame:
        return view_part.read_train(self.part("view"))

    @cached_property
    def neighbourhoods(self) -> view_part.Neighbourhoods:
        return view_part.read_neighbourhoods(self.part("view"))

    @property
    def projections(self) -> list[str]:
        """The layouts that exist by now, best first."""
        return [name for name in PROJECTIONS if (self.part("layouts") / f"{name}.npz").exists()]

    def _latest(self, path: Path, read: Callable[[], Content]) -> Content:
        """For a file that another process may write while the study is open."""
        with storage.reading(path):
            written = path.stat().st_mtime_ns
        if self._read.get(path, (None,))[0] != written:
            self._read[path] = written, read()
        return self._read[path][1]

    def layout(self, name: str) -> Layout:
        path = self.part("layouts") / f"{name}.npz"
        return self._latest(path, lambda: read_layout(path, len(self)))

    @property
    def damaged(self) -> DamagedRows | None:
        """None until `stress` has made some."""
        places = [cached_part(self.manifest.build)] * self.is_shipped + [self.part("view")]
        if not (found := [at / DAMAGED_FILE for at in places if (at / DAMAGED_FILE).exists()]):
            return None
        read = partial(read_damaged, found[0], len(self), len(self.classes))
        return self._latest(found[0], lambda: self.as_damaged(read()))

    def as_damaged(self, table: pd.DataFrame) -> DamagedRows:
        own = self.rows, self.true_classes, self.classes, weakly(self.column)
        return DamagedRows(table, *own, self.rank, self.ranked.consulted)

    def part(self, name: str) -> Path:
        return storage.part_folder(self.folder, self.manifest, name)

    @property
    def is_shipped(self) -> bool:
        return self.folder.resolve().parent == SHIPPED_STUDIES
