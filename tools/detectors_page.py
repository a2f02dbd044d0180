"""The tables of docs/detectors.md. `python -m tools.detectors_page FILE` renews them."""

import re
import sys
from pathlib import Path

from ood_core.detectors.indicators import INDICATORS
from ood_core.teaching.taxonomy.readings import BAYESIAN, DETECTORS, OTHERS, TABLE_2

MARKER = "<!-- Everything below is generated. -->"


def _table(headings: list[str], lines: list[list[str]]) -> str:
    rows = [headings, ["---"] * len(headings), *lines]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _catalogue_line(key: str) -> list[str]:
    facts, file = INDICATORS[key].facts, INDICATORS[key].__module__.replace(".", "/")
    cited = re.match(r"(.+?(?: and [\w-]+| et al\.)|\w+),.*?(\d{4})", facts.source)
    return [
        f"[`{key}`](../{file}.py)",
        facts.title,
        facts.uncertainty.short,
        ", ".join(sorted(facts.needs)),
        ", ".join(cited.groups()) if cited else facts.source,  # without the paper's title
    ]


def reference() -> str:
    groups = {
        "The paper's Table 2": TABLE_2,
        "The paper's other indicators": OTHERS,
        "Bayesian indicators": BAYESIAN,
        "Newer indicators": tuple(key for key in INDICATORS if key not in DETECTORS),
    }
    headings = ["key", "name", "kind", "needs", "source"]
    tables = {title: _table(headings, [*map(_catalogue_line, it)]) for title, it in groups.items()}
    return "".join(f"\n\n### {title}\n\n{table}" for title, table in tables.items()) + "\n"


def renewed(page: str) -> str:
    return page.partition(MARKER)[0] + MARKER + reference()


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(renewed(path.read_text(encoding="utf-8")), encoding="utf-8")
