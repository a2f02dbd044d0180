"""What a study is built from, on disk or in memory, and the set that each becomes."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from ood_core.base.errors import ExplorerError, as_utf8
from ood_core.base.names import class_name, listed
from ood_core.rows.sets import IN_SET, SetInfo, SetKind

UNLABELLED_SET = "unlabelled"
Source: TypeAlias = Any  # a path, or whatever an extractor reads: a DataFrame, an array, a dict


def named_columns(given: Sequence[str]) -> list[str]:
    """Read `--features` and its like: names or patterns, with commas or spaces between them."""
    return [name for line in csv.reader(given, skipinitialspace=True) for name in line if name]


def named_classes(given: Sequence[str]) -> list[str]:
    """Read `--classes`: the names, with commas between them, or a `.txt` file of one a line."""
    if len(given) == 1 and given[0].endswith(".txt"):
        with as_utf8(given[0]):
            given = Path(given[0]).read_text(encoding="utf-8-sig").splitlines()
    elif len(given) == 1:
        given = next(csv.reader(given, skipinitialspace=True))
    names = [class_name(name) for name in given if name.strip()]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ExplorerError(f"⟦classes⟧ names {listed(twice)} twice: name each class once.")
    return names


def _source_name(source: Source, argument: str) -> str:
    if isinstance(source, str | PathLike):
        return Path(source).name
    return f"{argument} ({type(source).__name__})"


def in_set(source: Source, name: str = IN_SET) -> SetInfo:
    title, argument = ("iD", "test") if name == IN_SET else ("Training rows", "train")
    return SetInfo(name=name, title=title, kind=SetKind.IN, source=_source_name(source, argument))


@dataclass(frozen=True, eq=False)
class Sources:
    train: Source
    test: Source | None = None
    oods: Sequence[tuple[str, Source]] = ()  # each with its set's name
    unlabelled: Source | None = None
    earlier: Sequence[str] = ()  # the names of the sets that the study has already

    def __post_init__(self) -> None:
        taken = {"", IN_SET, *self.earlier, *[UNLABELLED_SET] * (self.unlabelled is not None)}
        for name, source in self.oods:
            if name in taken:
                raise ExplorerError(
                    f"The OOD set {_source_name(source, name)} cannot be called {name!r}, which is "
                    "taken: name it otherwise⟦as_in=NAME=SRC⟧."
                )
            taken.add(name)

    @property
    def train_set(self) -> SetInfo:
        return in_set(self.train, "train")

    def scored(self) -> Iterator[tuple[Source, SetInfo]]:
        """All but the training source, with the test source first."""
        if self.test is not None:
            yield self.test, in_set(self.test)
        others = [(name, name, SetKind.OOD, source) for name, source in self.oods]
        if self.unlabelled is not None:
            others.append((UNLABELLED_SET, "Unlabelled", SetKind.UNLABELLED, self.unlabelled))
        for name, title, kind, source in others:
            origin = _source_name(source, name)
            yield source, SetInfo(name=name, title=title, kind=kind, source=origin)


Piece = Callable[[], Iterable[Any]]
"""Gives chunks, each of which an extractor reads as a source. It can be sent to a worker."""


def whole(source: Any) -> list[Piece]:
    return [partial(list, [source])]


def as_source(given: Source) -> Source:
    return Path(given).expanduser() if isinstance(given, str | PathLike) else given
