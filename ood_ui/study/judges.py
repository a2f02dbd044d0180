"""A judge in a URL, and the controls that choose it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Protocol, TypeVar

import streamlit as st

from ood_core.analysis.failing import failing_state
from ood_core.base.stats.rates import percent
from ood_core.detectors.indicators import PAPER_FOUR
from ood_core.judging.judge import CLASS, MODES, NO_COLUMN, SELF_CHOOSING, Judge
from ood_core.study.cuts import given_columns
from ood_core.study.study import Study
from ood_ui import url
from ood_ui.text import plain

Value = TypeVar("Value")
ALPHAS = (0.001, 0.002, 0.005, *(whole / 100 for whole in range(1, 51)))
WEIGHTS = {
    "all": "all the OOD sets",
    "own": "the first chosen set",
    "others": "every set but the first chosen",
    "fgsm": "FGSM proxies",
}


class Reader(Protocol):
    def __call__(self, name: str, parse: Callable[[str], Value], default: Value) -> Value: ...


def strictly(parameters: Mapping[str, str]) -> Reader:
    """Like `url.read` for parameters held elsewhere, but a bad one raises."""

    def read(name: str, parse: Callable[[str], Value], default: Value) -> Value:
        return parse(parameters[name]) if name in parameters else default

    return read


def read_judge(study: Study, ood_set: str | None = None, read: Reader = url.read) -> Judge:
    """`ood_set` is the one that weights fitted on `own` or `others` refer to."""
    saved = study.manifest.judge
    recorded = replace(
        study.ranked.resolved(replace(saved, detector="together")), detector=saved.detector
    )
    known = url.one_of(study.detectors)

    def one_of_columns(text: str) -> str | None:
        if text == NO_COLUMN:
            return None
        study.column(text)  # refuses one that the study lacks
        return text

    judge = Judge(
        read("judge", url.one_of(judge_keys(study)), recorded.detector),
        read("alpha", lambda text: url.bounded(text, 1e-6, 1 - 1e-6), recorded.alpha),
        read("indicators", lambda text: tuple(map(known, text.split(","))), recorded.indicators),
        per=read("per", one_of_columns, saved.per),
    )

    def fitted(text: str) -> Judge:
        scored = ood_set if url.one_of(WEIGHTS)(text) in ("own", "others") else None
        if not set(study.ranked.members(judge)) & set(study.ranked.combinations):
            return judge
        weighted = replace(judge, fitted_on=text, ood_set=scored)
        study.ranked.consulted(weighted)  # refuses weights that the study lacks
        return weighted

    return judge if read("fitted_on", str, "") == "none" else read("fitted_on", fitted, judge)


def judge_parameters(judge: Judge) -> dict[str, str]:
    return {
        "judge": judge.detector,
        "alpha": str(judge.alpha),
        "indicators": ",".join(judge.indicators),
        "fitted_on": judge.fitted_on,
        "per": judge.per or NO_COLUMN,
    }


def detector_title(study: Study, key: str) -> str:
    title, state = study.ranked.title_and_kind(key), failing_state(study, key)
    return f"{title}: {state}" if state else title


def detector_titles(study: Study, keys: Iterable[str]) -> dict[str, str]:
    return {key: detector_title(study, key) for key in keys}


def detector_keys(study: Study) -> list[str]:
    """Those that choose themselves come first, and then the paper's."""
    first = [
        *study.self_choosing,
        *(key for key in ("ensemble", *PAPER_FOUR) if key in study.detectors),
    ]
    return list(
        dict.fromkeys([*first, *study.detectors[len(study.ranked.indicators) :], *study.detectors])
    )


def judge_keys(study: Study) -> list[str]:
    return [*MODES, *detector_keys(study)]


def _any(key: str) -> bool:
    return True


def judge_picker(study: Study, judge: Judge, usable: Callable[[str], bool] = _any) -> None:
    keys = [*reversed(study.self_choosing), *judge_keys(study)]
    titles = detector_titles(study, (key for key in keys if key in MODES or usable(key)))
    if set(judge.indicators) == set(PAPER_FOUR):
        titles["together"] = "The paper's four"
    st.selectbox(
        "Judge",
        width=200,
        help="A judge is a detector at a false-alarm rate. An OOD that it does not flag is "
        "*missed*. The *best judge* weighs many indicators in one score. The *best pair* is one EU "
        "and one AU indicator. *Together*, indicators share the false-alarm rate. *Each alone*, "
        "their false alarms add up.",
        **url.options("judge", titles, judge.detector, start=None),
    )


def alpha_slider(judge: Judge, lowest: float, width: int = 220) -> None:
    """It stops at the `lowest` rate that can be met."""
    st.select_slider(
        "False-alarm rate",
        sorted({*(alpha for alpha in ALPHAS if alpha >= lowest), judge.alpha, ALPHAS[-1]}),
        format_func=percent,
        width=width,
        help="The share of iD inputs that may be flagged by mistake.",
        **url.bound("alpha", judge.alpha, start=None),
    )


def per_picker(study: Study, judge: Judge) -> None:
    titles = {NO_COLUMN: "One for all rows", CLASS: "Per predicted class"}
    # A column is found in any letter case, so a capital tells the user's `class` from ours.
    own = [name.capitalize() if name in titles else name for name in given_columns(study)]
    chosen = judge.per or NO_COLUMN
    offered = [NO_COLUMN, *[CLASS] * study.has_classes, *own, chosen]
    st.selectbox(
        "Threshold",
        width=190,
        help="One threshold gives some classes far more false alarms than others. Calibrated "
        "apart, each predicted class, or each value of a column, gets the rate that you ask for.",
        **url.options("per", {name: titles.get(name, f"Per {name}") for name in offered}, chosen),
    )


def indicator_picker(
    study: Study,
    judge: Judge,
    ood_set: str | None,
    usable: Callable[[str], bool] = _any,
    with_per: bool = True,
) -> None:
    """It shows the judge's members, and to change them makes them judge together."""
    title, judge = SELF_CHOOSING.get(judge.detector), study.ranked.resolved(judge)
    members = study.ranked.members(judge)

    def choose(kept: list[str], new: list[str]) -> None:
        if kept or new:  # a judge needs at least one
            mode = judge.detector if judge.detector in MODES else "together"
            url.write(judge=mode, indicators=",".join([*new, *kept]), start=None)

    papers = [key for key in members if key in PAPER_FOUR]
    more = [key for key in members if key not in PAPER_FOUR]
    with st.popover("Indicators", icon=":material/tune:", key="indicator-picker"):
        st.caption(
            "An **EU** (epistemic) indicator asks whether an input is far from the training data. "
            "An **AU** (aleatoric) one asks whether its class is ambiguous. A verdict says which "
            "kind fired, not what the input is: an AU one often catches a never-seen class."
        )
        st.pills(
            "The paper's four",
            [key for key in PAPER_FOUR if key in study.ranked.indicators],
            selection_mode="multi",
            format_func=lambda key: detector_title(study, key),
            **url.control("papers", papers, lambda new: choose(more, new)),
        )
        st.multiselect(
            "More",
            [key for key in study.detectors if key not in PAPER_FOUR and usable(key)],
            format_func=lambda key: detector_title(study, key),
            **url.control("more", more, lambda new: choose(new, papers)),
        )
        if title:
            st.caption(plain(f"The {title.lower()} here is {study.ranked.judge_name(judge)}."))
        fits = [f.info for f in study.fits if f.info.detector == judge.detector]
        offered = {
            f.fitted_on: WEIGHTS.get(f.fitted_on, "") for f in fits if f.ood_set in (None, ood_set)
        }
        if len(offered) > 1:
            label = "Its weights are fitted on held-out rows of"
            st.radio(label, **url.options("fitted_on", offered, judge.fitted_on))
        if with_per:
            per_picker(study, judge)
