"""What the default judge catches of rows that have one broken cell, or are odd as a whole.

docs/results.md has the figures. Run it as `python -m benchmarks.broken_cells [FILE.csv ...]`; a
file's classes, if it has any, are in `label`.

Of up to 10,000 rows, half train, a quarter are iD and a quarter are scored, each with one broken
cell in a column drawn at random. Gaps go into columns that had none, and only numbers with over ten
values are multiplied. Ames' houses are given without classes.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits

import ood_core
from benchmarks.results import markdown
from ood_core.inputs.tables.kind import TableExtractor
from ood_core.inputs.tables.shape import TableShape
from ood_ui.uploads.example import MISTAKES, parcels

MOST_ROWS = 10_000
FEW_VALUES = 10  # a column of numbers with no more is a code or a count


def broken(rows: pd.DataFrame, columns: list[str], mistake: str) -> pd.DataFrame:
    """In each row one of the `columns`, at random. A row that stays as it was is dropped."""
    random, new = np.random.default_rng(0), rows.copy()
    chosen = random.choice(columns, len(rows))
    for name in columns:
        own = rows[name]
        values = "never seen", np.nan, own * 10, random.permutation(own.to_numpy())
        wrong = values[MISTAKES.index(mistake)]
        new[name] = own.astype(object).mask(chosen == name, wrong).infer_objects()
    return new[((new != rows) & rows.notna()).any(axis=1)]


def _built(folder: str, train: pd.DataFrame, test: pd.DataFrame, **more: object) -> ood_core.Scorer:
    quiet = {"layouts": False, "progress": lambda *_: None, "on_summary": lambda *_: None}
    out = tempfile.mkdtemp(dir=folder)
    return ood_core.Scorer(ood_core.build(train=train, test=test, out=out, **quiet, **more))


def _flagged(scorer: ood_core.Scorer, rows: pd.DataFrame) -> str:
    return f"{100 * scorer.score(rows)['flagged'].mean():.1f}"


def _parts(table: pd.DataFrame) -> list[pd.DataFrame]:
    """Half to train, and a quarter each to calibrate and to score."""
    table, quarter = table.sample(frac=1, random_state=0), min(MOST_ROWS, len(table)) // 4
    return [table[a * quarter : b * quarter] for a, b in ((0, 2), (2, 3), (3, 4))]


def cell_line(folder: str, name: str, table: pd.DataFrame) -> list[str]:
    train, test, new = _parts(table)
    scorer = _built(folder, train, test)
    shape = TableExtractor.recorded(scorer.study, TableShape)
    numbers = [it for it in shape.features[: shape.numeric] if train[it].nunique() > FEW_VALUES]
    full = [it for it in shape.features if train[it].notna().all()]
    columns = [*shape.categories], full, numbers, [*shape.features]
    pairs = zip(columns, MISTAKES, strict=True)
    caught = (_flagged(scorer, broken(new, own, how)) if own else "" for own, how in pairs)
    return [name, _flagged(scorer, new), *caught]


def whole_rows() -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each with its iD rows and its OODs."""
    yield "parcels, thrice as far", parcels(6000, 0), parcels(1000, 1, further=3)
    tumours = load_breast_cancer(as_frame=True).frame
    benign, malignant = (tumours[tumours.target == it].drop(columns="target") for it in (1, 0))
    yield "malignant tumours, with no classes", benign, malignant
    pixels, labels = load_digits(return_X_y=True)
    names = [a + b for a in "abcdefgh" for b in "stuvwxyz"]  # numbered ones would be a layer
    digits = pd.DataFrame(pixels, columns=names).assign(label=labels)
    yield "eights and nines, as named columns", digits[labels < 8], digits[labels >= 8]


def row_line(folder: str, name: str, inside: pd.DataFrame, oods: pd.DataFrame) -> list[str]:
    train, *rest = _parts(inside)
    scorer = _built(folder, train, test := pd.concat(rest))
    categories = [*TableExtractor.recorded(scorer.study, TableShape).categories]
    keys = [key for key in scorer.study.manifest.indicators if key != "cells"]
    plain = _built(folder, train, test, meta=categories, indicators=keys)
    return [name, _flagged(scorer, oods), _flagged(plain, oods)]


def main() -> None:
    made_up = parcels(MOST_ROWS, 0)
    tables = {"parcels": made_up, "parcels, with no classes": made_up.drop(columns="label")}
    tables |= {Path(file).stem: pd.read_csv(file) for file in sys.argv[1:]}
    with tempfile.TemporaryDirectory() as folder:
        lines = (cell_line(folder, *each) for each in tables.items())
        print(markdown(["flagged, in percent", "unbroken", *MISTAKES], lines), end="\n\n")
        lines = (row_line(folder, *each) for each in whole_rows())
        print(markdown(["caught, in percent", "`best`", "without `cells` and categories"], lines))


if __name__ == "__main__":
    main()
