"""The baseline: the feature map as a plain `st.plotly_chart`, with the same core behind it."""

import os

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from ood_core import Judge, open_study
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.view import View

st.set_page_config(layout="wide")
study = st.cache_resource(open_study)(os.environ["OOD_EXPLORER_STUDIES"])
percent = st.slider("False-alarm rate", 1, 50, 5)
judged = JudgedSets("", study, tuple(study.ood_sets), Judge("together", percent / 100))
layer = View(judged, "pca", "verdict", "", ()).layer
styled = layer.styles_at(judged.verdicts.limit)

traces, members = [], []
for number, style in enumerate(layer.styles):
    if len(own := np.flatnonzero(styled == number)):
        x, y = layer.xy[own].T
        marker = {"color": style.colour.light, "size": 4}
        name = f"{style.label}: {len(own):,}"
        traces.append(go.Scattergl(x=x, y=y, mode="markers", marker=marker, name=name))
        members.append(judged.rows[own])
figure = go.Figure(traces, {"dragmode": "lasso", "meta": percent, "height": 450})
chosen = st.plotly_chart(figure, on_select="rerun", key="map")["selection"]["points"]
rows = [members[point["curve_number"]][point["point_index"]] for point in chosen]
st.text(f"{len(rows):,} rows selected: {', '.join(study.rows['id'].take(rows[:28]))}")
