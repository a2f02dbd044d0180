"""What a study records of an indicator."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from ood_core.base.records import Key, Record
from ood_core.detectors.indicators import KNOWN, Family, Uncertainty
from ood_core.detectors.indicators.odin import Odin
from ood_core.rows.outputs import Need

# The `base` of a user's own: scores that were given as numbers, and those of a plugin.
GIVEN, PLUGIN = "given", "plugin"


class IndicatorInfo(Record):
    base: Key
    stage: int = 0
    title: str
    uncertainty: Uncertainty
    family: Family
    settings: dict[str, Any] = Field(default_factory=dict)

    @property
    def is_given(self) -> bool:
        return self.base == GIVEN

    @property
    def obstacle(self) -> str | None:
        """Why a pack cannot hold it, if it cannot."""
        if self.is_given:
            return None
        if self.base == PLUGIN:
            return "is a plugin, and a pack holds no code"
        if (kind := KNOWN.get(self.base)) is None:
            return "is not installed"
        if kind is Odin and self.title == Odin.facts.title:  # or else it is the temperature alone
            return "needs the network's gradients"
        if Need.OPINION in kind.facts.needs:
            return "needs a second network"
        return "runs a model of its own on raw inputs" if Need.INPUTS in kind.facts.needs else None


Available = Mapping[str, IndicatorInfo]
