"""What a study records of its training table, to read later tables alike."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from ood_core.base.records import Record


class Scale(Record):
    """Each feature becomes (value - centre) / spread."""

    centres: tuple[float, ...]
    spreads: tuple[PositiveFloat, ...]


class Level(Record):
    """A category, or with no code a gap, that has a feature of its own."""

    column: NonNegativeInt
    code: int | None
    share: PositiveFloat  # of the training rows


class Coding(Record):
    fills: tuple[float, ...]  # for each numeric column's gaps
    levels: tuple[Level, ...]


class Predictions(Record):
    """The columns that give the classifier's probabilities: one for each class, or one in all."""

    columns: tuple[str, ...]
    of_class: int = 1  # whose a lone one is
    predicted: str | None = None  # or the column that says so for each row
    is_logit: bool = False

    @property
    def names(self) -> list[str]:
        return [*self.columns, *filter(None, [self.predicted])]

    def spelt(self, names: list[str]) -> Self:
        """With its `names` as a later table has them."""
        own = {
            "columns": tuple(names[: len(self.columns)]),
            "predicted": self.predicted and names[-1],
        }
        return self.model_copy(update=own)


Cell = bool | int | float | str | None


class ModelColumn(Record):
    """One that a user's model takes, as its training table had it."""

    name: str
    source: str  # what the table calls it
    dtype: str  # pandas' name
    holds: str  # and that of its values, which differs for categories and objects
    categories: tuple[Cell, ...] = ()
    words: tuple[str, ...] = ()  # such as `None`, which are values here and gaps elsewhere
    is_used: bool = True  # or else any value will do, as for an id that a pipeline drops


class EstimatorRecord(Record):
    """How a user's model is fed, and how it is known again. It has nothing of the model itself."""

    name: str
    classes: tuple[str, ...]  # as it calls them, if it does
    columns: tuple[ModelColumn, ...]  # empty if it takes a list of features
    takes_array: bool
    examples: tuple[tuple[Cell, ...], ...]  # made-up rows, column by column
    answers: tuple[tuple[float, ...], ...] = ()  # its probabilities for those
    file: str | None = None  # if it is ONNX


class TableShape(Record):
    """Each default is how a study that lacks the key was read."""

    features: tuple[str, ...]  # empty if they came as one list
    width: int
    precision: Literal["float32", "float64"]
    logits: tuple[str, ...]  # what follows `logit_`, in the classes' order; empty if none came
    classes: tuple[str, ...]
    label: str | None = None
    id: str | None = None
    group: str | None = None
    feature_list: str | None = None
    logit_list: str | None = None
    meta: tuple[str, ...] = ()  # names and patterns
    ignore: tuple[str, ...] = ()
    array_features: tuple[str, ...] | None = None  # `features` in the order that an array has
    array_logits: tuple[str, ...] | None = None  # and `logits` likewise
    least_probability: float | None = None  # if probabilities stood in for logits
    scale: Scale | None = None
    guesses_order: bool = True  # or else a list is refused where its `array_` order is None
    predictions: Predictions | None = None
    logits_are_probabilities: bool = False
    codes: tuple[str, ...] = ()  # metadata such as `01`, which must not be read as numbers
    rising: dict[str, float] = Field(default_factory=dict)  # the last values of likely counters
    several_labels: bool = False  # which `classes` then are, each with a probability of its own
    by_cell: bool = False  # a gap is a value, and not a fault
    categories: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # of the last `features`
    coding: Coding | None = None
    rows_coincide: bool = False  # by chance, so that equal rows are not copies of one
    estimator: EstimatorRecord | None = None  # the model that gave the probabilities

    @property
    def numeric(self) -> int:
        return self.width - len(self.categories)

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        orders = (self.array_features, self.features), (self.array_logits, self.logits)
        lengths = {len(self.scale.centres), len(self.scale.spreads)} if self.scale else set()
        lengths |= {len(self.coding.fills)} if self.coding else set()
        strange = self.rising.keys() - set(self.features)
        if (
            strange
            or lengths - {self.numeric}
            or self.features[self.numeric :] != tuple(self.categories)
            or any(it.column >= self.width for it in (self.coding.levels if self.coding else ()))
            or any(a and sorted(a) != sorted(b) for a, b in orders)
        ):
            raise ValueError("The record of the table's columns contradicts itself.")
        return self
