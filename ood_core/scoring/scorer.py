"""Judges new rows or pictures as a study judged its own, with nothing fitted again."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from typing import Any, cast

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers
from ood_core.base.cache import Kept
from ood_core.base.errors import ExplorerError, naming_what_is_missing, warn
from ood_core.base.progress import Progress, silent, stretch
from ood_core.base.table_files import quick_frame
from ood_core.detectors.combinations import GUARDED
from ood_core.detectors.indicators import INDICATORS
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.info import PLUGIN
from ood_core.inputs.kind import Extractor, ShippedExtractor
from ood_core.inputs.models.devices import running_on
from ood_core.inputs.registry import restore_extractor
from ood_core.judging.judge import CLASS, MODES, Judge
from ood_core.judging.ranked_rows import RankedRows, score_columns
from ood_core.judging.verdicts import PValueCounts, check_fdr
from ood_core.packs.pack import Pack, open_detector
from ood_core.rows.roles import numbered
from ood_core.rows.sets import RowSet, SetInfo, SetKind, own_names
from ood_core.scoring.explaining import ROWS_AT_ONCE, TASK, Evidence, Reason
from ood_core.scoring.new_columns import About, described, own_column, passed_scores
from ood_core.scoring.remade_part import MAPPED, remade_bank, remade_part
from ood_core.scoring.scored_rows import ScoredRows, with_unread
from ood_core.study.manifest import SECOND_OPINION
from ood_core.study.scoring_part import read_bank, read_states
from ood_core.study.small_bank import has_small_bank, left_out, read_small_bank
from ood_core.study.study import Study
from ood_core.study.view_part import SCORE

log = logging.getLogger(__name__)
NEW_ROWS = SetInfo(name="new", title="New rows", kind=SetKind.UNLABELLED)


def is_ready(study: Study, keys: Iterable[str] = ()) -> bool:
    """False if a `Scorer` would first run the network over the training rows, for those keys."""
    if has_small_bank(study) and left_out(study).isdisjoint(keys):
        return True
    return study.part("scoring").exists() or (remade_part(study) / MAPPED).exists()


class Scorer:
    """Judges new rows as a study or a pack judged its own. Make it once: threads can share it.

    Code that a study names runs only if you built the study here, or name that code again.

    Args:
        study: A study, its folder, a shipped study's name, or a pack's file.
        weights: The study's weights, if they have moved.
        model: Its `file.py:Class`, if that has moved. A study that was built from a live model
            needs it again. So does the pack of a table's, unless the rows bring `probabilities`.
        transform: Likewise, if it does more than resize, crop and normalise.
        device: Where its network runs: by default, a GPU that works, or else the CPU.
        pixel_range: Black and white in pictures of more than 8 bits: by default, the study's.
        plugin: The study's plugins, as classes or as `file.py:Class`.
        progress: Called with a task and its finished share.

    Example:
        >>> print(ood_core.Scorer("mine").score(strange).flagged.sum())
        100
    """

    @naming_what_is_missing()
    def __init__(
        self,
        study: Study | Pack | str | PathLike[str],
        *,
        weights: str | PathLike[str] | None = None,
        model: Any = None,
        transform: Any = None,
        device: str | None = None,
        pixel_range: tuple[float, float] | None = None,
        plugin: Any = None,
        progress: Progress = silent,
    ) -> None:
        self.study = study = open_detector(study)
        progress("Loading the detector", 0)
        places = {"model": model, "weights": weights, "transform": transform}
        moved = {key: str(at) if isinstance(at, PathLike) else at for key, at in places.items()}
        moved = {key: at for key, at in moved.items() if at not in (None, "")}
        for_studies = moved.keys() - {"model"} or plugin or device not in (None, "cpu", "auto")
        if isinstance(study, Pack) and for_studies:
            raise ExplorerError(
                "A pack brings its own network, which runs on the CPU: drop ⟦model⟧, ⟦weights⟧, "
                "⟦plugin⟧ and ⟦device⟧."
            )
        with running_on(device):
            extractor = restore_extractor(study, moved)
        self.pixel_range = None
        if pixel_range is not None:
            from ood_core.inputs.pictures.pixels import checked_range

            self.pixel_range = checked_range(pixel_range)
            extractor = extractor.reading_range(self.pixel_range)
        self._faults: dict[str, str] = {}
        self._progress, self._checked = progress, Kept(16)
        self._whole_bank: Callable[[Progress], IndicatorBank] | None = None  # if it has a small one
        self.bank = (
            study.bank
            if isinstance(study, Pack)
            else self._bank(study, extractor, plugin, progress)
        )
        self._backbone = None
        if SECOND_OPINION in study.manifest.provenance:
            from ood_core.scoring.backbone import recorded_backbone

            with running_on(device):
                self._backbone = recorded_backbone(study, progress)
        extractor = extractor.trained_on(self.bank.train)
        head = self.bank.train.head
        self.extractor = extractor.ending_in(head) if head else extractor
        self._lacking = study.manifest.indicators.keys() - self.bank.infos().keys()

    def _bank(
        self, study: Study, extractor: Extractor, plugin: Any, progress: Progress
    ) -> IndicatorBank:
        from ood_core.scoring.plugins import restored_plugins

        manifest, part = study.manifest, study.part("scoring")
        if isinstance(extractor, ShippedExtractor) and not part.exists():
            if not has_small_bank(study):
                return remade_bank(study, extractor, progress)
            self._whole_bank = partial(remade_bank, study, extractor)
            return read_small_bank(study)
        bank = read_bank(part, manifest)
        has_plugins = plugin or any(info.base == PLUGIN for info in manifest.indicators.values())
        if not (study.trusted and has_plugins):
            return bank
        plugins, self._faults = restored_plugins(study, read_states(part), bank.train, plugin)
        return replace(bank, indicators=(*bank.indicators, *plugins))

    @naming_what_is_missing()
    def score(
        self,
        rows: Any,
        judge: Judge | None = None,
        *,
        scores: Mapping[str, Any] | None = None,
        fdr: float | None = None,
        metadata: About = None,
        explain: bool = False,
    ) -> pd.DataFrame:
        """A DataFrame with each row's verdict, scores and p-values, in their order.

        Args:
            rows: A path. For tables, also a DataFrame, an array of features, or a dict of
                `features` and `logits`. For pictures, PIL pictures, paths, files' bytes, open files
                or uint8 arrays. For sentences, a DataFrame or strings. For a model of your own, a
                tensor, a Dataset or a DataLoader.
            judge: The study's own, unless given.
            scores: The rows' values of any indicator that the study was given as numbers, by key.
            fdr: The expected share of false flags among these rows, in place of the judge's alpha.
            metadata: A table with the column that the judge's `per` names, if the rows lack it.
            explain: Whether to add a column `reason`, with a sentence on each flagged row's parts.

        Example:
            >>> two = pd.DataFrame({"x": [6, 6], "y": [0, 20], "z": [0, 0]})
            >>> ood_core.Scorer(study).score(two).flagged.tolist()
            [False, True]
        """
        judge = self.checked(judge, fdr)
        columns = judge.per, *self.extractor.spelt_columns * explain
        new = self.read(rows, scores=scores, columns=columns, metadata=metadata)
        new = self.with_reasons(new, judge, fdr) if explain else new
        ranked, index = new.ranked, new.rows.index
        for warning in (*new.rows.warnings, *ranked.remarks(judge), *ranked.strangers(judge)):
            warn(log, warning)
        table = with_unread(self.table(new, judge, fdr), new.rows.unread)
        if index is not None:
            # An index called id would clash with the column.
            table.index = index.rename(None) if index.name == "id" else index
        return table

    @naming_what_is_missing()
    def explain(
        self,
        row: Any,
        judge: Judge | None = None,
        *,
        scores: Mapping[str, Any] | None = None,
        metadata: About = None,
    ) -> Reason:
        """The patches, words or columns that make one row strange, or that make it pass.

        Args:
            row: One, in any form that `score` takes.
            judge: The study's own, unless given.
            scores: As for `score`.
            metadata: As for `score`.

        Example:
            >>> ood_core.Scorer(study).explain(pd.DataFrame({"x": [6], "y": [20], "z": [0]}))
            <Reason: y is 20, where about ... is usual.>
        """
        judge = self.checked(judge)
        columns = judge.per, *self.extractor.spelt_columns
        new = self.read(row, scores=scores, columns=columns, metadata=metadata)
        if len(new) != 1:
            raise ExplorerError(
                f"There are {len(new):,} rows to explain: give one, or score them with ⟦explain⟧."
            )
        self.require_given(new, judge)
        return next(self.reasons(new, judge, np.arange(1), new.ranked.verdicts(judge).codes))

    def with_reasons(
        self, new: ScoredRows, judge: Judge, fdr: float | None, progress: Progress = silent
    ) -> ScoredRows:
        """With a sentence for each row that may be flagged: under `fdr`, no p-value above it is."""
        self.require_given(new, judge)
        verdicts = new.ranked.verdicts(judge).at(fdr or judge.alpha)
        rows, said = np.flatnonzero(verdicts.flagged), np.full(len(new), "", object)
        found = self.reasons(new, judge, rows, verdicts.codes[rows], progress)
        said[rows] = [reason.sentence for reason in found]
        return replace(new, reasons=said)

    def reasons(
        self,
        new: ScoredRows,
        judge: Judge,
        rows: Integers,
        verdicts: Integers,
        progress: Progress = silent,
    ) -> Iterator[Reason]:
        """For some of the rows that have been read, each with its `Verdict`."""
        keys = self.usual.consulted(judge)
        bank = replace(
            self.bank, indicators=tuple(it for it in self.bank.indicators if it.key in keys)
        )
        if not bank.indicators:
            raise ExplorerError(
                f"{self.usual.judge_key(judge)} cannot score a changed row, so its verdicts cannot "
                f"be traced to parts: use another judge, such as {self._instead}."
            )
        evidence = Evidence(self.study.calibration.table, bank.infos())

        def explaining(task: str, done: float) -> None:
            progress(TASK, done)

        for start in range(0, len(rows), ROWS_AT_ONCE):
            some, codes = (each[start : start + ROWS_AT_ONCE] for each in (rows, verdicts))
            step = stretch(explaining, start / len(rows), (start + len(some)) / len(rows))
            cuts, source = self.extractor.parts(new.rows.take(some), self.bank, codes == 0)
            varied = self.extract(source, NEW_ROWS, step)
            predicted = [self.study.classes[at] for at in new.predicted[some]]
            yield from evidence.reasons(cuts, bank.score(varied.outputs), codes, predicted)

    def checked(self, judge: Judge | None, fdr: float | None = None) -> Judge:
        """The judge to use. One whose rate would not hold is refused before any slow work."""
        judge = self.study.judge_or_own(judge)
        return self._checked.made((judge, fdr), partial(self._check, judge, fdr))

    def _check(self, judge: Judge, fdr: float | None) -> Judge:
        self.runnable(judge)
        if fdr is not None:
            check_fdr(judge, fdr)
        self.study.check_calibrated()
        self.usual.check_rate(judge, fdr)
        return judge

    def runnable(self, judge: Judge | None) -> Judge:
        """The judge to explore with, if this scorer has all that it takes."""
        judge = self.study.judge_or_own(judge)
        self.require(self.usual.consulted(judge))
        self.usual.take(slice(1)).verdicts(judge)
        return judge

    @cached_property
    def usual(self) -> RankedRows:
        """The calibration rows themselves."""
        return self.study.rank(self.study.calibration.table, self.study.calibration.columns)

    def require(self, keys: Iterable[str], progress: Progress | None = None) -> None:
        """Refuse any of those indicators that the study holds scores of, but cannot run.

        A score that was given as numbers passes, since the rows may bring it. One that a shipped
        study's small bank lacks is fitted now, which can take minutes.
        """
        infos = self.study.manifest.indicators
        lacking = [key for key in keys if key in self._lacking and not infos[key].is_given]
        if lacking and self._whole_bank and left_out(cast(Study, self.study)).issuperset(lacking):
            self.bank = self._whole_bank(progress or self._progress)
            self._lacking = infos.keys() - self.bank.infos().keys()
            return
        for key in lacking:
            if infos[key].base == PLUGIN:
                why = self._faults.get(key, "An uploaded study's plugins are never run.")
                raise ExplorerError(
                    f"{why} So the plugin {key} cannot score new rows: name its class with "
                    f"⟦plugin⟧, or use a judge without it, such as {self._instead}."
                )
            if infos[key].base in INDICATORS:
                raise ExplorerError(
                    f"{key} trains a network of its own, which is not shipped: score a study from "
                    f"⟦run=rebuild {self.study.name} --out DIR⟧ instead."
                )
            raise ExplorerError(
                f"The indicator {key} is not installed, so it cannot score new rows: "
                "install it, or do without it."
            )

    @property
    def _instead(self) -> str:
        usable = self.study.rank({key: np.empty(0) for key in self.bank.infos()}).detectors
        return GUARDED if GUARDED in usable else usable[0]

    def require_given(self, new: ScoredRows, judge: Judge) -> None:
        if len(new.ranked.indicators) == len(self.usual.indicators):
            return
        known = self.usual
        for key in (key for key in known.consulted(judge) if key not in new.ranked.indicators):
            raise ExplorerError(
                f"{known.judge_key(judge)} needs your score {key}, which the study holds as "
                f"numbers and cannot compute for new rows: give them a column {SCORE}{key} "
                f"(in Python, scores=), or use a judge without it, such as {self._instead}."
            )

    def inputs_again(self, rows: Integers, train: bool = False) -> Any:
        """Those of the study's rows, or of its training rows, as `read` takes them."""
        assert isinstance(self.study, Study)
        return self.extractor.inputs_again(self.study, rows, self.bank.train.head, train)

    def extract(
        self, source: Any, info: SetInfo, progress: Progress = silent, columns: Sequence[str] = ()
    ) -> RowSet:
        read = self.extractor.keeping(columns).read(source, info, progress)
        rows = self.extractor.completed(read, self.bank.train.head, progress)
        if self._backbone:
            from ood_core.scoring.backbone import inputs_of

            opinion = self._backbone.features(inputs_of(rows), progress)
            rows = replace(rows, outputs=replace(rows.outputs, opinion=opinion))
        return rows

    def read(
        self,
        source: Any,
        progress: Progress = silent,
        scores: Mapping[str, Any] | None = None,
        *,
        columns: Sequence[str | None] = (),
        metadata: About = None,
    ) -> ScoredRows:
        """`columns` are those of the metadata that will be asked for."""
        asked = [name for name in dict.fromkeys(columns) if name and name != CLASS]
        rows, unmatched = described(self.extract(source, NEW_ROWS, progress, asked), metadata)
        rows = replace(rows, warnings=[*rows.warnings, *unmatched]) if unmatched else rows
        for name in asked:
            own_column(rows, name)
        infos = self.study.manifest.indicators
        given = passed_scores(scores or {}, len(rows), infos)
        scored = ScoredRows.of(rows, self.bank, infos, lambda _, at: progress("Scoring", at))
        return replace(scored, rows=rows, table={**scored.table, **given}).under(self.study)

    def table(
        self,
        new: ScoredRows,
        judge: Judge,
        fdr: float | None = None,
        among: PValueCounts | None = None,
    ) -> pd.DataFrame:
        """`among` is the batch that `fdr` is about, if the rows are only a chunk of it."""
        self.require_given(new, judge)
        verdicts = new.ranked.verdicts(judge)
        verdicts = verdicts if fdr is None else verdicts.sifted(fdr, among)
        columns: dict[str, Any] = {
            "id": numbered(own_names(new.rows)),
            **({} if new.rows.texts is None else {"text": new.rows.texts.tolist()}),
            "predicted": [self.study.classes[at] for at in new.predicted.tolist()],
            "detector": [judge.detector] * len(new),
            "flagged": verdicts.flagged,
            "verdict": verdicts.names.tolist(),
            **({} if fdr is None else {"q": verdicts.q}),
        }
        if new.reasons is not None:
            columns["reason"] = np.where(verdicts.flagged, new.reasons, "").tolist()
        # Of only the members that a pack holds, it would not be the study's p_together.
        together = judge.detector in MODES or not isinstance(self.study, Pack)
        return quick_frame(columns | score_columns(new.ranked, judge, together))
