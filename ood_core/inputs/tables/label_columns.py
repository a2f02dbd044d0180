"""A table's labels, however a row's several are written."""

import numpy as np
import pyarrow as pa

from ood_core.base.names import class_name
from ood_core.inputs.tables import cells
from ood_core.inputs.tables.headers import matching
from ood_core.rows.labels import JOINER, are_marks, marked_labels, parts


def _is_marked(table: pa.Table, names: list[str], shown: str) -> bool:
    numeric = all(cells.is_numeric(table[name]) for name in names)
    return numeric and are_marks(np.nan_to_num(cells.column_matrix(table, names, shown)))


def with_text_labels(table: pa.Table, shown: str, wanted: str | None) -> pa.Table:
    """Lists of labels, or a column of 0 and 1 for each, become one column such as `a;b`."""
    wanted, names = wanted or "label", table.column_names
    found = matching(wanted, names) or [n for w in wanted.split(",") for n in matching(w, names)]
    if len(found) > 1 and _is_marked(table, found, shown):
        start = len(wanted.partition("*")[0]) if wanted.endswith("*") and "," not in wanted else 0
        marks = np.nan_to_num(cells.column_matrix(table, found, shown))
        labels = marked_labels(marks, [name[start:] or name for name in found])
        return table.drop_columns(found).append_column(wanted, pa.array(labels, pa.string()))
    if len(found) != 1:
        return table
    column = table[name := found[0]]
    if not (cells.is_list(column.type) or cells.list_width(column) > 1):
        return table
    given = (parts(it) if isinstance(it, str) else it or () for it in column.to_pylist())
    lists = [[class_name(str(label)) for label in each] for each in given]
    labels = np.array([*map(JOINER.join, lists)], object)
    if len({*map(len, lists)}) == 1 and {"0", "1"} >= {it for each in lists for it in each}:
        labels = marked_labels(np.array(lists) == "1") if len(lists[0]) > 1 else labels
    return table.set_column(names.index(name), name, pa.array(labels, pa.string()))
