"""`calibrate`: new iD rows behind a finished study's thresholds."""

from dataclasses import replace
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.errors import ExplorerError, naming_what_is_missing
from ood_core.base.names import counterparts
from ood_core.base.progress import Progress, ProgressBar, silent
from ood_core.base.stats.rates import Rate, percent
from ood_core.inputs.sources import Source, as_source, in_set
from ood_core.inputs.tables.metadata_file import MetadataFile
from ood_core.judging.calibration import RankScale
from ood_core.judging.judge import CLASS, Judge
from ood_core.rows.near_copies import FORMED, copy_distance, grouped
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import in_roles
from ood_core.rows.sets import RowSet, SetKind
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.scoring.scorer import Scorer
from ood_core.study import view_part, writing
from ood_core.study.amending import check_amendable
from ood_core.study.scoring_part import read_row_features
from ood_core.study.study import Study, open_study
from ood_core.workflows.build.building import write_study
from ood_core.workflows.build.reading import finish_change, metadata_file, read_later, stored_sets
from ood_core.workflows.build.splitting import check_enough, known_classes


def _check_replacement(study: Study, rows: RowSet) -> None:
    """The old iD rows cannot be had back, so refuse what is surely the wrong file."""
    source = rows.info.source
    outliers = study.rows["digest"].to_numpy()[study.of_kind(SetKind.OOD)]
    if (shared := Rate.of(np.isin(rows.digests, outliers))).share > 0.5:
        raise ExplorerError(
            f"{shared.fraction} rows of {source} are this study's OODs: give unseen iD rows."
        )
    new, judge = RankScale.of(in_roles(rows.units), rows.group_numbers), study.manifest.judge
    old = study.calibration.scale
    # If groups are known only now, the old rows were counted too kindly.
    sound = study.manifest.calibrated and (old.grouped or not new.grouped)
    lowest = new.at_least(
        len(members) + 1 if len(members := study.ranked.members(judge)) > 1 else 1
    )
    if sound and lowest > judge.alpha and new.rows < old.rows:
        raise ExplorerError(
            f"{source} would leave {new.rows:,} calibration {new.unit} in place of {old.rows:,}, "
            f"which meet no rate below {percent(lowest)}: give more iD {new.unit}."
        )


def _check_alike(study: Study, scored: ScoredRows) -> None:
    """Sound thresholds that flag most of the rows show that those are not the study's iD rows."""
    judge = replace(study.manifest.judge, per=None)
    if not study.manifest.calibrated and "mahalanobis" in study.manifest.indicators:
        judge = Judge("mahalanobis", judge.alpha)  # learning by heart inflates confidence far more
    flagged = Rate.of(study.ranked.of(scored.table).verdicts(judge).flagged)
    sound = study.manifest.calibrated and (study.manifest.grouped or scored.rows.groups is None)
    if flagged.share > max(0.5 if sound else 0.9, 2 * judge.alpha):
        raise ExplorerError(
            f"The study flags {flagged.fraction} rows of {scored.rows.info.source}, so it would "
            "come to accept outliers: if they are iD now, build it again with them as ⟦test⟧."
        )


def _known_rows(study: Study) -> list[pd.DataFrame]:
    """Those on which the classifier may have been trained."""
    held_out = [] if study.manifest.calibrated else [study.rows[study.of_kind(SetKind.IN)]]
    return [study.train_rows, *held_out]


def _unseen(study: Study, train: Outputs, rows: RowSet) -> tuple[RowSet, float | None]:
    """Without known rows, their groups and their near-copies. Other near-copies are grouped."""
    tables = _known_rows(study)
    digests = np.concatenate([table["digest"].to_numpy() for table in tables])
    units = np.concatenate([view_part.units(table) for table in tables])
    seen = np.isin(rows.digests, digests) | np.isin(rows.units, units)
    distance = study.manifest.copy_distance or copy_distance(train, rows)
    if distance is None and rows.groups is None and study.manifest.grouped:
        raise ExplorerError(
            f"The study's iD rows have groups, and those of {rows.info.source} have none: give "
            "⟦group⟧ the column that names each row's object, or its id if each stands alone."
        )
    if distance and (rows.groups is None or view_part.GROUP not in study.train_rows):
        features = [train.features, read_row_features(study.part("scoring"))]
        old = np.concatenate([own[: len(t)] for own, t in zip(features, tables, strict=False)])
        labels = np.concatenate([table["label"].to_numpy(str) for table in tables])
        known = RowSet(study.manifest.train, Outputs(old, old[:, :0]), digests, labels)
        known, formed = grouped([known, rows], [old, rows.outputs.features], distance)
        seen |= np.isin(formed.units, known.units)
        if rows.groups is None:
            return formed.take(np.flatnonzero(~seen)), distance
    return rows.take(np.flatnonzero(~seen)) if seen.any() else rows, None


def replace_inside(
    scorer: Scorer,
    source: Source,
    progress: Progress = silent,
    group: str | None = None,
    about: MetadataFile | None = None,
) -> tuple[Study, list[str]]:
    """Make `source` the study's iD rows. Returns the new study, and what to warn of.

    The old iD rows go in all their roles: if the classifier has seen them, they flatter the
    measured false alarms and the combinations' weights as much as the thresholds.
    """
    study = scorer.study
    assert isinstance(study, Study)
    check_amendable(study)
    [rows], warnings = read_later(scorer, [(source, in_set(source))], progress, group, about)
    rows, strangers = known_classes(rows, study.classes, study.manifest.labels)
    count, (rows, distance) = len(rows), _unseen(study, scorer.bank.train, rows)
    warnings += [*strangers, *[f"Groups: {FORMED}."] * bool(distance)]
    if left_out := count - len(rows):
        warnings.append(
            f"{left_out:,} of {count:,} rows of {rows.info.source} are left out, since the "
            "classifier may have been trained on them, or on other rows of their objects."
        )
    check_enough(rows)
    _check_replacement(study, rows)
    scored = [
        ScoredRows.of(rows, scorer.bank, study.manifest.indicators, progress),
        *islice(stored_sets(study, read_row_features(study.part("scoring"))), 1, None),
    ]
    _check_alike(study, scored[0])
    manifest = study.manifest.model_copy(update={"calibrated": True, "copy_distance": distance})
    train, small = study.train_rows, view_part.read_thumbnails(study.part("view"))
    written = write_study(
        study.folder, manifest, scorer.bank, train, small, scored, progress, manifest.build
    )
    return _with_usable_judge(written, warnings), warnings


def _with_usable_judge(new: Study, warnings: list[str]) -> Study:
    """The saved judge, as far as the new iD rows allow it. `warnings` gains what had to change."""
    judge, resolved = new.manifest.judge, new.manifest.resolved_judge
    inside = new.metadata[new.of_kind(SetKind.IN)].dropna(axis=1, how="all")
    if judge.per and not counterparts([judge.per], [CLASS, *inside.columns])[0]:
        warnings.append(
            f"The new rows have no column {judge.per}: the judge now has one threshold."
        )
        judge = replace(judge, per=None)
    try:
        new.verdicts(replace(judge, per=None))
    except ExplorerError:
        warnings.append("There are too few rows to tune the saved judge, so it is chosen afresh.")
        judge, fresh = replace(judge, detector="best"), new.choice("best").contender.judge
        resolved = replace(fresh, alpha=judge.alpha)
    wanted = new.manifest.wanted_judge.alpha
    judge = replace(judge, alpha=max(wanted, new.ranked.lowest_rate(resolved or judge)))
    if judge.alpha > wanted:
        warnings.append(
            f"The study judges at {percent(judge.alpha)}, the lowest rate that it can meet."
        )
    if (judge, resolved) == (new.manifest.judge, new.manifest.resolved_judge):
        return new
    writing.write_judge(new.folder, new.manifest.build, judge, resolved)
    return new.reopened()


@naming_what_is_missing()
def calibrate(
    study: Study | str | PathLike[str],
    rows: Source,
    *,
    group: str | None = None,
    metadata: str | PathLike[str] | None = None,
    id: str | None = None,
    layouts: bool = True,
    progress: Progress | None = None,
    **for_scorer: Any,
) -> Study:
    """Replace a study's iD rows, and so its thresholds, with rows that the classifier never saw.

    Args:
        study: A study of your own, or its folder.
        rows: Any source that `build` takes.
        group: The column whose value rows share if they show one object.
        metadata: A table about the pictures.
        id: The column of `metadata` that names them.
        layouts: Whether to draw the t-SNE and UMAP maps again, in the background.
        progress: Called with a task and its finished share.
        for_scorer: Any keyword of `Scorer`, such as a live `model`.

    Example:
        >>> calibrated = ood_core.calibrate("mine", rows(400), layouts=False)
        >>> print((ood_core.export(calibrated).set == "in").sum())
        400
    """
    study = open_study(study)
    check_amendable(study)
    about = metadata_file(metadata, id, group)
    with ProgressBar() as bar:
        progress = progress or bar
        scorer = Scorer(study, progress=progress, **study.live | for_scorer)
        done, warnings = replace_inside(scorer, as_source(rows), progress, group, about)
    done.live = study.live
    return finish_change(done, warnings, layouts)
