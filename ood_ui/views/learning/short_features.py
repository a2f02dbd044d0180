"""Lesson 8: a textbook detector is at chance. Why, and what cures it?"""

from typing import ClassVar

import numpy as np

from ood_core.analysis.failing import failure
from ood_core.base.arrays import Floats
from ood_core.base.folders import SHIPPED_STUDIES
from ood_core.study.study import Study
from ood_core.teaching.lessons import short_features
from ood_core.teaching.lessons.short_features import ALPHA, CURE, PLAIN, REMEDIES, clues, trial
from ood_ui import palette
from ood_ui.study import studies
from ood_ui.views.learning import charts
from ood_ui.views.learning.base import Facts, Lesson, Outcome, prose
from ood_ui.widgets.canvas import Axis, Bounds, Layer, Line, Panel, Style, canvas
from ood_ui.widgets.presets import switch

CLUES = {"set": "Set", "confidence": "Confidence", "length": "Length"}
NAMES = dict(
    zip(REMEDIES, ("None", "One Gaussian", "Earlier layer", "Relative", "Length one"), strict=True)
)
CURED = 80  # AUROC
STYLES = [
    Style("CIFAR-10 (iD)", palette.FALSE_ALARM, "circle", 1.8, 0.6),
    Style("OODs", palette.MISSED, "cross", 2.0, 0.5, level=0),
]


def _study() -> Study:
    return studies.shared_study(SHIPPED_STUDIES / short_features.STUDY)


class ShortFeatures(Lesson):
    topic = "A failure"
    text = prose("short_features")
    plots: ClassVar = {"scene": "Scores", "chart": "Remedies"}

    def __init__(self, trying: bool) -> None:
        super().__init__(trying)
        self.finish = {"clue": "length", "remedy": CURE}
        self.clue = self.choice("clue", CLUES, "set")
        self.remedy = self.choice("remedy", REMEDIES, PLAIN)
        self.study = _study()
        self.is_done = trial(self.study, self.remedy).auroc >= CURED

    def setting(self) -> Facts:
        return {"accuracy": self.study.accuracy, "plain": trial(self.study, PLAIN), "alpha": ALPHA}

    def scene(self, height: str) -> None:
        found = clues(self.study)
        across: Floats
        if self.clue == "set":
            across = found.outside + np.random.default_rng(0).uniform(-0.4, 0.4, len(found.outside))
            axis = Axis("", [(0, "iD"), (1, "OOD")])
        else:
            across = found.lengths if self.clue == "length" else found.sureness
            title = "Length of the features" if self.clue == "length" else "Confidence (log-odds)"
            step = max(1, round(float(np.ptp(across)) / 5))
            axis = Axis(title, [(at, str(at)) for at in range(0, int(across.max()) + 1, step)])
        share = 100 * (1 - self.study.p_values(self.remedy)[found.rows])
        left, right, limit = float(across.min()), float(across.max()), 100 * (1 - ALPHA)
        up = Axis("Score, as a percentile of iD", [(at, str(at)) for at in (0, 50, 95)])
        points = np.column_stack([across, share])
        panel = Panel(
            [Layer(points, STYLES, found.outside.astype(int), legend=True)],
            title=self.study.ranked.title(self.remedy),
            subtitle="flagged above the line",
            alt="The score of each iD and OOD picture, against a clue.",
            bounds=Bounds(left, right, -2, 102),
            to_scale=False,
            lines=[Line([(left, limit), (right, limit)], dashed=True)],
            axes=(axis, up),
        )
        canvas("scene", [panel], height=height)

    def chart(self, height: int) -> None:
        shown = REMEDIES if self.solved else (PLAIN, self.remedy)
        aurocs = [trial(self.study, key).auroc if key in shown else None for key in REMEDIES]
        # Before the prediction, the remedies' names would give the cause away.
        names = [*NAMES.values()] if self.trying else ["Mahalanobis"]
        opacities = [1 if key == self.remedy else 0.45 for key in REMEDIES]
        looks = {"color": palette.EU.now, "opacity": opacities}
        charts.auroc_bars(names, aurocs[: len(names)], looks, height, len(REMEDIES))

    def controls(self) -> None:
        switch("Clue", "clue", CLUES, self.clue, labelled=True)
        switch("Remedy", "remedy", NAMES, self.remedy, labelled=True)

    def reading(self) -> Facts:
        idea = self.text.say(NAMES[self.remedy])
        return {"idea": idea, "now": trial(self.study, self.remedy)}

    @classmethod
    def outcome(cls, seed: int) -> Outcome:
        study = _study()
        collapsed, shorter, *_ = cls.options()
        facts = {
            "clues": clues(study),
            "cured": trial(study, CURE),
            "digits": [short_features.digits_by_au_alone(study, key) for key in (PLAIN, CURE)],
        }
        return Outcome(shorter if failure(study, PLAIN).by_length else collapsed, facts)
