"""How much comes from the detector, and how much from the network: a line for each network."""

from html import escape

import numpy as np
import streamlit as st

from ood_core.reproduction.experiments import recipe_of
from ood_core.reproduction.exports import networks_csv
from ood_core.reproduction.measuring import METRIC_TITLES, Evaluation
from ood_core.reproduction.networks import DETECTORS, NetworkGrid, network_grid
from ood_ui import palette
from ood_ui.text import plain, with_and
from ood_ui.views.results.chart import estimate_dots, lines_axis
from ood_ui.views.results.headline import our_evaluations
from ood_ui.widgets.charts import band, plot
from ood_ui.widgets.presets import download_button

USUAL_SET = "cifar10"
_MARKS = (  # of each detector: as in the headline chart, the paper's are in ink
    ("square-open", palette.INK),
    ("circle", palette.INK),
    ("diamond", palette.ACCENT),
    ("circle-open", palette.ACCENT),
)


def _chart(grid: NetworkGrid) -> None:
    traces, places = [], np.arange(len(grid.studies))
    offsets = np.linspace(-0.24, 0.24, len(DETECTORS))  # or their whiskers would overprint
    for entry, (symbol, colour), offset in zip(DETECTORS, _MARKS, offsets, strict=True):
        found = [grid.estimate(on, entry) for on in grid.studies]
        name = grid.studies[0].title(entry)
        trace = estimate_dots(found, (places + offset).tolist(), [name] * len(found))
        traces.append(
            trace | {"name": name, "marker": {"symbol": symbol, "size": 9, "color": colour.now}}
        )
    labels = [
        f"{escape(title)}<br>{on.study.accuracy.share:.1%} accurate"
        for title, on in zip(grid.titles, grid.studies, strict=True)
    ]
    title = f"Mean {METRIC_TITLES[grid.metric]}"
    layout = {
        "xaxis": {"title": title, "showgrid": True},
        "yaxis": lines_axis(labels) | {"showgrid": False},
        "shapes": [band("y", at - 0.44, at + 0.44) for at in places.tolist()],
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "x": 1, "xanchor": "right"}
        | {"itemclick": False, "itemdoubleclick": False},
        "margin": {"l": 0, "r": 0, "t": 0, "b": 0},
        "dragmode": False,
    }
    plot(traces, layout, f"{title} of each detector, on each network", 120 + 52 * len(places))


def show_networks(on: Evaluation, metric: str) -> None:
    """Those with this study's iD set, or else with the usual one."""
    ours, recipe = our_evaluations().values(), recipe_of(on.study)
    own = network_grid(ours, recipe.in_set, metric) if recipe else None
    if (grid := own or network_grid(ours, USUAL_SET, metric)) is None:
        st.info("It takes two networks on the same sets: make another with `ood-explorer rebuild`.")
        return
    detector, network = grid.sentences
    st.markdown(f"**The detector.** {plain(detector)}  \n**The network.** {plain(network)}")
    _chart(grid)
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
