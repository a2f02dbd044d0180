"""Reads a user's tables, each matched by name to the columns of the training table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from ood_core.base.arrays import Array, Floats
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, counterparts, listed, natural
from ood_core.inputs.options import LARGEST_VALUE, LIMITS, Choices, Limits
from ood_core.inputs.tables import cells, headers, logits
from ood_core.inputs.tables.categories import UNSEEN, categories_of, coincide, told_apart
from ood_core.inputs.tables.columns import Columns, Use
from ood_core.inputs.tables.false_features import counts_on, rising
from ood_core.inputs.tables.formats import read_source, remark_on
from ood_core.inputs.tables.label_columns import check_none_is_meant, with_text_labels
from ood_core.inputs.tables.shape import TableShape
from ood_core.inputs.tables.sheet import (
    Sheet,
    are_numbered,
    are_prefixed,
    array_order,
    certain_order,
    check_order,
    refuse_gaps,
    rows_with_gaps,
    set_aside,
)
from ood_core.rows.labels import are_several, labels_in
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import digest_rows
from ood_core.rows.sets import RowSet, SetInfo, SetKind

MOST_NAMED = 400  # columns; each is predicted from all the others
MOST_UNSEEN = 0.25  # of the iD rows, in one column


def _precision(features: Floats) -> Literal["float32", "float64"]:
    """float32, unless it would blur a column that varies little beside its size."""
    if features.dtype == np.float32:
        return "float32"
    sample = features[:: max(1, len(features) // 2000)]
    if not len(sample := sample[~rows_with_gaps(sample)]):
        return "float64"
    error = np.abs(sample - sample.astype(np.float32)).max(axis=0)
    blurred = (error > 1e-4 * sample.std(axis=0)) & (np.ptp(sample, axis=0) > 0)
    return "float64" if blurred.any() else "float32"


def _absent_labels(sheet: Sheet, labels: set[str], classes: Sequence[str]) -> set[str]:
    """R's NA and its like, unless it is named as a class, or stands among codes such as EU."""
    absent = labels & set(cells.NO_LABEL) - {*classes, *sheet.columns.logits}
    others = labels - absent - {""}
    codes = all(len(each) == 2 and each.isalpha() and each.isupper() for each in others)
    return absent - {"NA"} if codes else absent


@dataclass
class TableReader:
    """Call `training` first, or give the `shape` that a study recorded.

    With `uploaded`, no path named inside a file is followed, and messages give no folder.
    """

    shape: TableShape | None = None
    uploaded: bool = False
    limits: Limits = LIMITS
    choices: Choices = field(default_factory=Choices)  # with a shape, only the group counts
    for_study: bool = True  # or else every row is wanted, and of the metadata only `asked`
    asked: tuple[str, ...] = ()
    warnings: list[str] = field(default_factory=list)

    @property
    def as_text(self) -> list[str]:
        told = self.shape or self.choices
        return [*filter(None, (told.label, told.id, told.group, self.choices.group))]

    def open(self, path: Path) -> Sheet:
        shown = path.name if self.uploaded else str(path)
        table = read_source(path, shown, self.limits, self.as_text)
        self.warnings += remark_on(table)
        return self.sheet(table, shown, None if self.uploaded else path.absolute().parent)

    def sheet(self, table: pa.Table, shown: str, folder: Path | None = None) -> Sheet:
        if not len(table) or not table.num_columns:
            raise ExplorerError(f"{shown} is empty: give a table with some rows.")
        self.limits.check(shown, rows=len(table))
        table = headers.tidied(table, shown)
        table = with_text_labels(table, shown, (self.shape or self.choices).label)
        if self.shape is None:
            return Sheet(Columns.inferred(table, shown, self.choices), folder)
        group, meta = self.choices.group or self.shape.group, (*self.shape.meta, *self.asked)
        shape = self.shape.model_copy(update={"group": group, "meta": meta})
        return Sheet(Columns.matched(table, shown, shape), folder)

    def training(self, sheet: Sheet, info: SetInfo, classes: Sequence[str] = ()) -> RowSet:
        """Read the training table and settle `shape`. `classes` names logits that are numbered."""
        columns, shown = sheet.columns, sheet.shown
        present = self.classes_of(sheet, classes)
        if not (columns.feature_list or columns.features):
            raise ExplorerError(
                f"{shown} has no features: add numeric columns, or name some with ⟦features⟧."
            )
        if not (present or self.choices.features):
            check_none_is_meant(columns)
        self.limits.check(shown, features=len(columns.features))
        names = columns.features
        known = {name: categories_of(sheet.table, name, shown) for name in columns.categories}
        if known:
            features = sheet.predictors(names, [*known.values()])
        else:
            names = sorted(names, key=natural) if are_prefixed(names) else names
            features = sheet.numbers(names, columns.feature_list)
        numeric = names[: len(names) - len(known)]
        self.limits.check(shown, features=features.shape[1])
        keys, class_names = logits.logit_classes(sheet, present, classes, self.limits)
        labels = sheet.labels(class_names)
        several = labels is not None and are_several(labels, class_names)
        softened = logits.are_probabilities(sheet, several)
        self.shape = TableShape(
            features=tuple(names),
            width=features.shape[1],
            precision=_precision(features),
            logits=tuple(keys),
            classes=tuple(class_names),
            label=columns.label,
            id=columns.id,
            group=columns.group,
            feature_list=columns.feature_list,
            logit_list=columns.logit_list,
            meta=tuple(dict.fromkeys([*self.choices.meta, *columns.used_as(Use.METADATA)])),
            ignore=tuple(dict.fromkeys([*self.choices.ignore, *columns.used_as(Use.LEFT_OUT)])),
            array_features=None if known else certain_order(columns.features),
            array_logits=logits.array_order(sheet, keys, classes),
            least_probability=logits.least_probability(sheet, class_names)
            if softened or columns.has_probabilities
            else None,
            guesses_order=False,
            predictions=columns.predictions,
            logits_are_probabilities=softened,
            codes=tuple(sheet.codes()),
            rising={} if self.choices.features else rising(numeric, features),
            several_labels=several,
            by_cell=bool(known) or (columns.are_named and len(names) <= MOST_NAMED),
            categories=known,
            rows_coincide=bool(known) and coincide(features),
        )
        rows = self._row_set(sheet, info, features, names, self.shape)
        if present and not several and (lost := sorted({*present} - {*np.asarray(rows.labels)})):
            raise ExplorerError(
                f"Every row of the class {listed(lost)} in {shown} has a gap: fill or remove them."
            )
        return rows

    def rows(self, sheet: Sheet, info: SetInfo) -> RowSet:
        assert self.shape is not None
        if info.kind is SetKind.IN:
            sheet.columns.take_one(Use.GROUP, self.choices.group)
        spelt = [*self.asked, *self.shape.categories]
        sheet.check_spelt([*filter(None, counterparts(dict.fromkeys(spelt), self.shape.codes))])
        features, names = self._features(sheet, self.shape)
        for at, name in enumerate(self.shape.categories, self.shape.numeric):
            if info.kind is SetKind.IN and (features[:, at] == UNSEEN).mean() > MOST_UNSEEN:
                raise ExplorerError(
                    f"Many iD rows of {sheet.shown} have a {listed([name])} that no training row "
                    "has, which would hide all else that is odd: build with it under ⟦meta⟧."
                )
        for name, last in self.shape.rising.items() if info.kind is not SetKind.OOD else ():
            if counts_on(features[:, self.shape.features.index(name)], last):
                raise ExplorerError(
                    f"The feature {listed([name])} rises through the training rows and on through "
                    f"{sheet.shown}, as a counter does, so every row would be flagged: build with "
                    "it under ⟦meta⟧, or under ⟦features⟧ if it is a measurement."
                )
        return self._row_set(sheet, info, features, names, self.shape)

    def lone_row(self, source: Any, info: SetInfo) -> RowSet | None:
        """One row as arrays, read without a table if there is nothing to say of it."""
        given = source if isinstance(source, dict) else {"features": source}
        shape, arrays = self.shape, list(given.values())
        assert shape is not None
        widths = {"features": shape.width} | ({"logits": len(shape.logits)} if shape.logits else {})
        if (
            self.for_study
            or self.asked
            or given.keys() != widths.keys()
            or not all(isinstance(it, np.ndarray) and it.dtype.kind == "f" for it in arrays)
        ):
            return None
        in_order = (shape.array_features, shape.array_logits) == (shape.features, shape.logits)
        fitting = {
            given[key].shape[:-1] if given[key].shape[-1:] == (width,) else None
            for key, width in widths.items()
        }
        if not (in_order and are_numbered(shape.features) and fitting in ({()}, {(1,)})):
            return None
        if shape.least_probability or not all(
            float(abs(it).max()) < LARGEST_VALUE for it in arrays
        ):
            return None
        features = given["features"].reshape(1, -1).astype(shape.precision)
        own = given["logits"].reshape(1, -1) if shape.logits else np.empty((1, 0), np.float32)
        return RowSet(info, Outputs(features, own), digest_rows(features))

    def classes_of(self, sheet: Sheet, named: Sequence[str]) -> list[str]:
        """Or the several labels. There may be one, or none."""
        columns, shown = sheet.columns, sheet.shown
        if (labels := sheet.text(columns.label, class_name)) is None:
            headers.check_is_header(sheet.table, shown)
            return []
        if absent := _absent_labels(sheet, set(labels), named):
            self.warnings.append(
                f"The label {listed(sorted(absent))} in {shown} is taken for a gap: "
                "if it is a class, name all the classes with ⟦classes⟧."
            )
        present = labels_in(set(labels) - absent, [*dict.fromkeys([*named, *columns.logits])])
        self.limits.check(shown, classes=len(present))
        if len(labels) * len(present) > self.limits.values:
            raise ExplorerError(
                f"{shown} has {len(present):,} classes, and so many allow at most "
                f"{self.limits.values // len(present):,} rows, not {len(labels):,}: "
                "merge some labels, or give a sample of its rows."
            )
        return present

    def _features(self, sheet: Sheet, shape: TableShape) -> tuple[Floats, Sequence[str]]:
        """With the name of each, if they have names."""
        columns, shown = sheet.columns, sheet.shown
        if shape.features and not columns.feature_list:
            self._check_same_names(sheet, shape)
            return sheet.predictors(
                columns.features, [*shape.categories.values()]
            ), columns.features
        if not columns.feature_list:
            headers.check_is_header(sheet.table, shown, columns.features)
        names = columns.features
        if shape.array_features is not None:
            names = array_order(names)
        elif are_prefixed(names):
            names = sorted(names, key=natural)
        features: Floats = np.empty((0, 0))
        if columns.feature_list or names:
            features = sheet.numbers(names, columns.feature_list)
        if features.shape[1] != shape.width:
            raise ExplorerError(
                f"{shown} has {features.shape[1]:,} features and the training table has "
                f"{shape.width:,}: give both the same features."
            )
        order = shape.array_features or shape.features
        if not shape.guesses_order:
            check_order(shown, shape, names)
        elif not are_numbered(order or names):
            self.warnings.append(
                f"The features of {shown} are matched by position, not by name, "
                f"in the order {listed(order or names, 12)}."
            )
        if order != shape.features:
            places = {name: at for at, name in enumerate(order)}
            features = features[:, [places[name] for name in shape.features]]
        return features, names

    def _check_same_names(self, sheet: Sheet, shape: TableShape) -> None:
        columns, shown = sheet.columns, sheet.shown
        found = counterparts(shape.features, sheet.table.column_names)
        if missing := [name for name, it in zip(shape.features, found, strict=True) if it is None]:
            headers.check_is_header(sheet.table, shown)
            spare = ", or build with it under ⟦meta⟧" * ({*missing} <= shape.categories.keys())
            raise ExplorerError(
                f"{shown} lacks the training table's column {listed(missing, 3)}: "
                f"give both the same columns{spare}."
            )
        extra, series = columns.strangers, set(map(headers.series, shape.features))
        for name in extra:
            alike = headers.series(name) in series and cells.is_number(sheet.table[name].type)
            if alike or are_prefixed([name]):
                raise ExplorerError(
                    f"{shown} has a column {listed([name])} that the training table lacks: "
                    "give both the same features."
                )
        if extra := [name for name in extra if not headers.is_score(name)]:
            self.warnings.append(
                f"Columns that only {shown} has are not features: {listed(extra)}."
            )

    def _pictures(self, sheet: Sheet) -> Array | None:
        name, folder = sheet.columns.image, sheet.folder
        if not (folder and name) or pa.types.is_nested(sheet.table[name].type):
            return None
        pictures = sheet.text(name, lambda file: file and str(folder / file.strip()))
        first = next((file for file in np.asarray(pictures) if file), None)
        if first and not Path(first).is_file():
            self.warnings.append(
                f"{sheet.shown} names the picture {first}, which is not there: "
                "make its image column relative to the table."
            )
        return pictures

    def _ids(self, sheet: Sheet) -> Array | None:
        if (ids := sheet.text(sheet.columns.id)) is None:
            return None
        if cells.is_rounded(sheet.table[sheet.columns.id]):
            raise ExplorerError(
                f"The ids in {sheet.shown} are floats too large to be exact: give them as text."
            )
        given = ids[ids != ""]
        if repeats := len(given) - len(set(given)):
            self.warnings.append(
                f"{repeats:,} ids in {sheet.shown} repeat an earlier one, and get -2, -3 and so on."
            )
        return ids

    def _row_set(
        self, sheet: Sheet, info: SetInfo, features: Floats, names: Sequence[str], shape: TableShape
    ) -> RowSet:
        self.warnings += sheet.columns.doubts
        features = np.ascontiguousarray(features)
        labels, ids = sheet.labels(shape.classes), self._ids(sheet)
        outputs = Outputs(
            features.astype(shape.precision, copy=False),
            logits.read_logits(sheet, shape, labels, self.warnings),
        )
        digests = digest_rows(outputs.features)
        rows = RowSet(
            info,
            outputs,
            told_apart(digests) if shape.rows_coincide and self.for_study else digests,
            labels=labels,
            ids=ids,
            pictures=self._pictures(sheet),
            groups=sheet.text(sheet.columns.group, class_name),
            metadata=sheet.metadata(self.limits, self.for_study, self.asked, shape.codes),
        )
        if shape.by_cell:  # only a row of nothing, or one without its logits, cannot be judged
            features = np.nan_to_num(features[:, : shape.numeric])
            lacking = sheet.blank_rows() | rows_with_gaps(outputs.logits)
        else:
            lacking = rows_with_gaps(features, outputs.logits)
        if lacking.any():
            if not self.for_study:
                refuse_gaps(sheet, features, names, lacking)
            self.warnings += set_aside(sheet, features, names, lacking, ids)
            rows = rows.take(np.flatnonzero(~lacking))
            features = features[~lacking]
        numbers = rows.outputs.features[:, : shape.numeric] if shape.by_cell else features
        cells.check_no_total(numbers, sheet.shown, len(lacking) - int(lacking[::-1].argmin()))
        return rows
