"""What `report --by` adds: a line for each value of a column, in each set."""

from collections.abc import Sequence
from itertools import groupby
from math import isfinite
from typing import Any

from ood_core.analysis.slices import LEAST_ROWS, LEVEL, Slice, flagged_rate, slices, unit_of
from ood_core.base.names import listed
from ood_core.rows.sets import SetKind
from ood_core.study.cuts import find_column
from ood_core.study.study import Study

HITS = {SetKind.IN: "false alarms", SetKind.OOD: "missed", SetKind.UNLABELLED: "flagged"}


def _slices(study: Study, by: Sequence[str]) -> list[Slice]:
    return slices(study, columns=[find_column(study, name) for name in by])


def slice_records(study: Study, by: Sequence[str]) -> list[dict[str, Any]]:
    def record(piece: Slice) -> dict[str, Any]:
        flagged = flagged_rate(study, piece)
        is_infinite = isinstance(piece.value, float) and not isfinite(piece.value)  # not in JSON
        return {
            "column": piece.column,
            "value": piece.name if is_infinite else piece.value,
            "set": piece.set,
            "rows": flagged.total,
            "flagged": flagged.count,
            "flagged_share": flagged.share,
            "interval": flagged.interval,
            "p": piece.p,
            "stands_out": piece.stands_out,
        }

    return [*map(record, _slices(study, by))]


def slice_text(study: Study, by: Sequence[str]) -> str:
    found, lines = _slices(study, by), [""]
    for (name, column), group in groupby(found, lambda piece: (piece.set, piece.column)):
        pieces = sorted(group, key=lambda piece: -piece.hits.share)
        values = [listed([piece.name]) for piece in pieces]
        width = max(map(len, values))
        lines += ["", f"{name}, by {listed([column])}: {HITS[study.set_info(name).kind]}"]
        for value, piece in zip(values, pieces, strict=True):
            remark = f"stands out: the rest has {piece.rest.share:.1%}" if piece.stands_out else ""
            figures = f"{piece.hits.fraction:>18}  {piece.hits.percent:<24}"
            lines.append(f"{value:<{width}}{figures}{remark}".rstrip())
    unit = unit_of(study)
    tested = sum(piece.p is not None for piece in found)
    ending = (
        f"Worse than the rest of their set beyond chance (Fisher's test, Holm's correction, "
        f"{LEVEL:.0%}): {sum(piece.stands_out for piece in found):,} of the {tested:,} slices with "
        f"{LEAST_ROWS} {unit} or more. Brackets hold 95% intervals."
    )
    return "\n".join([*lines, "", ending])
