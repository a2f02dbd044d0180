"""The commands that make a study of a user's own rows."""

from collections.abc import Sequence
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ood_core
from ood_core.inputs.options import OPTIONS, Form
from ood_ui.cli.options import (
    ABOUT,
    FOR_SCORER,
    Group,
    Layouts,
    Overwrite,
    StudyName,
    flag_of,
    taking,
)
from ood_ui.cli.terminal import say, say_all
from ood_ui.refusals import for_terminal
from ood_ui.text import command_line

# Flags that take several words. Those of the first kinds are one text, with commas in it.
JOINED = Form.NAMES, Form.SCORES, Form.KEYS, Form.ARGUMENTS, Form.SIZE, Form.CHANNELS
SEVERAL = *JOINED, Form.SETS, Form.CLASSES, Form.PLUGINS
FORMS = {name: option.flag.form for name, option in OPTIONS.items()}


def spread_lists(arguments: list[str]) -> list[str]:
    """Rewrite `build --ood a b` as `build --ood a --ood b`, the one form that Typer reads."""
    if arguments[:1] not in (["build"], ["add"]):
        return arguments
    spread: list[str] = []
    flag = ""
    for argument in arguments:
        if argument.startswith("--") or argument == "-h":
            flag = argument.partition("=")[0]
        elif FORMS.get(flag[2:].replace("-", "_")) in SEVERAL and spread[-1] != flag:
            spread.append(flag)
        spread.append(argument)
    return spread


def _parameter(name: str) -> Parameter:
    keyword, flag, _ = OPTIONS[name]
    kind: Any = list[str] if flag.form in SEVERAL else str if flag.metavar else bool
    return keyword.replace(annotation=Annotated[kind | None, flag_of(name, under_heading=True)])


def _summarise(summary: str, warnings: Sequence[str]) -> None:
    print(for_terminal(summary), flush=True)
    say_all(warnings, "Warning: ")


def _judge_line(study: "ood_core.Study") -> str:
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


def _say_what_next(study: "ood_core.Study", out: str, layouts: bool) -> None:
    from ood_core.study.manifest import FITTED_HEAD

    say_all(each for each in study.caveats if each != FITTED_HEAD)  # the summary has said that
    if not study.manifest.calibrated:
        say(f"To judge new rows: `{command_line(['ood-explorer', 'calibrate', out, 'SRC'])}`.")
    later = " t-SNE and UMAP will arrive in the background." if layouts else ""
    say(f"Next, explore it: `{command_line(['ood-explorer', 'serve', out])}`.{later}")


def build(**flags: Any) -> None:
    """Make a study from your own tables, or from pictures or sentences and a model."""
    keywords: dict[str, Any] = {
        name: ",".join(given) if FORMS[name] in JOINED else given
        for name, given in flags.items()
        if given not in (None, []) and (given != "" or FORMS[name] is Form.SOURCE)
    }
    study = ood_core.build(**keywords, on_summary=_summarise)
    print(_judge_line(study))
    _say_what_next(study, flags["out"], flags["layouts"])


vars(build)["__signature__"] = Signature([*map(_parameter, OPTIONS)])


@taking(ABOUT | FOR_SCORER)
def calibrate(
    study: StudyName,
    source: Annotated[
        Path, Argument(metavar="SRC", help="Unseen iD rows, in any form that build takes.")
    ],
    layouts: Layouts = True,
    group: Group = None,
    **flags: Any,
) -> None:
    """Replace a study's iD rows, and so its thresholds, with rows that the classifier never saw."""
    from ood_core.rows.sets import IN_SET

    done = ood_core.calibrate(study, source, layouts=layouts, group=group, **flags)
    verdicts = done.verdicts()
    false_alarms = done.rate(verdicts.flagged, done.test_rows(IN_SET))
    print(f"Calibration {verdicts.scale.unit}: {verdicts.scale.rows:,} from {source}")
    print(
        f"False alarms of {verdicts.judge.detector} at {verdicts.judge.alpha:.1%}: {false_alarms}"
    )


@taking(ABOUT | FOR_SCORER)
def add(
    study: StudyName,
    ood: Annotated[list[str] | None, flag_of("ood")] = None,
    unlabelled: Annotated[str | None, flag_of("unlabelled")] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="A folder for a copy. A shipped study needs one.")
    ] = None,
    overwrite: Overwrite = False,
    layouts: Layouts = True,
    group: Group = None,
    **flags: Any,
) -> None:
    """Add OOD sets or unlabelled rows to a study. Its judge and its marks stay."""
    from ood_core.analysis.recommendation import recommend
    from ood_core.workflows.build.adding import arrivals

    flags |= {"out": out, "overwrite": overwrite, "layouts": layouts, "group": group}
    done = ood_core.add(study, ood=ood, unlabelled=unlabelled, **flags)
    print(*arrivals(done, len(ood or ()) + (unlabelled is not None)), sep="\n")
    say_all(done.caveats)
    if ood and not recommend(done).is_in_use:
        choosing = command_line(["ood-explorer", "choose", out or study])
        say(f"The judge is as it was. To see what it could gain from its OOD sets: `{choosing}`.")
