"""Names a group of rows by what most of them have, and few others: "dark and blurred"."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.base.names import listed
from ood_core.base.stats.rates import Rate
from ood_core.base.stats.two_samples import normal_z, share_z
from ood_core.inputs.tables.predictors import named_shape, study_predictors
from ood_core.maps.places import central, dense_groups, extent, shown_rows
from ood_core.rows.measures import Words
from ood_core.rows.sets import IN_SET, SetKind
from ood_core.study.cache import per_study
from ood_core.study.cuts import Where, measured_columns
from ood_core.study.stored import sentences_of
from ood_core.study.study import Study

LEVEL = 0.05  # the chance that any of some groups that were drawn at random gets a name
EXTREME = 0.2  # a number is low or high if under this share of the iD rows are as low or high
FEW_VALUES = 4  # numbers that are told as categories
LEAST_LEAD = 0.35  # of a value's share in the group over that among the other rows
WORD_SHARE, WORD_RATIO = 0.2, 5  # a telling word's least share; and over that in other sentences
MOST_TRAITS, MOST_WORDS = 2, 3
COMPARED = 5000  # rows, of the others and of the iD ones; and those that are grouped on a map
MOST_ON_MAP, FEW_CLASSES = 12, 4
ON_MAP = 0.7  # the least share for values there, where no "mostly" stands beside them
APART = 0.2  # of its width and height, between two names that share a trait
BLURS = 4, 2, 1  # of a map's density: a group without a name may have parts with one
HOW_NAMED = (
    "A group is named only by what over half of its rows have, and far fewer of the others. Low, "
    f"high, dark and the like mean more so than {1 - EXTREME:.0%} of the iD rows."
)
_WORD = re.compile(r"[^\W\d_]{2,}(?:['’][^\W\d_]+)?")


class Name(NamedTuple):
    traits: tuple[str, ...]
    share: Rate  # of the group, those that have all the traits, or any of the words: over half
    is_words: bool = False
    columns: tuple[str, ...] = ()  # that the traits are of

    @property
    def label(self) -> str:
        """Short enough for a map."""
        return (" · " if self.is_words else ", ").join(trait[:24] for trait in self.traits)

    def __str__(self) -> str:
        if self.is_words:
            return "mostly with " + " or ".join(f"“{word}”" for word in self.traits)
        return "mostly " + " and ".join(self.traits)


def _sample(rows: Integers) -> Integers:
    return np.sort(np.random.default_rng(0).permutation(rows)[:COMPARED])


class _Trait(NamedTuple):
    column: str
    words: str
    rows: Mask  # that have it


def _described(study: Study, rows: Integers) -> pd.DataFrame:
    if measured := [*measured_columns(study)]:
        return study.metadata[measured].iloc[rows].reset_index(drop=True)
    return study_predictors(study, rows)


def _traits(
    cells: "pd.Series[Any]", usual: "pd.Series[Any]", words: Words | None
) -> Iterator[tuple[str, Mask]]:
    """What can be said of a column, and of which rows. `usual` are the iD rows' cells."""
    name = listed([str(cells.name)])
    if not words:
        yield f"no {name}", cells.isna().to_numpy()
    if cells.dtype == "category" or (not words and usual.nunique() <= FEW_VALUES):
        for value in cells.value_counts().index[:30]:
            spelt = listed([value]) if isinstance(value, str) else f"{value:.6g}"
            yield f"{name} = {spelt}", (cells == value).to_numpy()
        return
    low, high = usual.quantile([EXTREME, 1 - EXTREME])
    yield words.low if words else f"low {name}", (cells < low).to_numpy(bool, na_value=False)
    yield words.high if words else f"high {name}", (cells > high).to_numpy(bool, na_value=False)


def _all_traits(study: Study, rows: Integers) -> list[_Trait]:
    usual = _described(study, _sample(np.flatnonzero(study.test_rows(IN_SET))))
    measured = measured_columns(study)
    return [
        _Trait(str(column), *trait)
        for column, cells in _described(study, rows).items()
        for trait in _traits(cells, usual[column], measured.get(str(column)))
    ]


def _by_values(
    found: Sequence[_Trait], own: Integers, others: Integers, level: float
) -> Name | None:
    """`own` and `others` are places among the rows of the traits."""
    has = np.array([each.rows[own] for each in found])
    elsewhere = np.array([each.rows[others].sum() for each in found])
    leads = has.mean(axis=1) - elsewhere / len(others)
    z = share_z(has.sum(axis=1), len(own), elsewhere, len(others))
    telling = np.flatnonzero((leads >= LEAST_LEAD) & (z >= normal_z(level / len(found))))
    chosen, with_all = list[int](), np.ones(len(own), bool)
    for at in telling[np.argsort(-leads[telling], kind="stable")]:
        if len(chosen) < MOST_TRAITS and (with_all & has[at]).mean() > 0.5:
            chosen, with_all = [*chosen, at], with_all & has[at]
    if not chosen:
        return None
    columns, traits = zip(*(found[at][:2] for at in chosen), strict=True)
    return Name(traits, Rate.of(with_all), columns=columns)


def _words_of(study: Study, rows: Integers) -> list[set[str]]:
    sentences = sentences_of(study.rows.iloc[rows], study.manifest)
    return [set(_WORD.findall(sentence.casefold())) for sentence in sentences]


def _by_words(own: list[set[str]], there: Counter[str], others: int, level: float) -> Name | None:
    """`there` counts the words of so many other sentences."""
    here = Counter(word for each in own for word in each)
    words = sorted(word for word, count in here.items() if count >= WORD_SHARE * len(own))
    hits, elsewhere = (np.array([side[word] for word in words]) for side in (here, there))
    z = share_z(hits, len(own), elsewhere, others)
    is_rare = hits / len(own) >= WORD_RATIO * elsewhere / others
    is_sure = z >= normal_z(level / max(1, len(there), len(here)))
    telling = np.flatnonzero(is_rare & is_sure)
    chosen = tuple(words[at] for at in telling[np.argsort(-z[telling], kind="stable")][:MOST_WORDS])
    share = Rate.of(np.array([not each.isdisjoint(chosen) for each in own]))
    return Name(chosen, share, is_words=True) if share.share > 0.5 else None


def names_of(study: Study, groups: Sequence[Integers]) -> list[Name | None]:
    """Against the other test rows, of the iD set and the groups' sets. None if nothing tells."""
    sets = np.unique(study.set_numbers[np.concatenate(groups)])
    among = study.test_rows(IN_SET, *(study.manifest.sets[at].name for at in sets))
    compared, level = _sample(np.flatnonzero(among)), LEVEL / len(groups) / 2
    rows = np.union1d(compared, np.concatenate(groups))
    traits, compared = _all_traits(study, rows), np.searchsorted(rows, compared)
    words = _words_of(study, rows) if study.has_sentences else []
    counts = Counter(word for at in compared for word in words[at]) if words else Counter()
    names: list[Name | None] = []
    for own in (np.searchsorted(rows, each) for each in groups):
        name, shared = None, np.isin(compared, own)
        if words and not shared.all():
            there = counts.copy()
            there.subtract(word for at in compared[shared] for word in words[at])
            name = _by_words([words[at] for at in own], there, int((~shared).sum()), level)
        if traits and not (name or shared.all()):
            name = _by_values(traits, own, compared[~shared], level)
        names.append(name)
    return names


@per_study
def names_on_map(
    study: Study, projection: str, sets: tuple[str, ...], where: Where | None
) -> list[tuple[Floats, Name]]:
    """Of its dense groups, each with its place.

    Those of iD rows come last, and only if there are too few classes to name the map.
    """
    if not (measured_columns(study) or study.has_sentences or named_shape(study)):
        return []
    rows, xy = shown_rows(study, sets, where), study.layout(projection).xy
    inside = study.of_kind(SetKind.IN)[rows]
    sides = [rows[~inside], *[rows[inside]] * (len(study.classes) <= FEW_CLASSES)]
    groups = [
        own[at]
        for own in map(_sample, sides)
        for blur in BLURS
        for at in dense_groups(xy[own], blur)
    ]
    named: list[tuple[Floats, Name]] = []
    told, (low, high) = np.zeros(len(study), bool), extent(study, projection)
    for own, name in zip(groups, names_of(study, groups) if groups else [], strict=True):
        if not name or told[own].mean() > 0.5 or not (name.is_words or name.share.share >= ON_MAP):
            continue
        place, told[own], traits = central(xy[own]), True, set(name.traits)
        alike = (there for there, other in named if traits & set(other.traits))
        if not any((np.abs(there - place) <= APART * (high - low)).all() for there in alike):
            named.append((place, name))
    return named[:MOST_ON_MAP]
