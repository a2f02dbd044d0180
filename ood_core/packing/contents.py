"""What of a study goes into a pack: the arrays that one judge reads, and no others."""

from dataclasses import replace

import numpy as np

from ood_core.arrays import Array
from ood_core.combinations.fitting import Fit
from ood_core.decision.judge import CLASS, MODES, SELF_CHOOSING, Judge
from ood_core.decision.strata import Values
from ood_core.indicators.bank import IndicatorBank, variant_column
from ood_core.indicators.base import NeighbourIndicator
from ood_core.records import Record
from ood_core.rows.sets import SetInfo
from ood_core.study import storage
from ood_core.study.manifest import Manifest
from ood_core.study.study import Study


def _nameless(info: SetInfo) -> SetInfo:
    """Its source is a path, as its title may be."""
    return SetInfo(name=info.name, title=info.name, kind=info.kind)


class Contents:
    def __init__(self, study: Study, bank: IndicatorBank, judge: Judge) -> None:
        self.study, self.bank, board = study, bank, study.board
        self.keys, self.resolved = board.consulted(judge), board.resolved(judge)
        self.seats = [seat for seat in bank.seats if seat.key in self.keys]
        self.stages = {seat.stage for seat in self.seats} - {0}
        self.fits: list[Fit] = [
            board.fit(key, judge.fitted_on, judge.ood_set)
            for key in board.members(judge)
            if key not in board.indicators
        ]
        if judge.detector not in MODES and judge.indicators != Judge.indicators:
            judge = replace(judge, indicators=self.keys)
        self.judge = judge
        self.columns: dict[str, Values] = {CLASS: study.calibration.columns(CLASS)}
        if judge.per and judge.per != CLASS:
            self.columns[judge.per] = study.calibration.columns(
                judge.per
            ).remove_unused_categories()

    @property
    def holds_rows(self) -> bool:
        return any(seat.indicator.holds_rows for seat in self.seats)

    @property
    def holds_class_means(self) -> bool:
        return any("means_" in vars(seat.indicator) for seat in self.seats)

    def manifest(self, key: str, record: Record) -> Manifest:
        """`record` is that of the extractor `key`."""
        whole = self.study.manifest
        return whole.model_copy(
            update={
                "train": _nameless(whole.train),
                "sets": tuple(map(_nameless, whole.sets)),
                "indicators": {k: info for k, info in whole.indicators.items() if k in self.keys},
                "fits": tuple(fit.info for fit in self.fits),
                "judge": self.judge,
                "resolved_judge": self.resolved if self.judge.detector in SELF_CHOOSING else None,
                "provenance": {key: record.model_dump(mode="json")},
            }
        )

    def arrays(self) -> dict[str, Array]:
        scores, ks = self.study.calibration.table, {fit.info.k or 0 for fit in self.fits}
        read = {*self.keys, *(variant_column(key, k) for key in self.keys for k in ks)}
        fits = {str(at): fit.combiner.state() for at, fit in enumerate(self.fits)}
        parts = {
            "train": self._training_rows(),
            "indicators": storage.flattened({s.key: s.indicator.state_for(ks) for s in self.seats}),
            "fits": storage.flattened(fits),
            "calibration": {column: scores[column] for column in scores if column in read},
            "columns": {str(at): it.codes for at, it in enumerate(self.columns.values())},
        }
        return storage.flattened(parts)

    def _training_rows(self) -> dict[str, Array]:
        train = self.bank.train
        read = {seat.stage for seat in self.seats if isinstance(seat.indicator, NeighbourIndicator)}
        layers = [train.features, *train.stages[: max(self.stages, default=0)]]
        arrays: dict[str, Array] = {
            f"stage{at}" if at else "features": layer if at in read else layer[:0]
            for at, layer in enumerate(layers)
        }
        arrays["labels"] = np.asarray(train.labels if read else train.labels[:0], np.int32)
        if train.head:
            arrays |= {"head_weight": train.head.weight, "head_bias": train.head.bias}
        return arrays
