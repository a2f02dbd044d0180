"""Writes docs/benchmarks.md: the table, the hardware and a line on each method."""

import ast
import os
import platform
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks.measuring import Result

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
HEADER = "| name | what | ours | baseline | result |\n" + "| --- " * 5 + "|"
OPENING = """# Benchmarks

`make bench` measures each line beside its baseline, in wall time, and writes this page.
`python -m benchmarks NAME` measures one.
With `--scale 0.1` or `--cpu` it is a trial, which only prints.\
"""
METHOD = """## Method

Most lines use [made-up features](../benchmarks/features.py) that behave like a network's. Each link
leads to the full method.\
"""


def row(name: str, result: Result) -> str:
    cells = (
        f"`{name}`",
        result.what,
        result.ours,
        result.baseline,
        f"{result.figure:.3g} {result.unit}".strip(),
    )
    return f"| {' | '.join(cells)} |"


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    blas = [each for each in threadpool_info() if each["internal_api"] == "openblas"][:1]
    return (
        f"{os.cpu_count()} cores of {names[0] if names else platform.machine()}, with "
        f"{platform.system()}, Python {platform.python_version()} and NumPy {np.__version__}"
        + "".join(f" ({b['architecture']} kernels, threads: {b['num_threads']})" for b in blas)
    )


def _method(line: str) -> str:
    """The opening paragraph of its module's docstring, and a link to the rest."""
    module = ast.parse((HERE / f"{line}.py").read_text(encoding="utf-8"))
    opening = (ast.get_docstring(module) or "").partition("\n\n")[0]
    return f"- [`{line}`](../benchmarks/{line}.py): {' '.join(opening.split())}"


def _machines(page: str) -> dict[str, str]:
    """The hardware of each line that the page gives."""
    found = re.findall(r"^Measured on (.*): (`.*`)\.$", page, re.MULTILINE)
    return {name: machine for machine, names in found for name in re.findall(r"`(\w+)`", names)}


def record(name: str, rows: Sequence[str], lines: Sequence[str]) -> None:
    """Replace one line's rows. The others stay, with the hardware that they were measured on."""
    old = PAGE.read_text(encoding="utf-8") if PAGE.exists() else ""
    kept, machines = old.splitlines(), _machines(old) | {name: hardware()}
    table, measured_on = [HEADER], defaultdict(list)
    for line in lines:
        measured = rows if line == name else [r for r in kept if r.startswith(f"| `{line}` |")]
        table += measured or [f"| `{line}` | not measured yet | | | |"]
        if line in machines:
            measured_on[machines[line]].append(f"`{line}`")
    where = [f"Measured on {machine}: {', '.join(on)}." for machine, on in measured_on.items()]
    parts = [OPENING, "\n".join(table), *where, METHOD, "\n".join(map(_method, lines))]
    PAGE.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
