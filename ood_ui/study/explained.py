"""One row's explanation, as HTML. Every piece of text passes through `escape`."""

import math
from collections.abc import Mapping
from html import escape
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ood_core.analysis.reasons import Evidence, Explanation, explain_row
from ood_core.base.stats.rates import percent
from ood_core.detectors.indicators import Uncertainty
from ood_core.inputs.parts import STYLE
from ood_core.inputs.pictures.lookup import has_picture
from ood_core.rows.roles import Role
from ood_core.study.study import Study
from ood_ui import palette, url
from ood_ui.study import row_parts
from ood_ui.study.cards import kept_words, metadata_of, rival_words, row_title
from ood_ui.study.judged_sets import Listing
from ood_ui.study.row_parts import Tracing
from ood_ui.text import shortened
from ood_ui.widgets.served import study_address

MOST_PARTS = 4  # of each kind
_CSS = Path(__file__).with_name("explained.css").read_text(encoding="utf-8")


def _neighbouring_sentences(study: Study, explanation: Explanation) -> str:
    lines = "".join(
        f"<li><bdi>{escape(shortened(study.sentence(row, train=True), 200))}</bdi> "
        f"<small>{escape(label)}, {distance:.1f}×</small></li>"
        for row, label, distance in explanation.neighbours
    )
    heading = "Nearest training sentences, in multiples of the usual distance"
    return f'<h3>{heading}</h3><ol class="sentences">{lines}</ol>'


def _neighbours(study: Study, explanation: Explanation) -> str:
    if study.has_sentences:
        return _neighbouring_sentences(study, explanation)
    figures = []
    for row, label, distance in explanation.neighbours:
        source = f"{study_address(study)}/pictures/{row}?train"
        image = f'<img src="{source}" alt="">' if has_picture(study, row, train=True) else ""
        row_id = study.train_rows["id"].iat[row]
        hint = escape(f"{label}, id {row_id}, at {distance:.1f} times the usual distance")
        face = image or f"<b>{distance:.1f}×</b>"
        figures.append(f'<figure title="{hint}">{face}<span>{escape(label)}</span></figure>')
    kind = "pictures" if "<img" in figures[0] else "rows, in multiples of the usual distance"
    return f'<h3>Nearest training {kind}</h3><div class="neighbours">{"".join(figures)}</div>'


def _metadata(own: Mapping[str, str]) -> str:
    pairs = (f"<div><dt>{escape(name)}</dt><dd>{escape(own[name])}</dd></div>" for name in own)
    return f'<dl tabindex="0" aria-label="Metadata">{"".join(pairs)}</dl>' if own else ""


def summary(
    study: Study,
    explanation: Explanation,
    title: str,
    picture: str,
    origin: str,
    more: str = "",
    own: Mapping[str, str] = {},
    quoted: str = "",
    tracing: Tracing | None = None,
    aside: DeltaGenerator | None = None,
) -> None:
    """The input is at the address `picture`, or is `quoted`. `own` is its metadata.

    Its neighbours follow it, unless they go `aside`.
    """
    sentence = f"{explanation.sentence} {more}".strip()
    source = escape(picture)
    image = f'<a href="{source}" target="_blank"><img src="{source}" alt="The input"></a>'
    quote = f'<blockquote dir="auto" tabindex="0">{escape(quoted)}</blockquote>' if quoted else ""
    st.html(f"<style>{STYLE}{_CSS}</style>")

    def lead(parts: str) -> str:
        return (
            f'<div class="explained"><div class="lead"><h2>{escape(title)}</h2>'
            f'{image if picture else ""}{quote}{parts}<p class="sentence">{escape(sentence)}</p>'
            "</div></div>"
        )

    row_parts.show(study, explanation, tracing, lead)
    (aside or st).html(
        f'<div class="explained">{_metadata(own)}{_neighbours(study, explanation)}'
        f'<p class="fine">{escape(origin)}</p></div>'
    )


def _line(title: str, kind: Uncertainty, reading: str, is_bold: bool, **percents: float) -> str:
    """`percents` place the bar's `start`, its `end` and its `tick`."""
    places = "".join(f";--{name}:{at:.1f}%" for name, at in percents.items())
    return (
        f'<div class="line{" fires" * is_bold}"><span>{escape(title)}</span>'
        f'<i class="bar" style="--colour:{palette.OF_UNCERTAINTY[kind].css}{places}"></i>'
        f"<span>{reading}</span></div>"
    )


def _bar(evidence: Evidence, smallest: float) -> str:
    end, tick = (
        100 * math.log(max(p, smallest), smallest) for p in (evidence.p, evidence.threshold)
    )
    reading = percent(evidence.p) + " fires" * evidence.fires
    return _line(evidence.title, evidence.uncertainty, reading, evidence.fires, end=end, tick=tick)


def _evidence(explanation: Explanation, kind: Uncertainty, smallest: float) -> str:
    """Those that can flag the row, and a combination's few that find it strangest, come first."""
    own = sorted((e for e in explanation.evidence if e.uncertainty is kind), key=lambda e: e.p)
    first = [each for each in own if each.decides]
    first += [each for each in own if each.consulted and not each.decides][:MOST_PARTS]
    others = [each for each in own if each not in first]
    more = (
        f"<details><summary>{len(others)} more</summary>"
        f"{''.join(_bar(each, smallest) for each in others)}</details>"
    )
    heading = f"p-values of the {kind.short} indicators"
    bars = "".join(_bar(each, smallest) for each in first)
    bars = bars if own else '<p class="fine">This study has none.</p>'
    return f"<div><h3>{heading}</h3>{bars}{more if others else ''}</div>"


def _shares(explanation: Explanation) -> str:
    """Of a combination that the judge consults, the largest few."""
    by_size = sorted(explanation.shares, key=lambda share: -abs(share.amount))
    if not (shares := [share for share in by_size[: 2 * MOST_PARTS] if share.amount]):
        return ""
    widest = abs(shares[0].amount)
    lines = []
    for title, kind, amount in sorted(shares, key=lambda share: -share.amount):
        start, end = sorted((50, 50 + 50 * amount / widest))
        name, reading = f"{title} ({kind.short})", f"{amount:+.2f}"
        lines.append(_line(name, kind, reading, True, start=start, end=end, tick=50))
    heading = "What weighs most in the judge's score"
    return f"<div><h3>{heading}</h3>{''.join(lines)}</div>"


def details(study: Study, explanation: Explanation) -> None:
    smallest = 1 / study.calibration.scale.steps
    keenest = explanation.keenest
    note = (
        f"It takes a false-alarm rate of {percent(explanation.p)} for {explanation.judge_name} to "
        f"flag this one. The keenest of all {len(explanation.evidence)} indicators is "
        f"{keenest.title}, at {percent(keenest.p)}, and {percent(explanation.p_of_any)} of iD rows "
        "have one as keen. A p-value is the share of iD rows that score at least as high; the "
        "longer the bar, the smaller it is, and the tick is the threshold."
    )
    note += (
        " The heat maps and tints come from making each part ordinary in turn, and scoring the row "
        "again by the judge's EU and AU indicators."
    )
    if explanation.judge.detector == "together":
        note += " Indicators together share the false-alarm rate, so each one's is stricter."
    if explanation.judge.per:
        note += f" The ticks are those of this row's {explanation.judge.per}."
    if is_weighed := any(each.consulted and not each.decides for each in explanation.evidence):
        note += (
            " The judge weighs its indicators in one score, so one of them can pass its tick, or "
            "even subtract, without deciding the verdict."
        )
    parts = [
        *(_evidence(explanation, kind, smallest) for kind in Uncertainty),
        _shares(explanation) if is_weighed else "",
    ]
    st.expander("What each indicator says of this one", key="evidence").html(
        f'<div class="explained"><div class="parts">{"".join(parts)}</div>'
        f'<p class="fine">{escape(note)}</p></div>'
    )


def row_summary(listing: Listing, row: int, projection: str = "") -> Explanation:
    """By the detectors that the list is about."""
    judged = listing.judged
    study, table = judged.study, judged.study.rows
    explanation = explain_row(study, judged.asked, row)
    role = Role(study.roles[row])
    origin = [
        f"Id {table['id'].iat[row]}, from {table['picture'].iat[row] or study.set_of(row).source}.",
        "" if role is Role.TEST else f"It is a {role.public} row, and counts in no figure.",
        kept_words(study, row, projection),
    ]
    picture = f"{study_address(study)}/pictures/{row}?full" if has_picture(study, row) else ""
    title, fine = row_title(study, row), " ".join(filter(None, origin))
    more = rival_words(judged, listing.rival, row)
    own, tracing = metadata_of(study, row), row_parts.of_row(study, explanation, row)
    summary(study, explanation, title, picture, fine, more, own, study.sentence(row), tracing)
    url.run_script("show_row.js", row=row)
    return explanation
