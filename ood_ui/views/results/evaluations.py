"""Keeps each study's intervals between reruns."""

from functools import lru_cache

import streamlit as st

from ood_core.reproduction.claims import TOY
from ood_core.reproduction.experiments import is_benchmark
from ood_core.reproduction.measuring import Evaluation
from ood_ui.study import studies

_shared = lru_cache(studies.KEPT_OPEN)(Evaluation)


def evaluation_of(name: str) -> Evaluation:
    study = studies.by_name(name)
    if name not in studies.uploads():
        return _shared(study)
    # An upload's is kept in the session, so that it goes when the visitor does.
    own: Evaluation | None = st.session_state.get("results.upload")
    if own is None or own.study is not study:
        own = st.session_state["results.upload"] = Evaluation(study)
    return own


def our_evaluations() -> dict[str, Evaluation]:
    """Those of the recipes, shipped or added in full by `rebuild`, and the half-moons."""
    found = {name: evaluation_of(name) for name in studies.named_folders()}
    return {name: on for name, on in found.items() if name == TOY or is_benchmark(on.study)}
