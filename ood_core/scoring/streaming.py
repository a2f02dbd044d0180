"""From a source's chunks to a file of verdicts, in memory that does not grow with the rows.

The scores wait on disk, since repeated ids and a false discovery rate depend on all the rows.
"""

import pickle
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pandas as pd

from ood_core.decision.judge import Judge
from ood_core.decision.verdicts import Batch
from ood_core.files.atomic import scratch_folder
from ood_core.files.tables import save_chunks
from ood_core.rows.sets import own_names
from ood_core.scoring.chunks import Chunk, Warnings
from ood_core.scoring.ledger import Ledger
from ood_core.scoring.scorer import Scorer
from ood_core.scoring.unread import UNREADABLE, with_unread
from ood_core.stats.rates import Rate


@dataclass(frozen=True)
class Written:
    flagged: Rate
    warnings: list[str]


class _Run:
    def __init__(
        self, scorer: Scorer, judge: Judge, fdr: float | None, spool: IO[bytes], ledger: Ledger
    ) -> None:
        self.scorer, self.judge, self.fdr = scorer, judge, fdr
        self.spool, self.ledger = spool, ledger
        self.warnings, self.groups = Warnings(), Counter[int]()
        self.batch: Batch | None = None
        self.chunks = self.added = self.rows = self.flagged = 0
        self.unread = deque[tuple[int, str]]()

    def add(self, chunk: Chunk) -> None:
        self.warnings.add(chunk.warnings)
        self.unread.extend((self.added + place, name) for place, name in chunk.unread)
        if chunk.scored is None:
            return
        new = self.scorer.ranked(chunk.scored)
        self.scorer.require_given(new, self.judge)
        self.warnings.add(new.board.strangers(self.judge))
        if self.fdr is not None:
            own = new.board.verdicts(self.judge).batch
            self.batch = own if self.batch is None else self.batch.joined(own)
        if new.rows.groups is not None:
            self.groups.update(new.rows.units.tolist())
        self.ledger.add(own_names(new.rows))
        pickle.dump(chunk.scored, self.spool)
        self.chunks, self.added = self.chunks + 1, self.added + len(new)

    def tables(self) -> Iterator[pd.DataFrame]:
        self.ledger.number_repeats()
        if self.unread:
            count = f"{len(self.unread):,} of the lines"
            self.warnings.add([f"{count} say {UNREADABLE}: they are flagged, and are in no rate."])
        self.spool.seek(0)
        for _ in range(self.chunks):
            new = self.scorer.ranked(pickle.load(self.spool))
            table = self.scorer.table(new, self.judge, self.fdr, self.batch)
            table["id"] = self.ledger.unique(own_names(new.rows), self.rows)
            unread = []
            while self.unread and self.unread[0][0] <= self.rows + len(table):
                place, name = self.unread.popleft()
                unread.append((place - self.rows, name))
            self.rows += len(table)
            self.flagged += int(table["flagged"].sum())
            yield with_unread(table, unread)
        if self.fdr is not None:
            warning = new.board.verdicts(self.judge).sifted(self.fdr, self.batch).warning
            self.warnings.add(filter(None, [warning]))


def write_verdicts(
    scorer: Scorer, chunks: Iterable[Chunk], out: Path, judge: Judge, fdr: float | None
) -> Written:
    with (
        scratch_folder(out) as folder,
        Path(folder, "scores").open("w+b") as spool,
        closing(Ledger(Path(folder, "names"))) as ledger,
    ):
        run = _Run(scorer, judge, fdr, spool, ledger)
        for chunk in chunks:
            run.add(chunk)
        save_chunks(run.tables(), out)
    squares = sum(size**2 for size in run.groups.values())
    worth = run.rows**2 / squares if squares else None
    return Written(Rate(run.flagged, run.rows, worth), list(run.warnings))
