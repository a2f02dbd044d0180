"""Every detector on a plane, by how closely it follows each truth."""

import numpy as np
import streamlit as st

from ood_core.detectors.indicators import INDICATORS, Uncertainty
from ood_core.teaching.taxonomy.table import DETECTORS
from ood_core.teaching.taxonomy.training_queue import Survey
from ood_core.teaching.taxonomy.truths import MARGIN, WEAK, Extent, Following, true_maps
from ood_core.toy import SceneResults
from ood_ui import palette, url
from ood_ui.scene.panels import colour_of
from ood_ui.text import passage
from ood_ui.views.taxonomy.captions import LEANINGS, PLACES, cells_sentence, disagreements
from ood_ui.widgets.canvas import Axis, Bounds, Label, Layer, Line, Mark, Panel, Style, canvas

HEIGHT = 500
STYLES = {
    Uncertainty.ALEATORIC: Style("Filed under AU", palette.AU, "triangle", 6, 1),
    Uncertainty.EPISTEMIC: Style("Filed under EU", palette.EU, "square", 5, 1),
}


def _plane(found: dict[str, Following]) -> Panel:
    facts = [INDICATORS[key].facts for key in found]
    xy = np.nan_to_num(list(found.values()))[:, ::-1]
    low, high = np.minimum(xy.min(axis=0), 0) - (0.2, 0.12), np.array([1.15, 1.05])
    labels = [
        Label(x, y, f.title, palette.lettering(colour_of(f.key)))
        for f, (x, y) in zip(facts, xy, strict=True)
    ]
    ticks = [(tick / 4, f"{tick / 4:g}".replace("-", "−")) for tick in range(-4, 5)]
    kinds = np.array([list(STYLES).index(each.uncertainty) for each in facts])
    return Panel(
        [Layer(xy, list(STYLES.values()), kinds, legend=True)],
        alt="Each detector's rank correlation with low density, across, and with overlap, upwards.",
        bounds=Bounds(low[0], high[0], low[1], high[1]),
        to_scale=False,
        labels=labels,
        lines=[Line([(-1, -1), (1.05, 1.05)], palette.QUIET, dashed=True)],
        marks=[
            Mark(x, y, colour=palette.MISSED)
            for each, (x, y) in zip(facts, xy, strict=True)
            if found[each.key].contradicts(each.uncertainty)
        ],
        axes=(Axis("Follows low density (EU)", ticks), Axis("Follows class overlap (AU)", ticks)),
    )


def _figures(found: dict[str, Following]) -> None:
    lines = [
        {
            "Detector": INDICATORS[key].facts.title,
            "Filed": INDICATORS[key].facts.uncertainty.short,
            "Overlap": round(following.overlap, 2),
            "Low density": round(following.sparsity, 2),
            "Finding": LEANINGS[following.leaning],
        }
        for key, following in found.items()
    ]
    st.dataframe(lines, hide_index=True, height="content")


def detector_plane(results: SceneResults, survey: Survey) -> None:
    extent = url.choice("cells", list(Extent), Extent.NEAR)
    found = {k: survey.readings[k].following(extent) for k in DETECTORS if k in survey.readings}
    plot, words = st.columns([2, 1], gap="medium")
    with plot:
        canvas("plane", [_plane(found)], height=HEIGHT)
    with words:
        st.segmented_control(
            "Compare the maps",
            list(Extent),
            format_func=PLACES.__getitem__,
            required=True,
            **url.bound("cells", extent),
        )
        st.markdown(disagreements(survey, extent))
        st.caption(passage("taxonomy", "plane", weak=WEAK, margin=MARGIN))
        st.caption(cells_sentence(true_maps(results.scene.training), extent))
    figures = st.expander("The plane as a table", key="figures", on_change="rerun")
    if figures.open:
        with figures:
            _figures(found)
