"""The command that marks a class's sheets."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import ProgressBar
from ood_ui.cli.options import Overwrite
from ood_ui.cli.terminal import say, say_all

if TYPE_CHECKING:
    from ood_core.teaching.grading import Question, Solution

GRADE_COLUMNS = r"file|answered|without_reason|altered|seeds|exercise_score|(Lesson|Exercise) \d+"
REASON_COLUMNS = "question|seed|prediction|answer|file"


@cache
def _solve(question: "Question") -> "Solution":
    from ood_core.teaching.exercises import exercise
    from ood_core.teaching.grading import Solution
    from ood_ui.views.learning.base import SEEDS
    from ood_ui.views.learning.course import LESSONS

    kind, number, seed = question
    if kind == "Exercise":
        posed = exercise(number, seed)
        return Solution(posed.options, posed.answer)
    if not 1 <= number <= len(LESSONS):
        raise ExplorerError(f"The lessons run from 1 to {len(LESSONS)}.")
    lesson = LESSONS[number - 1]
    return Solution(lesson.options(), lesson.outcome(seed if seed in SEEDS else 0).answer)


def mark(
    sheets: Annotated[
        list[Path], Argument(metavar="SHEETS...", help="The students' files, or folders of them.")
    ],
    out: Annotated[
        Path,
        Option(
            help="The grades, as .csv or .parquet. The reasons are written beside it, with "
            "-reasons added to the name."
        ),
    ] = Path("grades.csv"),
    overwrite: Overwrite = False,
) -> None:
    """Mark the sheets that students handed in, working out each answer again from its seed."""
    from ood_core.base.table_files import check_table_path, save_table
    from ood_core.study.overwriting import OutFile, has_columns
    from ood_core.teaching.grading import grade_sheets, is_sheet, sheet_files

    check_table_path(out)
    reasons = out.with_stem(f"{out.stem}-reasons")
    if taken := [path for path in (out, reasons) if is_sheet(path)]:
        raise ExplorerError(f"{taken[0]} is a student's sheet: give another --out.")
    kinds = {
        out: has_columns("student", "score", "out_of", others=GRADE_COLUMNS),
        reasons: has_columns("student", "reason", "right", others=REASON_COLUMNS),
    }
    outputs = [OutFile(path, kind, overwrite) for path, kind in kinds.items()]
    own = out.resolve(), reasons.resolve()
    files = [path for path in sheet_files(sheets) if path.resolve() not in own]
    with ProgressBar() as progress:
        grading = grade_sheets(files, _solve, progress)
    say_all([*grading.problems, *grading.remarks])
    if not grading.sheets:
        raise ExplorerError("There is nothing to mark: give the files that Hand in downloads.")
    grades = grading.grades()
    for output, table in zip(outputs, (grades, grading.reasons()), strict=True):
        save_table(table, output.path, for_excel=True)
        output.written()
    print(f"{'question':<13}{'wrong':>12}  commonest mistake")
    for question, wrong, answers, mistake in grading.questions().itertuples(index=False):
        print(f"{question:<13}{f'{wrong} of {answers}':>12}  {mistake}".rstrip())
    for file in grades["file"][grades["altered"] > 0].unique():
        print(f"{file} claims a result that its seed does not give.")
    print(f"Sheets marked: {len(grades)}. Files or lines not read: {len(grading.problems)}.")
    say(f"Wrote {out} and {reasons}")
