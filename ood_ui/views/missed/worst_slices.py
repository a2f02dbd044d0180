"""The slices with the most false alarms and misses."""

from typing import NamedTuple
from urllib.parse import urlencode

import streamlit as st

from ood_core.analysis.slices import LEAST_ROWS, LEVEL, Slice, hit_rows, ranked_slices, unit_of
from ood_core.base.names import listed
from ood_core.base.stats.rates import percent
from ood_core.rows.sets import IN_SET, SetKind
from ood_core.study.cuts import LABEL
from ood_ui import navigation, palette, url
from ood_ui.study import side_gallery
from ood_ui.study.judged_sets import OF_ALARMS, OF_MISSES, SUSPICION, JudgedSets, Listing, sets_text
from ood_ui.study.listing import ANOTHER_LIST
from ood_ui.study.row_filter import filter_parameters
from ood_ui.text import plain
from ood_ui.widgets.cells import Cell, cells

FEW, MANY = 4, 100  # lines for each kind of error: of every column, and of one


class Hit(NamedTuple):
    title: str
    of_rows: str
    colour: palette.Colour
    orders: tuple[str, str]


HITS = {
    SetKind.IN: Hit("False alarms", "iD rows flagged", palette.FALSE_ALARM, OF_ALARMS),
    SetKind.OOD: Hit("Misses", "OODs missed", palette.MISSED, OF_MISSES),
    SetKind.UNLABELLED: Hit("Flags", "unlabelled rows flagged", palette.ACCENT, SUSPICION),
}


def _key(piece: Slice) -> str:
    return urlencode({piece.set: piece.column, "": piece.name})


def _hit(judged: JudgedSets, piece: Slice) -> Hit:
    return HITS[judged.study.set_info(piece.set).kind]


def _line(judged: JudgedSets, piece: Slice, highest: float) -> list[Cell]:
    hit, info = _hit(judged, piece), judged.study.set_info(piece.set)
    errors = f"{hit.title} of {listed([info.title])}" if info.kind is SetKind.OOD else hit.title
    hint = f"{piece.where}: {piece.hits} {hit.of_rows}, against {piece.rest} of the rest"
    colour = hit.colour if piece.stands_out else palette.QUIET
    share = piece.hits.share / (highest or 1)
    return [
        Cell(f"{listed([piece.column])}: {listed([piece.name])}", _key(piece)),
        Cell(errors),
        Cell(piece.hits.fraction, look="figure"),
        Cell(piece.hits.percent, _key(piece), hint, "rate", share, colour),
        Cell(f"{piece.rest.share:.1%}", look="figure"),
        Cell("Stands out", None, f"Corrected p = {piece.p:.1g}", "heat", 0.6, hit.colour)
        if piece.stands_out
        else Cell(),
    ]


def _worst(judged: JudgedSets, ranked: list[Slice], least: int) -> list[Slice]:
    """For each kind of error, all that stand out, and the next until there are `least`."""
    kinds = ([each for each in ranked if _hit(judged, each) is hit] for hit in HITS.values())
    worst = []
    for own in kinds:
        worst += own[: min(MANY, max(least, sum(each.stands_out for each in own)))]
    return worst


def _finding(ranked: list[Slice]) -> str:
    count = sum(each.stands_out for each in ranked)
    stand = "stand" if count > 1 else "stands"
    return (
        f"**{count or 'None'} of {len(ranked):,} slices {stand} out.** A slice is a set's rows "
        "that share a value. It stands out if it fares worse than the rest of its set by more "
        "than chance would explain among so many."
    )


def _listing(judged: JudgedSets, piece: Slice) -> Listing:
    fresh = dict.fromkeys(("selection", "zoom", *ANOTHER_LIST))
    place = url.current() | fresh | filter_parameters(piece.where)
    if judged.judge.ood_set is None:  # or else the sets decide the judge's weights
        place["sets"] = sets_text([] if piece.set == IN_SET else [piece.set])
    navigation.link("feature_map", "Show this slice on the map", **place)
    hit = _hit(judged, piece)
    return Listing(
        judged,
        f"{piece.hits.fraction} {hit.of_rows} where {piece.where}",
        hit_rows(judged.study, judged.judge, piece),
        "That slice has none. Click another.",
        hit.orders,
    )


def _column(ranked: list[Slice]) -> str:
    """The chosen one, or nothing for all."""
    titles = {"": "Every column"} | {name: name for name in sorted({s.column for s in ranked})}
    column = url.among("column", titles, "")
    st.selectbox("Slice by", **url.options("column", titles, column, slice=None, **ANOTHER_LIST))
    return column


def worst_slices(judged: JudgedSets) -> Listing:
    study = judged.study
    ranked = ranked_slices(study, judged.judge, (IN_SET, *judged.sets))
    unit = unit_of(study)
    more = (
        f" This study has only the {LABEL} to slice by: build one with more columns, such as "
        "a camera or a site."
    ) * (not len(study.metadata.columns))
    if not ranked:
        st.info(
            f"No column splits a set into slices of {LEAST_ROWS} {unit} or more.{more}",
            icon=":material/info:",
        )
        return side_gallery.false_alarms(judged)
    narrow, wide = st.columns([1, 4], vertical_alignment="bottom")
    with narrow:
        column = _column(ranked)
    offered = [each for each in ranked if column in ("", each.column)]
    wide.markdown(_finding(offered))
    shown = _worst(judged, offered, MANY if column else FEW)
    highest = max(each.hits.share for each in shown)
    first = next((each for each in shown if each.stands_out), shown[0])
    chosen = next((each for each in offered if _key(each) == url.raw("slice")), first)
    cells(
        "slices",
        "The slices with the most errors",
        ["Slice", "Errors", "Count", "Share (95% interval)", "The rest", ""],
        [_line(judged, each, highest) for each in shown],
        _key(chosen),
        lambda value: url.write(slice=value, **ANOTHER_LIST),
    )
    listing = _listing(judged, chosen)
    cut = f"The worst {len(shown)} of {len(offered):,} are listed. " * (len(shown) < len(offered))
    st.caption(
        plain(
            f"{cut}Click a slice to see its errors. Slices of under {LEAST_ROWS} {unit} are not "
            f"tested. The test is Fisher's, on {unit}, with Holm's correction: the chance that any "
            f"of all {len(ranked):,} stands out wrongly is at most {percent(LEVEL)}.{more}"
        )
    )
    return listing
