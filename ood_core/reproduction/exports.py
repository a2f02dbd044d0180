"""Results as CSV, and their tables as LaTeX too."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import astuple, replace
from itertools import groupby

import pandas as pd

from ood_core.base.stats.bootstrap import Estimate
from ood_core.base.table_files import csv_bytes
from ood_core.reproduction.findings import ClaimFinding
from ood_core.reproduction.networks import DETECTORS, NetworkGrid
from ood_core.reproduction.tables import ResultCell, ResultLine, Table

PERCENT = "Percent, on test rows."
INTERVALS = "Percent, on test rows, with 95% bootstrap intervals."
LEADS = "Differences in points, on test rows, with paired 95% bootstrap intervals."
NOT_MEASURED = "not measured"
MOST_LINES, MOST_INTERVALS = 32, 3  # down and across a page of LaTeX's article

_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        **{sign: "{" + sign + "}" for sign in "[]*"},  # after \\, these would be read as options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        **{
            sign: f"${name}$"
            for sign, name in zip("\N{MINUS SIGN}≤≥", ("-", r"\le", r"\ge"), strict=True)
        },
        '"': "''",
        "†": r"\dag{}",
        "\n": " ",
        "\r": " ",
    }
)


def _rounded(ours: Estimate) -> list[float]:
    return [round(x, max(2, ours.decimals())) + 0.0 for x in ours.figures]  # -0.0 + 0.0 is 0.0


def as_csv(table: Table) -> bytes:
    """A line for each cell, so that the file needs no reshaping."""
    records = [
        (
            cell.ood_set or (line.labels[0] if not table.has_ours else "mean"),
            *cell.entry,
            *(table.less or ()),
            cell.metric,
            *(_rounded(cell.ours) if cell.ours else [None] * 3),
            cell.printed,
            " ".join(filter(None, (cell.doubt, *table.notes))),
        )
        for line in table.lines
        for cell in line.cells
    ]
    which = ["detector", "fitted_on", *(["less", "less_fitted_on"] if table.less else [])]
    names = ["ood_set", *which, "metric", "ours", "low", "high", "paper", "note"]
    figures = dict.fromkeys(("ours", "low", "high"), float)
    return csv_bytes(pd.DataFrame(records, columns=names).astype(figures))


def claims_csv(findings: Iterable[ClaimFinding]) -> bytes:
    """A line for each case, and one for a claim that has none."""
    records = [
        (finding.claim.statement, finding.claim.source, finding.outcome, *case)
        for finding in findings
        for case in [*map(astuple, finding.cases)] or [("", "", finding.tally, "")]
    ]
    names = ["claim", "source", "claim_outcome", "study", "case", "evidence", "case_outcome"]
    return csv_bytes(pd.DataFrame(records, columns=names))


def networks_csv(grid: NetworkGrid) -> bytes:
    """A line for each network and detector."""
    sets = " ".join(grid.sets)
    records = [
        (title, on.study.name, sets, *entry, grid.metric, *_rounded(grid.estimate(on, entry)))
        for title, on in zip(grid.titles, grid.studies, strict=True)
        for entry in DETECTORS
    ]
    names = ["network", "study", "ood_sets", "detector", "fitted_on", "metric"]
    return csv_bytes(pd.DataFrame(records, columns=[*names, "ours", "low", "high"]))


def _escaped(text: str) -> str:
    return text.translate(_LATEX)


def _latex_cells(table: Table, cell: ResultCell) -> list[str]:
    ours = NOT_MEASURED
    if cell.ours:
        value, *ends = cell.ours.numerals(bool(table.less))
        ours = f"${value}$" + (rf" {{\scriptsize $({', '.join(ends)})$}}" if ends else "")
    printed = cell.printed + (r"\dag{}" if cell.doubt else "")
    return [ours] * table.has_ours + [printed] * table.has_printed


def _latex_head(table: Table) -> list[str]:
    sources = ["ours"] * table.has_ours + ["paper"] * table.has_printed
    width, count = len(sources), len(table.headings)
    spans = (rf"\multicolumn{{{width}}}{{c}}{{{_escaped(h)}}}" for h in table.headings)
    head = [" & ".join([table.label_headings[-1], *spans]) + r" \\"]
    if table.has_printed:
        starts = range(2, 2 + width * count, width)
        head.append("".join(rf"\cmidrule(l){{{at}-{at + width - 1}}}" for at in starts))
        head.append(" & ".join(["", *sources * count]) + r" \\")
    return [rf"\begin{{tabular}}{{l{'r' * width * count}}}", r"\toprule", *head]


def _latex_body(table: Table) -> Iterator[str]:
    """An OOD set heads its lines: as a column, it would take a third of the width."""
    for group, lines in groupby(table.lines, lambda line: line.labels[:-1]):
        yield r"\midrule"
        for label in group:
            yield rf"\multicolumn{{2}}{{l}}{{\emph{{{_escaped(label)}}}}} \\"
        for line in lines:
            cells = (text for cell in line.cells for text in _latex_cells(table, cell))
            yield " & ".join([_escaped(line.labels[-1]), *cells]) + r" \\"


def _even_slices(count: int, most: int) -> list[slice]:
    size = math.ceil(count / math.ceil(count / most))
    return [slice(at, at + size) for at in range(0, count, size)]


def _pages(table: Table) -> Iterator[Table]:
    """Parts that each fit a page in type that can be read."""
    most = MOST_INTERVALS if table.has_intervals else len(table.headings)
    for rows in _even_slices(len(table.lines), MOST_LINES):
        for columns in _even_slices(len(table.headings), most):
            lines = [ResultLine(line.labels, line.cells[columns]) for line in table.lines[rows]]
            yield replace(table, headings=table.headings[columns], lines=lines)


def _latex_float(table: Table, part: str) -> list[str]:
    units = [
        LEADS if table.less else INTERVALS if table.has_intervals else PERCENT
    ] * table.has_ours
    title = re.sub(r"^(?=Tables? \d)", "After Kaur et al.'s ", table.title)  # LaTeX numbers it too
    return [
        r"\begin{table}",
        rf"\caption{{{_escaped(title)}{part}.}}",
        r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        *_latex_head(table),
        *_latex_body(table),
        r"\bottomrule",
        r"\end{tabular}}\par\smallskip",
        rf"\parbox{{\linewidth}}{{\scriptsize {_escaped(' '.join([*units, *table.footnotes]))}}}",
        r"\end{table}",
        "",
    ]


def as_latex(table: Table) -> str:
    """One `table`, or several if it is too large for a page."""
    pages = list(_pages(table))
    lines = [r"% Needs \usepackage{booktabs,graphicx}. Names in other alphabets need a font too."]
    for number, page in enumerate(pages, 1):
        lines += _latex_float(page, f" (part {number} of {len(pages)})" * (len(pages) > 1))
    return "\n".join(lines)
