"""Spoiling one picture, and explaining each step."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ood_core import Judge, Scorer
from ood_core.analysis.reasons import explain_row
from ood_core.analysis.sweeps import Examiner, starting_rows
from ood_core.inputs.pictures.distortions import DISTORTIONS, STEPS, distorted
from ood_core.inputs.pictures.lookup import picture
from tests.own_examples import colour_folder, run

PIXELS = np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8)
NET = """
import torch
from torch import nn

def net():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 4, 3, 2), nn.ReLU(), nn.Flatten(), nn.Linear(36, 3))
"""


def spoilt(pixels, side=40, **amounts):
    return np.asarray(distorted(Image.fromarray(pixels), amounts, side))


def test_distortions_do_what_they_say():
    assert (spoilt(PIXELS, **dict.fromkeys(DISTORTIONS, 0)) == PIXELS).all()
    assert (spoilt(PIXELS, rotate=90) == np.rot90(PIXELS)).all()
    assert (spoilt(np.full_like(PIXELS, 200), rotate=45) == 200).all()
    assert np.abs(spoilt(PIXELS, darken=40) - 0.6 * PIXELS).max() <= 0.5
    line = np.zeros((100, 100, 3), np.uint8)
    line[:, 50] = 255
    spread = spoilt(line, blur=3)[50, :, 0]
    assert np.average((np.arange(100) - 50) ** 2, weights=spread) ** 0.5 == pytest.approx(3, 0.1)


@pytest.mark.parametrize("size", [40, 400])
def test_noise_reaches_the_network_whatever_the_pictures_size(size):
    noisy = spoilt(np.full((size, size, 3), 128, np.uint8), noise=10)
    seen = np.asarray(Image.fromarray(noisy).resize((40, 40), Image.Resampling.BOX))
    assert seen.std() == pytest.approx(25.5, 0.1)


def test_a_sweep_starts_at_the_studys_own_explanation_and_follows_score(tmp_path, monkeypatch):
    import torch

    monkeypatch.chdir(tmp_path)
    colour_folder("train", 20, 0)
    colour_folder("test", 20, 1)
    Path("tiny.py").write_text(NET)
    exec(NET, names := {})
    torch.save(names["net"]().state_dict(), "tiny.pt")
    model = "--classes bee,ant,cat "  # the order in which this untrained network does best
    model += "--model tiny.py:net --weights tiny.pt --size 8 --mean .5 --std .25 --no-layouts"
    assert run(f"build {model} --train train --test test --out study") is None
    scorer, judge = Scorer("study"), Judge(alpha=0.3)
    study, examiner = scorer.study, Examiner(scorer)
    row = starting_rows(study)[0]
    sweep = examiner.sweep(examiner.shrunk(picture(study, row)), {}, "darken")

    new, known = sweep.explanation(judge, 0), explain_row(study, judge, row)
    assert (new.p, new.evidence, new.company) == (known.p, known.evidence, known.company)
    for ours, theirs in zip(new.neighbours, known.neighbours, strict=True):
        assert ours.row == theirs.row and ours.distance == pytest.approx(theirs.distance, 0.01)

    scored = scorer.score(sweep.pictures, judge)
    explained = [sweep.explanation(judge, step).verdict.name.lower() for step in range(STEPS + 1)]
    assert explained == scored["verdict"].tolist() and explained[0] == "none" != explained[-1]
    assert (np.minimum(*sweep.p_values(judge).values()) == scored["p_best"]).all()
    assert sweep.places("pca").shape == (STEPS + 1, 2)
