"""A map for each indicator of the judge, which shows the OODs that this one catches."""

import math
from dataclasses import replace
from itertools import chain

import numpy as np

from ood_core.base.stats.rates import percent
from ood_core.rows.sets import SetKind
from ood_ui import palette
from ood_ui.study import judges
from ood_ui.study.colourings import BY_AU, BY_BOTH, BY_EU, MISSED, QUIET, indicator_ranks
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.widgets.canvas import Flags, Panel, Style, Tally

MOST_MAPS = 12
MOST_SHADED = 4  # among more, hardly any OOD is caught by one alone
_LOOKS = {  # of the OODs that one alone catches, and of those that it shares
    "EU indicator": (BY_EU, palette.PALE_EU),
    "AU indicator": (BY_AU, palette.PALE_AU),
    "detector": (BY_BOTH._replace(colour=palette.ACCENT), palette.RAMP[1]),
}
_LEFT = BY_BOTH._replace(label="only by another", colour=palette.ASIDE, among="")


def _catches(kind: str, maps: int) -> tuple[Style, Style]:
    style, pale = _LOOKS[kind]
    if not 1 < maps <= MOST_SHADED:
        return (style._replace(label=f"caught by this {kind}", among=""),) * 2
    return (
        style._replace(label=f"caught only by this {kind}", among=""),
        style._replace(label="by it and another", colour=pale, among=""),
    )


def columns_for(maps: int) -> int:
    return 3 if maps == 3 else math.ceil(math.sqrt(maps))


def small_multiples(judged: JudgedSets, whole: Panel) -> list[Panel]:
    """`whole` is the judge's own map, whose places, zoom and selection they all share."""
    study, rows = judged.study, judged.rows
    ranks = {key: each[rows] for key, each in indicator_ranks(judged).items()}
    infos = study.ranked.indicators
    kinds = {
        key: f"{infos[key].uncertainty.short} indicator" if key in infos else "detector"
        for key in ranks
    }
    catches = (_catches(kind, len(ranks)) for kind in _LOOKS if kind in kinds.values())
    missed = MISSED._replace(label="missed by the judge", among="")
    quiet = QUIET._replace(label="iD or unlabelled") if len(judged.outcomes.unlabelled) else QUIET
    styles = [*dict.fromkeys(chain(*catches)), _LEFT, missed, quiet]
    is_ood = study.of_kind(SetKind.OOD)[rows]
    by_judge = Flags(judged.verdicts.ranks[rows], 4)
    never = np.full(len(rows), judged.verdicts.scale.never)

    def panel(number: int, key: str) -> Panel:
        (alone, shared), own = _catches(kinds[key], len(ranks)), ranks[key]
        others = np.min([never, *(ranks[each] for each in ranks if each != key)], axis=0)
        table = [*[quiet] * 8, missed, alone, missed, shared, _LEFT, alone, _LEFT, shared]
        layer = replace(
            whole.layers[0],
            styles=styles,
            groups=8 * is_ood.astype(np.uint16),
            flags=(Flags(own, 1), Flags(others, 2), by_judge),
            lookup=[styles.index(style) for style in table],
            link="map",
            legend=number == 0,
            hidden=(),
        )
        title = judges.detector_title(study, key)
        return replace(
            whole,
            layers=[layer, *whole.layers[1:]],
            title=title,
            alt=f"{whole.alt} The OODs that {title} catches." if number else whole.alt,
            tallies=[Tally("catches", own[is_ood], alone.colour)],
            axes=None,
            quadrants=None,
        )

    by_kind = [key for kind in _LOOKS for key in list(ranks)[:MOST_MAPS] if kinds[key] == kind]
    return [panel(number, key) for number, key in enumerate(by_kind)]


def caption(judged: JudgedSets) -> str:
    """For any colouring that tells the judge's indicators apart."""
    alpha, shown = percent(judged.judge.alpha), len(indicator_ranks(judged))
    if judged.judge.detector == "together":
        return f"The indicators share {alpha} false alarms, so each catches less than alone."
    words = f"Each indicator is shown as it would judge alone, at {alpha} false alarms."
    if shown < (weighed := len(judged.study.ranked.consulted(judged.judge))):
        words += f" These are the keenest {shown} of the {weighed} that {judged.judge_name} weighs."
    return words
