"""The `moons` study: the default scene, with the very rows and roles that the playground has."""

from pathlib import Path

import numpy as np

from ood_core.builder.building import Plan, build_study
from ood_core.builder.succeeding import succeeding
from ood_core.progress import Progress, silent
from ood_core.rows.digests import digest_rows
from ood_core.rows.sets import IN_SET, RowSet, SetInfo, SetKind
from ood_core.study.layouts import unrated, write_layout
from ood_core.study.study import Study
from ood_core.toy.rows import cluster_rows
from ood_core.toy.scene import Cluster, Scene
from ood_core.toy.toy_model import toy_model_of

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
    with succeeding(plan, folder, overwrite):
        build_study(plan, folder, progress)
    study = Study(folder)
    points = [toy_model.held_points, *(cluster_rows(cluster)[0] for cluster in scene.clusters)]
    write_layout(study.part("layouts"), unrated("input", np.concatenate(points)))
    return study
