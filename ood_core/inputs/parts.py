"""What every kind of input cuts a row into, so that a verdict can be traced to some of it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any, ClassVar

from ood_core.base.arrays import Floats
from ood_core.detectors.indicators import Uncertainty

COLOURS = {  # on a light page, and on a dark one
    Uncertainty.EPISTEMIC: ("#0f74bd", "#56b4e9"),
    Uncertainty.ALEATORIC: ("#d48a00", "#f0b429"),
}
STYLE = Path(__file__).with_name("parts.css").read_text(encoding="utf-8") + "".join(
    f".parts-of .{kind} {{--tint: light-dark({light}, {dark});}}\n"
    for kind, (light, dark) in COLOURS.items()
)
_FAULTS = {
    Uncertainty.EPISTEMIC: "looks unfamiliar because of",
    Uncertainty.ALEATORIC: "is hard to classify because of",
}
NAMED = 0.5  # of the heaviest part's weight, from which a sentence names another

Layers = Mapping[Uncertainty, Floats]
"""How much each part matters, from 0 to 1, for each kind that the judge consults. A kind for which
none stands out has only zeros."""


class Parts(ABC):
    """One row's parts. Its variants are the row itself, then the row with some made ordinary."""

    noun: ClassVar[str]  # one of them
    least_share: ClassVar[float] = 0.2  # of a flagged row's evidence, for a part to matter
    variants: int  # how many

    @abstractmethod
    def columns(self) -> dict[str, Any]:
        """What each part is, for a table that has a line for each."""

    def weights(self, evidence: Floats) -> Floats:
        """By how much each part raises the evidence, given that of each variant."""
        drops: Floats = evidence[0] - evidence[1:]
        return drops

    @abstractmethod
    def named(self, layer: Floats) -> str:
        """Those that matter most, as the end of a sentence."""

    def strange(self, layers: Layers) -> str:
        """A sentence on those that make the row strange. None of these `layers` is blank."""
        said = (f"{_FAULTS[it]} {self.named(layers[it])} ({it.short})" for it in layers)
        return f"It {', and '.join(said)}"

    @abstractmethod
    def html(self, layers: Layers) -> str:
        """For a page that has `STYLE`."""


def tinted(text: str, kind: Uncertainty, strength: float) -> str:
    """As HTML."""
    if not strength:
        return escape(text)
    return f'<mark class="{kind}" style="--strength:{strength:.2f}">{escape(text)}</mark>'


def badge(kind: Uncertainty) -> str:
    return f'<b class="badge {kind}">{kind.short}</b>'
