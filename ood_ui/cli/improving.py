"""The commands that improve a study, and compare two."""

import json
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import ood_core
from ood_ui.cli.options import Alpha, AsJson, Overwrite, StudyName, chosen_judge
from ood_ui.cli.terminal import say, say_all, table_text
from ood_ui.text import command_line

if TYPE_CHECKING:
    from ood_core.analysis.comparison import Comparison
    from ood_core.analysis.pairing import Part
    from ood_core.workflows.improve.entry import Improvement

WORSE = 3  # the exit code, as that of an alarm of `monitor`
MOST_SLICES = 8  # at each end
FILE_HELP = "a table with an id column, or new rows as `score` takes them."


def _wrapped(sentences: Iterable[str]) -> list[str]:
    return [textwrap.fill(each, 100, subsequent_indent="  ") for each in sentences]


def _line(name: str, part: "Part") -> list[str]:
    change = part.change
    shares = (f"{rate.share:.1%}" for rate in (change.before, change.after))
    return [" ".join(name.split())[:60], f"{change.rows:,}", *shares, change.points]


HEADINGS = ["rows", "before", "after", "change (95%)"]


def _changes(comparison: "Comparison") -> str:
    def line(part: "Part", indent: str = "") -> list[str]:
        name, *figures = _line(comparison.part_name(part), part)
        counts = (f"{count:,}" for count in (part.change.gained, part.change.lost))
        return [indent + name, *figures, *counts, "*" * part.stands_out]

    slices = comparison.by_slice
    shown = list(dict.fromkeys([*slices[:MOST_SLICES], *slices[-MOST_SLICES:]]))
    lines = [["flagged in", *HEADINGS, "new", "gone", ""]]
    for whole in (part for part in comparison.by_set if part.measure not in comparison.unprovable):
        lines += [line(whole), *(line(part, "  ") for part in shown if part.set == whole.set)]
    notes = ["* More than chance, allowing for the number of tests."] * any(
        part.stands_out for part in (*comparison.by_set, *shown)
    )
    if len(shown) < len(slices):
        notes.append(f"These are the worst and best of {len(slices):,} slices: --json has all.")
    return "\n".join([table_text(lines), *notes])


def _checks(comparison: "Comparison") -> str:
    def line(part: "Part") -> list[str]:
        word = ("better" if part.gain > 0 else "worse") * part.stands_out
        return [*_line(gate.name(part), part), word]

    gate = comparison.gate
    details = gate.notable(MOST_SLICES)
    lines = [["", *HEADINGS, ""], *map(line, gate.wholes)]
    lines += [[""] * len(lines[0]), *map(line, details)] if details else []
    rest = f"Of {len(gate.details):,} tests of sets and slices, --json has all."
    return "\n".join([table_text(lines, last_is_words=True), *[rest] * bool(gate.details)])


def _ranking(improvement: "Improvement") -> str:
    lines = [["remedy", "gain", "won", "lost", "fares worst", ""]]
    for each in improvement.record()["remedies"]:
        gain = "n/a" if each["gain"] is None else f"{each['gain']:+.1f}"
        worst = (
            f"{each['worst_part'][:40]} {each['worst_change']:+.1f}" if each["worst_part"] else ""
        )
        counts = f"{each['won']:,}", f"{each['lost']:,}"
        lines.append([each["remedy"], gain, *counts, worst, "chosen" * each["chosen"]])
    untried = (f"{key} was not tried. {why}" for key, why in improvement.untried.items())
    return "\n".join([table_text(lines), *untried])


def improve(
    study: StudyName,
    outliers: Annotated[
        Path | None, Option(metavar="SRC", help=f"Outliers: {FILE_HELP} Default: the marks.")
    ] = None,
    inliers: Annotated[
        Path | None, Option(metavar="SRC", help="Rows that belong, in the same forms.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The new study's folder. Default: only try.")
    ] = None,
    remedy: Annotated[
        str | None,
        Option(help="examples, inliers, second_opinion, judge or all. Default: the best."),
    ] = None,
    second_opinion: Annotated[
        str | None,
        Option(metavar="MODEL", help="Try a pretrained backbone too: its name, or default."),
    ] = None,
    alpha: Alpha = None,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
) -> None:
    """Try remedies for a study's errors, and write the best as a new study."""
    backbone = second_opinion == "default" or second_opinion or False
    done = ood_core.improve(
        study,
        outliers,
        inliers,
        out,
        remedy=remedy,
        second_opinion=backbone,
        alpha=alpha,
        overwrite=overwrite,
    )
    if as_json:
        print(json.dumps(done.record(), indent=1))
    else:
        print(_ranking(done), "", *_wrapped([str(done)]), _changes(done.comparison), sep="\n")
        print("", *_wrapped(done.reasons), sep="\n")
    say_all([*done.remarks, *done.comparison.before.caveats])
    if out:
        say(f"Explore the new study with `{command_line(['ood-explorer', 'serve', str(out)])}`.")
    else:
        say("Nothing was written: add --out DIR to keep it.")


def compare(
    first: StudyName,
    second: Annotated[str, Argument(metavar="STUDY", help="The study to set against it.")],
    detector: Annotated[
        str | None, Option(help="One detector for both. Default: that of each study's judge.")
    ] = None,
    alpha: Annotated[
        float | None, Option(help="The false-alarm rate of both. Default: the first study's.")
    ] = None,
    as_json: AsJson = False,
    check: Annotated[
        bool, Option("--check", help=f"Exit with {WORSE} if the second study is clearly worse.")
    ] = False,
) -> None:
    """Show whether a second study is better or worse, on the test rows whose ids they share."""
    before, after = ood_core.open_study(first), ood_core.open_study(second)
    judge = chosen_judge(before.manifest.judge, detector, alpha) if detector else None
    comparison = ood_core.compare(before, after, judge, alpha=alpha)
    if as_json:
        print(json.dumps(comparison.record(), indent=1))
    else:
        names = comparison.judge_names
        sides = f"Before: {first}, by {names[0]}.", f"After: {second}, by {names[1]}."
        asked = f"On the same test rows, at {comparison.judges[0].alpha:.1%} false alarms asked."
        print(*_wrapped([*sides, asked]), _checks(comparison), "", sep="\n")
        print(*_wrapped([comparison.conclusion, *comparison.untested]), sep="\n")
    say_all(dict.fromkeys([*comparison.remarks, *before.caveats, *after.caveats]))
    if check and not comparison.passes:
        raise Exit(WORSE)
