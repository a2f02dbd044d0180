"""A set of rows: what it is called, which rows it holds, and their roles."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Array, Integers
from ood_core.base.names import listed
from ood_core.base.records import Key, Record
from ood_core.rows.outputs import Inputs, Outputs
from ood_core.rows.roles import (
    TUNING_ROWS,
    Digests,
    Role,
    digest_names,
    in_roles,
    numbered,
    ood_roles,
    shared_roles,
    unit_digests,
)

IN_SET = "in"
_TEXTS = "labels", "ids", "pictures", "texts", "groups"  # a `RowSet`'s optional arrays of text


class SetKind(StrEnum):
    IN = "in"
    OOD = "ood"
    UNLABELLED = "unlabelled"


class SetInfo(Record):
    name: str
    title: str
    kind: SetKind
    source: str = ""  # where its rows came from, in words
    image_set: Key | None = None  # the file in the data folder that holds its pictures
    sentence_set: Key | None = None  # or its sentences
    family: str | None = None  # sets of one family are left out together, by `others`
    on_map: bool = True  # shown before anyone asks

    @property
    def public_set(self) -> str | None:
        return self.image_set or self.sentence_set


def strangers(ood_set: SetInfo, sets: Sequence[SetInfo]) -> list[SetInfo]:
    """The sets that remain when that one is left out, with its family."""
    return [s for s in sets if s != ood_set and not (s.family and s.family == ood_set.family)]


@dataclass(frozen=True, eq=False)
class RowSet:
    """One source's rows. Each optional array has an entry for every row.

    Their logits have no columns while a linear head has yet to make them.
    """

    info: SetInfo
    outputs: Outputs
    digests: Digests
    labels: Array | None = None  # true classes as text; "" where unknown
    ids: Array | None = None  # the user's own; "" where there is none
    pictures: Array | None = None  # absolute paths of picture files; "" where there is none
    texts: Array | None = None  # the sentences, in a study of those
    positions: Integers | None = None  # where each stood in its source, from 0
    roles: Integers | None = None  # drawn from the digests unless given
    tuning_rows: int = TUNING_ROWS
    groups: Array | None = None  # what each row is a view of, as text; "" where it stands alone
    metadata: pd.DataFrame | None = None  # the user's other columns, indexed from 0
    thumbnails: Mapping[int, bytes] = field(default_factory=dict)  # picture files, by digest
    warnings: Sequence[str] = ()  # of reading the source
    index: pd.Index | None = None  # the caller's own names for the rows, which verdicts keep
    unread: Sequence[tuple[int, str]] = ()  # files that gave no row: the rows before, and the id

    def __len__(self) -> int:
        return len(self.outputs)

    @cached_property
    def units(self) -> Digests:
        return unit_digests(self.digests, self.groups)

    @property
    def places(self) -> Integers:
        """Its `positions`, or else the rows' own."""
        return np.arange(len(self)) if self.positions is None else self.positions

    @property
    def group_numbers(self) -> Integers | None:
        return None if self.groups is None else pd.factorize(self.units)[0]

    def take(self, rows: Integers) -> "RowSet":
        whole = {name: getattr(self, name) for name in (*_TEXTS, "roles")}
        metadata = self.metadata
        return replace(
            self,
            outputs=self.outputs.take(rows),
            digests=self.digests[rows],
            positions=self.places[rows],
            metadata=None if metadata is None else metadata.iloc[rows].reset_index(drop=True),
            **{name: column[rows] for name, column in whole.items() if column is not None},
        )


def with_columns(rows: RowSet, table: pd.DataFrame | None) -> RowSet:
    """With those further columns of metadata, unless it has its own of their names."""
    if rows.metadata is None and table is not None and len(table) == len(rows):
        return replace(rows, metadata=table)  # a lone picture has no millisecond for what follows
    own = dict(pd.DataFrame(rows.metadata).items())
    taken = {str(name).casefold() for name in own}
    more = pd.DataFrame(table).items()
    own |= {name: cells for name, cells in more if str(name).casefold() not in taken}
    return replace(rows, metadata=pd.DataFrame(own, pd.RangeIndex(len(rows))))


def assign_roles(sets: Sequence[RowSet]) -> list[Integers]:
    def drawn(rows: RowSet) -> Integers:
        if rows.roles is not None:
            return rows.roles
        if rows.info.kind is SetKind.IN:
            return in_roles(rows.units)
        return ood_roles(rows.units, rows.tuning_rows if rows.info.kind is SetKind.OOD else 0)

    roles = [drawn(rows) for rows in sets]
    if oods := [at for at, rows in enumerate(sets) if rows.info.kind is SetKind.OOD]:
        units = np.concatenate([sets[at].units for at in oods])
        shared = shared_roles(units, np.concatenate([roles[at] for at in oods]))
        if sets[0].groups is not None:  # nothing is fitted on an object that is judged as iD
            shared[np.isin(units, sets[0].units[roles[0] >= Role.CALIBRATION])] = Role.TEST
        ends = np.cumsum([len(sets[at]) for at in oods])
        for at, part in zip(oods, np.split(shared, ends[:-1]), strict=True):
            roles[at] = part
    return roles


def own_names(rows: RowSet) -> list[str]:
    """Each row's id, or else its digest. They may repeat."""
    digests = digest_names(rows.digests)
    if rows.ids is None:
        return digests
    return [own or name for own, name in zip(rows.ids.tolist(), digests, strict=True)]


def _is_in(sets: Sequence[RowSet], name: str) -> bool:
    return any(getattr(rows, name) is not None for rows in sets)


def _text(sets: Sequence[RowSet], name: str) -> Array:
    """One of the `_TEXTS` of all those sets, which is empty where a set lacks it."""
    parts = ((getattr(rows, name), len(rows)) for rows in sets)
    return np.concatenate([np.full(n, "") if part is None else part for part, n in parts])


def identities(sets: Sequence[RowSet]) -> pd.DataFrame:
    """The columns that say which row is which."""
    columns = {
        "id": numbered(name for rows in sets for name in own_names(rows)),
        "label": pd.Categorical(_text(sets, "labels").tolist()),
        "digest": np.concatenate([rows.digests for rows in sets]),
        "position": np.concatenate([rows.places for rows in sets]).astype(np.int32),
        "picture": _text(sets, "pictures").tolist(),
    }
    optional = (name for name in ("group", "text") if _is_in(sets, f"{name}s"))
    return pd.DataFrame(columns | {name: _text(sets, f"{name}s").tolist() for name in optional})


def respelt(rows: RowSet, classes: Sequence[str]) -> tuple[RowSet, list[str]]:
    """`Cat` becomes `cat`, with a word. `A` stays, as it may be another class than `a`."""
    if rows.labels is None:
        return rows, []
    counts = Counter(name.casefold() for name in classes)
    loose = {name.casefold(): name for name in classes if counts[name.casefold()] == 1}
    strange = sorted(each for each in set(rows.labels) - set(classes) if len(each) > 1)
    changes = {each: loose[each.casefold()] for each in strange if each.casefold() in loose}
    if not changes:
        return rows, []
    labels = np.array([changes.get(each, each) for each in rows.labels], object)
    pairs = listed([f"{old} as {new}" for old, new in changes.items()])
    return replace(rows, labels=labels), [f"Labels of {rows.info.source} are read so: {pairs}."]


@dataclass(frozen=True, eq=False)
class _JoinedInputs:
    """Rows of `first` and then `second`, which stay on disk until a slice of them is asked for."""

    first: Inputs
    second: Inputs
    rows: Integers

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any, /) -> Any:
        wanted = self.rows[rows]
        if not isinstance(rows, slice):
            return replace(self, rows=wanted)
        late = wanted >= len(self.first)
        parts = (self.first, wanted[~late]), (self.second, wanted[late] - len(self.first))
        read = np.concatenate([inputs[own][:] for inputs, own in parts if len(own)])
        return read[late.argsort(kind="stable").argsort()]


def joined(first: RowSet, second: RowSet) -> RowSet:
    """Under the name of `first`. Each row keeps its position in its own source."""
    if not len(second):
        return first
    both, one, other = (first, second), first.outputs, second.outputs
    texts: dict[str, Any] = {name: _text(both, name) for name in _TEXTS if _is_in(both, name)}
    outputs = replace(
        one,
        features=np.concatenate([one.features, other.features]),
        logits=np.concatenate([one.logits, other.logits]),
        labels=np.empty(0, int),
        stages=tuple(map(np.concatenate, zip(one.stages, other.stages, strict=True))),
        nudged={},  # training rows have none
    )
    if one.inputs is not None and other.inputs is not None:
        inputs = _JoinedInputs(one.inputs, other.inputs, np.arange(len(outputs)))
        outputs = replace(outputs, inputs=inputs)
    tables = [
        pd.DataFrame(index=range(len(rows))) if rows.metadata is None else rows.metadata
        for rows in both
    ]
    return RowSet(
        first.info.model_copy(update={"source": f"{first.info.source} and {second.info.source}"}),
        outputs,
        np.concatenate([first.digests, second.digests]),
        **texts,
        positions=np.concatenate([first.places, second.places]),
        metadata=pd.concat(tables, ignore_index=True),
        thumbnails={**first.thumbnails, **second.thumbnails},
    )
