"""The command that chooses a judge."""

import json
import textwrap
from typing import Annotated, Any

from typer import Option

from ood_ui.cli.options import Alpha, AsJson, StudyName
from ood_ui.cli.terminal import say, say_all

FIGURES = {"false_alarms": "false alarms", "known": "known OODs", "unforeseen": "unforeseen"}


def _figure(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1f}%"


def _text(lines: list[dict[str, Any]], alpha: float) -> str:
    parts = []
    for line in lines:
        parts.append(f"{line['judge']}: {line['name']} ({', '.join(line['members'])})")
        parts += textwrap.wrap(line["reason"], 96, initial_indent="  ", subsequent_indent="  ")
    parts += ["", f"On test rows, at {alpha:.1%}. Catches are means over the OOD sets."]
    parts.append(f"{'judge':<12}" + "".join(f"{title:>14}" for title in FIGURES.values()))
    parts += [
        f"{line['judge']:<12}" + "".join(f"{_figure(line[key]):>14}" for key in FIGURES)
        for line in lines
    ]
    parts.append("Unforeseen: each set is judged by what would have been chosen without it.")
    return "\n".join(parts)


def choose(
    study: StudyName,
    alpha: Alpha = None,
    save: Annotated[bool, Option("--save", help="Make best the study's judge.")] = False,
    as_json: AsJson = False,
) -> None:
    """Choose the best judge on the tuning rows, and the best pair of an EU and an AU indicator."""
    import ood_core
    from ood_core.analysis.failing import judge_warnings

    opened = ood_core.open_study(study)
    advice = ood_core.choose(opened, alpha, save)
    opened = ood_core.open_study(opened.folder) if save else opened
    lines, rate = advice.records(), advice.judge.alpha
    whole = {"study": opened.name, "alpha": rate, "saved": save, "judges": lines}
    print(json.dumps(whole, indent=1) if as_json else _text(lines, rate))
    say_all([*judge_warnings(opened, advice.judge), *opened.caveats])
    if save:
        say(f"The study's judge is now best, at {rate:.1%}.")
