"""The ways to colour the map. Each gives a layer, whose places are filled in later."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ood_core.analysis.outcomes import catchers
from ood_core.base.arrays import Integers
from ood_core.base.stats.rates import percent
from ood_core.rows.sets import SetKind
from ood_core.study.cuts import NO_VALUE, cut_of
from ood_core.study.layouts import KEPT_OF
from ood_ui import palette
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.widgets.canvas import Flags, Style

MOST_FIRED = 6  # indicators told apart, which make 64 patterns
MOST_CLASSES = 300  # in a legend; the rest share one entry
OF_COLUMN = "meta:"  # before a metadata column's name, as a colouring
APART = "apart"  # drawn by `small_multiples`; where there is room for one map, that of the verdicts
P_STEPS = (0.5, 0.2, 0.1, 0.05, 0.01)

QUIET = Style("iD", palette.QUIET, size=1.8, opacity=0.7, level=0)
ACCEPTED = QUIET._replace(label="iD, accepted", among="iD")
FALSE_ALARM = Style("iD, false alarm", palette.FALSE_ALARM, "ring", 2.6, 0.8, 1, "iD")
# These four cover equal areas, so that a crowd shows its true mix.
MISSED = Style("missed", palette.MISSED, "cross", 2.3, among="OOD", vital=True)
BY_EU = Style("caught by an EU indicator only", palette.EU, "square", 2.3, among="OOD")
BY_AU = Style("caught by an AU indicator only", palette.AU, "triangle", 2.52, among="OOD")
BY_BOTH = Style("caught by both kinds", palette.BOTH, "diamond", 2.3, among="OOD")


class Paint(NamedTuple):
    styles: list[Style]
    groups: Integers
    flags: tuple[Flags, ...] = ()
    lookup: list[int] | None = None


class Subject(NamedTuple):
    """What is being coloured."""

    judged: JudgedSets
    by: str  # the detector that some colourings ask about
    projection: str


def _kinds(judged: JudgedSets) -> Integers:
    """0 for iD rows, 1 for OODs and 2 for unlabelled ones."""
    kinds = np.array([list(SetKind).index(info.kind) for info in judged.study.manifest.sets])
    numbers: Integers = kinds.astype(np.uint16)[judged.study.set_numbers[judged.rows]]
    return numbers


def _flag(judged: JudgedSets, weight: int = 1) -> Flags:
    return Flags(judged.verdicts.ranks[judged.rows], weight)


def _unlabelled(style: Style) -> Style:
    """The twin of an OOD's style. Like a false alarm's, it is open: no known OOD is caught."""
    if style.shape == MISSED.shape:
        return Style("unlabelled, accepted", palette.ACCENT, "plus", among="unlabelled")
    label = "unlabelled, " + style.label.replace("caught", "flagged")
    return style._replace(label=label, shape=f"open {style.shape}", size=3.2, among="unlabelled")


def _judged(
    judged: JudgedSets, flags: tuple[Flags, ...], inside: list[Style], oods: list[Style]
) -> Paint:
    """`inside` and `oods` give a style for each sum of the flags' weights."""
    table = [*inside, *oods, *map(_unlabelled, oods)]
    styles = list(dict.fromkeys([*oods[1:], oods[0], *table]))
    return Paint(styles, _kinds(judged) * len(oods), flags, [styles.index(each) for each in table])


def verdict_styles(judged: JudgedSets) -> list[Style]:
    """An OOD's style for each `Verdict`."""
    if judged.study.lacks_au:
        return [MISSED, *[BY_EU._replace(label="caught through EU")] * 3]
    if judged.judge.detector in judged.study.ranked.combinations:
        through = {"EU": BY_EU, "AU": BY_AU, "both": BY_BOTH}.items()
        return [MISSED, *(each._replace(label=f"caught through {kind}") for kind, each in through)]
    return [MISSED, BY_EU, BY_AU, BY_BOTH]


def through_caption(judged: JudgedSets) -> str:
    """Why the map's counts by kind differ from those of the indicators, each alone."""
    if judged.study.lacks_au or judged.judge.detector not in judged.study.ranked.combinations:
        return ""
    return (
        "This judge has one score. On the map, a row is caught “through” the kind whose evidence "
        "is the stronger, even if an indicator of the other kind would catch it on its own."
    )


def _kind_flags(judged: JudgedSets) -> tuple[Flags, Flags]:
    verdicts, rows = judged.verdicts, judged.rows
    return Flags(verdicts.eu_ranks[rows], 1), Flags(verdicts.au_ranks[rows], 2)


def by_verdict(subject: Subject) -> Paint:
    judged = subject.judged
    return _judged(
        judged, _kind_flags(judged), [ACCEPTED, *[FALSE_ALARM] * 3], verdict_styles(judged)
    )


def row_styles(judged: JudgedSets, rows: Integers) -> list[Style]:
    """The verdict styles of a few rows, for galleries."""
    oods = verdict_styles(judged)
    styles = {
        SetKind.IN: [ACCEPTED, *[FALSE_ALARM] * 3],
        SetKind.OOD: oods,
        SetKind.UNLABELLED: list(map(_unlabelled, oods)),
    }
    return [styles[judged.study.set_of(row).kind][judged.verdicts.codes[row]] for row in rows]


def by_catch(subject: Subject) -> Paint:
    judged = subject.judged.judged_by(subject.by)
    info = judged.study.ranked.indicators.get(subject.by)
    like = {"EU": BY_EU, "AU": BY_AU}[info.uncertainty.short] if info else BY_BOTH
    caught = like._replace(
        label=f"caught by {judged.judge_name}", colour=like.colour if info else palette.ACCENT
    )
    missed = MISSED._replace(label=f"missed by {judged.judge_name}")
    return _judged(judged, (_flag(judged),), [ACCEPTED, FALSE_ALARM], [missed, caught])


def versus(subject: Subject) -> Paint:
    judged, other = subject.judged, subject.judged.judged_by(subject.by)
    first, second = judged.judge_name, other.judge_name
    gained = [
        style._replace(label=f"caught only by {first}, through {kind}", level=2)
        for style, kind in zip(verdict_styles(judged)[1:], ("EU", "AU", "both"), strict=True)
    ]
    if judged.judge.detector in judged.study.ranked.indicators:
        gained[2] = gained[0]
    if judged.study.lacks_au:
        gained = gained[:1] * 3
    lost = Style(f"caught only by {second}", palette.ACCENT, "wedge", among="OOD")
    both = Style("caught by both", palette.FALSE_ALARM, opacity=0.6, among="OOD")
    oods = [MISSED._replace(label="missed by both"), *gained, lost, both, both, both]
    return _judged(judged, (*_kind_flags(judged), _flag(other, 4)), [QUIET] * 8, oods)


def indicator_ranks(judged: JudgedSets) -> dict[str, Integers]:
    """The judge's members. A combination gives way to its keenest indicators, each alone."""
    key = judged.judge.detector
    if key not in judged.study.ranked.combinations:
        return dict(judged.verdicts.indicator_ranks)
    return {k: ranks for k, ranks in catchers(judged.study, judged.judge).items() if k != key}


def by_fired(subject: Subject) -> Paint:
    judged = subject.judged
    consulted = list(indicator_ranks(judged).items())[:MOST_FIRED]
    oods = [MISSED._replace(label="caught by none of these")]
    for pattern in range(1, 2 ** len(consulted)):
        keys = (key for bit, (key, _) in enumerate(consulted) if pattern >> bit & 1)
        label = " + ".join(map(judged.study.ranked.title, keys))
        shape = palette.SHAPES[pattern % 6]  # the cross is for misses
        oods.append(Style(label, palette.category(pattern - 1), shape, 2.3, among="OOD"))
    flags = tuple(Flags(ranks[judged.rows], 1 << bit) for bit, (_, ranks) in enumerate(consulted))
    return _judged(judged, flags, [QUIET] * len(oods), oods)


def _over_quiet(judged: JudgedSets, styles: list[Style], groups: Integers) -> Paint:
    """The iD rows stay quiet, unless they are all that is shown."""
    if not judged.sets:
        return Paint(styles, groups)
    return Paint([*styles, QUIET], np.where(_kinds(judged) > 0, groups, len(styles)))


def by_score(subject: Subject) -> Paint:
    judged = subject.judged.judged_by(subject.by)
    scores = judged.study.ranked.judge_scores(judged.judge)[judged.rows]
    steps = np.digitize(judged.verdicts.p[judged.rows], P_STEPS, right=True)
    styles = []
    for step, colour in enumerate(palette.RAMP):
        p = f"p ≤ {percent(P_STEPS[step - 1])}" if step else f"p > {percent(P_STEPS[0])}"
        own = scores[steps == step]
        label = f"{own.min():.3g} to {own.max():.3g} ({p})" if len(own) else p
        styles.append(Style(label, colour, "diamond", 2.4, among="scored"))
    return _over_quiet(judged, styles, steps)


def _categories(names: list[str], numbers: Integers, rarer: str = "rarer classes") -> Paint:
    counts = np.bincount(numbers, minlength=len(names))
    kept = np.sort(
        np.argsort(-counts, kind="stable")[: min(MOST_CLASSES, np.count_nonzero(counts))]
    )
    places = np.full(len(names), len(kept))
    places[kept] = np.arange(len(kept))
    styles = [
        Style(
            names[number] or "no label", palette.category(at), palette.shape(at), 2.1, among="all"
        )
        for at, number in enumerate(kept)
    ]
    rest = [QUIET._replace(label=rarer, among="all")] if counts[places == len(kept)].any() else []
    return Paint([*styles, *rest], places[numbers])


def by_prediction(subject: Subject) -> Paint:
    study = subject.judged.study
    return _categories(list(study.classes), study.predicted[subject.judged.rows])


def by_label(subject: Subject) -> Paint:
    labels = subject.judged.study.rows["label"].cat
    return _categories(list(labels.categories), labels.codes.to_numpy()[subject.judged.rows])


def by_column(column: str, subject: Subject) -> Paint:
    cut = cut_of(subject.judged.study, column)
    numbers = cut.numbers[subject.judged.rows]
    if not cut.in_ranges:
        paint = _categories(cut.names, numbers, "rarer values")
    else:
        ramp = enumerate(zip(cut.names, [*palette.RAMP[1:], palette.QUIET], strict=False))
        styles = [Style(name, hue, palette.shape(at), 2.1, among="all") for at, (name, hue) in ramp]
        paint = Paint(styles[: numbers.max(initial=0) + 1], numbers)
    lacking = QUIET._replace(label=NO_VALUE, among="all")
    return paint._replace(styles=[lacking if s.label == NO_VALUE else s for s in paint.styles])


def by_set(subject: Subject) -> Paint:
    judged = subject.judged
    study, styles = judged.study, [QUIET._replace(among="all")]
    for at, info in enumerate(study.manifest.sets[1:]):
        colour = palette.of_set(study.name, info.name, at + 1)
        styles.append(Style(info.title, colour, palette.shape(at + 1), 2.3, among="all"))
    shown = [0, *(at for at, info in enumerate(study.manifest.sets) if info.name in judged.sets)]
    return Paint(
        [styles[at] for at in shown], np.searchsorted(shown, study.set_numbers[judged.rows])
    )


def by_expert(subject: Subject) -> Paint:
    judged = subject.judged
    fit = judged.study.ranked.fit("moe")
    leaders = fit.leaders(judged.study.ranked.take(judged.rows).table)
    styles = [
        Style(f"{title} leads", palette.category(at), palette.shape(at), 2.3, among="gated")
        for at, title in enumerate(fit.experts)
    ]
    return _over_quiet(judged, styles, leaders)


def by_faithfulness(subject: Subject) -> Paint:
    kept = subject.judged.study.layout(subject.projection).kept[subject.judged.rows]
    edges = (12, 9, 6, 3, 1)
    steps = np.digitize(np.rint(np.nan_to_num(kept) * KEPT_OF), edges)
    spans = [
        f"{low} to {high - 1}" for high, low in zip((KEPT_OF + 1, *edges), edges, strict=False)
    ]
    styles = [
        Style(f"keeps {span} of {KEPT_OF} neighbours", colour, size=2, among="all")
        for span, colour in zip([*spans, "none"], palette.RAMP, strict=True)
    ]
    unknown = [QUIET._replace(label="not measured", among="all")] if np.isnan(kept).any() else []
    return Paint([*styles, *unknown], np.where(np.isnan(kept), len(styles), steps))


class Colouring(NamedTuple):
    title: str
    paint: Callable[[Subject], Paint]
    asks: bool = False  # for a detector


COLOURINGS = {
    "verdict": Colouring("EU, AU or missed", by_verdict),
    APART: Colouring("A map for each indicator", by_verdict),
    "catch": Colouring("One detector's catch", by_catch, asks=True),
    "score": Colouring("One detector's score", by_score, asks=True),
    "versus": Colouring("Judge against one", versus, asks=True),
    "fired": Colouring("Indicators that fired", by_fired),
    "class": Colouring("Predicted class", by_prediction),
    "label": Colouring("True class", by_label),
    "set": Colouring("Set", by_set),
    "expert": Colouring("Leading expert", by_expert),
    "kept": Colouring("Neighbours kept", by_faithfulness),
}


def colouring(name: str) -> Colouring:
    column = name.removeprefix(OF_COLUMN)
    return COLOURINGS.get(name) or Colouring(f"Column: {column}", partial(by_column, column))
