"""The two truths, and a mean prediction's entropy in its two parts, as shaded maps."""

import math

import numpy as np
import streamlit as st

from ood_core.base.arrays import Floats
from ood_core.base.stats.rates import percent
from ood_core.teaching.taxonomy.table import SPLITTERS
from ood_core.teaching.taxonomy.training_queue import Survey
from ood_core.teaching.taxonomy.truths import NEAR_MASS, Extent, true_maps
from ood_core.toy import SceneResults
from ood_core.toy.frame import FRAME
from ood_ui import navigation, palette, url
from ood_ui.scene.panels import BOUNDS
from ood_ui.text import passage
from ood_ui.views.taxonomy.captions import PLACES, parts_table, split_sentence
from ood_ui.views.taxonomy.tiles import training_points
from ood_ui.widgets.canvas import Backdrop, Panel, Region, canvas


def _shaded(shares: Floats, colour: palette.Colour) -> Backdrop:
    image = np.empty((len(shares), 4), np.uint8)
    image[:, :3] = list(bytes.fromhex(colour.now[1:]))
    image[:, 3] = 255 * shares.clip(0, 1)
    return Backdrop(FRAME.image(image), BOUNDS)


def _entropy_map(results: SceneResults, title: str, nats: Floats, colour: palette.Colour) -> Panel:
    most = math.log(results.scene.training.classes)
    return Panel(
        [training_points(results, 1.6)],
        title=title,
        subtitle=f"blank at 0, full colour at {most:.2f} nats",
        bounds=BOUNDS,
        backdrop=_shaded(nats / most, colour),
    )


def truth_maps(results: SceneResults) -> None:
    maps = true_maps(results.scene.training)
    peak, edge = maps.log_density.max(), maps.log_density[maps.near].min()
    density = Panel(
        [],
        title="True density",
        subtitle=f"blank at 0, full colour at {math.exp(peak):.2g}",
        bounds=BOUNDS,
        backdrop=_shaded(np.exp(maps.log_density - peak), palette.EU),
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
    st.segmented_control(
        "Method",
        methods,
        format_func=lambda each: SPLITTERS[methods[each]],
        required=True,
        label_visibility="collapsed",
        **url.bound("split", method),
    )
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
