"""How the detectors do on the `fashion` study, with links to its map."""

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_core.rows.sets import IN_SET
from ood_core.teaching.taxonomy.on_pictures import STUDY, picture_metrics
from ood_ui import navigation
from ood_ui.study import studies
from ood_ui.text import passage, plain, with_and


def picture_result(key: str) -> None:
    study = studies.by_name(STUDY)
    if measured := picture_metrics(study).get(key):
        figures = [f"{each.auroc:.1f} on the {name} set" for name, each in measured.items()]
        st.markdown(f"On Fashion-MNIST pictures its AUROC is {with_and(figures)} (50 is chance).")
        label = "**See it on the Fashion-MNIST map**"
        navigation.link("feature_map", label, study=STUDY, judge=key)


def picture_table() -> None:
    study = studies.by_name(STUDY)
    sets = study.ood_sets
    headings = [f"{name.capitalize()}: {metric}" for name in sets for metric in ("TNR", "AUROC")]
    lines = [["Detector", "Filed", *headings], ["---", "---", *["--:"] * len(headings)]]
    for key, measured in picture_metrics(study).items():
        facts = INDICATORS[key].facts
        link = f"[{facts.title}]({navigation.href('feature_map', study=STUDY, judge=key)})"
        figures = (f"{figure:.1f}" for each in measured.values() for figure in each[:2])
        lines.append([link, facts.uncertainty.short, *figures])
    table, words = st.columns([3, 2], gap="medium")
    table.markdown("\n".join(f"| {' | '.join(cells)} |" for cells in lines))
    words.markdown(passage("taxonomy", "pictures"))
    for name in (IN_SET, *sets):
        rows = study.test_rows(name)
        classes = plain(with_and(sorted(study.rows["label"][rows].unique())))
        title = "iD" if name == IN_SET else name.capitalize()
        words.markdown(f"**{title}**: {rows.sum():,} test pictures of {classes}.")
