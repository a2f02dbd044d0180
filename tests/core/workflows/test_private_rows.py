"""By default, no row of a table can be read back from its pack."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import pairwise_distances

from ood_core import ExplorerError, Judge, Scorer, build, improve, pack
from ood_core.detectors.indicators.centres import centres_of
from ood_core.packs.pack import Pack

STORED = Path(__file__).parents[2] / "compatibility" / "stored"


def table(rows, width, seed, shift=0.0):
    labels = np.arange(rows) % 2
    features = np.random.default_rng(seed).normal(shift + 2 * labels[:, None], 1, (rows, width))
    return pd.DataFrame(features.astype(np.float32)).add_prefix("f").assign(label=labels)


def likeness(path, rows):
    """The largest cosine between a row, bare or less its class's mean, and any line of the pack."""
    features = rows.drop(columns="label")
    forms = np.vstack([features, features - features.groupby(rows["label"]).transform("mean")])
    with np.load(path) as held:
        arrays = [held[name] for name in held if not name.endswith(".json")]
    lines = [
        side
        for array in arrays
        for side in (array, array.T)
        if side.ndim == 2 and side.size and side.shape[1] == features.shape[1]
    ]
    return 1 - pairwise_distances(np.vstack(lines), forms, metric="cosine").min()


@pytest.mark.parametrize(("rows", "width"), [(400, 40), (60, 100)])
def test_the_default_pack_holds_no_row_and_agrees_with_its_study(tmp_path, rows, width):
    train, new = table(rows, width, 0), table(200, width, 2, shift=0.3)
    study = build(train=train, test=table(200, width, 1), out=tmp_path / "s", layouts=False)
    assert pack(study, tmp_path / "d.ood")["holds"].startswith("no training row")
    assert likeness(tmp_path / "d.ood", train) < 0.98
    assert Scorer(tmp_path / "d.ood").score(new).verdict.equals(Scorer(study).score(new).verdict)

    named = pack(study, tmp_path / "knn.ood", Judge("knn"))
    assert f"all {rows} training rows as they are" in named["holds"]
    assert likeness(tmp_path / "knn.ood", train) > 0.999


def test_an_improved_studys_pack_holds_neither_training_rows_nor_marked_ones(tmp_path):
    train, odd = table(400, 20, 0), table(12, 20, 2, shift=1)
    study = build(train=train, test=table(300, 20, 1), out=tmp_path / "s", layouts=False)
    better = improve(study, odd, out=tmp_path / "better", remedy="examples").study
    assert "the marked rows, blurred" in pack(better, tmp_path / "d.ood")["holds"]
    [examples] = (s for s in Pack(tmp_path / "d.ood").bank.indicators if s.key == "examples")
    placed = examples._placed(pd.concat([train, odd]).drop(columns="label").to_numpy())
    apart = pairwise_distances(placed)
    assert pairwise_distances(examples.anchors_, placed).min() > 0.2 * apart[apart > 0].min()
    assert not hasattr(examples, "examples_")


def test_a_stored_judge_that_searches_the_rows_is_packed_only_by_name(tmp_path):
    study = shutil.copytree(STORED / "plain" / "study", tmp_path / "study")
    with pytest.raises(ExplorerError, match=r"could read them.*detector='best'"):
        pack(study, tmp_path / "d.ood", Judge(alpha=0.2))
    assert "as they are" in pack(study, tmp_path / "d.ood", Judge("together", 0.2))["holds"]


def test_a_class_of_one_row_is_refused_since_its_mean_is_that_row(tmp_path):
    train = table(200, 4, 0)
    train.loc[0, "label"] = 7
    study = build(train=train, test=table(100, 4, 1), out=tmp_path / "s", layouts=False)
    with pytest.raises(ExplorerError, match="that of 7 is its one training row"):
        pack(study, tmp_path / "d.ood")


@pytest.mark.parametrize("seed", range(5))
def test_centres_are_means_of_ten_rows_or_more_and_cover_all(seed):
    random = np.random.default_rng(seed)
    rows = random.standard_cauchy((random.integers(10, 900), 3)).round(random.integers(2))
    centres, sizes = centres_of(rows)
    assert sizes.min() >= 10 and sizes.max() < 20 and sizes.sum() == len(rows)
    np.testing.assert_allclose(sizes @ centres, rows.sum(axis=0), atol=1e-6)
