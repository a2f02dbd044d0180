"""Who catches what: an UpSet plot (Lex et al., 2014) of the indicators that fire on each OOD."""

from dataclasses import replace

import numpy as np
import streamlit as st

from ood_core.analysis.overlaps import fired_patterns
from ood_core.base.stats.rates import percent
from ood_core.maps.places import plane_judge
from ood_ui import palette, url
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.judges import detector_title
from ood_ui.study.listing import ANOTHER_LIST, Listing
from ood_ui.text import plain, with_and
from ood_ui.widgets.cells import Cell, cells

MOST_BARS = 64
_COLOURS = {
    (False, False): palette.MISSED,
    (True, False): palette.EU,
    (False, True): palette.AU,
    (True, True): palette.BOTH,
}


def upset(judged: JudgedSets) -> Listing:
    judged = replace(judged, asked=plane_judge(judged.judge))
    study, oods, among = judged.study, judged.outcomes.oods, judged.outcomes.missed_rate
    keys = list(judged.verdicts.indicator_ranks)
    kinds = [study.ranked.indicators[key].uncertainty for key in keys]
    patterns = fired_patterns(judged.verdicts.indicator_ranks.values(), judged.verdicts.limit, oods)
    found, counts = np.unique(patterns, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:MOST_BARS]

    def words(pattern: int) -> str:
        titles = [study.ranked.title(key) for bit, key in enumerate(keys) if pattern >> bit & 1]
        return f"caught by exactly {with_and(titles)}" if titles else "caught by none of these"

    def line(pattern: int, count: int) -> list[Cell]:
        fired = [bool(pattern >> bit & 1) for bit in range(len(keys))]
        dots = [
            Cell(look="dot", strength=float(on), colour=palette.OF_UNCERTAINTY[kind])
            for on, kind in zip(fired, kinds, strict=True)
        ]
        seen = {kind.short for on, kind in zip(fired, kinds, strict=True) if on}
        rate, colour = replace(among, count=count), _COLOURS["EU" in seen, "AU" in seen]
        hint = f"{rate} {words(pattern)}"
        return [*dots, Cell(rate.fraction, str(pattern), hint, "bar", count / counts.max(), colour)]

    note = (
        f"Each bar is the OODs on which exactly the dotted indicators fire, with "
        f"{judged.judge_name} at {percent(judged.judge.alpha)}. Click a bar to see its rows."
    )
    if len(order) < len(found):
        note += f" These are the {len(order)} commonest of {len(found):,} patterns."
    st.caption(plain(note))
    chosen = url.integer("fired", 0, 2**62, int(found[order[0]]))
    cells(
        "upset",
        "OODs by the exact indicators that fire",
        [*(detector_title(study, key) for key in keys), "OODs"],
        [line(int(found[at]), int(counts[at])) for at in order],
        str(chosen),
        lambda value: url.write(fired=value, **ANOTHER_LIST),
    )
    rows = oods[patterns == chosen]
    title = f"{len(rows):,} of {len(oods):,} OODs {words(chosen)}"
    return Listing(judged, title, rows, "No OOD has that pattern now. Click a bar.")
