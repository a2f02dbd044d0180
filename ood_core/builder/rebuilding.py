"""Makes a named study again, from its recipe."""

from pathlib import Path

from ood_core.builder.building import Plan, build_study
from ood_core.builder.succeeding import succeeding
from ood_core.datasets.recipes import CLINC150, find_recipe, is_frozen
from ood_core.errors import ExplorerError
from ood_core.progress import Progress, silent
from ood_core.study import writing
from ood_core.study.layouts import queue_layouts
from ood_core.study.lengths import keep_lengths
from ood_core.study.study import Study


def _plan(name: str, weights: Path | None, rows: int | None, progress: Progress) -> Plan:
    if weights and is_frozen(name):
        raise ExplorerError(f"{name}'s backbone is frozen: drop --weights.")
    if name == CLINC150:
        from ood_core.builder.clinc150 import clinc150_plan

        return clinc150_plan(rows, progress)
    recipe = find_recipe(name)
    from ood_core.builder.recipe_plans import recipe_plan
    from ood_core.datasets import recipe_networks

    if recipe.schedule is None:
        return recipe_plan(recipe, None, rows, progress)
    weights = weights or recipe_networks.find_weights(recipe, rows)
    if weights is None:
        weights = recipe_networks.trained_weights_path(recipe, rows)
        recipe_networks.train_recipe(recipe, weights, rows, progress)
    return recipe_plan(recipe, weights, rows, progress)


def finish_layouts(study: Study, progress: Progress = silent) -> None:
    progress("Fitting t-SNE and UMAP, which can take some minutes", 0)
    try:
        queue_layouts(study.part("scoring"), study.part("layouts")).result()
    except ExplorerError as error:
        raise ExplorerError(
            f"The study in {study.folder} is complete but for t-SNE or UMAP, which failed: "
            "see the message above. PCA stands in for them."
        ) from error


def rebuild(
    name: str,
    folder: Path,
    weights: Path | None = None,
    rows: int | None = None,
    layouts: bool = True,
    progress: Progress = silent,
    overwrite: bool = False,
) -> Study:
    """Build the study called `name` in `folder`, first training its network if it has none."""
    writing.check_writable(folder)
    if name == "moons":
        from ood_core.builder.moons import build_moons

        study = build_moons(folder, progress, overwrite)
    else:
        plan = _plan(name, weights, rows, progress)
        with succeeding(plan, folder, overwrite):
            build_study(plan, folder, progress)
        study = Study(folder)
    if layouts:
        finish_layouts(study, progress)
    if study.is_shipped:  # too large to ship, and made again in the cache when it is needed
        with writing.locked(folder):
            keep_lengths(study)
            writing.remove_part(folder, "scoring", study.manifest.build)
    return study
