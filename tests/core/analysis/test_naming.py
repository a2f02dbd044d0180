"""Measured columns, and names for groups that are true or absent."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter, ImageStat

from benchmarks.drift_columns import members
from ood_core import Scorer, build, open_study
from ood_core.analysis.naming import names_of, names_on_map
from ood_core.maps.places import dense_groups
from ood_core.rows.measures import OF_PICTURES, measure_picture, measure_pixels, picture_columns
from ood_core.study.cuts import cut_of, given_columns
from tests.own_examples import colour_folder


def rows_of(study, name):
    return np.flatnonzero(study.test_rows(name))


def drawn_at_random(study, seed):
    rows = np.random.default_rng(seed).permutation(rows_of(study, "in"))
    return np.split(rows[:200], [8, 20, 50, 100])


def test_measures_of_pictures_worked_by_hand():
    board = (np.indices((6, 6)).sum(axis=0) % 2 * 255).astype("u1")
    assert measure_pixels(board[None])[0] == pytest.approx([0.5, 0.5, 2, 0, 6])
    red = measure_picture(Image.new("RGB", (900, 400), "red"))
    assert red == pytest.approx([0.299, 0, 0, 0.3 * np.hypot(1, 0.5), 600], abs=1e-3)
    assert measure_picture(Image.new("RGB", (1, 1), "white")) == pytest.approx([1, 0, 0, 0, 1])


@pytest.mark.parametrize("side", [40, 240])
def test_each_measure_follows_its_own_change(side):
    pixels = np.random.default_rng(0).integers(256, size=(side, side, 3), dtype="u1")
    picture = Image.fromarray(pixels)
    plain, grey = measure_picture(picture), ImageStat.Stat(picture.convert("L"))
    np.testing.assert_allclose(measure_pixels(pixels[None])[0], plain)
    assert plain[0] == pytest.approx(grey.mean[0] / 255, abs=0.003)
    assert side > 200 or plain[1] == pytest.approx(grey.stddev[0] / 255, abs=0.003)
    halved = measure_picture(Image.fromarray(pixels // 2))
    np.testing.assert_allclose(halved / plain, [0.5, 0.5, 1, 0.5, 1], atol=0.02)
    assert measure_picture(picture.filter(ImageFilter.GaussianBlur(3)))[2] < plain[2] / 3


@pytest.mark.slow
def test_pictures_from_folders_and_loaders_are_measured_and_named(tmp_path):
    from tests.live_examples import Net, colours, loader

    colour_folder(tmp_path / "train", 10, 0)
    colour_folder(tmp_path / "test", 60, 1)
    (tmp_path / "night").mkdir()
    for at, file in enumerate(sorted(tmp_path.glob("train/*/*.png"))):
        blurred = Image.open(file).filter(ImageFilter.GaussianBlur(2))
        blurred.point(lambda level: level // 3).save(tmp_path / "night" / f"{at}.png")
    (tmp_path / "about.csv").write_text("path,Size\nant/0.png,XL\n")
    quick = {"model": Net(), "indicators": ["mahalanobis"], "layouts": False, "fgsm": False}
    sources = {"train": tmp_path / "train", "test": tmp_path / "test", "ood": tmp_path / "night"}
    given = {"size": 8, "mean": 0, "std": 1, "metadata": tmp_path / "about.csv"}
    study = build(**sources, **quick, **given, out=tmp_path / "files")
    assert list(study.metadata) == ["Size", *[*OF_PICTURES][:4]] and given_columns(study) == [
        "Size"
    ]
    [name] = names_of(study, [rows_of(study, "night")])
    assert str(name).startswith("mostly dark and ") and name.share.share == 1
    assert re.fullmatch(r"darkest \(0\.\d+ to 0\.\d+\)", cut_of(study, "brightness").names[0])
    assert len(Scorer(study, model=Net()).score(tmp_path / "night")) == 30

    study = build(train=loader(30, 0), test=loader(40, 1), **quick, out=tmp_path / "tensors")
    levels = (colours(40, 1)[0] * 255).round().permute(0, 2, 3, 1).numpy().astype("u1")
    alone = np.array([measure_picture(Image.fromarray(each)) for each in levels])
    pd.testing.assert_frame_equal(study.metadata, picture_columns(alone), atol=0.011)


def test_the_shipped_pictures_have_their_measures():
    from ood_core.inputs.pictures.lookup import picture

    study = open_study("fashion")
    for row in range(0, len(study), 1999):
        own = picture_columns(measure_picture(picture(study, row))[None])
        assert study.metadata.iloc[row].tolist() == own.iloc[0, :3].tolist()
    study = open_study("cifar10")
    svhn, cifar100 = names_of(study, [rows_of(study, "svhn"), rows_of(study, "cifar100")])
    assert "blurred" in svhn.traits and cifar100 is None
    assert not any(names_of(study, drawn_at_random(study, 0)))


def test_sentences_are_named_by_their_words(needs_data):
    needs_data("clinc150")
    study = open_study("clinc150")
    sentences, rows = np.array(study.sentences()), rows_of(study, "in")
    assert study.metadata["length"].tolist() == [*map(len, sentences)]
    own = rows[study.rows["label"].iloc[rows] == "tire_pressure"]
    [name] = names_of(study, [own])
    assert {"tire", "tires", "pressure", "air"} >= set(name.traits) and str(name).startswith(
        "mostly with"
    )
    has = [
        re.search(rf"\b({'|'.join(name.traits)})\b", each) is not None for each in sentences[own]
    ]
    assert name.share.count == sum(has)
    assert not any(
        name for seed in range(5) for name in names_of(study, drawn_at_random(study, seed))
    )


def test_a_tables_rows_are_named_by_their_values_on_the_map_too(tmp_path):
    train, test, odd = (members(np.random.default_rng(at), 1, 600, 0) for at in range(3))
    oods = {
        "dear": odd[:100].assign(fee=lambda it: it.fee + 300, branch="East"),
        "unpaid": odd[100:200].assign(fee=np.nan),
        "same": odd[200:],
    }
    study = build(train=train, test=test, ood=oods, out=tmp_path / "study", layouts=False)
    dear, unpaid, same = names_of(study, [rows_of(study, name) for name in oods])
    assert str(dear) == "mostly high fee and branch = east" and dear.share.share == 1
    assert str(unpaid) == "mostly no fee" and same is None
    assert not any(
        name for seed in range(5) for name in names_of(study, drawn_at_random(study, seed))
    )
    (place, first), *_ = names_on_map(study, "pca", ("dear",), None)
    assert "high fee" in first.label and place in study.layout("pca").xy[rows_of(study, "dear")]


def test_dense_groups_are_the_clouds():
    random = np.random.default_rng(0)
    centres = np.repeat([[0, 0], [12, 3], [5, 14]], [300, 200, 100], axis=0)
    groups = dense_groups(centres + random.normal(size=(600, 2)), blur=4)
    assert [[*map(int, (rows[0], rows[-1]))] for rows in groups] == [
        [0, 299],
        [300, 499],
        [500, 599],
    ]
    assert [*map(len, dense_groups(np.zeros((20, 2)), blur=1))] == [20]
