"""A study: one classifier examined against some OOD sets."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers, Mask, Scores
from ood_core.base.cache import weakly
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import SHIPPED_STUDIES, rebuilt_studies
from ood_core.base.names import counterparts, listed
from ood_core.base.stats.rates import Rate
from ood_core.detectors.combinations import GUARDED
from ood_core.detectors.combinations.fitting import Fit
from ood_core.judging.calibration import Calibration
from ood_core.judging.choosing import Chooser, ChosenJudge
from ood_core.judging.judge import CLASS, SELF_CHOOSING, Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.judging.strata import Values, as_text
from ood_core.judging.verdicts import Verdicts
from ood_core.rows.roles import Role
from ood_core.rows.sets import IN_SET, SetInfo, SetKind
from ood_core.study import showing, storage, view_part, writing
from ood_core.study.best import chooser_of, missing_sums
from ood_core.study.layouts import PROJECTIONS, Layout, read_layout
from ood_core.study.manifest import Manifest
from ood_core.study.own_scores import check_copy, given_info, own_key, own_values, write_with_score
from ood_core.study.scorable import Scorable
from ood_core.study.sentences import public_sentences, sentences_of
from ood_core.study.view_part import read_metadata

log = logging.getLogger(__name__)
PACK_SUFFIX = ".ood"


class Study(Scorable):
    """One classifier, examined against some OOD sets. `build` and `open_study` give one.

    Only `add_score` changes it, so threads can share it. Arrays follow the rows of `export`.

    Attributes:
        name: That of its folder when it was built.
        classes: Their names, in the logits' order.
        ood_sets: Their names.
        detectors: The keys of all that it has, indicators first.
        caveats: Sentences that belong beside its rates, such as that it is uncalibrated.
        metadata: A DataFrame of your other columns.

    Example:
        >>> study.name, study.classes, study.ood_sets, "knn" in study.detectors
        ('mine', ('0', '1'), ['far'], True)
    """

    def __init__(self, folder: Path, trusted: bool = True, lazy: bool = False) -> None:
        """Unless it is `lazy`, its rows are read at once, so that damage shows here.

        A study that is not `trusted`, such as an upload, never has its paths followed.
        """
        self.folder = folder
        self.trusted = trusted
        self.manifest = storage.read_manifest(folder)
        self._stored_fits = view_part.read_fits(self.part("view"), self.manifest)
        self._columns: dict[str, Values] = {}
        if not lazy:
            _ = self.ranked
        self.caches: dict[object, Callable[..., Any]] = {}  # see `analysis.study_cache`
        self._layouts: dict[str, tuple[int, Layout]] = {}

    def altered(self, manifest: Manifest, rows: pd.DataFrame, fits: list[Fit]) -> "Study":
        """The same rows with other scores, in memory alone. It shares this study's other files."""
        twin = Study(self.folder, self.trusted, lazy=True)
        twin.manifest, twin.rows, twin.fits = manifest, rows, fits
        return twin

    @cached_property
    def rows(self) -> pd.DataFrame:
        return view_part.read_rows(self.part("view"), self.manifest)

    @cached_property
    def fits(self) -> list[Fit]:
        stored = self._stored_fits
        is_whole = any(fit.info.detector == GUARDED for fit in stored)
        return stored if is_whole else [*stored, *missing_sums(self.manifest, self.rows)]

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

    def __repr__(self) -> str:
        return f"<Study {self.name!r}: {len(self):,} rows, {len(self.detectors)} detectors>"

    @property
    def detectors(self) -> list[str]:
        return self.ranked.detectors

    @property
    def ood_sets(self) -> list[str]:
        return [info.name for info in self.manifest.sets if info.kind is SetKind.OOD]

    def show(self, port: int | None = None, height: int = 900) -> showing.App:
        """Open the app on this study: inline in Jupyter, or else in the browser.

        It returns at once, with the app's `url` and `stop()`.

        Args:
            port: By default, a free one.
            height: That of Jupyter's cell, in pixels.

        Example:
            >>> study.show().stop()  # doctest: +SKIP
        """
        return showing.show(self.folder.resolve(), port, height)

    def scores(self, detector: str, fitted_on: str = "all", ood_set: str | None = None) -> Scores:
        """One detector's score for every row. High means OOD.

        Args:
            detector: Its key.
            fitted_on: As for `Judge`.
            ood_set: As for `Judge`.

        Example:
            >>> print(ood_core.export(study).set[study.scores("mahalanobis").argmax()])
            far
        """
        return self.ranked.scores(detector, fitted_on, ood_set)

    def p_values(self, detector: str, fitted_on: str = "all", ood_set: str | None = None) -> Scores:
        """One detector's p-value for every row. It heeds the `per` of the study's judge.

        Args:
            detector: Its key.
            fitted_on: As for `Judge`.
            ood_set: As for `Judge`.

        Example:
            >>> print(study.p_values("mahalanobis")[ood_core.export(study).is_ood].max() < 0.05)
            True
        """
        judge = self.manifest.judge
        if detector == "together":
            return self.ranked.p_under(judge, detector)
        if not judge.per:
            return self.ranked.p_values(detector, fitted_on, ood_set)
        return self.ranked.p_under(replace(judge, fitted_on=fitted_on, ood_set=ood_set), detector)

    def add_score(
        self,
        name: str,
        values: Any,
        kind: str = "epistemic",
        *,
        out: str | PathLike[str] | None = None,
        overwrite: bool = False,
    ) -> "Study":
        """Add an indicator of your own as numbers, and return the study that has it.

        Args:
            name: Its key.
            values: One for each row of `export`. High means OOD.
            kind: `epistemic` or `aleatoric`.
            out: A folder for a copy, if the study is to stay as it is. A shipped one always does.
            overwrite: Whether to replace another study at `out`.

        Example:
            >>> blend = study.scores("knn") * study.scores("mahalanobis")
            >>> "blend" in study.add_score("blend", blend, out="blended").detectors
            True
        """
        key, info = own_key(name), given_info(name, kind)
        scores = own_values(values, len(self), f"The score {name}")
        now = Study(self.folder, self.trusted)  # it may have gained a score or a judge meanwhile
        if not now.rows["digest"].equals(self.rows["digest"]):
            raise storage.rebuilt_error(self.folder)
        if not now.manifest.indicators.get(key, info).is_given:
            raise ExplorerError(f"The study has an indicator called {key}: choose another name.")
        folder = Path(out).expanduser() if out else self.folder
        if folder.resolve().parent == SHIPPED_STUDIES:
            folder = rebuilt_studies() / f"{self.folder.name}-with-{key}"
            log.warning("%s is a shipped study, so the score is in a copy: %s", self.name, folder)
        in_place = folder.resolve() == self.folder.resolve()
        update = {"indicators": now.manifest.indicators | {key: info}}
        manifest = now.manifest.model_copy(update=update)
        rows = now.rows.assign(**{view_part.SCORE + key: scores})
        folder = self.folder if in_place else folder.resolve()
        if not in_place:
            check_copy(self.folder, folder, manifest, overwrite)
        write_with_score(self.folder, folder, manifest, rows, now.fits, key)
        added = self if in_place else Study(folder, self.trusted)
        added._reopen()
        added._keep_judge_usable(key)
        return added

    def _reopen(self) -> None:
        folder, trusted = self.folder, self.trusted
        vars(self).clear()
        Study.__init__(self, folder, trusted)

    def _keep_judge_usable(self, key: str) -> None:
        """A saved `best` may stand for a combination that has just taken in the given score."""
        judge = self.manifest.judge
        if key not in self.ranked.consulted(judge):
            return
        needs = f"The study's judge, {self.ranked.judge_key(judge)}, would need {key} for new rows"
        if judge.detector not in SELF_CHOOSING:
            log.warning("%s: give it with them, or judge them with best.", needs)
            return
        fresh = self.choice(judge.detector).contender.judge
        writing.write_judge(self.folder, self.manifest.build, judge, fresh)
        log.warning("%s, so it is now %s.", needs, self.ranked.judge_name(fresh))
        self._reopen()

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

    def set_of(self, row: int) -> SetInfo:
        return self.manifest.sets[self.set_numbers[row]]

    @property
    def has_sentences(self) -> bool:
        """Those of a public set count only once they have been downloaded."""
        return view_part.TEXT in self.rows or bool(public_sentences(self.manifest))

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
        return np.where(self.of_kind(SetKind.IN), numbers, -1)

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

    def layout(self, name: str) -> Layout:
        path = self.part("layouts") / f"{name}.npz"
        with storage.reading(path):
            written = path.stat().st_mtime_ns
        if self._layouts.get(name, (None,))[0] != written:
            self._layouts[name] = written, read_layout(path, len(self))
        return self._layouts[name][1]

    def part(self, name: str) -> Path:
        return storage.part_folder(self.folder, self.manifest, name)

    @property
    def is_shipped(self) -> bool:
        return self.folder.resolve().parent == SHIPPED_STUDIES


def named_studies() -> dict[str, Path]:
    """The shipped studies, and those that `rebuild` has made under other names."""
    return {
        path.parent.name: path.parent
        for root in (rebuilt_studies(), SHIPPED_STUDIES)
        for path in sorted(root.glob(f"*/{storage.MANIFEST}"))
    }


def find_study(study: str | PathLike[str]) -> Path:
    """The folder of a study. One that really is at that path wins over a shipped name."""
    if not isinstance(study, str | PathLike):
        raise ExplorerError(f"A {type(study).__name__} is no study: give one, its folder or name.")
    folder = Path(study).expanduser()
    if (folder / storage.MANIFEST).exists():
        return folder
    if folder.name == storage.MANIFEST and folder.exists():
        return folder.parent
    if folder.suffix == PACK_SUFFIX and folder.is_file():
        raise ExplorerError(f"{folder} is a pack, which is for score and monitor: give its study.")
    named = named_studies()
    if str(study) in named:
        return named[str(study)]
    raise ExplorerError(
        f"There is no study at {folder}: give a folder that holds {storage.MANIFEST}, "
        f"or one of {', '.join(named)}."
    )


def find_studies(name: str) -> list[Path]:
    """The folder of one study, or those of all the studies directly inside a folder."""
    inside = sorted(path.parent for path in Path(name).glob(f"*/{storage.MANIFEST}"))
    return inside or [find_study(name)]


def open_study(study: Study | str | PathLike[str]) -> Study:
    """Open a study. One that is open already is returned as it is.

    Args:
        study: A study, its folder, or a shipped study's name.

    Example:
        >>> ood_core.open_study("moons").ood_sets
        ['A', 'B', 'C']
    """
    if isinstance(study, Study):
        return study
    return Study(find_study(study).resolve())
