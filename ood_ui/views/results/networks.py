"""How much comes from the detector, and how much from the network: a line for each network."""

from html import escape
from typing import Any

import numpy as np
import streamlit as st

from ood_core.reproduction.experiments import recipe_of
from ood_core.reproduction.exports import networks_csv
from ood_core.reproduction.measuring import METRIC_TITLES, Evaluation
from ood_core.reproduction.networks import DETECTORS, NetworkGrid, network_grid
from ood_ui import palette
from ood_ui.text import plain, with_and
from ood_ui.views.results.chart import whiskers
from ood_ui.views.results.headline import our_evaluations
from ood_ui.widgets.presets import download_button

USUAL_SET = "cifar10"
_MARKS = (  # of each detector: as in the headline chart, the paper's are in ink
    ("square-open", palette.INK),
    ("circle", palette.INK),
    ("diamond", palette.ACCENT),
    ("circle-open", palette.ACCENT),
)


def _figure(grid: NetworkGrid) -> dict[str, Any]:
    traces, places = [], np.arange(len(grid.studies))
    offsets = np.linspace(-0.24, 0.24, len(DETECTORS))  # or their whiskers would overprint
    for entry, (symbol, colour), offset in zip(DETECTORS, _MARKS, offsets, strict=True):
        found = [grid.estimate(on, entry) for on in grid.studies]
        name = grid.studies[0].title(entry)
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": name,
                "x": [each.value for each in found],
                "y": (places + offset).tolist(),
                "marker": {"symbol": symbol, "size": 9, "color": colour.now},
                "error_x": whiskers(found),
                "hovertext": [f"{name}: {each.text()}" for each in found],
                "hoverinfo": "text",
            }
        )
    band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "line_width": 0, "layer": "below"}
    shade = {"fillcolor": palette.QUIET.now, "opacity": 0.14}
    labels = (
        f"{escape(title)}<br>{on.study.accuracy.share:.1%} accurate"
        for title, on in zip(grid.titles, grid.studies, strict=True)
    )
    layout = {
        "xaxis": {"title": {"text": f"Mean {METRIC_TITLES[grid.metric]}"}, "showgrid": True},
        "yaxis": {
            "tickvals": places.tolist(),
            "ticktext": list(labels),
            "tickfont": {"size": 13, "color": palette.INK.now},
            "range": [len(places) - 0.5, -0.5],
            "showgrid": False,
            "zeroline": False,
        },
        "shapes": [band | shade | {"y0": at - 0.44, "y1": at + 0.44} for at in places.tolist()],
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "x": 1, "xanchor": "right"}
        | {"itemclick": False, "itemdoubleclick": False},
        "margin": {"l": 0, "r": 0, "t": 0, "b": 0},
        "dragmode": False,
    }
    return {"data": traces, "layout": layout}


def show_networks(on: Evaluation, metric: str) -> None:
    """Those with this study's iD set, or else with the usual one."""
    ours, recipe = our_evaluations().values(), recipe_of(on.study)
    own = network_grid(ours, recipe.in_set, metric) if recipe else None
    if (grid := own or network_grid(ours, USUAL_SET, metric)) is None:
        st.info("It takes two networks on the same sets: make another with `ood-explorer rebuild`.")
        return
    detector, network = grid.sentences
    st.markdown(f"**The detector.** {plain(detector)}  \n**The network.** {plain(network)}")
    st.plotly_chart(
        _figure(grid), height=120 + 52 * len(grid.studies), config={"displayModeBar": False}
    )
    first = grid.studies[0]
    st.caption(
        f"{plain(first.set_title('in'))} against "
        f"{plain(with_and([*map(first.set_title, grid.sets)]))}"
        f"{'' if own else ', since no other network has the sets of this study'}. "
        "Whiskers are 95% intervals, which are wider where a study has a sample of each set. "
        "The networks differ in their pretraining and their input size as well as in their "
        "architecture, and a pretrained one has seen pictures like these OODs."
        + (" AUPR also depends on the sizes of those samples." if "aupr" in metric else "")
    )
    download_button("CSV", lambda: networks_csv(grid), f"networks-{metric}.csv")
