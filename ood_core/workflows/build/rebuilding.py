"""Makes a named study again, from its recipe.

The authors' test splits are its test rows, so that its figures can stand beside published ones.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.sources import Sources
from ood_core.rows.public_sets import load_sentence_set
from ood_core.rows.roles import TUNING_ROWS, Role, digest_rows, roles_by_digest
from ood_core.rows.sets import IN_SET, RowSet, SetInfo, SetKind
from ood_core.shipped.recipes import (
    CLINC150,
    find_recipe,
    find_weights,
    is_frozen,
    trained_weights_path,
)
from ood_core.shipped.slimming import slim
from ood_core.study import writing
from ood_core.study.layout_jobs import queue_layouts
from ood_core.study.layouts import unrated, write_layout
from ood_core.study.study import Study
from ood_core.toy.rows import cluster_rows
from ood_core.toy.scene import Cluster, Scene
from ood_core.toy.toy_model import toy_model_of
from ood_core.workflows.build.building import Plan, build_study
from ood_core.workflows.build.drafting import draft
from ood_core.workflows.build.replacing import replacing_earlier

MODEL = "sentence-transformers/all-mpnet-base-v2"
FROZEN = "The sentence model is frozen, and was pretrained on a billion pairs of sentences."
_SPLITS = ("train",), ("val", "test"), ("oos_train", "oos_val", "oos_test")
_TITLES = "CLINC150", "CLINC150", "Out of scope"


def _splits(rows: int | None) -> list[pd.DataFrame]:
    whole = load_sentence_set(CLINC150)
    labels = np.array(whole.class_names)[whole.labels]
    table = pd.DataFrame({"text": whole.sentences, "label": labels}, whole.splits)
    parts = [table.loc[list(names)] for names in _SPLITS]
    return [part.sample(min(rows, len(part)), random_state=0) if rows else part for part in parts]


def _public(rows: RowSet, title: str, table: pd.DataFrame) -> RowSet:
    """Without its sentences, and with the roles that their splits give."""
    source = f"{CLINC150} (Larson et al., 2019)"
    info = rows.info.model_copy(update={"title": title, "source": source, "sentence_set": CLINC150})
    held = ~np.asarray(table.index.str.endswith("test"))
    roles = np.full(len(rows), Role.TEST, np.int8)
    tuning = min(TUNING_ROWS, held.sum() // 3) if rows.info.kind == "in" else held.sum()
    roles[held] = roles_by_digest(rows.digests[held], tuning, held.sum() - tuning)
    return replace(rows, info=info, texts=None, roles=roles)


def clinc150_plan(rows: int | None, progress: Progress) -> Plan:
    """`rows` samples every set, for a quick trial."""
    tables = _splits(rows)
    train, inside, outside = (table.reset_index(drop=True) for table in tables)
    sources = Sources(train, inside, [("out_of_scope", outside[["text"]])])
    plan = draft(sources, BuildOptions(name=CLINC150, text="text", model=MODEL), progress).plan
    training, *sets = map(_public, (plan.train, *plan.sets), _TITLES, tables)
    trial = [f"A trial, on at most {rows:,} rows of each set."] if rows else []
    return replace(
        plan,
        title="CLINC150, MPNet",
        train=training,
        sets=sets,
        notes=[FROZEN, *trial],
        provenance={**plan.provenance, "trial_rows": rows},
    )


CLASSES = ("upper moon", "lower moon")
CHOSEN = (
    "Clusters A, B and C were placed, for this very network, to illustrate the paper's Figure 2. "
    "The figures show what can happen, not what usually does."
)


def build_moons(folder: Path, progress: Progress = silent, overwrite: bool = False) -> Study:
    scene = Scene()
    toy_model = toy_model_of(scene.training)
    names = np.array(CLASSES)

    def outside(cluster: Cluster) -> RowSet:
        points, roles = cluster_rows(cluster)
        source = f"Gaussian around ({cluster.x:g}, {cluster.y:g}), spread {cluster.spread:g}"
        info = SetInfo(
            name=cluster.name, title=f"Cluster {cluster.name}", kind=SetKind.OOD, source=source
        )
        return RowSet(info, toy_model.outputs(cluster), digest_rows(points), roles=roles)

    source = f"two half-moons with noise {scene.training.overlap:g}"
    train = RowSet(
        SetInfo(name="train", title="Training points", kind=SetKind.IN, source=source),
        toy_model.train,
        digest_rows(toy_model.points),
        names[toy_model.labels],
    )
    held = RowSet(
        SetInfo(name=IN_SET, title="Half-moons", kind=SetKind.IN, source=source),
        toy_model.held,
        digest_rows(toy_model.held_points),
        names[toy_model.held_labels],
        roles=toy_model.held_roles,
    )
    network = "-".join(map(str, (2, *scene.training.hidden, len(CLASSES))))
    plan = Plan(
        name="moons",
        title="Half-moons",
        classes=CLASSES,
        train=train,
        sets=[held, *map(outside, scene.clusters)],
        notes=[CHOSEN],
        provenance={"network": f"ReLU {network}", "seed": scene.training.seed},
    )
    with replacing_earlier(plan, folder, overwrite):
        build_study(plan, folder, progress)
    study = Study(folder)
    points = [toy_model.held_points, *(cluster_rows(cluster)[0] for cluster in scene.clusters)]
    write_layout(study.part("layouts"), unrated("input", np.concatenate(points)))
    return study


def _plan(name: str, weights: Path | None, rows: int | None, progress: Progress) -> Plan:
    if weights and is_frozen(name):
        raise ExplorerError(f"{name}'s backbone is frozen: drop ⟦weights⟧.")
    if name == CLINC150:
        return clinc150_plan(rows, progress)
    recipe = find_recipe(name)
    from ood_core.shipped import recipe_networks
    from ood_core.workflows.build.recipe_plans import recipe_plan

    if recipe.schedule is None:
        return recipe_plan(recipe, None, rows, progress)
    weights = weights or find_weights(recipe, rows)
    if weights is None:
        weights = trained_weights_path(recipe, rows)
        recipe_networks.train_recipe(recipe, weights, rows, progress)
    return recipe_plan(recipe, weights, rows, progress)


def finish_layouts(study: Study, progress: Progress = silent) -> None:
    progress("Fitting t-SNE and UMAP, which can take some minutes", 0)
    try:
        queue_layouts(study).result()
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
        study = build_moons(folder, progress, overwrite)
    else:
        plan = _plan(name, weights, rows, progress)
        with replacing_earlier(plan, folder, overwrite):
            build_study(plan, folder, progress)
        study = Study(folder)
    if layouts:
        finish_layouts(study, progress)
    if study.is_shipped:
        slim(study)
        study = Study(folder)
    return study
