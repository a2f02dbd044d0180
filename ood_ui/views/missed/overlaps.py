"""Who catches what: an UpSet plot (Lex et al., 2014) of indicators, or two detectors compared."""

from dataclasses import replace

import numpy as np
import streamlit as st

from ood_core.analysis.outcomes import catchers, fired_patterns, split
from ood_core.base.arrays import Integers
from ood_core.base.stats.rates import percent
from ood_core.judging.judge import MODES
from ood_ui import palette, url
from ood_ui.study import judges
from ood_ui.study.colourings import through_caption
from ood_ui.study.judged_sets import OF_MISSES, SUSPICION, JudgedSets, Listing
from ood_ui.study.judges import detector_title
from ood_ui.study.listing import ANOTHER_LIST
from ood_ui.text import plain, with_and
from ood_ui.widgets.canvas import Style
from ood_ui.widgets.cells import Cell, cells

MOST_BARS = 64


def _finding(judged: JudgedSets, patterns: Integers) -> str:
    if judged.judge.detector in MODES:
        caught = patterns[patterns > 0]
        lone = np.count_nonzero(caught & (caught - 1) == 0)
        return (
            f"**{lone:,} of the {len(caught):,} catches rest on one detector.** A bar counts the "
            "OODs on which just the dotted ones fire."
        )
    missed = patterns[patterns % 2 == 0]
    return (
        f"**{np.count_nonzero(missed):,} of the {len(missed):,} misses would be caught by one of "
        f"these indicators,** each with {percent(judged.judge.alpha)} false alarms of its own. "
        "A bar counts the OODs that just the dotted ones catch."
    )


def upset(judged: JudgedSets) -> Listing:
    study, oods, among = judged.study, judged.outcomes.oods, judged.outcomes.missed_rate
    ranks, infos = catchers(study, judged.judge), study.ranked.indicators
    own = judged.judge.detector  # which comes first among them, unless it is a mode
    hues = {
        key: palette.OF_UNCERTAINTY[infos[key].uncertainty] if key in infos else palette.ACCENT
        for key in ranks
    }
    patterns = fired_patterns(ranks.values(), judged.verdicts.limit, oods)
    found, counts = np.unique(patterns, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:MOST_BARS]

    def firing(pattern: int) -> list[str]:
        return [key for bit, key in enumerate(ranks) if pattern >> bit & 1]

    def words(pattern: int) -> str:
        titles = [judged.judge_name if k == own else study.ranked.title(k) for k in firing(pattern)]
        return f"caught by exactly {with_and(titles)}" if titles else "caught by none of these"

    def line(pattern: int, count: int) -> list[Cell]:
        fired, rate = firing(pattern), replace(among, count=count)
        dots = [Cell(look="dot", strength=float(key in fired), colour=hues[key]) for key in ranks]
        seen = {hues[key] for key in fired if own in MODES or key == own} or {palette.MISSED}
        colour = seen.pop() if len(seen) == 1 else palette.BOTH
        hint = f"{rate} {words(pattern)}"
        return [*dots, Cell(rate.fraction, str(pattern), hint, "bar", count / counts.max(), colour)]

    st.markdown(_finding(judged, patterns))
    chosen = url.integer("fired", 0, 2**62, -1)
    chosen = chosen if chosen in found else int(found[order[0]])  # it may be another judge's
    cells(
        "upset",
        "OODs by the exact indicators that fire",
        [*(detector_title(study, judged.asked.detector if k == own else k) for k in ranks), "OODs"],
        [line(int(found[at]), int(counts[at])) for at in order],
        str(chosen),
        lambda value: url.write(fired=value, **ANOTHER_LIST),
    )
    if through := through_caption(judged):
        st.caption(through)
    if len(order) < len(found):
        st.caption(plain(f"These are the {len(order)} commonest of {len(found):,} patterns."))
    rows = oods[patterns == chosen]
    title = f"{len(rows):,} of {len(oods):,} OODs {words(chosen)}"
    return Listing(judged, title, rows, "Click another bar.")


def _picked(judged: JudgedSets, label: str, name: str, default: str) -> JudgedSets:
    keys = judges.judge_keys(judged.study)
    key = url.choice(name, keys, default if default in keys else keys[-1])
    titles = judges.detector_titles(judged.study, keys)
    st.selectbox(label, **url.options(name, titles, key, **ANOTHER_LIST))
    return judged.judged_by(key)


def pair(judged: JudgedSets) -> Listing:
    with st.container(horizontal=True):
        first = _picked(judged, "One detector", "first", "mahalanobis")
        second = _picked(judged, "Another detector", "second", "odin")
    one, other = first.judge_name, second.judge_name
    parts, among = split(first.outcomes, second.outcomes), judged.outcomes.missed_rate
    looks = {
        "both": Style("caught by both", palette.BOTH, "diamond"),
        "first": Style(f"caught only by {one}", palette.ACCENT, "plus"),
        "second": Style(f"caught only by {other}", palette.ACCENT, "plus"),
        "neither": Style("caught by neither", palette.MISSED, "cross"),
    }

    def cell(name: str) -> Cell:
        rate, look = replace(among, count=len(parts[name])), looks[name]
        text = f"{rate.fraction}\n{look.label}\n{rate.percent}"
        return Cell(text, name, "", "heat", rate.share**0.5, look.colour)

    chosen = url.choice("part", looks, "first")
    cells(
        "pair",
        "OODs by which of two detectors catch them",
        ["", f"Caught by {other}", f"Missed by {other}"],
        [
            [Cell(f"Caught by {one}"), cell("both"), cell("first")],
            [Cell(f"Missed by {one}"), cell("second"), cell("neither")],
        ],
        chosen,
        lambda value: url.write(part=value, **ANOTHER_LIST),
    )
    st.caption(
        plain(
            f"Both were asked for {percent(judged.judge.alpha)} false alarms. Measured on iD test "
            f"rows, {one} raises {first.outcomes.false_alarm_rate}, and {other} "
            f"{second.outcomes.false_alarm_rate}. Click a cell to see its rows."
        )
    )
    leading, rival = (second, first) if chosen == "second" else (first, second)
    who = {"both": f" {one} and {other}", "neither": f" {one} nor {other}"}.get(chosen, "")
    return Listing(
        leading,
        f"{len(parts[chosen]):,} of {len(judged.outcomes.oods):,} OODs {looks[chosen].label}{who}",
        parts[chosen],
        "That cell is empty. Click another.",
        OF_MISSES if chosen == "neither" else SUSPICION,
        rival=rival,
        badge=looks[chosen],
    )
