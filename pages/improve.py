"""The Improve page."""

from dataclasses import replace

import streamlit as st

from ood_core.scoring.remade_part import has_features
from ood_ui import url
from ood_ui.hosting import PACKAGE
from ood_ui.study import judges, shared_jobs, studies
from ood_ui.study.judged_sets import read_judged_sets
from ood_ui.study.picture_download import picture_help
from ood_ui.views.improve import comparing, fixing, slow_work
from ood_ui.views.improve.applying import apply_controls
from ood_ui.views.improve.groups import show_groups
from ood_ui.views.improve.trial import Trial
from ood_ui.widgets.presets import switch

STEPS = {"fix": "Fix the errors", "compare": "Compare two studies"}

if url.is_restored():  # it starts from the study's judge, whatever was being tried elsewhere
    url.correct(judge=None, alpha=None, indicators=None, fitted_on=None, per=None)
if not url.current():
    url.hold(study=studies.chosen_name(slow_work.quick_studies()[0]))
judged, step = read_judged_sets(), url.choice("step", STEPS, "fix")
study = judged.study
judged = replace(judged, sets=tuple(info.name for info in study.manifest.sets[1:]))

st.html(PACKAGE / "views" / "improve" / "improve.css")
st.title("What would fix the errors?" if step == "fix" else "What changed between two studies?")
with st.container(horizontal=True, vertical_alignment="bottom"):
    switch("View", "step", STEPS, step, start=None, row=None)
    studies.picker(judged.name)
    judges.judge_picker(study, judged.asked)
    if step == "compare":
        comparing.second_controls(judged)
    judges.alpha_slider(judged.judge, judged.lowest_rate, width=170)

if study.is_shipped and study.name in slow_work.quick_studies() and not has_features(study):
    if shared_jobs.job_of(study) is None:
        slow_work.start(study)
    # Why a run failed is told once, beside the offer to run it again.
    if step == "fix" and not shared_jobs.is_idle(study) and shared_jobs.is_running(study):
        st.caption("The network is run once over this study's rows, to find their features.")
        step = ""

if step == "compare":
    comparing.show_comparison(judged)
elif step == "fix":
    trial = Trial(judged)
    left, right = (column.container(gap="xsmall") for column in st.columns([55, 45], gap="medium"))
    with left:
        show_groups(judged, trial.marks)
        picture_help(study, judged.sets)
    with right:
        fixing.marks_bar(trial)
        fixing.features_offer(trial)
        with st.spinner("Trying the remedies"):
            fixing.ranking(trial)
        with st.spinner("Judging the test rows"):
            fixing.proof(trial)
        apply_controls(trial)
        fixing.reasons(trial)
        fixing.untried(trial)
studies.caveats(study)
