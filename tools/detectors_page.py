"""The tables of docs/detectors.md. `python -m tools.detectors_page FILE` renews them."""

import sys
from pathlib import Path

from ood_core.detectors.indicators import INDICATORS
from ood_core.detectors.indicators.base import Facts
from ood_core.study.study import open_study
from ood_core.teaching.taxonomy.readings import (
    BAYESIAN,
    DETECTORS,
    OTHERS,
    STUDY,
    TABLE_2,
    picture_metrics,
)
from ood_core.teaching.taxonomy.shipped import shipped_readings
from ood_core.teaching.taxonomy.truths import Extent

MARKER = "<!-- Everything below is generated. -->"


def _table(headings: list[str], lines: list[list[str]]) -> str:
    rows = [headings, ["---"] * len(headings), *lines]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _facts_line(facts: Facts) -> list[str]:
    return [
        f"`{facts.key}`",
        facts.title,
        facts.uncertainty.short,
        ", ".join(sorted(facts.needs)),
        facts.idea,
        facts.fails,
        facts.source,
    ]


def _figures() -> str:
    study = open_study(STUDY)
    measured = picture_metrics(study)
    lines = [
        [
            f"`{key}`",
            INDICATORS[key].facts.uncertainty.short,
            *(f"{each:.2f}" for each in reading.following(Extent.NEAR)),
            *(f"{each.tnr95:.1f} / {each.auroc:.1f}" for each in measured[key].values()),
        ]
        for key, reading in shipped_readings().items()
        if key in measured
    ]
    return _table(["key", "filed", "overlap", "sparsity", *study.ood_sets], lines)


def reference() -> str:
    groups = {
        "The paper's Table 2": TABLE_2,
        "The paper's other indicators": OTHERS,
        "Bayesian indicators": BAYESIAN,
        "Newer indicators": tuple(key for key in INDICATORS if key not in DETECTORS),
    }
    headings = ["key", "name", "kind", "needs", "idea", "fails", "source"]
    changes = [
        [f"`{key}`", INDICATORS[key].facts.adaptation or "None."]
        for keys in groups.values()
        for key in keys
    ]
    tables = {
        "Measured figures": _figures(),
        **{
            title: _table(headings, [_facts_line(INDICATORS[key].facts) for key in keys])
            for title, keys in groups.items()
        },
        "Departures from the sources": _table(["key", "departure"], changes),
    }
    return "".join(f"\n\n## {title}\n\n{table}" for title, table in tables.items()) + "\n"


def renewed(page: str) -> str:
    return page.partition(MARKER)[0] + MARKER + reference()


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(renewed(path.read_text(encoding="utf-8")), encoding="utf-8")
