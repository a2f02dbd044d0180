"""A study's indicators, fitted on its training rows and run together."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ood_core.base.arrays import Array, Scores
from ood_core.base.progress import Progress, silent
from ood_core.detectors.indicators import INDICATORS, KNOWN, Family, Indicator
from ood_core.detectors.indicators.info import IndicatorInfo
from ood_core.rows.outputs import Outputs

LARGEST_SCORE = 1e30


def variant_column(key: str, k: int) -> str:
    return f"{key}@{k}"


def default_indicators() -> list[Indicator]:
    """Every indicator that is quick enough to run unasked, at its default settings."""
    return [kind() for kind in INDICATORS.values() if kind.facts.family is not Family.SURVEYED]


def info_of(indicator: Indicator) -> IndicatorInfo:
    return IndicatorInfo(
        base=indicator.base,
        stage=indicator.stage,
        title=indicator.title + (f", stage {indicator.stage}" if indicator.stage else ""),
        uncertainty=indicator.facts.uncertainty,
        family=indicator.facts.family,
        settings=_settings(indicator),
    )


def _settings(indicator: Any) -> dict[str, Any]:
    return asdict(indicator)


@dataclass(frozen=True)
class IndicatorBank:
    train: Outputs
    indicators: tuple[Indicator, ...]

    @classmethod
    def fit(
        cls, train: Outputs, indicators: Iterable[Indicator], progress: Progress = silent
    ) -> "IndicatorBank":
        """Fit those of `indicators` whose needs the training rows meet, on the stages too."""
        usable = [each for each in indicators if each.facts.needs <= train.offers]
        usable += [
            type(each)(**_settings(each)).on_stage(stage + 1)
            for each in usable
            for stage in range(len(train.stages) * each.facts.on_stages)
        ]
        for number, each in enumerate(usable):
            progress("Fitting the indicators", number / len(usable))
            each.fit(each.sees(train))
        return cls(train, tuple(usable))

    @classmethod
    def restore(
        cls,
        train: Outputs,
        infos: Mapping[str, IndicatorInfo],
        states: Mapping[str, Mapping[str, Array]],
    ) -> "IndicatorBank":
        """Those that are registered: a study's others can judge its own rows, but no new one."""
        known = (info for info in infos.values() if info.base in KNOWN)
        made = tuple(KNOWN[info.base](**info.settings).on_stage(info.stage) for info in known)
        for each in made:
            each.restore(states.get(each.key, {}), each.sees(train))
        return cls(train, made)

    def infos(self) -> dict[str, IndicatorInfo]:
        return {each.key: info_of(each) for each in self.indicators}

    def score(self, rows: Outputs, progress: Progress = silent) -> dict[str, Scores]:
        """Every indicator's scores by key, and each variant's by `variant_column`.

        They are rounded to float32, as a study stores them, so that ties stay ties.
        """
        table: dict[str, Scores] = {}
        for number, indicator in enumerate(self.indicators):
            progress("Scoring", number / len(self.indicators))
            seen = indicator.sees(rows)
            variants = indicator.variants(seen)
            own = variants.get(getattr(indicator, "k", 0))
            table[indicator.key] = indicator.score(seen) if own is None else own
            table |= {variant_column(indicator.key, k): scores for k, scores in variants.items()}
        every = np.array([*table.values()], np.float64)
        every.clip(-LARGEST_SCORE, LARGEST_SCORE, out=every)
        return dict(zip(table, every.astype(np.float32), strict=True))
