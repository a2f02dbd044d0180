"""The `layouts` part of a study: each row's place on each map."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ood_core.base.arrays import Array, Floats
from ood_core.base.stats.gaussians import has_few_rows, mean_and_scatter, principal_axes
from ood_core.study import storage

PROJECTIONS = {
    "tsne": "t-SNE",
    "balanced": "Balanced t-SNE",
    "umap": "UMAP",
    "pca": "PCA",
    "input": "Input space",
}
KEPT_OF = 15  # the neighbours by which a layout is judged

UNFINISHED, LOCK = ".unfinished", ".lock"  # while they are being fitted
LAYOUT_FILES = {*(f"{name}.npz" for name in PROJECTIONS), UNFINISHED, LOCK}


@dataclass(frozen=True, eq=False)
class Layout:
    name: str
    xy: Floats  # (n, 2)
    kept: Floats  # the share of each row's neighbours in feature space that stay so; NaN if unknown
    fitted_rows: int  # fewer than n if the others were placed among their neighbours

    @property
    def is_provisional(self) -> bool:
        """Rows were added since it was fitted, and only placed among their neighbours."""
        return self.fitted_rows < len(self.xy) and bool(np.isnan(self.kept).all())


def write_layout(folder: Path, layout: Layout) -> None:
    arrays: dict[str, Array] = {
        "xy": layout.xy.astype(np.float32),
        "kept": layout.kept.astype(np.float16),
        "fitted_rows": np.array(layout.fitted_rows),
    }
    storage.write_arrays(folder / f"{layout.name}.npz", arrays)


def read_layout(path: Path, rows: int) -> Layout:
    with storage.reading(path):
        arrays = storage.read_arrays(path)
        xy, kept = arrays["xy"].reshape(rows, 2), arrays["kept"].reshape(rows)
        return Layout(path.stem, xy, kept.astype(np.float32), int(arrays["fitted_rows"]))


def unrated(name: str, xy: Floats) -> Layout:
    return Layout(name, xy, np.full(len(xy), np.nan), len(xy))


def principal_plane(features: Floats) -> Floats:
    """The first two principal components, which stand in until slower layouts arrive."""
    sample = np.arange(0, len(features), max(1, len(features) // 10_000))
    if has_few_rows(features):
        mean = features.mean(axis=0, dtype=np.float64)
        found = principal_axes(features - mean)[:2].T
    else:
        mean, scatter = mean_and_scatter(features, sample)
        found = np.linalg.eigh(scatter)[1][:, :-3:-1]
    axes = np.zeros((len(mean), 2), features.dtype)
    axes[:, : found.shape[1]] = found
    plane: Floats = features @ axes - mean @ axes
    return plane
