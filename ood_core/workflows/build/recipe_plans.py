"""Turns a recipe's pictures into a study's plan."""

import logging
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ood_core.base.folders import cache_folder
from ood_core.base.progress import Progress, silent
from ood_core.detectors.indicators import INDICATORS
from ood_core.detectors.indicators.bank import default_indicators
from ood_core.detectors.indicators.odin import Odin
from ood_core.detectors.indicators.trained.outliers import auxiliary_outliers
from ood_core.inputs.heads import fitted_head, with_head
from ood_core.inputs.pictures.networks.torch_model import TorchModel
from ood_core.rows.measures import measure_pixels, picture_columns
from ood_core.rows.public_sets import NO_DOWNLOAD, set_path
from ood_core.rows.roles import digest_rows
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.shipped.recipe_networks import load_model, load_source
from ood_core.shipped.recipes import Recipe, Source
from ood_core.workflows.build.building import Plan

log = logging.getLogger(__name__)


def source_rows(
    source: Source, kind: SetKind, model: TorchModel, rows: int | None = None
) -> RowSet:
    pictures, positions = load_source(source, rows)
    info = SetInfo(
        name=source.name,
        title=source.title,
        kind=kind,
        source=f"{source.image_set} ({source.credit})",
        image_set=source.image_set,
        family=source.family,
        on_map=source.on_map,
    )
    outputs = model.outputs(pictures.images)
    measured = picture_columns(measure_pixels(pictures.images))
    return RowSet(
        info,
        replace(outputs, labels=pictures.labels) if source.name == "train" else outputs,
        digest_rows(pictures.images),
        labels=np.array(pictures.class_names)[pictures.labels],
        positions=positions,
        tuning_rows=source.tuning_rows,
        metadata=measured.loc[:, measured.nunique() > 1],
    )


def _without_model(rows: RowSet) -> RowSet:
    """Gradients through a backbone would treble its cost, so ODIN and FGSM go without."""
    return replace(rows, outputs=replace(rows.outputs, model=None))


def _obtainable(source: Source) -> bool:
    if source.image_set in NO_DOWNLOAD and not set_path(source.image_set).exists():
        log.warning("%s is left out: it is not in the data folder.", source.title)
        return False
    return True


def recipe_plan(
    recipe: Recipe, weights: Path | None, rows: int | None = None, progress: Progress = silent
) -> Plan:
    """The plan of the recipe's study. `rows` samples every set, for a quick trial."""
    dataset = recipe.dataset
    pictures, _ = load_source(dataset.test, rows)
    model = load_model(recipe, weights, pictures.images.shape[3], len(pictures.class_names))
    model.cache, model.progress = cache_folder() / "outputs" / recipe.name, progress
    train = source_rows(dataset.train, SetKind.IN, model, rows)
    if weights:  # ODIN then takes its gradients from the pass that finds the features
        model.nudge = Odin.step, Odin.temperature
    sets = [source_rows(dataset.test, SetKind.IN, model, rows)]
    sets += [source_rows(ood, SetKind.OOD, model, rows) for ood in dataset.oods if _obtainable(ood)]
    if weights is None:
        head = fitted_head(train.outputs, train.digests)
        train, *sets = (_without_model(with_head(each, head)) for each in (train, *sets))
    indicators = default_indicators()
    if recipe.surveyed:
        indicators = [kind() for kind in INDICATORS.values()]
        seen, _ = load_source(dataset.train, rows)
        outliers = auxiliary_outliers(seen.images, len(seen.images))
        train = replace(train, outputs=replace(train.outputs, outliers=outliers))
    trial = (f"A trial, on at most {rows:,} rows of each set.",) if rows else ()
    return Plan(
        name=recipe.name,
        title=recipe.title,
        classes=pictures.class_names,
        train=train,
        sets=sets,
        indicators=indicators,
        notes=(*recipe.notes, *trial),
        provenance={
            "recipe": recipe.name,
            "network": recipe.network,
            "weights_sha256": model.digest,
            "default_schedule": recipe.schedule and asdict(recipe.schedule),
            "trial_rows": rows,
        },
    )
