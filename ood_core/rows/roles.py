"""A row's identity, a digest of its content, and the role that this deals it.

Roles go by digest, which for grouped rows is their group's.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ood_core.base.arrays import Array, Integers

Digests = NDArray[np.uint64]


def digest_rows(rows: Array) -> Digests:
    """The first eight bytes of the SHA-256 of each row's bytes."""
    heads = b"".join(hashlib.sha256(row.data).digest()[:8] for row in np.ascontiguousarray(rows))
    return np.frombuffer(heads, ">u8").astype(np.uint64)


def digest_texts(texts: Iterable[str]) -> Digests:
    heads = b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts)
    return np.frombuffer(heads, ">u8").astype(np.uint64)


def unit_digests(digests: Digests, groups: Array | None) -> Digests:
    """What is dealt a role: the digest of a row's group's name, or its own if it has no group."""
    if groups is None:
        return digests
    place, names = pd.factorize(groups)
    return np.where(groups == "", digests, digest_texts(names)[place])


def digest_names(digests: Digests) -> list[str]:
    return digests.astype(">u8").tobytes().hex(" ", 8).split()


def numbered(names: Iterable[str]) -> list[str]:
    """Make names unique: repeats of `a` become `a-2`, `a-3` and so on."""
    unique = list(names)
    taken = set(unique)
    if len(taken) == len(unique):
        return unique
    seen: Counter[str] = Counter()
    for at, name in enumerate(unique):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}-{seen[name]}" in taken:
                seen[name] += 1
            unique[at] = f"{name}-{seen[name]}"
    return unique


TUNING_ROWS = 1000
CALIBRATION_ROWS = 2000
SMALLEST_SPLIT = 200  # an OOD set below this is all for testing


class Role(IntEnum):
    WEIGHTS = 0  # the half of the tuning rows that sets a combination's scaling and weights
    CHOICES = 1  # the half that chooses among combinations, such as their k
    CALIBRATION = 2
    TEST = 3
    MARKED = 4  # `improve` was told what it is, or what a duplicate or a row of its group is

    @property
    def public(self) -> str:
        return "fit" if self <= Role.CHOICES else self.name.lower()


def roles_by_digest(digests: Digests, fit: int, calibration: int) -> Integers:
    """Deal roles to distinct digests in rising order, so duplicates share theirs."""
    place = np.unique(digests, return_inverse=True)[1]
    ends = [fit // 2, fit, fit + calibration]
    return np.searchsorted(ends, place, side="right").astype(np.int8)


def in_roles(digests: Digests) -> Integers:
    """Roles for iD rows: a fifth to fit and two fifths to calibrate, up to the usual numbers."""
    count = len(np.unique(digests))
    fit, calibration = min(TUNING_ROWS, count // 5), min(CALIBRATION_ROWS, -(-2 * count // 5))
    return roles_by_digest(digests, fit, calibration)


def ood_roles(digests: Digests, tuning_rows: int = TUNING_ROWS) -> Integers:
    """Roles for one OOD set: a fifth to fit, up to `tuning_rows`."""
    count = len(np.unique(digests))
    fit = min(tuning_rows, count // 5) if len(digests) >= SMALLEST_SPLIT else 0
    return roles_by_digest(digests, fit, 0)


def one_of_each(units: Digests, digests: Digests) -> Integers:
    """One row of each unit, by its digest. Only those are exchangeable with a new group's row."""
    order = np.argsort(digests, kind="stable")
    return np.sort(order[np.unique(units[order], return_index=True)[1]])


def shared_roles(digests: Digests, roles: Integers) -> Integers:
    """Give a row that stands in several sets the last of its roles, so no test row is fitted."""
    distinct, place = np.unique(digests, return_inverse=True)
    last = np.zeros(len(distinct), roles.dtype)
    np.maximum.at(last, place, roles)
    return last[place]
