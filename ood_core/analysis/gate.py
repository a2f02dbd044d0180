"""Whether the second of two studies is clearly worse.

Each test is McNemar's, one-sided, over groups; a row's damaged copies are one group. It allows for
the luck of each study's threshold, and for some luck in training. Holm's method corrects them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ood_core.analysis.pairing import Measure, Pairing, Part
from ood_core.analysis.threshold_noise import Flags, ThresholdNoise, Thresholds
from ood_core.base.arrays import Integers, Mask
from ood_core.base.names import listed
from ood_core.base.stats.rates import Change, holm
from ood_core.rows.sets import IN_SET, SetKind

MOST_TOLD = 3  # changes, in the conclusion
FEWEST_TRAINING_ROWS = 1000  # that are assumed, since a study may hold only a sample of them
# Nothing in training settles the answers on flagged rows, far from its own. This is by how much
# the accuracy there differs between equal models, as a standard deviation, for one kind of damage.
STRAYING = 0.1
OF_CLASSIFIER = Measure.ACCURACY, Measure.SILENT_ERRORS


class _Side(NamedTuple):
    """What one study makes of the rows that both have."""

    flags: Flags
    wrong: Mask

    def hits(self, measure: Measure, rows: Integers) -> tuple[Mask, Flags]:
        """With what its threshold has to do with them."""
        flags, wrong = self.flags.take(rows), self.wrong[rows]
        if measure is Measure.ACCURACY:
            return ~wrong, flags.among(np.zeros_like(wrong))
        if measure is Measure.SILENT_ERRORS:
            return wrong & ~flags.flagged, flags.among(wrong)
        return flags.flagged, flags


def _p(change: Change) -> float:
    """McNemar's, one-sided. A continuity correction would only cost power, so far in the tail."""
    own = change.error**2 + change.difference**2 / (change.before.worth or change.rows)
    return math.erfc(abs(change.difference) / math.sqrt(2 * (own + change.luck))) / 2


def _corrected(parts: Sequence[Part], share: float) -> list[Part]:
    """Each gets a one-sided p, the way that it changed. They may spend a `share` of the level."""
    corrected = np.ones(len(parts))
    for sign in (-1, 1):
        leans = np.array([sign * part.gain > 0 for part in parts], bool)
        p = holm(np.array([_p(part.change) if sign * part.gain > 0 else 1 for part in parts]))
        corrected[leans] = np.minimum(p[leans] / share, 1)
    return [replace(part, p=p) for part, p in zip(parts, corrected.tolist(), strict=True)]


class Gate:
    """Half the chance of failing an equal model goes to the `wholes`, and half to the `details`,
    so that many slices cannot blunt the few tests that matter most.
    """

    def __init__(self, pairing: Pairing) -> None:
        self.pairing, self.studies = pairing, (pairing.before, pairing.after)
        self._thresholds = [*map(Thresholds, self.studies, pairing.judges)]
        self._noise = ThresholdNoise(*self._thresholds)
        clean = (part for part in self._clean() if part.measure not in pairing.unprovable)
        every = [*map(self._with_training_luck, [*clean, *self._damaged()])]
        wholes = [part for part in every if part.is_whole]
        wholes.sort(key=lambda part: part.measure not in OF_CLASSIFIER)
        details = [part for part in every if not part.is_whole]
        self.wholes = _corrected(wholes, 0.5 if details else 1)
        self.details = sorted(_corrected(details, 0.5), key=lambda part: part.gain)

    def _change(
        self, sides: Sequence[_Side], measure: Measure, rows: Integers, groups: Integers | None
    ) -> Change:
        (was, first), (now, second) = (side.hits(measure, rows) for side in sides)
        return replace(Change.of(was, now, groups), luck=self._noise.variance(first, second))

    def _with_training_luck(self, part: Part) -> Part:
        """Training settles a rate about as well as a count of its own rows of that kind would.

        That cancels over all the clean iD rows, which both training and calibration aim at.
        """
        change, share = part.change, 1.0
        if part.kind is SetKind.IN and not part.is_damaged:
            if part.is_whole:
                return part
            share = change.rows / self.pairing.false_alarms.rows
        rows = max(share * len(self.pairing.before.train_rows), FEWEST_TRAINING_ROWS)
        rate = (change.before.share + change.after.share) / 2
        return replace(part, change=replace(change, luck=change.luck + rate * (1 - rate) / rows))

    def _subsets(self) -> Iterator[Part]:
        """All iD rows, all OODs, and each set or slice that is not the same rows again."""
        pairing = self.pairing
        sets = {part.set: part for part in pairing.by_set if part.kind is not SetKind.UNLABELLED}
        oods = [part for part in sets.values() if part.kind is SetKind.OOD]
        if IN_SET in sets:
            yield sets[IN_SET]
        if oods:
            yield replace(oods[0], set="", pairs=pairing.of_kind(SetKind.OOD))
        yield from oods if len(oods) > 1 else ()
        for part in pairing.by_slice:
            if part.set in sets and len(part.pairs) < len(sets[part.set].pairs):
                yield part

    def _clean(self) -> Iterator[Part]:
        pairing, labelled = self.pairing, self.pairing.labelled
        places = pairing.rows, pairing.after_rows
        each = zip(self.studies, self._thresholds, places, pairing.wrong, strict=True)
        sides = [_Side(own.flags(it.ranked).take(rows), wrong) for it, own, rows, wrong in each]
        for part in self._subsets():
            known = part.pairs[labelled[part.pairs]]
            measured = dict.fromkeys(OF_CLASSIFIER if len(known) else (), known)
            for measure, pairs in (measured | {part.measure: part.pairs}).items():
                groups = pairing.before.groups_of(pairing.rows[pairs])
                change = self._change(sides, measure, pairs, groups)
                yield replace(part, measure=measure, pairs=pairs, change=change)

    def _damaged(self) -> Iterator[Part]:
        """All that both studies have, and then each kind. An original's copies are one group."""
        tables, sides = [], []
        for study, own in zip(self.studies, self._thresholds, strict=True):
            if not ((damaged := study.damaged) and damaged.can_judge(own.judge)):
                return
            ids = study.rows["id"].to_numpy()[damaged.originals]
            table = damaged.table[["kind", "title", "strength", "original"]].assign(id=ids)
            usable = damaged.counted & damaged.labelled & (table["strength"] > 0)
            tables.append(table.reset_index()[usable])
            sides.append(_Side(own.flags(damaged.ranked), damaged.wrong))
        both = tables[0].merge(tables[1], on=["kind", "strength", "id"], suffixes=("", "_after"))
        places = both["index"].to_numpy(), both["index_after"].to_numpy()
        sides = [_Side(s.flags.take(at), s.wrong[at]) for s, at in zip(sides, places, strict=True)]
        originals = both["original"].to_numpy()
        if (groups := self.pairing.before.groups_of(originals)) is None:
            groups = originals
        by_title = both.groupby("title", observed=True).indices
        kinds = {str(title): np.asarray(rows) for title, rows in by_title.items()}
        for title, rows in {"": np.arange(len(both)), **kinds}.items() if len(both) else ():
            named = partial(Part, column="damage" * bool(title), value=title, is_damaged=True)
            for measure in OF_CLASSIFIER:
                change = self._change(sides, measure, rows, groups[rows])
                if measure is Measure.ACCURACY:
                    far = np.mean([side.flags.flagged[rows] for side in sides])
                    luck = (STRAYING * float(far)) ** 2 / (1 if title else len(kinds))
                    change = replace(change, luck=luck)
                yield named(IN_SET, SetKind.IN, measure, change, rows[:0])

    @cached_property
    def lost_classes(self) -> list[str]:
        """A build leaves out the rows of a class that it does not know, so no rate shows them."""
        before, after = self.studies
        tested = before.rows["label"][before.test_rows(IN_SET)]
        shared = before.rows["label"].iloc[self.pairing.rows[self.pairing.of_kind(SetKind.IN)]]
        return sorted((set(tested) & set(before.classes)) - set(after.classes) - set(shared))

    def clear(self, sign: int) -> list[Part]:
        """The clear changes for the worse (-1) or the better (1), the wholes first."""
        parts = [*self.wholes, *self.details[::-sign]]
        return [part for part in parts if part.stands_out and sign * part.gain > 0]

    def notable(self, most: int) -> list[Part]:
        """Each set, and up to `most` of the clear losses and of the clear gains; worst first."""
        slices = ([part for part in self.clear(sign) if part.column] for sign in (-1, 1))
        clear = [part for own in slices for part in own[:most]]
        # More flags on unlabelled rows are neither better nor worse, so they are not tested.
        sets = [replace(it, p=1) for it in self.pairing.by_set if it.kind is SetKind.UNLABELLED]
        return [part for part in self.details if not part.column or part in clear] + sets

    @property
    def passes(self) -> bool:
        return not (self.lost_classes or self.clear(-1))

    @property
    def doubts(self) -> list[Part]:
        """The wholes that fall beyond their own intervals, but not once all tests are counted."""
        falls = (part for part in self.wholes if part.gain < 0 and part.change.is_clear)
        return [part for part in falls if not part.stands_out]

    def name(self, part: Part) -> str:
        """Such as `accuracy on damaged rows`."""
        if part.is_damaged:
            return f"{part.measure.noun} on damaged rows" + f" ({part.value})" * bool(part.value)
        where = "" if part.is_whole else f" in “{self.pairing.part_name(part)}”"
        return part.measure.noun + where

    def _told(self, parts: Sequence[Part], first: Sequence[str] = ()) -> str:
        """The wholes, or else the details."""
        shown = ([part for part in parts if part.is_whole] or parts)[:MOST_TOLD]
        changes = (
            f"{self.name(it)} from {it.change.before.share:.1%} to {it.change.after.share:.1%}"
            for it in shown
        )
        more = [f"and {len(parts) - len(shown):,} more"] * (len(parts) > len(shown))
        return "; ".join([*first, *changes, *more])

    @property
    def conclusion(self) -> str:
        if not self.passes:
            lost = [f"it lacks the class {listed(self.lost_classes)}"] * bool(self.lost_classes)
            return f"The second study is clearly worse: {self._told(self.clear(-1), lost)}."
        better = self.clear(1)
        if self.doubts:
            gains = f" It gains: {self._told(better)}." if better else ""
            return (
                f"The second study may be worse: {self._told(self.doubts)}. Among so many tests "
                f"that could still be chance, and more test rows would settle it.{gains}"
            )
        if better:
            return f"The second study is nowhere clearly worse, and gains: {self._told(better)}."
        told = "The second study is neither clearly worse nor clearly better"
        if not self.wholes:
            return f"{told}: no rate can be compared."
        losses = [max(-it.measure.sign * end for end in it.change.interval) for it in self.wholes]
        name = self.name(self.wholes[int(np.argmax(losses))])
        return f"{told}. Its {name} may be up to {100 * max(losses):.1f} points worse."

    @property
    def untested(self) -> list[str]:
        """What the conclusion does not cover."""
        tested = {(part.measure, part.is_damaged) for part in self.wholes}
        if (Measure.ACCURACY, False) not in tested:
            gaps = ["Accuracy and silent errors are not compared: no shared iD row has a label."]
        elif (Measure.ACCURACY, True) not in tested:
            gaps = ["Damaged rows are not compared: run stress on both studies."]
        else:
            gaps = []
        if (Measure.CATCH, False) not in tested and Measure.CATCH not in self.pairing.unprovable:
            gaps.append("The catch is not compared: add the same OOD set to both studies.")
        return [*self.pairing.unprovable.values(), *gaps]
