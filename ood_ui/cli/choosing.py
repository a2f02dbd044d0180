"""The command that chooses a judge."""

import json
import shlex
import textwrap
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ood_ui.cli.options import Alpha, AsJson, StudyName
from ood_ui.cli.terminal import say

if TYPE_CHECKING:
    from ood_core import Study

FIGURES = {"false_alarms": "false alarms", "known": "known OODs", "unforeseen": "unforeseen"}


def judge_line(study: "Study") -> str:
    """The study's judge, with its rates on test rows."""
    from ood_core.analysis.recommendation import mean_catch
    from ood_core.base.stats.rates import percent
    from ood_core.rows.sets import IN_SET

    judge = study.manifest.judge
    alarms = study.rate(study.verdicts().flagged, study.test_rows(IN_SET))
    caught = f" and {mean_catch(study, judge):.1f}% of the OODs" if study.ood_sets else ""
    return (
        f"Judge: {study.ranked.judge_key(judge)} at {percent(judge.alpha)} false alarms. "
        f"It flags {alarms.fraction} iD test rows{caught}."
    )


def advice_lines(study: "Study", place: str) -> list[str]:
    """What `report` says of the study's judge and of the best one."""
    from ood_core.analysis.failing import failure_sentence, failures
    from ood_core.analysis.recommendation import recommend

    advice = recommend(study)
    failing = (failure_sentence(study, each) for each in failures(study, study.manifest.judge))
    use = f"`ood-explorer choose {shlex.quote(place)} --save` makes it the study's judge."
    if study.is_shipped:
        use = "Ask for it with `--detector best`."
    return [*failing, str(advice), *([] if advice.is_in_use else [use])]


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
    """Choose the best judge, and the best pair of an EU and an AU indicator, on tuning rows."""
    import ood_core
    from ood_core.analysis.failing import judge_warnings

    opened = ood_core.open_study(study)
    advice = ood_core.choose(opened, alpha, save)
    lines, rate = advice.records(), advice.judge.alpha
    whole = {"study": opened.name, "alpha": rate, "saved": save, "judges": lines}
    print(json.dumps(whole, indent=1) if as_json else _text(lines, rate))
    for remark in (*judge_warnings(opened, advice.judge), *opened.caveats):
        say(remark)
    if save:
        say(f"The study's judge is now best, at {rate:.1%}.")
