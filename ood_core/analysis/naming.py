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
from ood_core.maps.places import central, dense_groups, shown_rows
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
_WORD = re.compile(r"[^\W\d_]{2,}(?:['’][^\W\d_]+)?")


class Name(NamedTuple):
    traits: tuple[str, ...]
    share: Rate  # of the group, those that have all the traits, or any of the words: over half
    is_words: bool = False
    columns: tuple[str, ...] = ()  # that the traits are of

    def __str__(self) -> str:
        if self.is_words:
            return "mostly with " + " or ".join(f"“{word}”" for word in self.traits)
        return "mostly " + " and ".join(self.traits)


def _sample(rows: Integers) -> Integers:
    return np.sort(np.random.default_rng(0).permutation(rows)[:COMPARED])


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


def _by_values(study: Study, own: Integers, others: Integers, level: float) -> Name | None:
    table, measured = _described(study, np.append(own, others)), measured_columns(study)
    usual = _described(study, _sample(np.flatnonzero(study.test_rows(IN_SET))))
    found = [
        (str(column), *trait)
        for column, cells in table.items()
        for trait in _traits(cells, usual[column], measured.get(str(column)))
    ]
    if not found:
        return None
    has, rest = np.split(np.array([rows for *_, rows in found]), [len(own)], axis=1)
    leads = has.mean(axis=1) - rest.mean(axis=1)
    z = share_z(has.sum(axis=1), len(own), rest.sum(axis=1), len(others))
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


def _by_words(own: list[set[str]], others: list[set[str]], level: float) -> Name | None:
    here, there = (Counter(word for each in side for word in each) for side in (own, others))
    words = sorted(word for word, count in here.items() if count >= WORD_SHARE * len(own))
    hits, elsewhere = (np.array([side[word] for word in words]) for side in (here, there))
    z = share_z(hits, len(own), elsewhere, len(others))
    is_rare = hits / len(own) >= WORD_RATIO * elsewhere / len(others)
    is_sure = z >= normal_z(level / max(1, len(here | there)))
    telling = np.flatnonzero(is_rare & is_sure)
    chosen = tuple(words[at] for at in telling[np.argsort(-z[telling], kind="stable")][:MOST_WORDS])
    share = Rate.of(np.array([not each.isdisjoint(chosen) for each in own]))
    return Name(chosen, share, is_words=True) if share.share > 0.5 else None


def names_of(study: Study, groups: Sequence[Integers]) -> list[Name | None]:
    """Against the other test rows, of the iD set and the groups' sets. None if nothing tells."""
    sets = np.unique(study.set_numbers[np.concatenate(groups)])
    among = study.test_rows(IN_SET, *(study.manifest.sets[at].name for at in sets))
    compared, level = _sample(np.flatnonzero(among)), LEVEL / len(groups) / 2
    words = _words_of(study, compared) if study.has_sentences else []
    names: list[Name | None] = []
    for own in groups:
        name, outside = None, np.flatnonzero(~np.isin(compared, own))
        if len(outside) and words:
            name = _by_words(_words_of(study, own), [words[at] for at in outside], level)
        if len(outside) and not name:
            name = _by_values(study, own, compared[outside], level)
        names.append(name)
    return names


@per_study
def names_on_map(
    study: Study, projection: str, sets: tuple[str, ...], where: Where | None
) -> list[tuple[Floats, Name]]:
    """Of the dense groups of sentences or of a table's rows, each with its place.

    Those of iD rows come last, and only if there are too few classes to name the map.
    """
    if not (study.has_sentences or named_shape(study)):
        return []
    rows, xy = shown_rows(study, sets, where), study.layout(projection).xy
    inside = study.of_kind(SetKind.IN)[rows]
    sides = [rows[~inside], *[rows[inside]] * (len(study.classes) <= FEW_CLASSES)]
    groups = [own[at] for own in map(_sample, sides) for at in dense_groups(xy[own])]
    named: dict[frozenset[str], tuple[Floats, Name]] = {}
    for own, name in zip(groups, names_of(study, groups) if groups else [], strict=True):
        if name:
            named.setdefault(frozenset(name.traits), (central(xy[own]), name))
    return [*named.values()][:MOST_ON_MAP]
