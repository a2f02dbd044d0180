"""The unlabelled rows as batches along a column, with the alarms that `monitor` would raise."""

from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from ood_core.analysis import timeline as batching
from ood_core.base.arrays import Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.stats.rates import percent
from ood_core.judging.batches import PERIODS
from ood_core.judging.drift import CHANCE, REASONS, allowance_words, share_words, why
from ood_core.study.study import Study
from ood_ui import palette, url
from ood_ui.study import side_gallery
from ood_ui.study.judged_sets import JudgedSets, Listing
from ood_ui.study.listing import ANOTHER_LIST
from ood_ui.text import plain, shortened, with_and
from ood_ui.widgets.charts import Spec, band, dots, plot, ticks, whiskers
from ood_ui.widgets.presets import show_warning

MOST_TICKS = 12
MOST_DRAWN, ACROSS = 6, 3  # columns that have changed
ANOTHER_BATCH = {"batch": None, **ANOTHER_LIST}


def _verdict(line: "pd.Series[Any]") -> str:
    return f"Alarm: {why(line)}" if line.alarm else "No alarm"


def _points(table: pd.DataFrame, name: str, colour: palette.Colour, symbol: str) -> Spec:
    cards = (
        (listed([line.batch]), f"{line.rows:,} rows", f"OODs: {share_words(line)}", _verdict(line))
        for _, line in table.iterrows()
    )
    hints, shares = ["<br>".join(map(escape, card)) for card in cards], table["ood_share"]
    return dots(table.index, shares, colour, symbol, 11, hints) | {
        "name": name,
        "unselected": {"marker": {"opacity": 1}},
        "error_y": whiskers(shares, table[["ood_share_low", "ood_share_high"]].to_numpy(), colour),
    }


def _chart(table: pd.DataFrame, title: str, chosen: int, height: int) -> None:
    flagged = {
        "name": "Share flagged",
        "x": list(table.index),
        "y": list(table["flagged"] / table["rows"]),
        "mode": "lines",
        "line": {"color": palette.QUIET.now, "dash": "dot"},
        "hoverinfo": "skip",
    }
    traces = [
        _points(table[~table["alarm"]], "OODs, no alarm", palette.FALSE_ALARM, "circle"),
        _points(table[table["alarm"]], "OODs, alarm", palette.MISSED, "diamond"),
        flagged,
    ]
    named = table["batch"][:: -(-len(table) // MOST_TICKS)]
    across = ticks({at: escape(name[:20]) for at, name in named.items()})
    layout = {
        "hovermode": "closest",
        "dragmode": False,
        "shapes": [band("x", chosen - 0.45, chosen + 0.45, palette.ACCENT)],
        "xaxis": {"title": escape(title), "zeroline": False, **across},
        "yaxis": {"title": "Share of the batch", "tickformat": ".0%"},
    }

    def open_batch() -> None:
        if points := st.session_state["timeline"].selection.points:
            url.write(batch=table["batch"][int(points[-1]["x"])], **ANOTHER_LIST)

    alt = f"The estimated share of OODs by {title}, with the alarms"
    plot(traces, layout, alt, height, key="timeline", on_select=open_batch, selection_mode="points")


def _shift_chart(name: str, shift: batching.Shift) -> None:
    sides = {"usual": ("Usually", palette.QUIET), "batch": ("This batch", palette.MISSED)}
    shares, has_gaps = shift.shares, bool(shift.gaps.any())
    places = [escape(shortened(it, 14)) for it in shares.index] if shift.is_category else []
    traces: list[Spec] = []
    for side, (title, colour) in sides.items():
        bars = {"type": "bar", "name": title, "marker": {"color": colour.now}, "offsetgroup": side}
        bars["hovertemplate"] = f"{title}: %{{y:.1%}}<extra></extra>"
        x = [*range(len(places))] or list(shares.index)
        traces.append({**bars, "x": x, "y": list(shares[side])})
        traces += [{**bars, "x": ["gaps"], "y": [shift.gaps[side]], "xaxis": "x2"}] * has_gaps
    named = ticks(dict(enumerate(places))) if places else {}
    layout = {
        "showlegend": False,
        "dragmode": False,
        "bargap": 0.15,
        "margin": {"l": 0, "r": 0, "t": 4, "b": 0},
        "xaxis": {"domain": [0, 0.82 if has_gaps else 1], **named},
        "xaxis2": {"domain": [0.87, 1]},
        "yaxis": {"tickformat": ".0%", "nticks": 4},
    }
    plot(traces, layout, f"{name}, usually and in this batch", 135, key=f"shift.{name}")


def _changes(study: Study, line: "pd.Series[Any]", rows: Integers) -> None:
    """Each column that has moved, before and after."""
    changes = [*zip(line.changed_columns, line.changes, strict=True)]
    for start in range(0, min(len(changes), MOST_DRAWN), ACROSS):
        places = st.columns(min(ACROSS, max(2, len(changes))))
        for (name, how), place in zip(changes[start:], places, strict=False):
            with place.container(gap=None):
                _shift_chart(name, batching.column_shift(study, name, rows))
                st.markdown(f":small[**{plain(listed([name]))}**: {plain(how)}]")
    if changes:
        rest = [name for name, _ in changes[MOST_DRAWN:]]
        more = f" These have changed too: {listed(rest, 20)}." * bool(rest)
        st.caption(plain(f"Grey bars are the calibration rows, and pink ones this batch.{more}"))


def _tested(judged: JudgedSets, column: str) -> batching.Timeline | None:
    """By the period in the URL, if the column's times can be cut so."""
    is_time = batching.is_time(judged.study, column)
    every = url.choice("every", [*PERIODS, ""], "") if is_time else ""
    for period in dict.fromkeys([every or None, None]):
        try:
            with st.spinner("Testing the batches"):
                return batching.timeline(judged.study, judged.judge, column, period)
        except ExplorerError as error:
            show_warning(error)
    return None


def _period_control(found: batching.Timeline, has_values: bool) -> None:
    shown = found.unit if found.unit in PERIODS else ""
    titles = {period: period or "value" for period in [*[""] * has_values, *PERIODS]}
    st.selectbox("Every", width=105, **url.options("every", titles, shown, **ANOTHER_BATCH))


def timeline(judged: JudgedSets) -> Listing:
    study = judged.study
    if not (columns := batching.timeline_columns(study)):
        st.info(
            "A timeline takes a column that divides the unlabelled rows into batches, such as a "
            "date: build the study with one among its metadata.",
            icon=":material/info:",
        )
        return side_gallery.unlabelled(judged)
    column = url.among("along", columns, columns[0])
    found = _tested(judged, column)
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    along = url.bound("along", column, every=None, **ANOTHER_BATCH)
    controls.selectbox("Along", columns, width=150, **along)
    if found is None:
        return side_gallery.unlabelled(judged)
    table, names = found.table, list(found.rows)
    chosen = names.index(url.among("batch", names, names[table["p"].argmin()]))
    alarms, line = set(table["batch"][table["alarm"]]), table.iloc[chosen]
    with controls:
        if batching.is_time(study, column):
            _period_control(found, batching.has_few_values(study, column))
        titles = {name: f"{name} (alarm)" if name in alarms else name for name in names}
        offered = url.options("batch", titles, names[chosen], **ANOTHER_LIST)
        st.selectbox("Batch", width=200, **offered)
        st.markdown(f"**Drift alarms: {len(alarms):,} of {len(names):,} batches**")
    if found.doubt:
        show_warning(found.doubt)
    axis = column if found.unit == batching.VALUE else f"{column}, by {found.unit}"
    _chart(table, axis, chosen, 215 if table["changed_columns"].any() else 330)
    st.markdown(
        f"**{plain(listed([line.batch]))}.** {plain(_verdict(line))}. "
        f"Estimated OODs: {share_words(line)} of {line.rows:,} rows."
    )
    _changes(study, line, found.rows[line.batch])
    scale, kinds = study.calibration.scale, [it for it in REASONS if pd.notna(line[f"p_{it}"])]
    st.caption(
        f"Click a point to see its rows. Each batch is tested against the {scale.rows:,} "
        f"calibration {scale.unit}, for {with_and([REASONS[test] for test in kinds])}. The chance "
        f"of a false alarm is {percent(CHANCE)} a batch, whatever the slider says."
        f"{allowance_words(table)} Lines are 95% intervals; OODs that look ordinary to the judge "
        "go uncounted."
    )
    which = "is" if found.unit not in PERIODS else f"is in the {found.unit} of"
    title = (
        f"{line.rows:,} rows where {listed([column])} {which} {listed([line.batch])}, "
        f"{line.flagged:,} flagged by {judged.judge_name}"
    )
    return Listing(judged, title, found.rows[line.batch], "Click another point.", mixed=True)
