"""Which expert of the mixture leads where, on the half-moons and on a study's map."""

from dataclasses import replace

import numpy as np
import streamlit as st

from ood_core.base.arrays import Integers
from ood_core.detectors.combinations.experts import EXPERTS
from ood_core.detectors.combinations.fitting import Fit
from ood_core.reproduction.measuring import METRIC_TITLES, Entry, Evaluation
from ood_core.rows.sets import IN_SET
from ood_core.study.layouts import PROJECTIONS
from ood_core.study.study import Study
from ood_core.toy import Scene, results_of
from ood_core.toy.shapes import FRAME
from ood_ui import navigation, palette
from ood_ui.scene.panels import BOUNDS, region_tile
from ood_ui.views.results.headline import comparison
from ood_ui.widgets.canvas import Backdrop, Layer, Panel, Style, canvas

SHADE = 120  # the backdrop's opacity, of 255


def _places(fit: Fit) -> Integers:
    """Each expert keeps its colour, whichever others a mixture has."""
    return np.array([EXPERTS.index(title) for title in fit.experts])


def _toy_panel() -> Panel:
    results = results_of(Scene())
    fit = results.fit("moe")
    colours = [[*palette.category(at).rgb, SHADE] for at in _places(fit)]
    image = np.array(colours, np.uint8)[fit.leaders(results.on_grid("moe").table)]
    tile = region_tile(results, "moe")
    train, clusters = tile.layers
    colourless = [style._replace(colour=palette.INK, opacity=0.35) for style in train.styles]
    return replace(
        tile,
        layers=[replace(train, styles=colourless), clusters],
        title="On the half-moons",
        subtitle="the plane, shaded by the leading expert",
        alt="The half-moons' plane, shaded by the expert with the largest weight.",
        backdrop=Backdrop(FRAME.image(image), BOUNDS),
        regions=[],
        tallies=[],
    )


def _map_panel(study: Study) -> Panel:
    fit, projection = study.ranked.fit("moe"), study.projections[0]
    tested = study.test_rows(IN_SET, *study.ood_sets)
    leaders = _places(fit)[fit.leaders(study.ranked.table)[tested]]
    styles = [
        Style(title, palette.category(at), palette.shape(at), 1.6, among="test rows")
        for at, title in enumerate(EXPERTS)
    ]
    return Panel(
        [Layer(study.layout(projection).xy[tested], styles, leaders, legend=True)],
        title="On this study's map",
        subtitle=f"its test rows, placed by {PROJECTIONS[projection]}",
        alt="The study's test rows, coloured by the expert with the largest weight.",
    )


def show_experts(name: str, on: Evaluation, metric: str) -> None:
    if "moe" not in on.study.detectors:
        st.info("A mixture is fitted on OODs: it needs an OOD set of at least 200 rows.")
        return
    gains = (
        comparison(on, Entry("moe", fit), Entry("extended", fit), metric)
        for fit in ("own", "others")
    )
    st.markdown(
        "The paper's future work is a **gate** that weights the detectors anew for each input. "
        "Ours starts from the extended ensemble, so any gain is the gate's. "
        f"On mean {METRIC_TITLES[metric]}, in points: {' '.join(gains)}"
    )
    canvas("experts", [_toy_panel(), _map_panel(on.study)], height="auto")
    navigation.link(
        "feature_map", "Explore the experts on the map", study=name, judge="moe", colour="expert"
    )
