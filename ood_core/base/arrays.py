"""Names for the arrays that the core passes around, and how it walks through large ones."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Scores = Floats
"""One score a row, shape (n,). High means OOD."""
ScoreTable = Mapping[str, Scores]

BLOCK_VALUES = 2**20


def joined_tables(tables: Sequence[ScoreTable]) -> ScoreTable:
    return {column: np.concatenate([table[column] for table in tables]) for column in tables[0]}


def blocks(rows: int, width: int, values: int = BLOCK_VALUES) -> Iterator[slice]:
    """Slices over `rows` rows, short enough that a temporary of `width` columns stays small."""
    step = max(1, values // max(1, width))
    return (slice(start, start + step) for start in range(0, max(rows, 1), step))


THREADED_FROM = 10**9  # multiplications; below this, starting threads costs more than it saves
MOST_THREADS = 16


def run_blocks(work: Callable[[slice], None], parts: Iterable[slice], cost: float) -> None:
    """Give each core whole blocks, so that the steps between matrix products use them all.

    It takes as many threads as a matrix product would, so `OMP_NUM_THREADS` limits it too.
    """
    if cost < THREADED_FROM:
        for part in parts:
            work(part)
        return
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    threads = min((each["num_threads"] for each in blas.info()), default=os.cpu_count() or 1)
    with blas.limit(limits=1), ThreadPoolExecutor(min(threads, MOST_THREADS)) as pool:
        list(pool.map(work, parts))
