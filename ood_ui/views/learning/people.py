"""Lesson 6: where people disagree about real pictures, which indicators notice?"""

from typing import ClassVar

import streamlit as st

from ood_core.base.stats.rates import Rate
from ood_core.detectors.indicators import INDICATORS, Uncertainty
from ood_core.inputs.parts import STYLE
from ood_core.study.study import named_studies
from ood_core.teaching.lessons.one_picture import STUDY, one_picture
from ood_core.teaching.lessons.people import (
    AGREEMENT,
    ALPHA,
    KEYS,
    HardPictures,
    confusable,
    disputed,
)
from ood_ui import navigation, palette, url
from ood_ui.study import studies
from ood_ui.text import with_and
from ood_ui.views.learning import charts, drawing
from ood_ui.views.learning.base import (
    Facts,
    Lesson,
    Outcome,
    indicator_name,
    indicator_switches,
    prose,
    read_indicators,
)
from ood_ui.widgets.served import study_address

SHOWN = 8
PAGES = 100
A_TIE = 2  # points of AUROC


def _hard_pictures() -> HardPictures:
    named = named_studies()
    by_votes = disputed(studies.shared_study(named["cifar10"])) if "cifar10" in named else None
    return by_votes or confusable(studies.shared_study(named["fashion"]))


class People(Lesson):
    topic = "Pictures"
    text = prose("people")
    plots: ClassVar = {"scene": "Scene", "chart": "Chart", "postscript": "One picture"}
    scene_share = 0.52

    def __init__(self, trying: bool) -> None:
        super().__init__(trying)
        self.pictures = _hard_pictures()
        self.text = prose("confusable", "people") if self.pictures.pair else prose("people")
        self.finish = {"on": "~".join(KEYS)}
        self.on = read_indicators(KEYS, ()) if trying else ()
        self.is_done = {INDICATORS[key].facts.uncertainty for key in self.on} == set(Uncertainty)
        self.page = url.integer("pictures", 0, PAGES - 1, 0)

    def setting(self) -> Facts:
        hard, pair = Rate.of(self.pictures.hard), self.pictures.pair
        return {"hard": hard, "pair": pair, "agreement": AGREEMENT, "alpha": ALPHA}

    def _card(self, at: int) -> str:
        pictures, study = self.pictures, self.pictures.study
        row = pictures.rows[at]
        if pictures.votes is None:
            lines = [study.classes[study.true_classes[row]]]
        else:
            votes = pictures.votes[at]
            lines = [f"{votes[c]} {study.classes[c]}" for c in (-votes).argsort(kind="stable")[:2]]
        source, flagged_by = (
            f"{study_address(study)}/pictures/{row}",
            (k for k in self.on if pictures.flagged[k][at]),
        )
        return drawing.card(source, "A picture that is hard to label", lines, flagged_by)

    def scene(self, height: str) -> None:
        what = "their classes" if self.pictures.pair else "the two commonest votes"
        flags = "; a badge says which kind flags it" if self.on else ""
        cards = [*map(self._card, self.pictures.examples(SHOWN, self.page))]
        drawing.rows_of_cards(
            {f"<b>{SHOWN} drawn by chance</b>, with {what}{flags}": cards}, "large"
        )
        st.button(
            "Other pictures",
            icon=":material/refresh:",
            type="tertiary",
            on_click=lambda: url.write(pictures=(self.page + 1) % PAGES),
        )

    def chart(self, height: int) -> None:
        notices = {notice.key: notice for notice in self.pictures.notices}
        tried = [notices[key] if self.solved or key in self.on else None for key in KEYS]
        names = [
            indicator_name(key) + " (fails)" * (self.solved and notices[key].fails) for key in KEYS
        ]
        # The question is about the best of each kind, so those two stand out once it is answered.
        best = [self.pictures.of_kind(kind)[0].key for kind in Uncertainty] * self.solved
        looks = {
            "color": [palette.OF_UNCERTAINTY[notices[key].uncertainty].now for key in KEYS],
            "opacity": [1 if key in (best or self.on) else 0.45 for key in KEYS],
        }
        names = [
            f"<b>Best: {name}</b>" if key in best else name
            for key, name in zip(KEYS, names, strict=True)
        ]
        aurocs = [notice.auroc if notice else None for notice in tried]
        charts.auroc_bars(names, aurocs, looks, height, len(KEYS))

    def postscript(self) -> None:
        reason, rivals = one_picture(studies.shared_study(named_studies()[STUDY]))
        is_lit = not navigation.presenting() or url.is_on("lit")  # a room is asked first
        lead = self.text.say("One picture", rivals=[*rivals])
        st.markdown(f"{lead} {self.text.say('There' if is_lit else 'Where')}")
        means = (drawing.card(it, name, [f"the mean “{name}”"]) for name, it in rivals.items())
        st.html(f"<style>{STYLE}</style>")
        st.html(
            f'<div class="one-picture parts-of">{reason.cut.html(reason.layers if is_lit else {})}'
            f'<div class="maps">{"".join(means)}</div></div>'
        )
        if not is_lit:
            st.button("Show where", type="primary", on_click=lambda: url.write(lit=1))

    def controls(self) -> None:
        indicator_switches(KEYS, self.on)

    def reading(self) -> Facts | None:
        best = next((notice for notice in self.pictures.notices if notice.key in self.on), None)
        return {"notice": best} if best else None

    @classmethod
    def outcome(cls, seed: int) -> Outcome:
        pictures, kinds = _hard_pictures(), (Uncertainty.ALEATORIC, Uncertainty.EPISTEMIC)
        best_au, best_eu = (pictures.of_kind(kind)[0] for kind in kinds)
        au, eu = (pictures.mean_auroc(kind) for kind in kinds)
        failing = with_and([each.title for each in pictures.notices if each.fails])
        facts: Facts = {"au": au, "eu": eu, "best_au": best_au, "best_eu": best_eu}
        facts["left_out"] = cls.text.say("Left out", failing=failing) if failing else ""
        lead = best_au.auroc - best_eu.auroc
        return Outcome(cls.options()[2 if abs(lead) < A_TIE else lead < 0], facts)
