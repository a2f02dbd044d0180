"""Which sheet of a workbook is read."""

import pandas as pd
import pytest

from ood_core import ExplorerError
from ood_core.inputs.options import LIMITS
from ood_core.inputs.tables.formats import named_source, read_source, sheets_of
from ood_core.inputs.tables.workbooks import with_sheet
from tests.own_examples import blobs


def saved(path, sheets):
    with pd.ExcelWriter(path) as book:
        for title, table in {"Cover": pd.DataFrame({"Export": ["May"]}), **sheets}.items():
            table.to_excel(book, sheet_name=title, index=False)
    return path


def rows_in(source):
    return len(read_source(source, source.name, LIMITS))


def test_a_sheet_is_named_after_the_file(tmp_path):
    book = saved(tmp_path / "book.xlsx", {"Train": blobs(12, 0), "May v1.2": blobs(9, 1)})
    assert sheets_of(book, LIMITS) == ["Train", "May v1.2"]
    assert rows_in(with_sheet(book, "train")) == 12
    name, source = named_source(f"{book}:May v1.2")
    assert (name, rows_in(source)) == ("May v1.2", 9)
    with pytest.raises(ExplorerError, match=r"same columns: choose one, as in book\.xlsx:Train"):
        rows_in(book)
    with pytest.raises(ExplorerError, match=r"no sheet book\.xlsx:June: choose from Cover, Train"):
        rows_in(with_sheet(book, "June"))


def test_a_sheet_of_notes_needs_no_choice(tmp_path):
    notes = pd.DataFrame({"column": ["f0", "f1"], "unit": ["g", "m"]})
    assert rows_in(saved(tmp_path / "book.xlsx", {"Rows": blobs(12, 0), "Notes": notes})) == 12


def test_an_older_workbook_is_told_how_to_be_saved(tmp_path):
    (old := tmp_path / "book.xls").write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(ExplorerError, match=r"save it as \.xlsx"):
        rows_in(old)
