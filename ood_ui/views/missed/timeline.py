"""The unlabelled rows as batches along a column, with the alarms that `monitor` would raise."""

from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from ood_core.analysis import timeline as batching
from ood_core.base.names import listed
from ood_core.base.stats.rates import percent
from ood_core.judging.drift import CHANCE, share_words, why
from ood_ui import palette, url
from ood_ui.study import side_gallery
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.listing import ANOTHER_LIST, Listing
from ood_ui.text import plain
from ood_ui.widgets.presets import plot

MOST_TICKS = 12


def _verdict(line: "pd.Series[Any]") -> str:
    return f"Alarm: {why(line)}" if line.alarm else "No alarm"


def _points(table: pd.DataFrame, name: str, colour: palette.Colour, symbol: str) -> dict[str, Any]:
    cards = (
        (listed([line.batch]), f"{line.rows:,} rows", f"OODs: {share_words(line)}", _verdict(line))
        for _, line in table.iterrows()
    )
    return {
        "name": name,
        "x": list(table.index),
        "y": list(table["ood_share"]),
        "text": ["<br>".join(map(escape, card)) for card in cards],
        "hovertemplate": "%{text}<extra></extra>",
        "mode": "markers",
        "marker": {"color": colour.now, "size": 11, "symbol": symbol},
        "unselected": {"marker": {"opacity": 1}},
        "error_y": {
            "array": list(table["ood_share_high"] - table["ood_share"]),
            "arrayminus": list(table["ood_share"] - table["ood_share_low"]),
            "color": colour.now,
            "thickness": 1.5,
            "width": 0,
        },
    }


def _chart(table: pd.DataFrame, title: str, chosen: int) -> None:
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
    ticks = table["batch"][:: -(-len(table) // MOST_TICKS)]
    band = {"x0": chosen - 0.45, "x1": chosen + 0.45, "y0": 0, "y1": 1, "yref": "paper"}
    shade = {"fillcolor": palette.ACCENT.now, "opacity": 0.15, "line": {"width": 0}}
    layout = {
        "height": 330,
        "hovermode": "closest",
        "dragmode": False,
        "shapes": [{"type": "rect", "layer": "below", **band, **shade}],
        "xaxis": {
            "title": {"text": escape(title)},
            "tickvals": list(ticks.index),
            "ticktext": [escape(name[:20]) for name in ticks],
            "zeroline": False,
        },
        "yaxis": {"title": {"text": "Share of the batch"}, "tickformat": ".0%"},
    }

    def open_batch() -> None:
        if points := st.session_state["timeline"].selection.points:
            url.write(batch=table["batch"][int(points[-1]["x"])], **ANOTHER_LIST)

    alt = f"The estimated share of OODs by {title}, with the alarms"
    plot(traces, layout, alt, key="timeline", on_select=open_batch, selection_mode="points")


def timeline(judged: JudgedSets) -> Listing:
    study = judged.study
    if not (columns := batching.timeline_columns(study)):
        st.info(
            "A timeline takes a column that divides the unlabelled rows into batches, such as a "
            "date: build the study with one among its metadata.",
            icon=":material/info:",
        )
        return side_gallery.unlabelled(judged)
    column = url.raw("along") if url.raw("along") in columns else columns[0]
    assert column
    with st.spinner("Testing the batches"):
        found = batching.timeline(study, judged.judge, column)
    table, names = found.table, list(found.rows)
    # A batch of another study or column is no fault of the link.
    chosen = names.index(name) if (name := url.raw("batch")) in names else int(table["p"].argmin())
    alarms, line = set(table["batch"][table["alarm"]]), table.iloc[chosen]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Along", columns, width=170, **url.bound("along", column, batch=None, **ANOTHER_LIST)
        )
        st.selectbox(
            "Batch",
            names,
            format_func=lambda name: f"{name} (alarm)" if name in alarms else name,
            width=230,
            **url.bound("batch", names[chosen], **ANOTHER_LIST),
        )
        st.markdown(f"**Drift alarms: {len(alarms):,} of {len(names):,} batches**")
    _chart(table, column if found.unit == "value" else f"{column}, by {found.unit}", chosen)
    st.markdown(
        f"**{plain(listed([line.batch]))}.** {plain(_verdict(line))}. "
        f"Estimated OODs: {share_words(line)} of {line.rows:,} rows."
    )
    scale = study.calibration.scale
    st.caption(
        f"Click a point to see its rows. Each batch is tested against the {scale.rows:,} "
        f"calibration {scale.unit}, for outliers, for EU and AU, and for its mix of predicted "
        f"classes. The chance of a false alarm is {percent(CHANCE)} a batch, whatever the slider "
        "says. Bars are 95% intervals; OODs that look ordinary to the judge go uncounted."
    )
    title = (
        f"{line.rows:,} rows where {listed([column])} is {listed([line.batch])}, "
        f"{line.flagged:,} flagged by {judged.judge_name}"
    )
    return Listing(judged, title, found.rows[line.batch], "Click another point.", mixed=True)
