"""Works out what each column of a table is for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

import numpy as np
import pyarrow as pa

from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, counterparts, listed
from ood_core.inputs.options import Choices
from ood_core.inputs.tables import cells, headers
from ood_core.inputs.tables.categories import is_category
from ood_core.inputs.tables.false_features import Suspects, is_counter
from ood_core.inputs.tables.headers import LOGIT, PREFIX, is_pattern, matching
from ood_core.inputs.tables.label_columns import with_text_labels
from ood_core.inputs.tables.shape import Predictions, TableShape
from ood_core.rows.labels import are_several, labels_in

# What a table about pictures may call the column that names them, the most exact first.
NAMING_COLUMNS = (
    *("path", "filepath", "file_path", "image_path", "file", "filename", "file_name"),
    *("image", "picture", "id", "image_id", "image_name", "name"),
)
_IDS = ("id", "uuid", "guid")
_PROBABILITY = re.compile(r"(?:probability|proba|probs|prob)[_ .](.+)", re.IGNORECASE)
_PROBABILITY_LISTS = ("probabilities", "probability", "probs", "proba")


class Use(StrEnum):
    LABEL = "label"
    ID = "id"
    GROUP = "group"
    IMAGE = "image"
    TEXT = "text"
    FEATURE = "feature"
    LOGIT = "logit"
    PROBABILITY = "probability"
    METADATA = "metadata"
    LEFT_OUT = "left out"


@dataclass(eq=False)
class Columns:
    """Gives each column one use, the first that claims it. Names are spelt as in the table."""

    table: pa.Table
    shown: str
    uses: dict[str, Use] = field(default_factory=dict)
    label: str | None = None
    id: str | None = None
    group: str | None = None
    image: str | None = None
    inputs: str | None = None  # sentences, or pictures, from which a model makes the features
    feature_list: str | None = None
    features: list[str] = field(default_factory=list)  # if there is no list of them
    categories: list[str] = field(default_factory=list)  # the last of those
    logit_list: str | None = None  # or a two-class classifier's one logit
    logits: dict[str, str] = field(default_factory=dict)  # by what follows the prefix
    predictions: Predictions | None = None
    counters: list[str] = field(default_factory=list)  # these two are kept from the features
    outputs: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)  # of --meta and --ignore
    extra: list[str] = field(default_factory=list)  # like features, and new to the study
    warnings: list[str] = field(init=False)  # of all its reading

    def __post_init__(self) -> None:
        self.warnings = headers.remark_on(self.table)

    def used_as(self, *uses: Use) -> list[str]:
        return [name for name in self.table.column_names if self.uses.get(name) in uses]

    @property
    def has_probabilities(self) -> bool:
        return Use.PROBABILITY in self.uses.values()

    @property
    def _free(self) -> list[str]:
        return [name for name in self.table.column_names if name not in self.uses]

    def _take(self, names: Iterable[str], use: Use) -> list[str]:
        taken = [name for name in names if name not in self.uses]
        self.uses |= dict.fromkeys(taken, use)
        return taken

    def _take_first(self, wanted: Iterable[str | None], use: Use) -> str | None:
        found = counterparts(filter(None, wanted), self._free)
        return next(iter(self._take([*filter(None, found)][:1], use)), None)

    def _named(self, flag: str, wanted: str) -> list[str]:
        if found := matching(wanted, self.table.column_names):
            return found
        headers.check_is_header(self.table, self.shown)
        raise ExplorerError(
            f"{self.shown} has no column {listed([wanted])} among "
            f"{listed(self.table.column_names)}: give ⟦{flag}⟧ one of its columns."
        )

    def take_one(self, use: Use, wanted: str | None, needed: bool = True) -> str | None:
        """One column may be, say, both the id and the group."""
        if not wanted or not (needed or matching(wanted, self.table.column_names)):
            return None
        if len(found := self._named(use, wanted)) > 1:
            raise ExplorerError(f"⟦{use}⟧ fits {listed(found)} in {self.shown}: name one of them.")
        self._take(found, use)
        return found[0]

    def _take_naming(self, told: Choices | TableShape, needed: bool) -> None:
        self.label = self.take_one(Use.LABEL, told.label, needed)
        self.id = self.take_one(Use.ID, told.id, needed)
        self.group = self.take_one(Use.GROUP, told.group, needed)

    def _take_chosen(self, choices: Choices, patterns: bool) -> None:
        """Of two patterns that fit, the longer wins. A bare `*` waits for what is left."""
        asked = [(each, Use.LEFT_OUT) for each in choices.ignore]
        asked += [(each, Use.METADATA) for each in choices.meta]
        asked += [(each, Use.FEATURE) for each in choices.features]
        names = self.table.column_names
        for wanted, use in sorted(asked, key=lambda pair: -len(pair[0])):
            if is_pattern(wanted) == patterns and wanted != "*":
                self._take(matching(wanted, names), use)

    def _take_standard(self, choices: Choices, ids: Sequence[str] = _IDS) -> None:
        self._take_chosen(choices, patterns=False)
        self.label = self.label or self._take_first(["label"], Use.LABEL)
        self.id = self.id or self._take_first(ids, Use.ID)
        self.image = self._take_first(["image"], Use.IMAGE)
        self._take_chosen(choices, patterns=True)
        self._take([n for n in self._free if n.casefold() in ("label", "id")], Use.METADATA)
        self._take_indexes()

    def _take_indexes(self) -> None:
        self._take([n for n in self._free if headers.is_index(self.table, n)], Use.LEFT_OUT)
        saved = set(headers.saved_indexes(self.table)) & set(self._free)
        self._take([n for n in saved if n.casefold() not in headers.STANDARD], Use.METADATA)

    def _take_logits(self, list_name: str | None = None) -> None:
        self.logit_list = self._take_first([list_name, "logits"], Use.LOGIT)
        named = self._take([n for n in self._free if n.casefold().startswith(LOGIT)], Use.LOGIT)
        self.logits = {class_name(name[len(LOGIT) :]): name for name in named}

    def _probabilities(self) -> tuple[str | None, dict[str, str]]:
        """The list that is called so, and the columns that are, by class."""
        lists = (n for n in self._free if n.casefold() in _PROBABILITY_LISTS)
        found = (_PROBABILITY.fullmatch(name) for name in self._free)
        return (
            next((name for name in lists if cells.list_width(self.table[name]) > 1), None),
            {class_name(each[1]): each[0] for each in found if each},
        )

    def _take_probabilities(self, list_name: str | None, named: dict[str, str]) -> None:
        self.logit_list, self.logits = (list_name, {}) if list_name else (None, named)
        self._take([list_name] if list_name else named.values(), Use.PROBABILITY)

    def _infer_classifier(self) -> None:
        """Whatever else a classifier gave is metadata, since it would leak the label."""
        if not self.label:
            return
        classes = labels_in(labels := cells.distinct_labels(self.table, self.label, self.shown))
        if not (self.logit_list or self.logits):
            self._take_by_name(classes)
        suspects = Suspects(self.table, self.shown, self._free, self.label, classes)
        if len(classes) < 2 or not self._has_features_beside(outputs := suspects.outputs()):
            return
        is_given = self.logit_list or self.logits
        if not (is_given or are_several(labels)) and (found := suspects.classifier()):
            self.predictions = found
            self._take(found.names, Use.PROBABILITY)
        self.outputs = self._take(outputs, Use.METADATA)

    def _has_features_beside(self, names: Iterable[str | None]) -> bool:
        return Use.FEATURE in self.uses.values() or any(
            cells.is_numeric(self.table[name])
            or cells.list_width(self.table[name])
            or is_category(self.table, name, self.label)
            for name in set(self._free) - set(names)
        )

    def _take_by_name(self, classes: list[str]) -> None:
        """Without logits by their own names: one `logit` for two classes, or probabilities."""
        if len(classes) == 2 and (single := self._take_first(["logit"], Use.LOGIT)):
            self.logit_list = single
            return
        list_name, named = self._probabilities()
        numbered = set(named) == {str(at) for at in range(len(classes))}
        by_class = len(named) > 1 and (numbered or None not in counterparts(classes, [*named]))
        if (list_name or by_class) and self._has_features_beside([list_name, *named.values()]):
            self._take_probabilities(list_name, named)

    def _numeric(self) -> list[str]:
        """The free columns that could be features."""
        table, kinds = self.table, headers.categoricals(self.table)
        rows = len(table) - min(column.null_count for column in table.columns)
        first = next((n for n in table.column_names if not headers.is_index(table, n)), None)
        return [
            name
            for name in self._free
            if name not in kinds
            and cells.is_numeric(table[name])
            and 2 * (len(table) - table[name].null_count) >= rows
            and not (name == first and headers.counts_rows(table[name]))
        ]

    def _take_feature_list(self, own_name: str | None = None) -> None:
        both = counterparts(["features", "embedding"], self._free)
        if all(both) and not own_name:
            raise ExplorerError(
                f"{self.shown} has both features and embedding: name one with ⟦features⟧."
            )
        self.feature_list = self._take_first([own_name, "features", "embedding"], Use.FEATURE)

    def _infer_features(self, training: bool) -> None:
        self._take_feature_list()
        if self.feature_list:
            return
        prefixed = [name for name in self._free if name.casefold().startswith(PREFIX)]
        # A lone `feature_count` is a column like any other.
        lone = sum(cells.is_numeric(self.table[name]) for name in prefixed[:50]) < 2
        if prefixed and not (training and lone and not any(n[-1].isdigit() for n in prefixed)):
            self.features = self._take(prefixed, Use.FEATURE)
            return
        numeric = self._numeric()
        lists = {n: width for n in self._free if (width := cells.list_width(self.table[n]))}
        wide = [name for name, width in lists.items() if width >= len(numeric)]
        if len(wide) > 1:
            raise ExplorerError(
                f"{self.shown} has lists of numbers in {listed(wide)}: name one with ⟦features⟧."
            )
        if wide:
            self.feature_list = self._take_first(wide, Use.FEATURE)
            return
        named = headers.outside_layers(numeric) if training else []
        found = (name for name in named if is_counter(name, self.table[name]))
        self.counters = self._take(found, Use.METADATA)
        self.features = self._take(numeric, Use.FEATURE)
        if training:
            self._take_other_predictors()
        if lists:
            self.warnings.append(
                f"The lists of numbers in {listed([*lists])} of {self.shown} are not its features: "
                "if they should be, give ⟦features⟧."
            )

    @property
    def are_named(self) -> bool:
        """Whether the features are measurements with names, and no network's or picture's."""
        names = self.features
        are_named = not headers.are_prefixed(names) and headers.outside_layers(names) == names
        return are_named or bool(self.categories)

    @property
    def optional(self) -> list[str]:
        """The features that may only describe a row: categories, and mostly empty numbers."""
        sparse = (n for n in self.features if 2 * self.table[n].null_count > len(self.table))
        return [*dict.fromkeys([*sparse, *self.categories])]

    def _take_other_predictors(self) -> None:
        """Categories, and numbers that most rows lack. Beside a layer, they only describe it."""
        table, declared = self.table, headers.categoricals(self.table)
        layered = set(self.features) - set(headers.outside_layers(self.features))
        layers = set(map(headers.series, layered))
        free = [name for name in self._free if not headers.is_score(name)]
        if layers and not any(headers.series(name) in layers for name in free):
            return
        texts = [name for name in free if name in declared or cells.is_text(table[name])]
        numeric = [n for n in free if n not in declared and cells.is_numeric(table[n])]
        sparse = [name for name in numeric if table[name].null_count]
        found = (n for n in texts if n not in numeric and is_category(table, n, self.label))
        self.categories = self._take(found, Use.FEATURE)
        self.features += self._take(sparse, Use.FEATURE) + self.categories

    def _settle_chosen_features(self) -> None:
        chosen = self.used_as(Use.FEATURE)
        lists = [name for name in chosen if cells.list_width(self.table[name])]
        if lists and len(chosen) > 1:
            raise ExplorerError(
                f"⟦features⟧ fits the list {listed(lists[:1])} of {self.shown} and other columns: "
                "name one list, or plain columns alone."
            )
        if lists:
            self.feature_list = lists[0]
            return
        declared, table = headers.categoricals(self.table), self.table
        words = (n for n in chosen if cells.is_text(table[n]) and not cells.is_numeric(table[n]))
        self.categories = [*dict.fromkeys([*words, *(n for n in chosen if n in declared)])]
        self.features = [name for name in chosen if name not in self.categories] + self.categories

    def _names_rows(self, name: str) -> bool:
        """As `customer_id` does, if no two rows share one. It stays among the metadata."""
        if "".join(headers.words(name)[-1:]) not in _IDS:
            return False
        given = self.table[name].drop_null()
        is_distinct = len(self.table) / 2 < len(given) == len(given.unique())
        return is_distinct and not cells.is_rounded(given)

    def _finish(self, choices: Choices) -> None:
        self._take(self._free, Use.LEFT_OUT if "*" in choices.ignore else Use.METADATA)
        for name in self.used_as(Use.METADATA):
            if not cells.is_plain(self.table[name]):
                self.uses[name] = Use.LEFT_OUT

    @classmethod
    def inferred(cls, table: pa.Table, shown: str, choices: Choices) -> Self:
        """Those of a training table."""
        self = cls(with_text_labels(table, shown, choices.label), shown)
        self._take_naming(choices, needed=True)
        for wanted in choices.features:
            self._named("features", wanted)
        # Training rows need no scores of the user's own.
        asked = *(each for each in choices.meta if not headers.is_score(each)), *choices.ignore
        self.absent = [each for each in asked if not matching(each, self.table.column_names)]
        self._take_standard(choices)
        self._take_logits()
        self._infer_classifier()
        if "*" in choices.features:
            self._take(self._free, Use.FEATURE)
        if choices.features:
            self._settle_chosen_features()
        else:
            self._infer_features(training=True)
        self._finish(choices)
        self.id = self.id or next(filter(self._names_rows, self.used_as(Use.METADATA)), None)
        return self

    @classmethod
    def matched(cls, table: pa.Table, shown: str, shape: TableShape) -> Self:
        """Those of a later table. It may lack some of `shape.features`."""
        self = cls(with_text_labels(table, shown, shape.label), shown)
        choices = Choices(meta=shape.meta, ignore=shape.ignore)
        own = self._take(filter(None, counterparts(shape.features, self._free)), Use.FEATURE)
        own_list = self._take_first([shape.feature_list], Use.FEATURE)
        if shape.id in shape.meta:
            self._take_first([shape.id], Use.METADATA)
        self._take_naming(shape, needed=False)
        given = counterparts(shape.predictions.names if shape.predictions else [], self._free)
        if shape.predictions and all(given):
            self.predictions = shape.predictions.spelt(
                self._take(filter(None, given), Use.PROBABILITY)
            )
        self._take_standard(choices, ["id"])
        if shape.least_probability and not self.predictions and any(found := self._probabilities()):
            self._take_probabilities(*found)
        elif not self.predictions:
            self._take_logits(shape.logit_list)
        if own_list:
            self.feature_list = own_list
        elif shape.features:
            if shape.guesses_order or len(own) < len(shape.features):
                self._take_feature_list()
            self.features = [] if self.feature_list else own
            self.categories = [*filter(None, counterparts(shape.categories, self.features))]
            prefixed = [name for name in self._free if name.casefold().startswith(PREFIX)]
            by_prefix = any(name.casefold().startswith(PREFIX) for name in own)
            if not self.feature_list:
                self.extra = prefixed if by_prefix or prefixed else self._numeric()
        else:
            self._infer_features(training=False)
            self._fit_width(shape.width)
        self._finish(choices)
        return self

    @classmethod
    def about_pictures(cls, table: pa.Table, shown: str, choices: Choices) -> Self:
        """Those of a table that has no features. Its `id` names a picture."""
        self = cls(table, shown)
        self.id = self.take_one(Use.ID, choices.id) or self._take_first(NAMING_COLUMNS, Use.ID)
        if not self.id:
            raise ExplorerError(
                f"{shown} has no column called path or id among {listed(table.column_names)}: "
                "name the one that says which picture a line is about with ⟦id⟧."
            )
        self.group = self.take_one(Use.GROUP, choices.group)
        for patterns in (False, True):
            self._take_chosen(choices, patterns)
        self._take_indexes()
        self._finish(choices)
        return self

    @classmethod
    def of_inputs(
        cls, table: pa.Table, shown: str, inputs: str, choices: Choices, training: bool
    ) -> Self:
        """Those of a table whose column `inputs` has the sentences or pictures for a model."""
        self = cls(with_text_labels(table, shown, choices.label), shown)
        self.inputs = self.take_one(Use.TEXT, inputs, training)
        if not self.inputs:
            raise ExplorerError(
                f"{shown} has no column {listed([inputs])} among {listed(table.column_names)}: "
                "give it that column, as the training rows have."
            )
        self._take_naming(choices, training)
        self._take_standard(choices)
        self._finish(choices)
        return self

    def _fit_width(self, width: int) -> None:
        """With no names to go by, plain numbers are the features if there are just enough."""
        plain = [name for name in self.features if cells.is_number(self.table[name].type)]
        if len(plain) == width:
            self.uses |= dict.fromkeys(np.setdiff1d(self.features, plain).tolist(), Use.METADATA)
            self.features = plain
