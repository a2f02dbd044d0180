"""Lesson 5: no detector catches everything, OR-ing them costs false alarms, and the ensemble."""

from dataclasses import replace

from ood_core.detectors.indicators import INDICATORS, PAPER_FOUR
from ood_core.judging.judge import Judge
from ood_core.teaching.answers import around_alpha
from ood_core.teaching.lessons.combining import (
    ALPHA,
    CAUGHT_FROM,
    Performance,
    caught_by_own_shapes,
    if_independent,
    performance,
)
from ood_core.toy import Scene, results_of
from ood_core.toy.scene_results import Detector
from ood_ui import navigation, palette, url
from ood_ui.scene import address, panels
from ood_ui.scene.parameters import from_parameters
from ood_ui.text import with_and
from ood_ui.views.learning import charts
from ood_ui.views.learning.base import (
    Facts,
    Lesson,
    Outcome,
    indicator_switches,
    prose,
    read_indicators,
)
from ood_ui.widgets.canvas import canvas
from ood_ui.widgets.charts import Spec, note
from ood_ui.widgets.presets import switch

BANDS = around_alpha(ALPHA, len(PAPER_FOUR))
RULES = {"or": "OR them", "ensemble": "Ensemble of 4"}


def _read_clusters(text: str) -> Scene:
    scene, mangled = from_parameters({"clusters": text})
    if mangled or not scene.clusters:
        raise ValueError(text)
    return scene


def _drag(name: str, x: float, y: float, radius: float, done: bool) -> None:
    address.edit_scene(lambda scene: panels.moved(scene, name, x, y, radius), done=done)


def _misses(found: Performance) -> str:
    return with_and(found.missed) or "no cluster"


class Combining(Lesson):
    topic = "Combining"
    text = prose("combining")
    scene_share = 0.53

    def __init__(self, trying: bool) -> None:
        super().__init__(trying)
        self.finish = {"on": "~".join(PAPER_FOUR), "clusters": None}
        self.on = read_indicators(PAPER_FOUR, PAPER_FOUR[:1]) if trying else PAPER_FOUR[:1]
        self.is_done = len(self.on) == len(PAPER_FOUR)
        self.rule = self.choice("combine", RULES, "or")
        self.results = results_of(
            url.read("clusters", _read_clusters, Scene()) if trying else Scene()
        )
        self.detectors: dict[str, Detector] = {INDICATORS[key].facts.title: key for key in self.on}
        if len(self.on) > 1:
            self.detectors[f"OR of {len(self.on)}"] = Judge("each", ALPHA, self.on)
        self.name = "Ensemble" if self.rule == "ensemble" else next(reversed(self.detectors), "")
        if self.rule == "ensemble" or self.is_done:
            self.detectors["Ensemble"] = "ensemble"
        self.shown = self.detectors.get(self.name)

    def setting(self) -> Facts:
        return {"alpha": ALPHA}

    @classmethod
    def options(cls) -> tuple[str, ...]:
        return BANDS.options

    def scene(self, height: str) -> None:
        panel = panels.input_panel(self.results, self.shown)
        canvas(
            "scene",
            [replace(panel, title=self.name or panel.title)],
            height=height if navigation.presenting() else "auto",
            threshold=panels.threshold(self.results, ALPHA),
            on_handle=_drag if self.trying else None,
        )

    def chart(self, height: int) -> None:
        performances = [performance(self.results, detector) for detector in self.detectors.values()]
        sizes = performance(self.results, PAPER_FOUR[0])
        columns = {name: [each.catches[name] for each in performances] for name in sizes.catches}
        columns["False alarms"] = [each.false_alarms for each in performances]
        totals = [*sizes.catches.values(), sizes.false_alarms]
        rows = {"range": [len(PAPER_FOUR) + 1.5, -0.5], "type": "category", "showgrid": False}
        layout: Spec = {"yaxis": rows, "annotations": []}
        layout["margin"] = {"l": 0, "r": 0, "t": 3 * charts.type_size(), "b": 0}
        traces, width = [], 1 / (len(columns) + 0.6)
        for at, (name, rates) in enumerate(columns.items()):
            number, last = str(at + 1) if at else "", at == len(columns) - 1
            layout[f"xaxis{number}"] = {
                "domain": [at * width, 1 if last else (at + 0.9) * width],
                "range": [0, len(PAPER_FOUR) * ALPHA if last else 1],
                "visible": False,
            }
            heading = f"<b>{name}</b><br>of {totals[at].total:,}"
            layout["annotations"].append(note(heading, at * width, 1, align="left"))
            colours = [panels.colour_of(detector) for detector in self.detectors.values()]
            traces.append(
                {
                    "type": "bar",
                    "orientation": "h",
                    "xaxis": f"x{number}",
                    "y": list(self.detectors),
                    "x": [rate.share for rate in rates],
                    "text": [str(rate.count) for rate in rates],
                    "marker": {
                        "color": [(palette.FALSE_ALARM if last else c).now for c in colours]
                    },
                    "textposition": ["inside" if rate.share > 0.5 else "outside" for rate in rates],
                    "textangle": 0,
                    "constraintext": "none",
                    "width": 0.7,
                    "hoverinfo": "skip",
                }
            )
        charts.chart(traces, layout, height, "What each detector catches, and its false alarms.")

    def controls(self) -> None:
        indicator_switches(PAPER_FOUR, self.on)
        switch("Joined by", "combine", RULES, self.rule)

    def reading(self) -> Facts | None:
        if self.shown is None:
            return None
        found = performance(self.results, self.shown)
        catches = with_and([f"{rate.fraction} in {name}" for name, rate in found.catches.items()])
        return {"name": self.name, "catches": catches, "false_alarms": found.false_alarms}

    @classmethod
    def outcome(cls, seed: int) -> Outcome:
        results = results_of(Scene())
        either, ensemble = performance(results, "each"), performance(results, "ensemble")
        alone = [
            f"{results.title(key)} falls short on {_misses(performance(results, key))}"
            for key in PAPER_FOUR
        ]
        facts = {
            "misses": "; ".join(alone) + ".",
            "b": {key: performance(results, key).catches["B"] for key in PAPER_FOUR},
            "b_by_own_shapes": caught_by_own_shapes(results, "B"),
            "caught_from": CAUGHT_FROM,
            "either": either,
            "either_misses": _misses(either),
            "independent": if_independent(ALPHA),
            "ensemble": ensemble,
            "ensemble_misses": _misses(ensemble),
        }
        return Outcome(BANDS.of(either.false_alarms.share), facts)
