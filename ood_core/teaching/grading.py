"""Grades a class's sheets. It believes only their names, predictions and reasons."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent
from ood_core.inputs.options import Limits
from ood_core.inputs.tables.formats import read_source
from ood_core.teaching.answers import item_order

NEEDED = ("student", "item", "prediction")
COLUMNS = (*NEEDED, "reason", "result", "link")
LIMITS = Limits(rows=20_000, bytes=20_000_000)
_ITEM = re.compile(r"(lesson|exercise) (\d{1,3})(?:, seed (\d{1,9}))?", re.IGNORECASE)
_SEED = re.compile(r"[?&]seed=(\d{1,9})")


class Question(NamedTuple):
    kind: str  # "Lesson" or "Exercise"
    number: int
    seed: int


class Solution(NamedTuple):
    options: Sequence[str]
    answer: str


class GradedAnswer(NamedTuple):
    student: str
    file: str
    question: str  # such as "Exercise 7", whatever the seed
    seed: int
    prediction: str
    answer: str
    right: bool
    altered: bool  # the sheet gives another result
    reason: str


Solver = Callable[[Question], Solution]


def _tidy(text: str) -> str:
    return " ".join(text.split())


def _rows(path: Path) -> list[dict[str, str]]:
    table = read_source(path, str(path), LIMITS, COLUMNS)
    names = [name.casefold() for name in table.column_names]
    if unclear := [name for name in NEEDED if names.count(name) != 1]:
        raise ExplorerError(f"{path} is no answer sheet: it needs one column {unclear[0]!r}.")
    rows = table.rename_columns(names).to_pylist()
    cells = ({name: str(row.get(name) or "").strip() for name in COLUMNS} for row in rows)
    return [row for row in cells if any(row.values()) and row["item"].casefold() != "item"]


def is_sheet(path: Path) -> bool:
    try:
        return bool(_rows(path))
    except (ExplorerError, OSError):
        return False


def _graded(row: dict[str, str], path: Path, solve: Solver) -> GradedAnswer:
    found = _ITEM.fullmatch(_tidy(row["item"]))
    if not found or (found[1].title() == "Exercise") != bool(found[3]):
        raise ExplorerError("it names no lesson, and no exercise with its seed.")
    seed = int(found[3] or next(iter(_SEED.findall(row["link"])), 0))
    options, answer = solve(Question(found[1].title(), int(found[2]), seed))
    spelt = {option.casefold(): option for option in options}
    prediction, claimed = (_tidy(row[name]).casefold() for name in ("prediction", "result"))
    if prediction not in spelt:
        raise ExplorerError(f"{row['prediction']!r} is none of its options.")
    return GradedAnswer(
        _tidy(row["student"]),
        str(path),
        f"{found[1].title()} {int(found[2])}",
        seed,
        spelt[prediction],
        answer,
        spelt[prediction] == answer,
        claimed not in ("", answer.casefold()),
        row["reason"],
    )


@dataclass
class Grading:
    # By name and file.
    sheets: dict[tuple[str, str], list[GradedAnswer]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # what could not be read
    remarks: list[str] = field(default_factory=list)

    def read(self, path: Path, solve: Solver) -> None:
        try:
            rows = _rows(path)
        except ExplorerError as error:
            self.problems.append(str(error))
            return
        except OSError as error:
            self.problems.append(f"{path} cannot be read: {error.strerror}.")
            return
        if not rows:
            self.problems.append(f"{path} has no answers.")
        for row in rows:
            try:
                self._add(_graded(row, path, solve))
            except ExplorerError as error:
                self.problems.append(f"{path}: {row['item']!r} is not marked: {error}")

    def _add(self, line: GradedAnswer) -> None:
        lines = self.sheets.setdefault((line.student, line.file), [])
        if any((each.question, each.seed) == (line.question, line.seed) for each in lines):
            raise ExplorerError("it is there twice, so only the first counts.")
        lines.append(line)

    def drop_earlier_copies(self) -> None:
        """A sheet is one if another under its name has all its predictions and reasons."""
        said = {
            key: {(each.question, each.seed, each.prediction, each.reason) for each in lines}
            for key, lines in self.sheets.items()
        }
        for name, file in sorted(said, key=lambda key: len(said[key])):
            others = [key for key in self.sheets if key[0] == name != "" and key[1] != file]
            if whole := [key for key in others if said[name, file] <= said[key]]:
                del self.sheets[name, file]
                self.remarks.append(f"{file} is left out: {whole[0][1]} has all {name}'s answers.")
            elif others:
                self.remarks.append(f"{file} and {others[0][1]} differ, but both name {name}.")

    def remark_on_seeds(self) -> None:
        for (_, file), lines in self.sheets.items():
            seeds = {each.seed for each in lines if each.question.startswith("Exercise")}
            if len(seeds) > 1:
                self.remarks.append(f"{file} answers exercises on {len(seeds)} different seeds.")

    @property
    def lines(self) -> pd.DataFrame:
        """By question, with the wrong answers first."""
        every = (line for lines in self.sheets.values() for line in lines)
        order = sorted(
            every, key=lambda each: (item_order(each.question), each.right, each.student)
        )
        return pd.DataFrame(order, columns=list(GradedAnswer._fields))

    def reasons(self) -> pd.DataFrame:
        columns = ["question", "student", "seed", "prediction", "answer", "right", "reason", "file"]
        return self.lines[columns].assign(
            right=lambda t: t["right"].map({True: "yes", False: "no"})
        )

    def grades(self) -> pd.DataFrame:
        """A question is worth 1. Of several seeds, the share that is right counts."""
        lines = self.lines
        sheets, questions = lines.groupby(["student", "file"]), list(lines["question"].unique())
        points = lines.pivot_table("right", ["student", "file"], "question")[questions]
        exercises = [each for each in questions if each.startswith("Exercise")]
        seeds = lines[lines["question"].isin(exercises)].groupby(["student", "file"])
        totals = {
            "score": points.sum(axis=1),
            "answered": points.count(axis=1),
            "out_of": len(questions),
            "without_reason": sheets["reason"].agg(lambda each: (each == "").sum()),
            "altered": sheets["altered"].sum(),
            "seeds": seeds["seed"].agg(lambda each: " ".join(map(str, sorted(set(each))))),
            "exercise_score": points[exercises].sum(axis=1),
        }
        return pd.DataFrame(totals).join(points).round(2).reset_index()

    def questions(self) -> pd.DataFrame:
        """Those that the class got wrong most often come first."""
        found = []
        for question, lines in self.lines.groupby("question", sort=False):
            wrong = lines[~lines["right"]]
            slips = ("said " + wrong["prediction"] + "; it was " + wrong["answer"]).value_counts()
            commonest = f"{slips.iloc[0]} {slips.index[0]}" if len(wrong) else ""
            found.append((question, len(wrong), len(lines), commonest))
        found.sort(key=lambda each: -each[1] / each[2])
        return pd.DataFrame(found, columns=["question", "wrong", "answers", "commonest mistake"])


def sheet_files(sources: Iterable[Path]) -> list[Path]:
    """Those files, and all that are in those folders, at any depth."""
    found = []
    for source in sources:
        inside = (path for path in sorted(source.rglob("*")) if path.is_file())
        shown = (
            p for p in inside if not any(n.startswith(".") for n in p.relative_to(source).parts)
        )
        found += list(shown) if source.is_dir() else [source]
    return list({path.resolve(): path for path in found}.values())


def grade_sheets(paths: Sequence[Path], solve: Solver, progress: Progress = silent) -> Grading:
    grading = Grading()
    for number, path in enumerate(paths):
        progress("Working out the answers", number / len(paths))
        grading.read(path, solve)
    grading.drop_earlier_copies()
    grading.remark_on_seeds()
    return grading
