"""Where a judge errs most: the rows of a set that share a value, against the rest of that set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ood_core.base.arrays import Integers, Mask
from ood_core.base.names import natural
from ood_core.base.stats.rates import Rate, holm, p_higher
from ood_core.judging.judge import Judge
from ood_core.rows.sets import IN_SET, SetKind
from ood_core.study.cache import per_study
from ood_core.study.cuts import Cut, Value, Where, columns_of, cut_of
from ood_core.study.study import Study
from ood_core.study.view_part import GROUP

LEVEL = 0.05  # the chance that any slice is called out wrongly
LEAST_ROWS = 5  # independent ones. Testing smaller slices would only blunt the test of the others


@dataclass(frozen=True)
class Slice:
    column: str
    value: Value
    name: str  # the value, as text
    set: str
    hits: Rate  # in a study: false alarms, misses, or flags on unlabelled rows
    rest: Rate  # the same, among the set's other rows
    p: float | None = None  # corrected for all the slices tested with it; None if it is untested

    @property
    def stands_out(self) -> bool:
        return self.p is not None and self.p <= LEVEL

    @property
    def where(self) -> Where:
        return Where(self.column, (self.name,))


def _worths(numbers: Integers, groups: Integers, count: int) -> tuple[list[float], list[float]]:
    """Kish's effective number of rows, as in `Rate.of`, inside each value and outside it."""
    pairs, shared = np.unique(groups.astype(np.int64) * count + numbers, return_counts=True)
    group, value = np.divmod(pairs, count)
    sizes, rows = np.bincount(groups), np.bincount(numbers, minlength=count)
    inside = np.bincount(value, shared**2, count)
    outside = sizes @ sizes - 2 * np.bincount(value, shared * sizes[group], count) + inside
    return (
        (rows**2 / np.maximum(inside, 1)).tolist(),
        ((len(numbers) - rows) ** 2 / np.maximum(outside, 1)).tolist(),
    )


def sliced(
    cuts: Mapping[str, Cut],
    set_name: str,
    hits: Mask,
    rows: Integers,
    groups: Integers | None = None,
    least: int = 1,
) -> Iterator[Slice]:
    """The untested slices of `rows` with `least` rows or more. `groups` is of `rows` alone."""
    hit = hits[rows]
    all_hits = int(hit.sum())
    for column, by in cuts.items():
        numbers, count = by.numbers[rows], len(by.values)
        sizes, counts = (np.bincount(each, minlength=count) for each in (numbers, numbers[hit]))
        worths = None if groups is None else _worths(numbers, groups, count)
        for at in np.flatnonzero(sizes >= least):
            size, own = int(sizes[at]), int(counts[at])
            inside, outside = (each[at] for each in worths) if worths else (None, None)
            rates = Rate(own, size, inside), Rate(all_hits - own, len(rows) - size, outside)
            yield Slice(column, by.values[at], by.names[at], set_name, *rates)


def tested(untested: Iterable[Slice]) -> list[Slice]:
    """Each with the p-value of its having more hits than the rest, corrected for them all."""
    every = list(untested)
    large = [
        at
        for at, each in enumerate(every)
        if (each.hits.worth or each.hits.total) >= LEAST_ROWS and each.rest.total
    ]
    p = holm(p_higher([every[at].hits for at in large], [every[at].rest for at in large]))
    for at, corrected in zip(large, p.tolist(), strict=True):
        every[at] = replace(every[at], p=corrected)
    return every


def errors_of(study: Study, judge: Judge | None) -> Mask:
    """False alarms, misses, and flags on unlabelled rows."""
    return study.verdicts(judge).flagged ^ study.of_kind(SetKind.OOD)


def slices(
    study: Study,
    judge: Judge | None = None,
    columns: Sequence[str] | None = None,
    sets: Sequence[str] | None = None,
    least: int = 1,
) -> list[Slice]:
    """Those of the test rows, set by set. By default, of every column and set."""
    errors = errors_of(study, judge)
    cuts = {column: cut_of(study, column) for column in columns or columns_of(study)}
    found: list[Slice] = []
    for name in sets or [info.name for info in study.manifest.sets]:
        rows = np.flatnonzero(study.test_rows(name))
        found += sliced(cuts, name, errors, rows, study.groups_of(rows), least)
    return tested(found)


@per_study
def ranked_slices(study: Study, judge: Judge, sets: tuple[str, ...]) -> list[Slice]:
    """The tested ones. Those that stand out come first, then those with the surest high share."""
    found = (each for each in slices(study, judge, None, sets, LEAST_ROWS) if each.p is not None)
    return sorted(found, key=lambda each: (not each.stands_out, -each.hits.interval[0]))


def flagged_rate(study: Study, piece: Slice) -> Rate:
    hits, is_ood = piece.hits, study.set_info(piece.set).kind is SetKind.OOD
    return replace(hits, count=hits.total - hits.count) if is_ood else hits


def hit_rows(study: Study, judge: Judge, piece: Slice) -> Integers:
    rows = piece.where.among(study, np.flatnonzero(study.test_rows(piece.set)))
    return rows[errors_of(study, judge)[rows]]


def unit_of(study: Study) -> str:
    """What its tests count."""
    return "groups" if GROUP in study.rows else "rows"


def false_alarms_by(study: Study, judge: Judge, column: str, most: int) -> dict[str, Rate]:
    """On iD test rows, for the `most` commonest values. The empty text stands for a gap."""
    rows, flagged = np.flatnonzero(study.test_rows(IN_SET)), study.verdicts(judge).flagged
    values = study.column(column)[rows]
    sizes = np.bincount(values.codes, minlength=len(values.categories))
    commonest = [at for at in np.argsort(-sizes, kind="stable")[:most] if sizes[at]]
    rates = {
        str(values.categories[at]): study.rate(flagged, rows[values.codes == at])
        for at in commonest
    }
    return {value: rates[value] for value in sorted(rates, key=natural)}
