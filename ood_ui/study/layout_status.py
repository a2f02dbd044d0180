"""Says that t-SNE and UMAP are on their way, or that they failed."""

import streamlit as st

from ood_core.study.layouts import Fitting, fitting_state, start_layouts
from ood_core.study.study import Study
from ood_ui import url
from ood_ui.study.studies import may_change

REFRESH_SECONDS = 2


@st.fragment(run_every=REFRESH_SECONDS)
def _under_way(study: Study) -> None:
    state = fitting_state(study.part("layouts"))
    if state is Fitting.FAILED:
        url.rerun()
    if state is Fitting.RUNNING:
        st.caption("t-SNE and UMAP follow in the background.")


def layout_status(study: Study) -> None:
    scoring, layouts = study.part("scoring"), study.part("layouts")
    state = fitting_state(layouts)
    if state is Fitting.RUNNING:
        _under_way(study)
    elif state is Fitting.FAILED:
        st.warning(
            "The fitting of t-SNE and UMAP stopped before it was finished, perhaps for lack of "
            "memory. No verdict depends on them.",
            icon=":material/warning:",
        )
        if scoring.exists() and may_change(study):
            st.button(
                "Fit them again",
                key=f"refit.{study.manifest.build}.{study.folder}",
                on_click=_refit,
                args=(study,),
            )


def _refit(study: Study) -> None:
    try:
        start_layouts(study.part("scoring"), study.part("layouts"))
    except OSError:
        st.toast("The server cannot write to this study's folder.", icon=":material/error:")
