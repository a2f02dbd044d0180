"""Features and logits give back the head between them, and only if there is one."""

import numpy as np
import pytest

from ood_core.inputs.options import BuildOptions
from ood_core.inputs.sources import Sources
from ood_core.workflows.build import drafting

RANDOM = np.random.default_rng(0)
WEIGHT, BIAS = RANDOM.normal(size=(3, 40)), RANDOM.normal(size=3)


def drafted(folder, rows, train_logits, test_logits=None):
    for seed, (name, made) in enumerate([("train", train_logits), ("test", test_logits)]):
        features = np.random.default_rng(seed).normal(size=(rows, 40)).clip(0)
        features[:, 0] = 0  # a dead unit
        logits = (made or train_logits)(features @ WEIGHT.T + BIAS)
        np.savez(folder / name, features=features, logits=logits, labels=logits.argmax(1))
    sources = Sources(folder / "train.npz", folder / "test.npz")
    return drafting.draft(sources, BuildOptions(name="mine"))


def test_rounded_logits_give_back_their_head_whatever_the_test_rows_say(tmp_path):
    draft = drafted(tmp_path, 200, lambda z: z.round(3), lambda z: -z)
    head = draft.plan.train.outputs.head
    np.testing.assert_allclose(head.weight[:, 1:], WEIGHT[:, 1:], atol=1e-3)
    np.testing.assert_allclose(head.bias, BIAS, atol=1e-3)
    study = draft.build(tmp_path / "study", layouts=False)
    assert {"vim", "react", "ash"} <= set(study.manifest.indicators)


@pytest.mark.parametrize("rows", [30, 41, 48, 200])
def test_bent_logits_have_no_head_however_few_the_rows(tmp_path, rows):
    assert drafted(tmp_path, rows, lambda z: 8 * np.tanh(z / 8)).plan.train.outputs.head is None
