"""Writes the figures of docs/results.md, and stores the shipped studies' intervals.

Run `python -m benchmarks.results` after rebuilding a shipped study.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ood_core.analysis.recommendation import mean_catch
from ood_core.base.folders import SHIPPED_STUDIES
from ood_core.detectors.combinations import GUARDED
from ood_core.judging.judge import Judge
from ood_core.reproduction.claims import TOY, check_claims
from ood_core.reproduction.experiments import BASELINES, ENSEMBLE, EXPERIMENTS, bears_on_claims
from ood_core.reproduction.measuring import METRIC_TITLES, STORED, Entry, Evaluation
from ood_core.reproduction.networks import network_grid
from ood_core.reproduction.tables import experiment_table, headline_entries, metric_table
from ood_core.rows.sets import IN_SET
from ood_core.study.study import Study

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
MARK = "<!-- `python -m benchmarks.results` writes everything below this line. -->"
OF_THE_DEFAULT = (  # two more tuned networks on CIFAR-10 would only weigh that set more
    *("cifar10", "cifar10-densenet-tuned", "cifar10-resnet50", "cifar10-dinov2"),
    *("svhn-resnet34-tuned", "fashion", "mnist", "clinc150"),
)
METRICS = ("tnr95", "auroc")
COMPARED = (*BASELINES, ENSEMBLE, Entry("ood_free"), Entry("extended", "own"))
LEADING = Entry("extended", "own"), Entry("extended", "others"), Entry("ood_free")


def markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def leads(studies: Sequence[Evaluation]) -> str:
    def cell(on: Evaluation, entry: Entry) -> str:
        return on.lead(entry, ENSEMBLE, "auroc").text(signed=True) if on.has(entry) else ""

    rows = ([f"`{on.study.name}`", *(cell(on, entry) for entry in LEADING)] for on in studies)
    return markdown([f"mean AUROC, over {ENSEMBLE}", *map(str, LEADING)], rows)


def default_judge(studies: Sequence[Study]) -> str:
    """`guarded` is what `best` would be, had the study no OOD rows."""
    judges = Judge("together"), Judge(GUARDED), Judge("best")
    catches = {s.name: [mean_catch(s, judge) for judge in judges] for s in studies}
    alarms = {s.name: s.rate(s.verdicts().flagged, s.test_rows(IN_SET)).percent for s in studies}
    catches["mean"] = np.mean(list(catches.values()), axis=0).tolist()
    headings = ["caught, in percent", "`together`", "`best`, with no OOD rows", "`best`"]
    rows = (
        [
            f"`{name}`" if name in alarms else name,
            *(f"{it:.1f}" for it in own),
            alarms.get(name, ""),
        ]
        for name, own in catches.items()
    )
    return markdown([*headings, "its false alarms"], rows)


def detector_or_network(studies: Sequence[Evaluation]) -> str:
    grid = network_grid(studies, "cifar10", "auroc")
    assert grid
    return " ".join(["In mean AUROC on CIFAR-10:", *grid.sentences])


def study_means(studies: Sequence[Evaluation]) -> str:
    def cell(on: Evaluation, entry: Entry) -> str:
        return " / ".join(f"{on.estimate(entry, metric).value:.1f}" for metric in METRICS)

    rows = (
        [f"`{on.study.name}`", f"{on.study.accuracy.share:.1%}", *(cell(on, it) for it in COMPARED)]
        for on in studies
    )
    return markdown(["mean TNR / AUROC", "accuracy", *map(studies[0].title, COMPARED)], rows)


def sections(studies: dict[str, Evaluation]) -> Iterator[str]:
    pictured = [on for name, on in studies.items() if name != TOY]
    yield "## The default judge"
    yield default_judge([studies[name].study for name in OF_THE_DEFAULT])
    yield "## Each study"
    yield study_means(pictured)
    yield "## The detector, or the network?"
    yield detector_or_network(pictured)
    yield "## What the newer detectors gain"
    yield leads(pictured)
    yield "## The paper's claims"
    findings = check_claims([studies[TOY], *(on for on in pictured if bears_on_claims(on.study))])
    yield markdown(
        ["claim", "source", "outcome", "evidence"],
        ([f.claim.statement, f.claim.source, f.outcome, f.tally] for f in findings),
    )


def main() -> None:
    studies = {}
    for folder in sorted(path.parent for path in SHIPPED_STUDIES.glob("*/study.json")):
        print(f"Resampling {folder.name}", file=sys.stderr)
        study = Study(folder)
        (study.part("view") / STORED).unlink(missing_ok=True)
        on = studies[folder.name] = Evaluation(study)
        for metric in METRIC_TITLES:
            metric_table(on, headline_entries(on, metric), metric)
        metric_table(on, [Entry("mahalanobis_unit")], "auroc")  # the page's caption may cite it
        for experiment in EXPERIMENTS.values():
            experiment_table(on, experiment, None)
    prose = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    PAGE.write_text(prose + "\n\n".join([MARK, *sections(studies)]) + "\n", encoding="utf-8")
    for on in studies.values():
        on.save()


if __name__ == "__main__":
    main()
