"""Each kind of damage does what its name and its amounts say."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from ood_core.inputs.pictures.distortions import DISTORTIONS, distorted
from ood_core.inputs.tables.damage import TableDamaging
from ood_core.inputs.tables.shape import TableShape
from ood_core.inputs.text.damage import SentenceDamaging

SENTENCE = "one two three four five six seven eight nine ten"
PIXELS = np.random.default_rng(0).integers(1, 127, size=(50, 50, 3), dtype=np.uint8)


def damaged(kinds, key, row, strength, seed=0):
    return next(kind for kind in kinds if kind.key == key).apply(row, strength, [seed])


def test_pictures():
    def made(pixels=PIXELS, **amounts):
        return np.asarray(distorted(Image.fromarray(pixels), amounts, 50)).astype(float)

    assert (made(cover=60) == 128).all(axis=2).sum() == 30 * 30
    assert made(fade=80).std() == pytest.approx(0.2 * PIXELS.std(), 0.02)
    assert len(np.unique(made(pixelate=80).reshape(-1, 3), axis=0)) <= 100
    assert 0 < np.abs(made(jpeg=24) - PIXELS).mean() < np.abs(made(jpeg=88) - PIXELS).mean()
    square = np.pad(np.full((10, 10, 3), 255, np.uint8), ((20, 20), (20, 20), (0, 0)))
    assert (made(square, crop=50)[..., 0] > 127).sum() == pytest.approx(20 * 20, 0.02)
    centre = np.argwhere(made(square, shift=20)[..., 0]).mean(axis=0)
    assert np.hypot(*(centre - 24.5)) == pytest.approx(10, abs=0.71)
    for key, each in DISTORTIONS.items():  # so that Try a picture can show each
        assert {*each.strengths} < {*each.amounts} and (made(**{key: each.step}) != PIXELS).any()


def test_sentences():
    def made(key, strength, sentence=SENTENCE):
        return damaged(SentenceDamaging.kinds, key, sentence, strength)

    assert (
        made("case", 3) == SENTENCE.upper() and sum(map(str.isupper, made("case", 1).split())) == 2
    )
    assert made("cut", 3) == "one two three four" and made("cut", 3, "今日は晴れ") == "今日"
    shuffled = made("shuffle", 3).split()
    assert {*shuffled} == {*SENTENCE.split()} and (np.array(shuffled) != SENTENCE.split()).all()
    assert SENTENCE in made("chatter", 1)[1:-1] and len(made("chatter", 3)) > len(
        made("chatter", 1)
    )
    kept = [len({*made("typos", at).split()} & {*SENTENCE.split()}) for at in (1, 3)]
    assert kept[0] >= 8 and kept[1] <= 5
    for kind in SentenceDamaging.kinds:
        assert all(made(kind.key, 3, short).strip() for short in ("a", "?", "42"))


def test_tables():
    cells = pd.DataFrame({"a": [1, 0, 0], "b": [2, 20, 40], "c": [3.5, 4, 5], "d": [4, 5, 6]})
    cells["hue"] = "red"
    shape = TableShape(
        features=tuple(cells),
        width=5,
        precision="float64",
        logits=(),
        classes=(),
        by_cell=True,
        categories={"hue": ("red",)},
    )
    damaging = TableDamaging(np.arange(3), cells, shape)
    (row, *others), kinds = damaging.originals, damaging.kinds
    noisy = damaged(kinds, "noise", row, 3)  # a yes stays one, and a count stays whole
    assert noisy[0] == 1 and noisy[1] % 1 == 0 and noisy[1] != 2 and noisy[2] % 0.5
    assert [pd.isna(damaged(kinds, "gaps", row, at)).sum() for at in (1, 2, 3)] == [1, 2, 3]
    ratios = [damaged(kinds, "units", row, 3, seed)[:4] / row[:4] for seed in range(20)]
    assert {round(np.prod(each), 6) for each in ratios} == {0.001, 1000}
    swapped = damaged(kinds, "swap", row, 1)
    assert {*swapped} == {*row} and (swapped != row).sum() == 2
    unseen = damaged(kinds, "unseen", row, 1)
    assert damaging.kept([unseen, *others], False) == {
        "text": ["hue: red → (never seen)", *["No cell is changed"] * 2],
        "changed": ["hue", "", ""],
    }
    assert row.tolist() == cells.iloc[0].tolist()
