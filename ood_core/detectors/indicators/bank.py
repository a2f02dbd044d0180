"""A study's indicators, fitted on its training rows and run together."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ood_core.base.arrays import Array, Scores
from ood_core.base.progress import Progress, silent
from ood_core.detectors.indicators import ADDED, INDICATORS, Family, Indicator
from ood_core.detectors.indicators.info import IndicatorInfo
from ood_core.rows.outputs import Outputs

LARGEST_SCORE = 1e30


def variant_column(key: str, k: int) -> str:
    return f"{key}@{k}"


def default_indicators() -> list[Indicator]:
    """Every indicator that is quick enough to run unasked, at its default settings."""
    return [kind() for kind in INDICATORS.values() if kind.facts.family is not Family.SURVEYED]


@dataclass(frozen=True)
class Seat:
    """An indicator on the penultimate layer (stage 0) or on an earlier stage (from 1)."""

    indicator: Indicator
    stage: int = 0

    @property
    def key(self) -> str:
        return self.indicator.facts.key + (f"_stage{self.stage}" if self.stage else "")

    def sees(self, rows: Outputs) -> Outputs:
        return rows.at_stages[self.stage - 1] if self.stage else rows

    def info(self) -> IndicatorInfo:
        facts = self.indicator.facts
        return IndicatorInfo(
            base=self.indicator.base,
            stage=self.stage,
            title=self.indicator.title + (f", stage {self.stage}" if self.stage else ""),
            uncertainty=facts.uncertainty,
            family=facts.family,
            settings=_settings(self.indicator),
        )


def _settings(indicator: Any) -> dict[str, Any]:
    return asdict(indicator)


def _seats(indicators: Iterable[Indicator], train: Outputs) -> Iterator[Seat]:
    usable = [each for each in indicators if each.facts.needs <= train.offers]
    yield from map(Seat, usable)
    for indicator in usable:
        if indicator.facts.on_stages:
            for stage in range(1, len(train.stages) + 1):
                yield Seat(type(indicator)(**_settings(indicator)), stage)


@dataclass(frozen=True)
class IndicatorBank:
    train: Outputs
    seats: tuple[Seat, ...]

    @classmethod
    def fit(
        cls, train: Outputs, indicators: Iterable[Indicator], progress: Progress = silent
    ) -> "IndicatorBank":
        """Fit those of `indicators` whose needs the training rows meet."""
        seats = tuple(_seats(indicators, train))
        for number, seat in enumerate(seats):
            progress("Fitting the indicators", number / len(seats))
            seat.indicator.fit(seat.sees(train))
        return cls(train, seats)

    @classmethod
    def restore(
        cls,
        train: Outputs,
        infos: Mapping[str, IndicatorInfo],
        states: Mapping[str, Mapping[str, Array]],
    ) -> "IndicatorBank":
        """Those that are registered: a study's others can judge its own rows, but no new one."""
        kinds = INDICATORS | ADDED
        seats = tuple(
            Seat(kinds[info.base](**info.settings), info.stage)
            for info in infos.values()
            if info.base in kinds
        )
        for seat in seats:
            seat.indicator.restore(states.get(seat.key, {}), seat.sees(train))
        return cls(train, seats)

    def infos(self) -> dict[str, IndicatorInfo]:
        return {seat.key: seat.info() for seat in self.seats}

    def score(self, rows: Outputs, progress: Progress = silent) -> dict[str, Scores]:
        """Every indicator's scores by key, and each variant's by `variant_column`.

        They are rounded to float32, as a study stores them, so that ties stay ties.
        """
        table: dict[str, Scores] = {}
        for number, seat in enumerate(self.seats):
            progress("Scoring", number / len(self.seats))
            seen, indicator = seat.sees(rows), seat.indicator
            variants = indicator.variants(seen)
            own = variants.get(getattr(indicator, "k", 0))
            table[seat.key] = indicator.score(seen) if own is None else own
            table |= {variant_column(seat.key, k): scores for k, scores in variants.items()}
        return {
            column: np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE).astype(np.float32)
            for column, scores in table.items()
        }
