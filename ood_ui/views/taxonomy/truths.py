"""The two truths: their maps, how closely each detector follows them, and the split entropy."""

import math

import numpy as np
import streamlit as st

from ood_core.base.arrays import Floats
from ood_core.base.stats.rates import percent
from ood_core.detectors.indicators import INDICATORS, Uncertainty
from ood_core.teaching.taxonomy.readings import SPLITTERS
from ood_core.teaching.taxonomy.training_queue import Survey
from ood_core.teaching.taxonomy.truths import MARGIN, NEAR_MASS, WEAK, Extent, Following, true_maps
from ood_core.toy import SceneResults
from ood_core.toy.shapes import FRAME
from ood_ui import navigation, palette, url
from ood_ui.scene.panels import BOUNDS, colour_of, scene_panel, shading
from ood_ui.text import passage
from ood_ui.views.taxonomy.captions import (
    LEANINGS,
    PLACES,
    cells_sentence,
    disagreements,
    parts_table,
    split_sentence,
)
from ood_ui.widgets.canvas import (
    Axis,
    Bounds,
    Label,
    Layer,
    Line,
    Panel,
    Pin,
    Region,
    Style,
    canvas,
)
from ood_ui.widgets.presets import switch


def _entropy_map(results: SceneResults, title: str, nats: Floats, colour: palette.Colour) -> Panel:
    most = math.log(results.scene.training.classes)
    return Panel(
        scene_panel(results, 1.6).layers[:1],
        title=title,
        subtitle=f"blank at 0, full colour at {most:.2f} nats",
        bounds=BOUNDS,
        backdrop=shading(FRAME.image(nats / most), colour),
    )


def truth_maps(results: SceneResults) -> None:
    maps = true_maps(results.scene.training)
    peak, edge = maps.log_density.max(), maps.log_density[maps.near].min()
    density = Panel(
        [],
        title="True density",
        subtitle=f"blank at 0, full colour at {math.exp(peak):.2g}",
        bounds=BOUNDS,
        backdrop=shading(FRAME.image(np.exp(maps.log_density - peak)), palette.EU),
        regions=[Region(FRAME.image(maps.log_density), BOUNDS, palette.INK, edge, opacity=0)],
    )
    pictures, words = st.columns([2, 1], gap="medium")
    with pictures:
        overlap = _entropy_map(results, "True class overlap", maps.overlap, palette.AU)
        canvas("truths", [overlap, density], height="auto")
    words.markdown(passage("taxonomy", "truths", mass=percent(NEAR_MASS)))


def ensemble_split(results: SceneResults, survey: Survey) -> None:
    methods = {title.split()[-1].lower(): key for key, title in SPLITTERS.items()}
    method = url.choice("split", methods, "ensemble")
    switch("Method", "split", {name: SPLITTERS[key] for name, key in methods.items()}, method)
    if reading := survey.readings.get(methods[method]):
        expected, information = reading.split
        panels = [
            _entropy_map(results, "Predictive entropy", expected + information, palette.BOTH),
            _entropy_map(results, "= Expected entropy", expected, palette.AU),
            _entropy_map(results, "+ Mutual information", information, palette.EU),
        ]
        canvas("split", panels, height="auto")
        st.markdown(split_sentence(survey, true_maps(results.scene.training), methods[method]))
    else:
        st.info("The maps appear here once this method is trained on this scene.")
    extent = url.choice("cells", list(Extent), Extent.NEAR)
    table, members = st.columns([3, 2], gap="medium")
    table.markdown(f"**{PLACES[extent]}**, each part's correlation with the two truths:")
    table.markdown(parts_table(survey, extent))
    with members:
        st.markdown(passage("taxonomy", "members"))
        navigation.link("lessons", "**Does the split hold on pictures?** Lesson 7", lesson=7)
    formula, words = st.columns(2, gap="medium")
    formula.markdown(passage("taxonomy", "split"))
    words.markdown(passage("taxonomy", "two_meanings"))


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
        pins=[
            Pin(x, y, colour=palette.MISSED)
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
    found = survey.followings(extent)
    plot, words = st.columns([2, 1], gap="medium")
    with plot:
        canvas("plane", [_plane(found)], height=HEIGHT)
    with words:
        switch("Compare the maps", "cells", PLACES, extent, labelled=True)
        st.markdown(disagreements(survey, extent))
        st.caption(passage("taxonomy", "plane", weak=WEAK, margin=MARGIN))
        st.caption(cells_sentence(true_maps(results.scene.training), extent))
    figures = st.expander("The plane as a table", key="figures", on_change="rerun")
    if figures.open:
        with figures:
            _figures(found)
