"""The paper's Figure 4 as a preset, and the words for any judge against another detector."""

import streamlit as st

from ood_core.analysis import overlaps
from ood_core.base.stats.rates import percent
from ood_ui import url
from ood_ui.study import studies
from ood_ui.study.feature_map import CALLOUTS
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.listing import Listing
from ood_ui.study.openings import FIRST_STUDY
from ood_ui.study.view import View
from ood_ui.text import with_and

PRESET = {
    "sets": "scifar100",
    "judge": "ensemble",
    "colour": "versus",
    "by": "mahalanobis",
}


def _show(study: str) -> None:
    alpha = overlaps.figure_4_alpha(studies.by_name(study))
    url.write(**dict.fromkeys(url.current()) | {"study": study, "alpha": alpha, **PRESET})


def preset_button(judged: JudgedSets) -> None:
    has_it = "scifar100" in judged.study.ood_sets and "ensemble" in judged.study.detectors
    name = judged.name if has_it else FIRST_STUDY
    if name in studies.names():
        st.button(
            "The paper's Figure 4",
            icon=":material/auto_stories:",
            type="tertiary",
            help="SCIFAR100 pictures that the ensemble catches and Mahalanobis misses.",
            on_click=_show,
            args=(name,),
        )


def gains(view: View) -> Listing:
    judged, other = view.judged, view.judged.judged_by(view.by)
    rows = overlaps.split(judged.outcomes, other.outcomes)["first"]
    return Listing(
        judged,
        f"{len(rows):,} of {len(judged.outcomes.oods):,} OODs caught by {judged.judge_name} "
        f"and missed by {other.judge_name}",
        rows,
        "Choose another judge or another detector.",
        mixed=True,
        rival=other,
    )


def callout_caption(view: View) -> str:
    judged, other = view.judged, view.judged.judged_by(view.by)
    chosen = overlaps.called_out(judged.outcomes, other.outcomes)
    counts = [
        f"{len(rows)} through {CALLOUTS[kind][0]}" for kind, rows in chosen.items() if len(rows)
    ]
    if not counts:
        return f"{judged.judge_name} catches no OOD here that {other.judge_name} misses."
    caption = (
        f"Called out: the clearest OODs that {judged.judge_name} catches and {other.judge_name} "
        f"misses, {with_and(counts)}."
    )
    if (*judged.sets, judged.judge.detector, view.by) == ("scifar100", "ensemble", "mahalanobis"):
        caption += " The paper's Figure 4 shows two of each, on a ResNet50"
        on_resnet50 = judged.study.manifest.provenance.get("network") == "resnet50"
        caption += "." if on_resnet50 else "; the study cifar10-resnet50 has that network."
        needed = overlaps.figure_4_alpha(judged.study)
        if judged.judge.alpha == needed > overlaps.USUAL_ALPHA:
            caption += f" Here it takes {percent(needed)} false alarms for there to be two of each."
    return caption
