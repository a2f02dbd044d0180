"""A student's answers: the options among which they choose, and the sheet that they hand in."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from ood_core.base.table_files import EXCEL_MARK, csv_bytes


class Bands(NamedTuple):
    edges: tuple[float, ...]  # rising shares; one that lies on an edge belongs above it

    @property
    def options(self) -> tuple[str, ...]:
        edges = [f"{round(100 * edge, 1):g}%" for edge in self.edges]
        between = (f"{low} to {high}" for low, high in pairwise(edges))
        return (f"Under {edges[0]}", *between, f"{edges[-1]} or more")

    def of(self, share: float) -> str:
        return self.options[bisect_right(self.edges, share)]


def around_alpha(alpha: float, indicators: int) -> Bands:
    """For an OR's false alarms: fewer than one indicator's, as many, more, and past their sum."""
    return Bands(tuple(round(alpha * times, 3) for times in (0.6, 1.4, indicators + 0.4)))


LONGEST_REASON = 500
MOST_ANSWERS = 1000


class Answer(NamedTuple):
    item: str  # such as "Lesson 2"
    question: str
    prediction: str
    reason: str  # in the student's own words
    result: str
    evidence: str
    link: str  # opens the scene that gave the result

    @property
    def is_right(self) -> bool:
        return self.prediction == self.result

    @property
    def without_result(self) -> "Answer":
        return self._replace(result="", evidence="")


def restored(stored: object) -> list[Answer]:
    """The whole answers among what a browser has kept, which may be stale or damaged."""
    return [
        Answer(*fields)
        for fields in (stored[:MOST_ANSWERS] if isinstance(stored, list) else [])
        if isinstance(fields, list) and [*map(type, fields)] == [str] * len(Answer._fields)
    ]


def item_order(item: str) -> tuple[bool, list[int]]:
    """Lessons first, and 2 before 10."""
    return not item.startswith("Lesson"), [int(each) for each in re.findall(r"[0-9]{1,9}", item)]


def answer_sheet(student: str, answers: Iterable[Answer]) -> bytes:
    """CSV, a line an answer, so that a class's sheets can be stacked."""
    given = sorted(answers, key=lambda answer: item_order(answer.item))
    table = pd.DataFrame(given, columns=list(Answer._fields))
    table.insert(0, "student", student.strip())
    table.insert(6, "right", [each.result and ("yes" if each.is_right else "no") for each in given])
    return EXCEL_MARK + csv_bytes(table)
