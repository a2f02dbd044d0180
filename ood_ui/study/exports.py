"""What a visitor takes away: rows as a table or as one file of HTML, a study, or a pack."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import streamlit as st

from ood_core.base.jobs import Job, Pool
from ood_core.base.progress import Progress
from ood_core.base.table_files import csv_bytes, parquet_bytes
from ood_core.inputs.pictures.lookup import picture
from ood_core.inputs.registry import is_table, live_objects
from ood_core.judging.judge import NO_COLUMN, Judge
from ood_core.shipped.kinds import ships_without_weights
from ood_core.study.cache import per_study
from ood_core.study.study import Study
from ood_core.workflows.export import export
from ood_core.workflows.report.parts import Example, embedded, rendered, with_parts
from ood_core.workflows.report.summary import summary_page
from ood_ui import url
from ood_ui.hosting import Hosting
from ood_ui.study import studies
from ood_ui.study.cards import after_words, metadata_of, rival_words
from ood_ui.study.colourings import OF_COLUMN
from ood_ui.study.feature_map import colours_caption, map_caption, overview, panels_of
from ood_ui.study.judged_sets import Listing
from ood_ui.study.sharing import is_host
from ood_ui.study.small_multiples import columns_for
from ood_ui.study.view import TITLES, View
from ood_ui.text import command_line, plain
from ood_ui.uploads.study_zips import pack
from ood_ui.widgets.canvas import Panel, Rows
from ood_ui.widgets.canvas.mounting import standalone
from ood_ui.widgets.presets import download_button, progress_of, show_error

MOST_ROWS = 120
MOST_TRACED = 6  # each takes about a hundred passes of the network
MOST_THUMBNAILS = 350  # as in the canvas's overlay.js


def _zoomed_rows(view: View, panel: Panel) -> list[int]:
    """The rows in view, if they are few enough to turn into pictures."""
    if not (panel.zoom and panel.bounds):
        return []
    layer, (x, y, scale), (left, right, bottom, top) = panel.layers[0], panel.zoom, panel.bounds
    reach = np.array([right - left, top - bottom]) / (2 * scale)
    seen = (np.abs(layer.xy - (x, y)) <= reach).all(axis=1)
    seen &= ~np.isin(layer.styles_at(view.judged.verdicts.limit), layer.hidden)
    return view.judged.rows[seen].tolist() if seen.sum() <= MOST_THUMBNAILS else []


def _map(view: View, panel: Panel) -> str:
    """With its pictures inside it, in place of their addresses."""
    judged, study = view.judged, view.judged.study
    zoomed = _zoomed_rows(view, panel)
    pictures = {row: found for row in zoomed if (found := embedded(picture(study, row)))}
    layer = replace(panel.layers[0], rows=Rows("", judged.rows, "", bool(pictures), pictures))
    pins = [
        pin if pin.row is None else pin._replace(picture=embedded(picture(study, pin.row)))
        for pin in panel.pins
    ]
    panels = panels_of(view, replace(panel, layers=[layer, *panel.layers[1:]], pins=pins))
    columns = columns_for(len(panels))
    return standalone(panels, columns, 520 if columns == 1 else 300, judged.threshold)


def _shown_columns(view: View) -> set[str | None]:
    """Those that the map is coloured, filtered or judged by. Any other may be private."""
    judged = view.judged
    coloured = view.colouring.removeprefix(OF_COLUMN) if OF_COLUMN in view.colouring else None
    return {coloured, judged.where.column if judged.where else None, judged.judge.per}


def _example(listing: Listing, row: int, columns: set[str | None]) -> Example:
    judged, study = listing.judged, listing.judged.study
    example = Example.of(study, judged.asked, row)
    words = f"{example.words} {rival_words(judged, listing.rival, row)}"
    if listing.after is not None:
        words = f"Before: {words} After: {after_words(study, row, listing.after)}."
    cells = {name: cell for name, cell in metadata_of(study, row).items() if name in columns}
    return replace(example, words=words, cells=cells)


def html_report(view: View, panel: Panel, listing: Listing, address: str) -> str:
    judged, study, rows = view.about, view.judged.study, listing.rows[:MOST_ROWS]
    rates = {name: replace(judged.outcomes, sets=(name,)).missed_rate for name in judged.sets}
    faded = "" if panel.layers[0].selected is None else " Rows that were not selected are faded."
    examples = [_example(listing, row, _shown_columns(view)) for row in rows]
    traced = [] if is_table(study) else rows[:MOST_TRACED].tolist()  # a table's parts are its cells
    return rendered(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8"),
        study=study,
        summary=" ".join([judged.summary, *judged.method, *study.caveats]),
        sets=[(study.set_info(name).title, rate) for name, rate in rates.items()],
        projection=TITLES[view.projection],
        map=_map(view, panel),
        caption=f"{colours_caption(view)} {map_caption(view)}{faded}",
        listing=listing,
        examples=with_parts(study, listing.judged.asked, traced, examples),
        address=address,
    )


@per_study
def _summary(study: Study, judge: Judge, damaged: object) -> str:
    """`stress` may come later, and leaves the study's build as it is."""
    return summary_page(study, judge)


def summary_button(name: str, study: Study, judge: Judge, key: str | None = None) -> None:
    st.download_button(
        "One page to hand on",
        lambda: _summary(study, judge, study.damaged).encode(),
        f"{name}-report.html",
        key=key,
        help="What was tested, the judge's rates, and the worst blind spots and slices, with some "
        "of their rows. It needs no app, and prints well.",
        icon=":material/description:",
        on_click="ignore",
    )


def _table(listing: Listing) -> pd.DataFrame:
    table = export(listing.judged.study, listing.judged.asked, listing.rows)
    if listing.after is not None:
        for name, column in listing.after.loc[listing.rows].items():
            if name in table:
                place = list(table).index(name) + 1
                table.insert(place, f"{name}_after", column.to_numpy(), allow_duplicates=True)
    return table


def takeaway(view: View, listing: Listing, beside: Panel | None) -> None:
    """The report has the map `beside` the rows, or else one on which they stand out."""
    judged, rows = listing.judged, listing.rows
    with st.popover("Export", icon=":material/download:", key="export", on_change="rerun"):
        if not st.session_state["export"]:
            return
        address = f"{st.context.url}?{urlencode(url.current())}"
        if beside is None:
            view = replace(view, judged=judged, colouring="verdict", hide=())
        panel = beside or overview(view, rows)
        table = partial(_table, listing)
        files = {
            "CSV": ("csv", lambda: csv_bytes(table())),
            "Parquet": ("parquet", lambda: parquet_bytes(table())),
            "HTML report": ("html", lambda: html_report(view, panel, listing, address).encode()),
        }
        st.caption(f"All {len(rows):,} rows, in this order, with their ids and every score.")
        for label, (suffix, make) in files.items():
            st.download_button(label, make, f"{judged.name}-rows.{suffix}", on_click="ignore")
        st.caption("Or the whole study, in brief:")
        summary_button(judged.name, judged.study, judged.asked, "export.summary")


def study_download(name: str, study: Study) -> None:
    zipped = partial(pack, study, name)
    download_button("Download the study", zipped, f"{name}.zip", key=f"download.{name}")


_POOL = Pool(1)


def packed(
    folder: Path, trusted: bool, judge: Judge, progress: Progress
) -> tuple[bytes, list[str]]:
    """The file, and the lines of its card."""
    from ood_core.workflows.pack.contents import card_lines
    from ood_core.workflows.pack.entry import pack

    with TemporaryDirectory() as scratch:
        path = Path(scratch, "detector.ood")
        card = pack(Study(folder, trusted), path, judge, progress=progress)
        return path.read_bytes(), list(card_lines(card))


def _may_pack(name: str, study: Study) -> bool:
    """A pack holds the study's network, and takes a while to make."""
    is_theirs = name in studies.uploads() or (is_host() and not Hosting.current().read_only)
    lacks_network = live_objects(study) and not is_table(study)
    return is_theirs and not (lacks_network or ships_without_weights(study))


def pack_button(name: str, study: Study, judge: Judge) -> None:
    if not _may_pack(name, study):
        return
    own, order = study.manifest.judge, (study.folder, study.manifest.build, judge)
    if replace(judge, alpha=own.alpha, per=own.per) == own:  # nobody asked for it by name
        judge = Judge(alpha=judge.alpha, per=judge.per or NO_COLUMN)

    def start() -> None:
        st.session_state["pack"] = order, _POOL.start(packed, study.folder, study.trusted, judge)

    made_for, job = st.session_state.get("pack", (None, None))
    if made_for != order or job.status.error:
        st.button(
            "Make a pack",
            icon=":material/deployed_code:",
            help="One file that gives these verdicts on new rows, without PyTorch or the study.",
            on_click=start,
        )
    if made_for == order:
        _show_pack(name, job)


def _show_pack(name: str, job: Job) -> None:
    if not job.ended.is_set():
        progress_of(job, job.cancel)
    elif job.status.error:
        show_error(job.status.error)
    else:
        content, card = job.status.result
        download_button("Download the pack", content, f"{name}.ood")
        line = ["ood-explorer", "score", f"./{name}.ood", "NEW_ROWS", "--out", "verdicts.csv"]
        st.code(command_line(line), None, wrap_lines=True)
        st.caption("  \n".join(map(plain, card)))
