"""What a user says about a build, beside its sources. A field is named as its flag is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ood_core.base.errors import ExplorerError


@dataclass(frozen=True)
class Choices:
    """What a user says of the columns, in names or patterns."""

    label: str | None = None
    id: str | None = None
    group: str | None = None
    features: Sequence[str] = ()
    meta: Sequence[str] = ()
    ignore: Sequence[str] = ()


LARGEST_VALUE = 1e15  # squared distances between such rows still fit in float32
LONGEST_TEXT = 1000  # characters in a label, an id or a path
LONGEST_SENTENCE = 100_000


@dataclass(frozen=True)
class Limits:
    rows: int = 5_000_000
    features: int = 8_192
    classes: int = 10_000
    values: int = 1_000_000_000
    bytes: int = 10 * 10**9

    def check(self, source: str, at_least: bool = False, **counts: int) -> None:
        """Refuse any count, given under its limit's name, that is past that limit."""
        fixes = {"features": "pool or project them to fewer", "classes": "merge some labels"}
        for what, count in counts.items():
            if count > (limit := getattr(self, what)):
                raise ExplorerError(
                    f"{source} has {'at least ' * at_least}{count:,} {what}, and the limit is "
                    f"{limit:,}: {fixes.get(what, 'give a sample of its rows')}."
                )


LIMITS = Limits()


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    name: str
    classes: Sequence[str] = ()  # in the logits' order
    label: str | None = None  # these six are columns' names, or patterns with * and ?
    id: str | None = None
    group: str | None = None  # the column that says which rows show one object
    features: Sequence[str] = ()
    meta: Sequence[str] = ()
    ignore: Sequence[str] = ()
    scale: bool | None = None  # whether to standardise features; by default, if their units differ
    metadata: Path | None = None  # a table about the pictures
    text: str | None = None  # the column of sentences, which the model embeds
    model: Any = None  # a name, or a live module
    model_args: Mapping[str, Any] = field(default_factory=dict)
    weights: str | None = None
    layer: str | None = None
    size: tuple[int, int] | None = None  # height and width
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    transform: Any = None  # file.py:name, or the callable itself
    model_output: str | None = None  # the key or position of the logits, among several outputs
    pixel_range: tuple[float, float] | None = None  # black and white, past 8 bits
    device: str | None = None
    score: Sequence[tuple[str, str]] = ()  # columns or patterns, each with its kind of uncertainty
    plugin: Any = None  # classes, or where they are
    indicators: Sequence[str] = ()  # by default, all the quick ones
    stages: bool = True
    fgsm: bool = True
    on_ray: bool = False  # the network runs on a cluster that is connected
    uploaded: bool = False  # no path named inside a file is followed, and messages give no folder
    limits: Limits = LIMITS

    @property
    def choices(self) -> Choices:
        meta = [*self.meta, *(column for column, _ in self.score)]
        return Choices(self.label, self.id, self.group, self.features, meta, self.ignore)

    def wants(self, indicator: str) -> bool:
        return not self.indicators or indicator in self.indicators

    def check_for_pictures(self) -> None:
        """Refuse what would be passed over, since pictures have no columns of their own."""
        if self.label or self.features or self.scale:
            raise ExplorerError("⟦label⟧, ⟦features⟧ and ⟦scale⟧ are for tables: drop them.")
        if not self.metadata and (self.id or self.group or self.meta or self.ignore):
            raise ExplorerError("Pictures have no columns: add a table of them with ⟦metadata⟧.")

    def __post_init__(self) -> None:
        if self.on_ray and not all(
            isinstance(it, str | None) for it in (self.model, self.transform)
        ):
            raise ExplorerError(
                "Workers load the model themselves: give its name or file.py:Class."
            )
        preprocessing = self.size, self.mean, self.std, self.transform, self.pixel_range
        if self.model is None and any(
            (self.model_args, self.weights, self.layer, self.model_output, *preprocessing)
        ):
            raise ExplorerError("Weights, layers and preprocessing belong to a model: add ⟦model⟧.")
