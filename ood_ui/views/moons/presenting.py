"""The scene for a lecture: one large plot, whose answer stays hidden until it is asked for."""

from dataclasses import replace

import streamlit as st

from ood_ui import url
from ood_ui.scene import address, panels
from ood_ui.scene.address import trained
from ood_ui.scene.captions import catches_sentence, ties_sentence
from ood_ui.scene.lecture_buttons import answer_button, leave_button
from ood_ui.views.moons.controls import OWN_REGION
from ood_ui.views.moons.detector_pane import DETECTORS, FIGURE_2, region_picker, shown_detector
from ood_ui.views.moons.stage import drag
from ood_ui.widgets.canvas import Panel, canvas


def _enlarged(panel: Panel) -> Panel:
    layers = [
        replace(layer, styles=[style._replace(size=1.5 * style.size) for style in layer.styles])
        for layer in panel.layers
    ]
    return replace(panel, layers=layers)


def presentation() -> None:
    plot, side = st.columns([2.1, 1], gap="medium")
    with side:
        leave_button(region=st.session_state.get(OWN_REGION))
    results, alpha = trained(address.read_scene()), address.read_alpha()
    key, probe = shown_detector() or FIGURE_2[0], address.read_probe(results)
    answered = url.choice("answer", [1], 0)
    with side:
        st.title(f"Which clusters does {results.title(key)} catch?")
        region_picker(results, DETECTORS, key, label_visibility="collapsed")
        with st.container(horizontal=True, vertical_alignment="center"):
            answer_button(answered)
            if probe:
                st.button("Remove the probe", on_click=lambda: url.write(probe=None))
        # Unshaded: the softmax's pale band would give away every AU detector's region.
        plain = panels.input_panel(results, probe=probe)
        panel = replace(plain, backdrop=None, subtitle="with the classifier's boundary")
        if answered:
            with st.spinner("Fitting the detector"):
                st.header(catches_sentence(results, key, alpha))
        if answered and not results.obstacle(key):
            panel = panels.input_panel(results, key, probe)
            for name, rate in results.catches(key, alpha).items():
                st.markdown(f"**{name}**: {rate.fraction} caught")
            st.markdown(f"False alarms: {results.false_alarms(key, alpha).fraction}")
            if ties := ties_sentence(results, results.verdicts(key).ranks, alpha):
                st.caption(ties)
    with plot:
        canvas(
            "presented",
            [_enlarged(panel)],
            height="auto",
            threshold=panels.threshold(results, alpha),
            on_alpha=address.write_alpha,
            on_handle=drag,
            on_click=lambda _, x, y: address.write_probe(x, y),
        )
