"""What the classifier and each detector say of the probed point."""

from collections.abc import Iterable

import streamlit as st

from ood_core.detectors.indicators import INDICATORS, Family
from ood_core.toy import SceneResults, limits
from ood_core.toy.probe import Probe
from ood_ui import url
from ood_ui.scene.address import move_probe, read_alpha, read_probe, write_probe
from ood_ui.scene.knobs import number_box
from ood_ui.scene.panels import class_name
from ood_ui.text import with_and
from ood_ui.views.moons.detector_pane import DETECTORS, FIGURE_2, shown_detector


def _score_row(probe: Probe, key: str, alpha: float) -> dict[str, str]:
    score, p, flagged = probe.reading(key, alpha)
    return {
        "Detector": probe.results.title(key),
        "Score": f"{score:.3g}",
        "p-value": f"{p:.4f}" if p < 0.01 else f"{p:.2f}",
        "Flags": "**yes**" if flagged else "no",
    }


def _readings(probe: Probe, keys: Iterable[str]) -> None:
    rows = [_score_row(probe, key, read_alpha()) for key in keys if not probe.results.obstacle(key)]
    st.table(rows, border="horizontal", hide_index=True)


def _is_quick(key: str) -> bool:
    return key not in INDICATORS or INDICATORS[key].facts.family is not Family.SURVEYED


def _footer(probe: Probe) -> None:
    x = url.control("probe.x", probe.x, lambda x: move_probe(x=x))
    y = url.control("probe.y", probe.y, lambda y: move_probe(y=y))
    row = st.container(horizontal=True, gap="xsmall", vertical_alignment="bottom")
    with row:
        number_box("Probe: x", limits.POSITION, x, width=88)
        number_box("Probe: y", limits.POSITION, y, width=88)
    more = row.popover("More scores", key="probe-more", on_change="rerun")
    row.button("Remove", on_click=lambda: url.write(probe=None))
    if more.open:
        with more:
            st.caption("A high score means OOD. Its p-value is the share of iD points as high.")
            others = (key for key in DETECTORS if key not in FIGURE_2)
            _readings(probe, [key for key in others if _is_quick(key) or key == shown_detector()])


def probe_pane(results: SceneResults) -> None:
    if not (probe := read_probe(results)):
        st.markdown("Click anywhere in input space to see what each detector says there.")
        st.button("Place a probe", on_click=write_probe, args=(0.5, 1.5))
        return
    shares, votes = probe.probabilities, probe.votes
    neighbours = with_and([f"{n} of {class_name(at).lower()}" for at, n in enumerate(votes) if n])
    st.markdown(
        f"**{class_name(int(shares.argmax()))}**, with softmax {shares.max():.3f}. "
        f"Its nearest training points in penultimate space: {neighbours}."
    )
    _readings(probe, FIGURE_2)
    _footer(probe)
