"""Which judges a pack can hold, and which would give a table's rows away."""

from dataclasses import replace

import numpy as np

from ood_core.analysis.recommendation import mean_catch
from ood_core.decision.judge import Judge, in_python
from ood_core.errors import ExplorerError
from ood_core.names import listed
from ood_core.packing.contents import Contents
from ood_core.study.study import Study


def _offer(study: Study, refused: Judge) -> str:
    """Of `best`, at the refused judge's rate. One that was saved may stand for another."""
    board, fresh = study.board, study.choice("best").contender.judge
    if any(board.indicators[key].obstacle for key in board.consulted(fresh)):
        return "No judge of this study can be packed: build it again with more --indicators."
    key = "best" if board.members(Judge("best")) == board.members(fresh) else fresh.detector
    best = Judge(key, refused.alpha, per=refused.per)
    catches = ""
    if not np.isnan(caught := mean_catch(study, best)):
        own = mean_catch(study, refused)
        catches = (
            f", which catches {caught:.1f}% of the OOD test rows where this one catches {own:.1f}%"
        )
    return f"Pack the best judge{catches}: give --detector {key}, or in Python {in_python(best)}."


def check_portable(study: Study, judge: Judge) -> None:
    for info in (study.manifest.indicators[key] for key in study.board.consulted(judge)):
        if info.obstacle:
            raise ExplorerError(
                f"The judge {study.board.judge_key(judge)} cannot be packed, since {info.title} "
                f"{info.obstacle}. {_offer(study, judge)}"
            )


def check_private(contents: Contents, is_named: bool) -> None:
    """A table's rows go into a pack only for a judge that searches them, and `is_named`."""
    study, judge = contents.study, contents.judge
    if contents.holds_rows and not (is_named and judge.detector != "best"):
        named = replace(contents.resolved, per=None)
        raise ExplorerError(
            f"The judge {study.board.judge_key(judge)} searches the training rows, so anyone with "
            f"its pack could read them: if they may, give --detector {named.detector}. "
            + _offer(study, judge)
        )
    sizes = np.bincount(contents.bank.train.labels, minlength=len(study.classes))
    lone = [name for name, size in zip(study.classes, sizes, strict=True) if size == 1]
    if lone and contents.holds_class_means and not contents.holds_rows:
        raise ExplorerError(
            f"A pack holds each class's mean, and that of {listed(lone)} is its one training row: "
            "build the study again without that row, or with more of its class."
        )
