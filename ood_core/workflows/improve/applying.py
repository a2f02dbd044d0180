"""Writes the study that a remedy makes. The old one is only read."""

from pathlib import Path

import numpy as np
import pandas as pd

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent, stretch
from ood_core.inputs.models.trusted_code import trust_new
from ood_core.judging.judge import Judge, in_python
from ood_core.rows.roles import Role, numbered
from ood_core.study.amending import amending
from ood_core.study.damaged import write_damaged
from ood_core.study.manifest import SECOND_OPINION, Manifest
from ood_core.study.overwriting import check_copy
from ood_core.study.scoring_part import write_scoring
from ood_core.study.study import Study
from ood_core.study.view_part import write_view
from ood_core.workflows.build.building import neighbourhoods, renamed
from ood_core.workflows.improve.learning import Learning
from ood_core.workflows.stress import stored_features

MARKED = (
    "Marked rows count in no figure. They are mostly errors, so the rates of the rest are kinder "
    "than the truth."
)


def _has_remedys_judge(manifest: Manifest) -> bool:
    own = manifest.provenance["improved"].get("judge")
    return own in (None, in_python(manifest.judge))


def check_destination(study: Study, folder: Path, overwrite: bool) -> None:
    if folder.resolve() == study.folder.resolve():
        raise ExplorerError(f"A remedy leaves {study.name} as it is: name another folder.")
    if folder.resolve().parent == study.folder.resolve().parent and study.is_shipped:
        raise ExplorerError("That folder is for the shipped studies: name another.")
    provenance = study.manifest.provenance | {"improved": {"from": study.name}}
    check_copy(study, folder, overwrite, _has_remedys_judge, provenance=provenance)


def _train_rows(learning: Learning) -> pd.DataFrame:
    case, old = learning.case, learning.case.study.train_rows
    if not len(learning.inliers):
        return old
    added = case.rows.iloc[learning.inliers].reindex(columns=old.columns, fill_value="")
    added["label"] = np.array(case.study.classes)[case.classes(learning.inliers)]
    added["position"] = np.iinfo(np.int32).max  # or another picture could be taken for its own
    table = pd.concat([old.astype({"label": "str"}), added], ignore_index=True)
    return table.assign(id=numbered(table["id"])).astype({"label": "category", "position": "int32"})


def _manifest(learning: Learning, remedy: str | None, draft: Study, name: str) -> Manifest:
    case, old = learning.case, learning.case.study.manifest
    update = renamed(case.study, name)
    update["provenance"]["improved"] = {
        "from": old.name,
        "build": old.build,
        "remedy": remedy,
        "judge": in_python(draft.manifest.judge),
        "examples": len(learning.outliers),
        "added_to_training": old.added_to_training + len(learning.inliers),
    }
    if learning.second and case.opinion:
        update["provenance"][SECOND_OPINION] = case.opinion.record.model_dump(mode="json")
    if (draft.roles == Role.MARKED).any():
        update["notes"] = tuple(dict.fromkeys([*old.notes, MARKED]))
    return draft.manifest.model_copy(update=update)


def write_improved(
    learning: Learning,
    judge: Judge,
    remedy: str | None,
    folder: Path,
    name: str,
    progress: Progress = silent,
    overwrite: bool = False,
) -> Study:
    case, old = learning.case, learning.case.study
    check_destination(old, folder, overwrite)
    if not case.features:
        raise ExplorerError(f"A new study takes the features of {old.name}, which are not at hand.")
    draft = learning.study(judge, whole=True, progress=stretch(progress, 0, 0.7))
    progress("Writing the study", 0.7)
    manifest, near = _manifest(learning, remedy, draft, name), old.neighbourhoods
    if len(learning.inliers):
        sets = [np.flatnonzero(case.set_numbers == at) for at in range(len(manifest.sets))]
        near = neighbourhoods(learning.train, [*map(case.outputs, sets)])
    with amending(old, folder, manifest, draft.fits, marks=case.marks) as parts:
        view, scoring = parts["view"], parts["scoring"]
        write_view(view, draft.rows, _train_rows(learning), near)
        write_scoring(scoring, learning.bank(), case.features.rows, case.features.part)
        if draft.damaged:
            write_damaged(view, scoring, draft.damaged.table, stored_features(old))
    written = Study(folder)
    if learning.second and case.opinion:
        trust_new(written, SECOND_OPINION)
    return written
