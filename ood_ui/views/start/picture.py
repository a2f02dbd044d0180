"""The idea in one picture: what an EU indicator and an AU indicator each flag on the half-moons."""

from dataclasses import replace

import streamlit as st

from ood_core.base.stats.rates import percent
from ood_core.judging.judge import Judge
from ood_core.toy import Scene, results_of
from ood_ui.scene import panels
from ood_ui.text import with_and
from ood_ui.widgets.canvas import canvas

SHOWN = {"pca": ":blue[**Blue**]: flagged by an EU", "dknn": ":orange[**Orange**]: by an AU"}
ALPHA = Judge.alpha


def picture() -> None:
    results = results_of(Scene())
    panel = replace(
        panels.input_panel(results),
        title="",
        subtitle="",
        alt="Two classes and three OOD clusters, under the regions that two indicators flag.",
        backdrop=None,
        regions=[panels.region(results, key) for key in SHOWN],
    )
    canvas("idea", [panel], height="auto", threshold=panels.threshold(results, ALPHA))


def caption() -> None:
    results, sentences = results_of(Scene()), []
    for key, lead in SHOWN.items():
        catches = [
            f"{rate.fraction} of {name}" for name, rate in results.catches(key, ALPHA).items()
        ]
        sentences.append(
            f"{lead} indicator, {results.title(key)}, which catches {with_and(catches)}."
        )
    st.caption(
        f"{' '.join(sentences)} Each may raise {percent(ALPHA)} false alarms. The clusters were "
        "placed to illustrate the paper."
    )
