"""Builds a study from a classifier's outputs: the slow step, done once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers, blocks, joined_tables
from ood_core.base.progress import Progress, silent, stretch
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.combinations.fitting import TuningRows
from ood_core.detectors.indicators import Indicator
from ood_core.detectors.indicators.bank import IndicatorBank, default_indicators
from ood_core.detectors.indicators.info import Available
from ood_core.inputs.registry import kind_of
from ood_core.rows.outputs import Need, Outputs
from ood_core.rows.roles import Role
from ood_core.rows.sets import RowSet, assign_roles, identities
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.study import view_part, writing
from ood_core.study.damaged import carry_damaged
from ood_core.study.layouts import principal_plane, unrated, write_layout
from ood_core.study.manifest import Manifest
from ood_core.study.marks import following_rows
from ood_core.study.scoring_part import write_scoring
from ood_core.study.study import Study
from ood_core.study.tuning import fitted, with_best
from ood_core.study.view_part import SCORE, SHOWN_NEIGHBOURS, Neighbourhoods
from ood_core.version import VERSION

FGSM_STEP = 0.05  # in input units, as in Lee et al. (2018)
ATTACKED_VALUES = 2**25  # pixel values held at once
ATTACKED_ROWS = 200  # between reports of progress
APPROXIMATE = "Neighbours are approximate: on a sample of each set, {:.1%} or more were found."


@dataclass(frozen=True)
class Plan:
    """All that goes into a study."""

    name: str
    title: str
    classes: Sequence[str]
    train: RowSet
    sets: Sequence[RowSet]  # the iD set, named "in", comes first
    indicators: Sequence[Indicator] = field(default_factory=default_indicators)
    labels: Sequence[str] = ()  # as in `Manifest`
    given: Available = field(default_factory=dict)  # scores that the sets have as metadata
    fgsm: bool = True
    calibrated: bool = True
    copy_distance: float | None = None
    notes: Sequence[str] = ()
    provenance: Mapping[str, Any] = field(default_factory=dict)


def _proxies(
    bank: IndicatorBank, inside: Outputs, roles: Integers, progress: Progress
) -> TuningRows | None:
    """FGSM versions of the iD tuning rows, which stand in for OODs (the paper's Table 9)."""
    chosen = np.flatnonzero(roles <= Role.CHOICES)
    if inside.model is None or inside.inputs is None or not len(chosen):
        return None
    # A network would report each block as a task of its own.
    model = (
        inside.model.reporting_to(silent) if hasattr(inside.model, "reporting_to") else inside.model
    )
    # A second backbone reads pictures as they came, which attacked ones never did.
    indicators = tuple(each for each in bank.indicators if Need.OPINION not in each.facts.needs)
    bank, tables = IndicatorBank(bank.train, indicators), []
    for part in blocks(
        len(chosen), max(inside.inputs[:1].size, ATTACKED_VALUES // ATTACKED_ROWS), ATTACKED_VALUES
    ):
        progress("Attacking iD rows with FGSM", part.start / len(chosen))
        predicted = inside.logits[chosen[part]].argmax(axis=1)
        attacked = model.attacked(inside.inputs[chosen[part]], predicted, FGSM_STEP)
        tables.append(bank.score(model.outputs(attacked)))
    return TuningRows.of(joined_tables(tables), roles[chosen])


def neighbourhoods(train: Outputs, sets: Sequence[Outputs]) -> Neighbourhoods:
    found = [rows.neighbours_in(train) for rows in sets]
    nearest = np.concatenate([part.rows for part in found])
    distances = np.concatenate([part.distances[:, :SHOWN_NEIGHBOURS] for part in found])
    typical = np.median(found[0].distances[:, 0]) or 1.0
    return Neighbourhoods(
        rows=nearest[:, :SHOWN_NEIGHBOURS].astype(np.min_scalar_type(len(train))),
        distances=view_part.in_half(distances / typical),
        classes=np.sort(train.labels.astype(np.min_scalar_type(train.labels.max()))[nearest]),
    )


def rows_table(scored: Sequence[ScoredRows], roles: Integers) -> pd.DataFrame:
    sets = [each.rows for each in scored]
    owners = np.repeat(np.arange(len(sets)), [len(rows) for rows in sets])
    table = joined_tables([each.table for each in scored])
    columns = {
        "set": pd.Categorical.from_codes(owners, pd.Index([rows.info.name for rows in sets])),
        "role": roles,
        "predicted": np.concatenate([each.predicted for each in scored]),
        "confidence": np.concatenate([each.confidence for each in scored]),
        **{SCORE + key: scores for key, scores in table.items()},
    }
    return pd.concat([identities(sets), pd.DataFrame(columns)], axis=1)


def renamed(study: Study, name: str) -> dict[str, Any]:
    """What a copy of that name changes in the study's manifest."""
    provenance = dict(study.manifest.provenance)
    if kind := kind_of(study):  # the half-moons are known by a name that the copy lacks
        provenance.setdefault(kind.key, {})
    return {"name": name, "title": name, "provenance": provenance}


def write_study(
    folder: Path,
    manifest: Manifest,
    bank: IndicatorBank,
    train: pd.DataFrame,
    thumbnails: Mapping[int, bytes],
    scored: Sequence[ScoredRows],
    progress: Progress,
    amended: str | None = None,
) -> Study:
    """Fit the combinations, and write a new build. `manifest` gets its sets and fits from here.

    `amended` is the build that this one is made from, which must still be the study.
    """
    scored = [each.among(manifest.classes) for each in scored]
    sets = [each.rows for each in scored]
    roles, proxies = assign_roles(sets), None
    if manifest.fgsm:
        proxies = _proxies(bank, sets[0].outputs, roles[0], stretch(progress, 0, 0.9))

    progress("Tuning the detectors", 0.9)
    update = {"sets": tuple(rows.info for rows in sets), "grouped": sets[0].groups is not None}
    manifest, rows = manifest.model_copy(update=update), rows_table(scored, np.concatenate(roles))
    fits = fitted(manifest, rows, COMBINATIONS.values(), proxies)
    manifest = manifest if amended else with_best(manifest, rows, fits)

    progress("Writing the study", 0.95)
    near = neighbourhoods(bank.train, [rows.outputs for rows in sets])
    features = np.concatenate([rows.outputs.features for rows in sets])
    with writing.locked(folder):
        with (
            following_rows(folder, bool(amended)),
            writing.committing(folder, manifest, fits, amended) as parts,
        ):
            view_part.write_view(parts["view"], rows, train, near)
            view_part.write_metadata(parts["view"], sets)
            view_part.write_thumbnails(parts["view"], sets, thumbnails)
            write_scoring(parts["scoring"], bank, features)
            write_layout(parts["layouts"], unrated("pca", principal_plane(features)))
            carry_damaged(folder, parts, rows, train, near)
        return Study(folder)


def build_study(plan: Plan, folder: Path, progress: Progress = silent) -> Study:
    """Score, fit and write `plan`, with a PCA map. `start_layouts` adds t-SNE and UMAP."""
    writing.check_writable(folder)
    bank = IndicatorBank.fit(plan.train.outputs, plan.indicators, stretch(progress, 0, 0.35))
    bounds = np.linspace(0.35, 0.7, len(plan.sets) + 1).tolist()
    scored = [
        ScoredRows.of(rows, bank, plan.given, stretch(progress, start, end))
        for rows, (start, end) in zip(plan.sets, pairwise(bounds), strict=True)
    ]
    recalls = {rows.info.name: recall for rows in plan.sets if (recall := rows.outputs.recall)}
    made = {"ood_explorer": VERSION, "annoy_recall": recalls}
    manifest = Manifest(
        build="0" * 8,
        name=plan.name,
        title=plan.title,
        classes=tuple(plan.classes),
        labels=tuple(plan.labels),
        train=plan.train.info,
        sets=(),
        indicators={**bank.infos(), **plan.given},
        fits=(),
        fgsm=plan.fgsm,
        calibrated=plan.calibrated,
        copy_distance=plan.copy_distance,
        notes=(*plan.notes, *([APPROXIMATE.format(min(recalls.values()))] if recalls else [])),
        provenance={**plan.provenance, **made},
    )
    train, rest = identities([plan.train]), stretch(progress, 0.7, 1)
    return write_study(folder, manifest, bank, train, plan.train.thumbnails, scored, rest)
