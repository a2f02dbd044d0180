"""What a kind of input offers to `stress`: some test rows as inputs, and ways to damage them."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ood_core.base.arrays import Integers
from ood_core.rows.roles import digest_texts

Random = np.random.Generator
Seed = Sequence[int]


class Damage(NamedTuple):
    """One kind, at three strengths."""

    key: str
    title: str
    meaning: str
    amounts: Sequence[str]  # each strength, in words
    apply: Callable[[Any, int, Seed], Any]  # to a row, which it leaves whole, at strength 1, 2 or 3


def seed_of(row_id: str, kind: str) -> Seed:
    """The same for each strength, so that they make a path, and in any study that has the id."""
    return [int(digest_texts([row_id])[0]), zlib.crc32(kind.encode())]


def by_chance(change: Callable[[Any, int, Random], Any]) -> Callable[[Any, int, Seed], Any]:
    return lambda row, strength, seed: change(row, strength, np.random.default_rng(seed))


class Damaging(ABC):
    """Some of a study's rows, ready to be damaged."""

    rows: Integers  # those of the ones asked for that are at hand
    originals: Sequence[Any]
    kinds: Sequence[Damage]

    def source(self, damaged: Sequence[Any]) -> Any:
        """As the extractor's `read` takes them."""
        return damaged

    def handed(self, original: Any) -> Any:
        """As a user's function is given it. That may change it in place."""
        return original

    @abstractmethod
    def taken(self, made: Any) -> Any:
        """What a user's function returned, as a row. It raises a ValueError that says why not."""

    @abstractmethod
    def kept(self, damaged: Sequence[Any], is_own: bool) -> dict[str, Any]:
        """The columns that it takes to show them again. `is_own` if a user's function made them."""
