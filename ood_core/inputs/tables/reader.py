"""Reads a user's tables, each matched by name to the columns of the training table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from ood_core.base.arrays import Array, Floats, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.names import counterparts, listed, natural
from ood_core.inputs.options import LARGEST_VALUE, Choices
from ood_core.inputs.tables import cells, headers, logits
from ood_core.inputs.tables.categories import UNSEEN, categories_of, coincide, distinct_digests
from ood_core.inputs.tables.columns import Use
from ood_core.inputs.tables.false_features import check_no_label, counts_on, rising
from ood_core.inputs.tables.headers import (
    PREFIX,
    are_numbered,
    are_prefixed,
    array_order,
    certain_order,
)
from ood_core.inputs.tables.shape import TableShape
from ood_core.inputs.tables.sheet import Sheet
from ood_core.rows.labels import are_several
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import digest_rows
from ood_core.rows.sets import RowSet, SetInfo, SetKind

MOST_NAMED = 400  # columns; each is predicted from all the others
MOST_UNSEEN = 0.25  # of the iD rows, in one column
MOST_SET_ASIDE = 0.25  # of a table's rows; beyond that, the rest would not stand for it


def _precision(features: Floats) -> Literal["float32", "float64"]:
    """float32, unless it would blur a column that varies little beside its size."""
    if features.dtype == np.float32:
        return "float32"
    sample = features[:: max(1, len(features) // 2000)]
    if not len(sample := sample[~cells.rows_with_gaps(sample)]):
        return "float64"
    error = np.abs(sample - sample.astype(np.float32)).max(axis=0)
    blurred = (error > 1e-4 * sample.std(axis=0)) & (np.ptp(sample, axis=0) > 0)
    return "float64" if blurred.any() else "float32"


def read_training(
    sheet: Sheet, info: SetInfo, choices: Choices, classes: Sequence[str] = ()
) -> tuple[RowSet, TableShape]:
    """With the shape by which later tables are read. `classes` names logits that are numbered."""
    columns, shown, present = sheet.columns, sheet.shown, sheet.classes(classes)
    if not (columns.feature_list or columns.features):
        raise ExplorerError(
            f"{shown} has no features: add numeric columns, or name some with ⟦features⟧."
        )
    if not (present or choices.features):
        check_no_label(sheet.table, shown, columns.features)
    sheet.limits.check(shown, features=len(names := columns.features))
    known = {name: categories_of(sheet.table, name, shown) for name in columns.categories}
    if known:
        features = sheet.predictors(names, [*known.values()])
    else:
        names = sorted(names, key=natural) if are_prefixed(names) else names
        features = sheet.numbers(names, columns.feature_list)
    numeric = names[: len(names) - len(known)]
    sheet.limits.check(shown, features=features.shape[1])
    keys, class_names = logits.logit_classes(sheet, present, classes)
    labels = sheet.labels(class_names)
    several = labels is not None and are_several(labels, class_names)
    softened = logits.are_probabilities(sheet, several)
    shape = TableShape(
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
        meta=tuple(dict.fromkeys([*choices.meta, *columns.used_as(Use.METADATA)])),
        ignore=tuple(dict.fromkeys([*choices.ignore, *columns.used_as(Use.LEFT_OUT)])),
        array_features=None if known else certain_order(columns.features),
        array_logits=logits.array_order(sheet, keys, classes),
        least_probability=logits.least_probability(sheet, class_names)
        if softened or columns.has_probabilities
        else None,
        guesses_order=False,
        predictions=columns.predictions,
        logits_are_probabilities=softened,
        codes=tuple(sheet.codes()),
        rising={} if choices.features else rising(numeric, features),
        several_labels=several,
        by_cell=bool(known) or (columns.are_named and len(names) <= MOST_NAMED),
        categories=known,
        rows_coincide=bool(known) and coincide(features),
    )
    rows = _row_set(sheet, info, features, names, shape)
    if present and not several and (lost := sorted({*present} - {*np.asarray(rows.labels)})):
        raise ExplorerError(
            f"Every row of the class {listed(lost)} in {shown} has a gap: fill or remove them."
        )
    return rows, shape


def read_rows(
    sheet: Sheet, info: SetInfo, shape: TableShape, joining: bool = True, asked: Sequence[str] = ()
) -> RowSet:
    """Unless they are `joining` a study, every row is wanted, and of the metadata only `asked`."""
    spelt = [*asked, *shape.categories]
    sheet.check_spelt([*filter(None, counterparts(dict.fromkeys(spelt), shape.codes))])
    features, names = _features(sheet, shape)
    for at, name in enumerate(shape.categories, shape.numeric):
        if info.kind is SetKind.IN and (features[:, at] == UNSEEN).mean() > MOST_UNSEEN:
            raise ExplorerError(
                f"Many iD rows of {sheet.shown} have a {listed([name])} that no training row "
                "has, which would hide all else that is odd: build with it under ⟦meta⟧."
            )
    for name, last in shape.rising.items() if info.kind is not SetKind.OOD else ():
        if counts_on(features[:, shape.features.index(name)], last):
            raise ExplorerError(
                f"The feature {listed([name])} rises through the training rows and on through "
                f"{sheet.shown}, as a counter does, so every row would be flagged: build with "
                "it under ⟦meta⟧, or under ⟦features⟧ if it is a measurement."
            )
    return _row_set(sheet, info, features, names, shape, joining, asked)


def lone_row(source: Any, info: SetInfo, shape: TableShape) -> RowSet | None:
    """One row as arrays, read without a table if there is nothing to say of it."""
    given = source if isinstance(source, dict) else {"features": source}
    widths = {"features": shape.width} | ({"logits": len(shape.logits)} if shape.logits else {})
    are_floats = all(isinstance(it, np.ndarray) and it.dtype.kind == "f" for it in given.values())
    if shape.least_probability or given.keys() != widths.keys() or not are_floats:
        return None
    in_order = (shape.array_features, shape.array_logits) == (shape.features, shape.logits)
    is_one = any(
        all(given[key].shape == (*rows, width) for key, width in widths.items())
        for rows in ((), (1,))
    )
    if not (in_order and are_numbered(shape.features) and is_one):
        return None
    if not all(float(abs(it).max()) < LARGEST_VALUE for it in given.values()):
        return None
    features = given["features"].reshape(1, -1).astype(shape.precision)
    own = given["logits"].reshape(1, -1) if shape.logits else np.empty((1, 0), np.float32)
    return RowSet(info, Outputs(features, own), digest_rows(features))


def _features(sheet: Sheet, shape: TableShape) -> tuple[Floats, Sequence[str]]:
    """With the name of each, if they have names."""
    columns, shown = sheet.columns, sheet.shown
    if shape.features and not columns.feature_list:
        _check_same_names(sheet, shape)
        return sheet.predictors(columns.features, [*shape.categories.values()]), columns.features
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
        _check_order(shown, shape, names)
    elif not are_numbered(order or names):
        sheet.warn(
            f"The features of {shown} are matched by position, not by name, "
            f"in the order {listed(order or names, 12)}."
        )
    if order != shape.features:
        places = {name: at for at, name in enumerate(order)}
        features = features[:, [places[name] for name in shape.features]]
    return features, names


def _check_same_names(sheet: Sheet, shape: TableShape) -> None:
    columns, shown = sheet.columns, sheet.shown
    found = counterparts(shape.features, sheet.table.column_names)
    if missing := [name for name, it in zip(shape.features, found, strict=True) if it is None]:
        headers.check_is_header(sheet.table, shown)
        spare = ", or build with it under ⟦meta⟧" * ({*missing} <= shape.categories.keys())
        raise ExplorerError(
            f"{shown} lacks the training table's column {listed(missing, 3)}: "
            f"give both the same columns{spare}."
        )
    extra, series = columns.extra, set(map(headers.series, shape.features))
    for name in extra:
        alike = headers.series(name) in series and cells.is_number(sheet.table[name].type)
        if alike or are_prefixed([name]):
            raise ExplorerError(
                f"{shown} has a column {listed([name])} that the training table lacks: "
                "give both the same features."
            )
    if extra := [name for name in extra if not headers.is_score(name)]:
        sheet.warn(f"Columns that only {shown} has are not features: {listed(extra)}.")


def _check_order(shown: str, shape: TableShape, names: Sequence[str]) -> None:
    """One of the two tables has no names for its features."""
    if shape.array_features is None:
        raise ExplorerError(
            f"The features of {shown} have no names, and the training table's do "
            f"({listed(shape.features)}): give a table with those columns, such as "
            "pandas.DataFrame(array, columns=names)."
        )
    if certain_order(names) is None:
        raise ExplorerError(
            f"The features of {shown} have names ({listed(names)}), and the training table's do "
            f"not: call them {PREFIX}0, {PREFIX}1 and so on, in the training table's order."
        )


def _pictures(sheet: Sheet) -> Array | None:
    name, folder = sheet.columns.image, sheet.folder
    if not (folder and name) or pa.types.is_nested(sheet.table[name].type):
        return None
    pictures = sheet.text(name, lambda file: file and str(folder / file.strip()))
    first = next((file for file in np.asarray(pictures) if file), None)
    if first and not Path(first).is_file():
        sheet.warn(
            f"{sheet.shown} names the picture {first}, which is not there: "
            "make its image column relative to the table."
        )
    return pictures


def _row_set(
    sheet: Sheet,
    info: SetInfo,
    features: Floats,
    names: Sequence[str],
    shape: TableShape,
    joining: bool = True,
    asked: Sequence[str] = (),
) -> RowSet:
    features, labels, ids = np.ascontiguousarray(features), sheet.labels(shape.classes), sheet.ids()
    own_logits = logits.read_logits(sheet, shape, labels)
    outputs = Outputs(features.astype(shape.precision, copy=False), own_logits)
    digests = digest_rows(outputs.features)
    rows = RowSet(
        info,
        outputs,
        distinct_digests(digests) if shape.rows_coincide and joining else digests,
        labels=labels,
        ids=ids,
        pictures=_pictures(sheet),
        groups=sheet.groups(),
        metadata=sheet.metadata(joining, asked, shape.codes),
    )
    if shape.by_cell:  # only a row of nothing, or one without its logits, cannot be judged
        features = np.nan_to_num(features[:, : shape.numeric])
        gaps = cells.blank_rows(sheet.table) | cells.rows_with_gaps(own_logits)
    else:
        gaps = cells.rows_with_gaps(features, own_logits)
    if gaps.any():
        if not joining:
            raise _gap_error(sheet, features, names, int(gaps.argmax()))
        _set_aside(sheet, features, names, gaps, ids)
        rows, features = rows.take(np.flatnonzero(~gaps)), features[~gaps]
    numbers = rows.outputs.features[:, : shape.numeric] if shape.by_cell else features
    cells.check_no_total(numbers, sheet.shown, len(gaps) - int(gaps[::-1].argmin()))
    return replace(rows, warnings=sheet.columns.warnings)


def _gappy_columns(sheet: Sheet, features: Floats, names: Sequence[str]) -> list[str]:
    """Those with the most gaps come first."""
    columns, counts = sheet.columns, np.isnan(features).sum(axis=0)
    if not counts.any():
        return [" or ".join(columns.used_as(Use.LOGIT, Use.PROBABILITY)[:3])]
    if columns.feature_list:
        return [columns.feature_list]
    return [names[at] for at in np.argsort(-counts, kind="stable") if counts[at]]


def _gap_error(sheet: Sheet, features: Floats, names: Sequence[str], row: int) -> ExplorerError:
    where, name = f"{sheet.shown}, row {row + 1:,}", _gappy_columns(sheet, features[[row]], names)
    if cells.blank_rows(sheet.table)[row]:
        return ExplorerError(f"{where} is empty, and every row gets a verdict: fill or remove it.")
    return ExplorerError(
        f"{where}, column {listed(name[:1])} is empty or NaN: "
        "give it a finite number, or remove the row."
    )


def _set_aside(
    sheet: Sheet, features: Floats, names: Sequence[str], gaps: Mask, ids: Array | None
) -> None:
    """Warn of those rows. A wholly blank one is not worth a word."""
    if (blank := cells.blank_rows(sheet.table)).all():
        raise ExplorerError(f"{sheet.shown} is empty: give a table with some rows.")
    if not len(rows := np.flatnonzero(gaps & ~blank)):
        return
    lacking = listed(_gappy_columns(sheet, features[rows], names))
    if len(rows) > MOST_SET_ASIDE * (~blank).sum():
        raise ExplorerError(
            f"{len(rows):,} of the {(~blank).sum():,} rows of {sheet.shown} are empty or NaN in "
            f"{lacking}, from row {rows[0] + 1:,}: fill them, or name such columns with ⟦meta⟧."
        )
    named = [f"{at + 1}" + (f" ({ids[at]})" if ids is not None and ids[at] else "") for at in rows]
    plural, verb = ("s", "are") if len(rows) > 1 else ("", "is")
    sheet.warn(
        f"{len(rows):,} row{plural} of {sheet.shown} {verb} set aside for a gap in {lacking}: "
        f"row{plural} {listed(named, 20)}."
    )
