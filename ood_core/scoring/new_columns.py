"""The columns of new rows that `per` and `by` name: their own, or those of a table about them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ood_core.base.arrays import Integers, Scores
from ood_core.base.errors import ExplorerError
from ood_core.base.names import counterparts, listed
from ood_core.detectors.indicators.info import Available, IndicatorInfo
from ood_core.inputs.options import Choices
from ood_core.inputs.tables.headers import matching
from ood_core.inputs.tables.metadata_file import MetadataFile
from ood_core.judging.judge import CLASS
from ood_core.judging.strata import Columns, Values, as_text
from ood_core.rows.sets import RowSet, with_columns
from ood_core.study.own_scores import given_info, own_key, own_values
from ood_core.study.view_part import SCORE


def _columns(rows: RowSet, wanted: str) -> list[str]:
    return [] if rows.metadata is None else matching(wanted, [*map(str, rows.metadata)])


def taken_scores(rows: RowSet, infos: Available) -> tuple[RowSet, dict[str, Scores]]:
    """The rows without those columns, and the given scores that they held."""
    table = {}
    for key, info in ((key, info) for key, info in infos.items() if info.is_given):
        found = [*_columns(rows, SCORE + info.title), *_columns(rows, SCORE + key)]
        if found and rows.metadata is not None:
            whose = f"The column {found[0]} of {rows.info.source or 'the new rows'}"
            table[key] = own_values(rows.metadata[found[0]], len(rows), whose)
            rows = replace(rows, metadata=rows.metadata.drop(columns=found[0]))
    return rows, table


def passed_scores(scores: Mapping[str, Any], rows: int, infos: Available) -> dict[str, Scores]:
    """Those that a program hands over beside the rows."""
    table = {}
    for name, values in scores.items():
        if (key := own_key(name)) not in infos or not infos[key].is_given:
            raise ExplorerError(f"The study was given no score called {name}: leave it out.")
        table[key] = own_values(values, rows, f"The score {name}")
    return table


def check_given(rows: RowSet, infos: Available) -> None:
    given = taken_scores(rows, infos)[1]
    for key, info in infos.items():
        if info.is_given and key not in given:
            raise _no_column(rows, SCORE + info.title)


def _no_column(rows: RowSet, column: str) -> ExplorerError:
    where = "add it" if rows.pictures is None else "add it to the table of ⟦metadata⟧"
    return ExplorerError(f"{rows.info.source} has no column {column}: {where}.")


def named_scores(
    asked: Iterable[tuple[str, str]], sets: Sequence[RowSet]
) -> dict[str, IndicatorInfo]:
    """The indicators that `--score` asks for, each as a column or a pattern, with its kind."""
    infos: dict[str, IndicatorInfo] = {}
    for wanted, kind in asked:
        if not (columns := _columns(sets[0], wanted)):
            raise _no_column(sets[0], wanted)
        names = (column[len(SCORE) :] for column in columns)
        infos |= {own_key(name): given_info(name, kind) for name in names}
    for rows in sets:
        check_given(rows, infos)
    return infos


About = MetadataFile | pd.DataFrame | Mapping[str, Any] | str | PathLike[str] | None
"""A file is joined by path or id. A table in memory has a line for each row, in their order."""


def described(rows: RowSet, about: About) -> tuple[RowSet, list[str]]:
    """The rows with that metadata, and what did not match."""
    if about is None:
        return rows, []
    if isinstance(about, str | PathLike):
        about = MetadataFile.read(Path(about).expanduser(), Choices())
    if isinstance(about, MetadataFile):
        [joined], unmatched = about.join([rows], whole=False)
        return joined, unmatched
    try:
        table = pd.DataFrame(about, pd.RangeIndex(len(rows)) if _is_constant(about) else None)
    except (ValueError, TypeError) as error:
        raise ExplorerError(
            "The metadata cannot be read: give a path, a DataFrame, or a dict of columns."
        ) from error
    if len(table) != len(rows):
        raise ExplorerError(
            f"The metadata has {len(table):,} lines for {len(rows):,} rows: give one for each."
        )
    given = replace(rows, metadata=table.rename(columns=str).reset_index(drop=True))
    return with_columns(given, rows.metadata), []


def _is_constant(about: Any) -> bool:
    return isinstance(about, Mapping) and all(map(pd.api.types.is_scalar, about.values()))


def own_column(rows: RowSet, name: str) -> "pd.Series[Any]":
    table = pd.DataFrame() if rows.metadata is None else rows.metadata
    if found := counterparts([name], list(table.columns))[0]:
        return table[found]
    raise ExplorerError(
        f"The new rows have no column {listed([name])}: add it, or give a table that has it "
        "with ⟦metadata⟧."
    )


def columns_of(rows: RowSet, predicted: Integers, classes: Sequence[str]) -> Columns:
    def column(name: str) -> Values:
        if name == CLASS:
            return pd.Categorical.from_codes(predicted, pd.Index(classes))
        return as_text(own_column(rows, name))

    return column
