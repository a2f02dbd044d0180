"""Buttons that export some rows. Nothing is made until one is pressed."""

from dataclasses import replace
from functools import partial
from urllib.parse import urlencode

import pandas as pd
import streamlit as st

from ood_core.base.table_files import csv_bytes, parquet_bytes
from ood_core.study.study import Study
from ood_core.workflows.export import export
from ood_ui import url
from ood_ui.study.feature_map import overview
from ood_ui.study.report import Excerpt, html_report
from ood_ui.study.view import View
from ood_ui.uploads.study_zips import pack
from ood_ui.widgets.canvas import Panel
from ood_ui.widgets.download_button import download_button


def _table(excerpt: Excerpt) -> pd.DataFrame:
    table = export(excerpt.judged.study, excerpt.judged.asked, excerpt.rows)
    if excerpt.after is not None:
        place, after = (
            list(table).index("verdict") + 1,
            excerpt.after.reindex(excerpt.rows).to_numpy(),
        )
        table.insert(place, "verdict_after", after, allow_duplicates=True)
    return table


def takeaway(view: View, excerpt: Excerpt, beside: Panel | None) -> None:
    """The report has the map `beside` the rows, or else one on which they stand out."""
    judged, rows = excerpt.judged, excerpt.rows
    with st.popover("Export", icon=":material/download:", key="export", on_change="rerun"):
        if not st.session_state["export"]:
            return
        address = f"{st.context.url}?{urlencode(url.current())}"
        if beside is None:
            view = replace(view, judged=judged, colouring="verdict", hide=())
        panel = beside or overview(view, rows)
        table = partial(_table, excerpt)
        files = {
            "CSV": ("csv", lambda: csv_bytes(table())),
            "Parquet": ("parquet", lambda: parquet_bytes(table())),
            "HTML report": ("html", lambda: html_report(view, panel, excerpt, address).encode()),
        }
        st.caption(f"All {len(rows):,} rows, in this order, with their ids and every score.")
        for label, (suffix, make) in files.items():
            st.download_button(label, make, f"{judged.name}-rows.{suffix}", on_click="ignore")


def study_download(name: str, study: Study) -> None:
    zipped = partial(pack, study, name)
    download_button("Download the study", zipped, f"{name}.zip", key=f"download.{name}")
