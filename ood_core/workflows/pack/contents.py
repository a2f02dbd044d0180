"""What of a study goes into a pack, what may not, and the card that says so."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ood_core.analysis.failing import judge_warnings
from ood_core.analysis.recommendation import mean_catch
from ood_core.base.arrays import Array
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.records import Record
from ood_core.base.stats.rates import Rate, percent
from ood_core.detectors.combinations.fitting import Fit
from ood_core.detectors.indicators.bank import IndicatorBank, variant_column
from ood_core.detectors.indicators.base import NeighbourIndicator
from ood_core.detectors.indicators.examples import Examples
from ood_core.inputs.kind import Packed
from ood_core.inputs.tables.predictors import named_shape
from ood_core.judging.judge import CLASS, MODES, SELF_CHOOSING, Judge
from ood_core.judging.strata import Values
from ood_core.packs.pack import RoundedRows
from ood_core.rows.sets import IN_SET, SetInfo
from ood_core.study import storage
from ood_core.study.manifest import Manifest
from ood_core.study.scoring_part import training_arrays
from ood_core.study.study import Study


def _nameless(info: SetInfo) -> SetInfo:
    """Its source is a path, as its title may be."""
    return SetInfo(name=info.name, title=info.name, kind=info.kind)


def _coarser(learnt: Array) -> Array:
    """A matrix to six digits, which is all that two runtimes' features agree to."""
    if learnt.dtype != np.float64 or learnt.ndim < 2:
        return learnt
    return ((learnt.view(np.uint64) + 2**31) >> 32 << 32).view(np.float64)


class Contents:
    def __init__(
        self, study: Study, bank: IndicatorBank, judge: Judge, rounded: RoundedRows | None
    ) -> None:
        self.study, self.bank, self.rounded, ranked = study, bank, rounded, study.ranked
        self.keys, self.resolved = ranked.consulted(judge), ranked.resolved(judge)
        self.indicators = [each for each in bank.indicators if each.key in self.keys]
        self.stages = {each.stage for each in self.indicators} - {0}
        self.fits: list[Fit] = [
            ranked.fit(key, judge.fitted_on, judge.ood_set)
            for key in ranked.members(judge)
            if key not in ranked.indicators
        ]
        if judge.detector not in MODES and judge.indicators != Judge.indicators:
            judge = replace(judge, indicators=self.keys)
        self.judge = judge
        column = study.calibration.columns
        self.columns: dict[str, Values] = {CLASS: column(CLASS)}
        if judge.per and judge.per != CLASS:
            self.columns[judge.per] = column(judge.per).remove_unused_categories()

    @property
    def holds_rows(self) -> bool:
        return any(each.holds_rows for each in self.indicators)

    @property
    def holds_class_means(self) -> bool:
        return any("means_" in vars(each) for each in self.indicators)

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

    def arrays(self, has_network: bool) -> dict[str, Array]:
        scores, ks = self.study.calibration.table, {fit.info.k or 0 for fit in self.fits}
        read = {*self.keys, *(variant_column(key, k) for key in self.keys for k in ks)}
        fits = {str(at): fit.combiner.state() for at, fit in enumerate(self.fits)}
        learnt = storage.flattened({each.key: each.state_for(ks) for each in self.indicators})
        parts = {
            "train": self._training_rows(),
            "rounded": self.rounded._asdict() if self.rounded else {},
            "indicators": {k: _coarser(it) if has_network else it for k, it in learnt.items()},
            "fits": storage.flattened(fits),
            "calibration": {column: scores[column] for column in scores if column in read},
            "columns": {str(at): it.codes for at, it in enumerate(self.columns.values())},
        }
        return storage.flattened(parts)

    def _training_rows(self) -> dict[str, Array]:
        train = self.bank.train
        read = {each.stage for each in self.indicators if isinstance(each, NeighbourIndicator)}
        layers = [train.features, *train.stages[: max(self.stages, default=0)]]
        exact = read - {0} if self.rounded else read
        features, *stages = (it if at in exact else it[:0] for at, it in enumerate(layers))
        labels = np.asarray(train.labels if read else train.labels[:0], np.int32)
        return training_arrays(replace(train, features=features, stages=(*stages,), labels=labels))


def _measured(rate: Rate) -> dict[str, Any]:
    share = rate.share if rate.total else None
    return {"count": rate.count, "rows": rate.total, "rate": share, "interval": [*rate.interval]}


def _holds(contents: Contents, is_table: bool) -> str:
    """What whoever has the pack can learn of the user's rows."""
    rows, held = len(contents.bank.train), []
    searched = any(isinstance(each, NeighbourIndicator) for each in contents.indicators)
    if searched:
        how = " as they are" if is_table else "' features" + ", rounded" * bool(contents.rounded)
        held += [f"all {rows:,} training rows{how}"]
    elif {"centres", "centres_unit"} & {*contents.keys}:
        held += ["centres of ten or more training rows"]
    if "cells" in contents.keys:
        held += ["each column's categories or range"]
    for examples in (s for s in contents.indicators if isinstance(s, Examples)):
        plain = "the marked rows and up to 1,000 training rows" + "' features" * (not is_table)
        held += [plain if examples.holds_rows else "the marked rows, blurred"]
    whose = "the classes" if contents.study.has_classes else "the training rows"
    held += [f"statistics of {whose}", "the calibration rows' scores"]
    held += ["their counts in each column's bins"] * bool(named_shape(contents.study))
    held += [f"their values of {per}" for per in contents.columns if per != CLASS]
    return ("" if contents.holds_rows else "no training row: only ") + "; ".join(held)


def card(contents: Contents, packed: Packed, is_table: bool) -> dict[str, Any]:
    study, judge = contents.study, contents.judge
    flagged, scale = study.verdicts(judge).flagged, study.calibration.scale
    return {
        "study": study.name,
        "build": study.manifest.build,
        "model": packed.model,
        "takes": packed.takes,
        "holds": _holds(contents, is_table),
        "classes": list(study.classes) * study.has_classes,
        "training_rows": len(contents.bank.train),
        f"calibration_{scale.unit}": scale.rows,
        "judge": study.ranked.judge_name(judge),
        "indicators": list(contents.keys),
        "alpha": judge.alpha,
        "per": judge.per,
        "accuracy": _measured(study.accuracy),
        "false_alarms": _measured(study.rate(flagged, study.test_rows(IN_SET))),
        "caught": {
            name: _measured(study.rate(flagged, study.test_rows(name))) for name in study.ood_sets
        },
        "warnings": list(judge_warnings(study, judge)),
    }


def _words(measured: Mapping[str, Any]) -> str:
    if not measured["rows"]:
        return "no test rows"
    low, high = (100 * end for end in measured["interval"])
    count = f"{measured['count']:,} of {measured['rows']:,}"
    return f"{count}, {measured['rate']:.1%} ({low:.1f} to {high:.1f})"


def card_lines(card: Mapping[str, Any]) -> Iterator[str]:
    model = f", with {card['model']} as ONNX" if card["model"] else ""
    yield f"Study: {card['study']}, {card['training_rows']:,} training rows{model}"
    yield f"Takes: {card['takes']}"
    yield f"Holds: {card['holds']}"
    yield f"Judge: {card['judge']}, at {percent(card['alpha'])} false alarms"
    yield f"False alarms on test rows: {_words(card['false_alarms'])}"
    yield from (f"Caught of {name}: {_words(rate)}" for name, rate in card["caught"].items())
    check = card["check"]
    yield (
        f"Checked: the thresholds on {check['threshold_rows']:,} test rows; from the inputs on, "
        f"{check['agreed']:,} verdicts agree of {check['rows']:,} {check['inputs']}"
    )


def _offer(study: Study, refused: Judge) -> str:
    """Of `best`, at the refused judge's rate. One that was saved may stand for another."""
    ranked, fresh = study.ranked, study.choice("best").contender.judge
    if any(ranked.indicators[key].obstacle for key in ranked.consulted(fresh)):
        return "No judge of this study can be packed: build it again with more ⟦indicators⟧."
    key = "best" if ranked.members(Judge("best")) == ranked.members(fresh) else fresh.detector
    best = Judge(key, refused.alpha, per=refused.per)
    catches = ""
    if not np.isnan(caught := mean_catch(study, best)):
        own = mean_catch(study, refused)
        catches = (
            f", which catches {caught:.1f}% of the OOD test rows where this one catches {own:.1f}%"
        )
    return f"Pack the best judge{catches}: give ⟦detector={key}⟧."


def check_portable(study: Study, judge: Judge) -> None:
    for info in (study.manifest.indicators[key] for key in study.ranked.consulted(judge)):
        if info.obstacle:
            raise ExplorerError(
                f"The judge {study.ranked.judge_key(judge)} cannot be packed, since {info.title} "
                f"{info.obstacle}. {_offer(study, judge)}"
            )


def check_private(contents: Contents, is_named: bool) -> None:
    """A table's rows go into a pack only for a judge that searches them, and `is_named`."""
    study, judge = contents.study, contents.judge
    if contents.holds_rows and not (is_named and judge.detector != "best"):
        named = replace(contents.resolved, per=None)
        raise ExplorerError(
            f"The judge {study.ranked.judge_key(judge)} searches the training rows, so anyone with "
            f"its pack could read them: if they may, give ⟦detector={named.detector}⟧. "
            + _offer(study, judge)
        )
    sizes = np.bincount(contents.bank.train.labels, minlength=len(study.classes))
    lone = [name for name, size in zip(study.classes, sizes, strict=True) if size == 1]
    if lone and contents.holds_class_means and not contents.holds_rows:
        raise ExplorerError(
            f"A pack holds each class's mean, and that of {listed(lone)} is its one training row: "
            "build the study again without that row, or with more of its class."
        )
