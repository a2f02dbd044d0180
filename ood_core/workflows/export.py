"""A study's rows as one flat table."""

from os import PathLike

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers
from ood_core.base.errors import ExplorerError
from ood_core.judging.judge import Judge
from ood_core.judging.ranked_rows import score_columns
from ood_core.rows.roles import Role
from ood_core.rows.sets import SetKind
from ood_core.study.study import Study, open_study
from ood_core.study.view_part import TEXT


def _own_names(names: list[str], taken: list[str]) -> list[str]:
    """The user's columns get `meta_` before a name that is ours, or that looks like a score's."""
    chosen: list[str] = []
    for name in names:
        if name.casefold() in taken or name.casefold().startswith(("score_", "p_")):
            while name in names or name in chosen:
                name = f"meta_{name}"
        chosen.append(name)
    return chosen


def export(
    study: Study | str | PathLike[str], judge: Judge | None = None, rows: Integers | None = None
) -> pd.DataFrame:
    """A DataFrame of the scores, p-values, verdict and map position of all but the training rows.

    Args:
        study: A study, its folder, or a shipped study's name.
        judge: The study's own, unless given.
        rows: Only the rows at these places, in this order.

    Example:
        >>> ood_core.export(study).query("set == 'far'").verdict.ne("none").mean().item()
        1.0
    """
    study = open_study(study)
    judge = study.judge_or_own(judge)
    if judge.fitted_on in ("own", "others") and judge.ood_set not in study.ood_sets:
        raise ExplorerError(
            f"Weights tuned on {judge.fitted_on} rows need their set: "
            f"name one of {', '.join(study.ood_sets) or 'a study with OOD sets'}."
        )
    if judge != study.manifest.judge:  # whatever a study has stored can be had
        study.ranked.check_rate(judge)
    unknown = study.of_kind(SetKind.UNLABELLED)
    columns = {
        "id": study.rows["id"],
        "set": study.rows["set"].astype(str),
        "is_ood": pd.arrays.BooleanArray(study.of_kind(SetKind.OOD), unknown),
        "role": np.array([role.public for role in Role])[study.roles],
        "label": study.rows["label"].astype(str),
        "predicted": np.array(study.classes, object)[study.predicted],
        "verdict": study.verdicts(judge).names,
        **score_columns(study.ranked, judge),
    }
    for name in ("tsne", "umap"):
        xy = (
            study.layout(name).xy if name in study.projections else np.full((len(study), 2), np.nan)
        )
        columns[f"{name}_x"], columns[f"{name}_y"] = xy.T
    if study.has_sentences:
        columns[TEXT] = study.sentences()
    table = pd.DataFrame(columns)
    own = study.metadata
    table = table.join(own.set_axis(_own_names(list(own.columns), list(columns)), axis=1))
    return table if rows is None else table.iloc[rows].reset_index(drop=True)
