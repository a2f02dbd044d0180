"""Runs anything with `predict_proba` on a table's columns, in the types that it was trained on."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from ood_core.base.arrays import Floats
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, counterparts, listed
from ood_core.inputs.models.user_code import blaming
from ood_core.inputs.tables import cells, headers
from ood_core.inputs.tables.categories import as_written, is_category
from ood_core.inputs.tables.formats import GivenTable
from ood_core.inputs.tables.shape import Cell, EstimatorRecord, ModelColumn

EXAMPLES, EXAMPLE_CELLS = 64, 4096
COMMON = 10  # rows that share a value, from which it tells of none of them
TOLERANCE = 1e-4  # of a probability
MOST_REFUSED = 200  # values of one column
TRIED_ROWS = 2000


def own_classes(model: Any) -> list[str]:
    """In the order of its probabilities. Empty if it does not say."""
    return [class_name(str(each)) for each in getattr(model, "classes_", ())]


def own_columns(model: Any, present: Sequence[str], shown: str) -> dict[str, str]:
    """What the table calls each column that the model names. Empty if it names none."""

    def plain(name: str) -> str:  # LightGBM and ONNX put `_` for a space
        return re.sub(r"\W", "_", headers.tidy_name(name))

    names = [*map(str, getattr(model, "feature_names_in_", getattr(model, "feature_names_", ())))]
    spelt = {plain(name): name for name in present}
    loosely = counterparts(map(plain, names), [*spelt])
    found = [a if a in present else b and spelt[b] for a, b in zip(names, loosely, strict=True)]
    if not any(found) and all(re.fullmatch(r"(Column_)?\d+", name) for name in names):
        return {}
    if lacking := [name for name, it in zip(names, found, strict=True) if not it]:
        raise ExplorerError(
            f"The model takes the column {listed(lacking)}, which {shown} lacks: give the table as "
            "the model takes it, or a pipeline that starts from this one."
        )
    return dict(zip(names, map(str, found), strict=True))


def _described(name: str, source: str, values: "pd.Series[Any]") -> ModelColumn:
    is_declared = isinstance(values.dtype, pd.CategoricalDtype)
    distinct = values.cat.categories if is_declared else pd.Index(values.dropna().infer_objects())
    is_number, is_time = is_numeric_dtype(distinct), is_datetime64_any_dtype(distinct)
    categories = (distinct if is_number else distinct.astype(str)).tolist() if is_declared else ()
    return ModelColumn(
        name=name,
        source=source,
        dtype=str(values.dtype),
        holds=str(distinct.dtype) if is_number or is_time else "str",
        categories=tuple(categories),
        words=() if is_number else tuple(word for word in cells.GAPS if word in distinct),
    )


def _typed(values: "pd.Series[Any]", column: ModelColumn) -> "pd.Series[Any]":
    """Numbers that its type cannot hold, such as a gap among whole ones, stay floats."""
    if values.dtype != column.holds and column.holds != "str":
        if column.holds.startswith("datetime"):
            values = pd.to_datetime(values)
        with suppress(ValueError, TypeError):
            cast = values.dropna().astype(column.holds)  # type: ignore[call-overload]
            if column.holds.casefold().startswith("float") or (cast == values.dropna()).all():
                whole = cast.astype(object) if column.dtype == "object" else cast
                values = whole.reindex(values.index)
    if column.dtype == "category":  # some libraries go by the codes
        known = [*column.categories, *values.dropna().unique()]
        return values.astype(pd.CategoricalDtype([*dict.fromkeys(known)]))
    if column.holds == "str" or column.dtype == "object":
        return values.astype(column.dtype)  # type: ignore[call-overload]
    return values


def _read(
    table: pa.Table, name: str, column: ModelColumn, known: Sequence[Cell], shown: str
) -> "pd.Series[Any]":
    """Text has spaces around it only where the `known` training values have."""
    if column.holds.startswith("datetime"):
        return cells.typed(table[name], categorical=False)
    if column.holds != "str":
        return pd.Series(cells.column_matrix(table, [name], shown)[:, 0])
    words, places = cells.texts(as_written(table, name), shown, name, longest=2**31)
    spelt = {it.strip(): it for it in (*known, *column.categories) if isinstance(it, str)}
    is_padded = any(bare != word for bare, word in spelt.items())
    words = [spelt.get(it.strip(), it if is_padded else it.strip()) for it in words]
    gaps = set(cells.GAPS) - set(column.words)
    return pd.Series(np.array([np.nan if it in gaps else it for it in words], object)[places])


def _examples(values: "pd.Series[Any]", is_named: bool, count: int) -> list[Any]:
    """Values like the column's, the most usual first, from which no row can be told."""
    counts = values.value_counts()
    if len(common := counts[counts >= (1 if is_named else COMMON)]) and (
        is_named or 2 * common.sum() > counts.sum()
    ):
        found = pd.Index(common.index.tolist())  # with the type of its values
        found = found if is_numeric_dtype(found) else found.astype(str)
        return [*np.resize(np.array(found.tolist(), object), count)]
    if values.isna().all():
        return [None] * count
    levels = np.r_[0.5, np.linspace(0.05, 0.95, count - 1)]
    if is_numeric_dtype(values):
        numbers = np.quantile(values.dropna().to_numpy(float), levels)
        step = 10 ** np.floor(np.log10(np.ptp(numbers) or 1) - 1)
        numbers = (numbers / step).round() * step
        return (numbers if values.dtype.kind == "f" else numbers.round()).tolist()
    return [str(counts.index[0]) if cells.is_time(pa.chunked_array([values[:100]])) else ""] * count


def _made_up(
    frame: pd.DataFrame, columns: Sequence[ModelColumn], table: pa.Table
) -> tuple[tuple[Cell, ...], ...]:
    """Each column is drawn apart from the others. The first row is the most usual."""
    texts = (it for it in columns if it.holds == "str" and is_category(table, it.source, None))
    named = {it.name for it in (*texts, *(it for it in columns if it.categories))}
    count = int(np.clip(EXAMPLE_CELLS // frame.shape[1], 4, EXAMPLES))
    drawn = (_examples(values, name in named, count) for name, values in frame.items())
    random = np.random.default_rng(0)
    return tuple((first, *random.permutation(np.array(rest, object))) for first, *rest in drawn)


@dataclass(frozen=True)
class Estimator:
    model: Any
    record: EstimatorRecord

    @classmethod
    def of(
        cls,
        model: Any,
        frame: pd.DataFrame,
        sources: Sequence[str],
        table: pa.Table,
        features: Collection[str],
    ) -> Self:
        """`frame` has the training rows as the model takes them: the `sources` of the `table`."""
        with blaming("The model's columns cannot be read", "give it one plain value a cell"):
            pairs = zip(frame.items(), sources, strict=False)
            columns = [_described(str(name), source, values) for (name, values), source in pairs]
            examples = _made_up(frame, columns, table)
        had_array = hasattr(model, "n_features_in_") and not hasattr(model, "feature_names_in_")
        record = EstimatorRecord(
            name=type(model).__name__,
            classes=tuple(own_classes(model)),
            columns=tuple(columns),
            takes_array=had_array or not sources,
            examples=examples,
        )
        self = cls(model, record)._without_unused(frame[:TRIED_ROWS], features)
        with suppress(ExplorerError):
            return self._with(answers=tuple(map(tuple, self._answers(self.examples).tolist())))
        return self

    def _with(self, **news: Any) -> Self:
        return replace(self, record=self.record.model_copy(update=news))

    def _without_unused(self, frame: pd.DataFrame, features: Collection[str]) -> Self:
        """Nothing is kept of a column that is no feature, if a blank there changes no answer."""
        usual = self._answers(frame, "the training rows")
        columns, examples = [*self.record.columns], [*self.record.examples]
        for at, column in enumerate(columns):
            blank = "" if column.holds == "str" else 0
            with suppress(ExplorerError):
                if column.source not in features and np.allclose(
                    usual, self._answers(frame.assign(**{column.name: blank})), rtol=0, atol=1e-9
                ):
                    columns[at] = column.model_copy(update={"is_used": False, "categories": ()})
                    examples[at] = (blank,) * len(examples[at])
        return self._with(columns=tuple(columns), examples=tuple(examples))

    def check_same(self, study: str) -> None:
        """By its classes, and by what it says of the made-up rows."""
        record = self.record
        same = own_classes(self.model) == list(record.classes)
        if same and record.answers:
            answers = self._answers(self.examples, f"rows like those of {study}")
            same = answers.shape == np.shape(record.answers) and np.allclose(
                answers, record.answers, rtol=0, atol=TOLERANCE
            )
        if not same:
            raise ExplorerError(
                f"This is not the {record.name} that {study} was built with, since it gives other "
                "probabilities: give that one, or build the study again."
            )

    @cached_property
    def examples(self) -> pd.DataFrame:
        frame = pd.DataFrame(dict(enumerate(self.record.examples)))
        if self.record.columns:
            frame.columns = pd.Index([column.name for column in self.record.columns])
        return frame

    def usual(self, name: Any) -> Any:
        return self.examples[name].iloc[0]

    def inputs(self, given: GivenTable) -> pd.DataFrame:
        """A column of the program's own frame is taken as it is, if it has the right type."""
        columns, table, shown, taken = self.record.columns, given.table, given.shown, {}
        found = counterparts([it.source for it in columns], table.column_names)
        for column, name in zip(columns, found, strict=True):
            if name is None and column.is_used:
                raise ExplorerError(
                    f"{shown} lacks the column {listed([column.source])}, which the model takes: "
                    "give it the training table's columns."
                )
            if name is None:
                taken[column.name] = pd.Series([self.usual(column.name)] * len(table))
                continue
            if (own := given.own_column(name)) is None or str(own.dtype) != column.dtype:
                own = _read(table, name, column, self.examples[column.name].tolist(), shown)
            taken[column.name] = own
        return pd.DataFrame(taken)

    def _answers(self, frame: pd.DataFrame, shown: str = "") -> Floats:
        fix = "give the columns that it was trained on, which ⟦features⟧ can name"
        with blaming(f"The model fails on {shown}", fix):
            frame = frame.reset_index(drop=True)
            if columns := self.record.columns:
                frame = pd.DataFrame({it.name: _typed(frame[it.name], it) for it in columns})
            given = frame.to_numpy() if self.record.takes_array else frame
            answers = np.asarray(self.model.predict_proba(given), np.float64)
            if answers.shape in ((len(frame),), (len(frame), 1)):  # that of the second class
                answers = np.column_stack([1 - answers, answers])
            if answers.shape[:-1] != (len(frame),):
                raise ExplorerError(
                    "The model gives several outputs a row: give one that picks a single class."
                )
            if not np.allclose(answers.sum(axis=1), 1, atol=0.01):
                raise ValueError("its probabilities do not add up to 1")
        return answers

    def probabilities(self, frame: pd.DataFrame, shown: str) -> tuple[Floats, list[str]]:
        """With what to warn of. The oddest rows are those that a model raises an error for."""
        try:
            return self._answers(frame, shown), []
        except ExplorerError:
            if not self.record.answers:
                raise
        warnings, mended = [], frame.copy()
        for name, values in frame.items():
            if not (refused := self._refused(name, values.drop_duplicates())):
                continue
            rows = values.isin(refused) | (values.isna() & pd.isna(refused).any())
            mended[name] = values.astype(object).mask(rows, self.usual(name)).infer_objects()
            said = listed(["a gap" if pd.isna(it) else str(it) for it in refused])
            warnings.append(
                f"The model fails on {said} in {listed([str(name)])}, so it gets a usual value "
                f"there, in {rows.sum():,} rows. The verdicts are on the rows as they are."
            )
        return self._answers(mended, shown), warnings

    def _refused(self, name: Any, values: "pd.Series[Any]") -> list[Any]:
        """Those that it fails on in an otherwise usual row. None, if they are too many to find."""
        waiting, refused = [values.reset_index(drop=True)], list[Any]()
        while waiting and len(refused) <= MOST_REFUSED:
            part = waiting.pop()
            trial = self.examples.iloc[np.zeros(len(part), int)].reset_index(drop=True)
            trial[name] = part.tolist()
            try:
                self._answers(trial)
            except ExplorerError:
                half = len(part) // 2
                waiting += [part.iloc[half:], part.iloc[:half]] if half else []
                refused += [] if half else part.tolist()
        return [] if waiting else refused
