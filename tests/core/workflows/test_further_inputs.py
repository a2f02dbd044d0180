"""A model gets every input that its `forward` names."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils import data

import ood_core
from ood_core import ExplorerError, Judge, Scorer, pack

pytestmark = pytest.mark.slow
JUDGE = Judge("max_logit")


class Masked(nn.Module):
    """Averages a padded signal over its real steps, and adds each row's site."""

    def __init__(self):
        super().__init__()
        self.head = nn.Linear(2, 2, bias=False)
        self.head.weight.data = torch.eye(2)
        self.register_buffer("shifts", torch.tensor([0.0, 0.1, 0.2]))

    def forward(self, signal, mask=None, site=None, label=None, verbose=False):
        assert label is None
        mask = torch.ones(signal.shape[:2], dtype=bool) if mask is None else mask
        mean = signal.masked_fill(~mask[..., None], 0).sum(1) / mask.sum(1, keepdim=True)
        return self.head(mean + (0 if site is None else self.shifts[site, None]))


def batch(rows, seed):
    random = torch.Generator().manual_seed(seed)
    label, site = (torch.randint(top, (rows,), generator=random) for top in (2, 3))
    mask = torch.arange(20) < torch.randint(3, 9, (rows, 1), generator=random)
    signal = torch.eye(2)[label, None] + 0.1 * torch.randn(rows, 20, 2, generator=random)
    signal[~mask] = torch.tensor([1.0, 0.0])
    return {"mask": mask, "signal": signal, "site": site, "label": label, "spare": signal}


def build(out, **changes):
    usual = {"model": Masked(), "train": batch(80, 0), "test": batch(90, 1), "layouts": False}
    quick = {"indicators": ["max_logit", "odin"]}
    return ood_core.build(out=out, **usual | quick | changes)


def test_a_mask_reaches_the_model_in_a_study_and_in_its_pack(tmp_path):
    study, new = build(tmp_path / "s"), batch(9, 2)
    assert study.accuracy.share == 1
    pack(study, tmp_path / "d.ood", JUDGE, model=Masked())
    wanted = -Masked()(new["signal"], new["mask"], new["site"]).amax(1).detach()
    rows = data.StackDataset(**new)
    for scorer in (Scorer(study, model=Masked()), Scorer(tmp_path / "d.ood")):
        for given in (new, rows, data.DataLoader(rows, 4, shuffle=True), rows[0]):
            found = scorer.score(given, JUDGE)["score_max_logit"]
            np.testing.assert_allclose(found, wanted[: len(found)], atol=1e-5)
        with pytest.raises(ExplorerError, match="also takes mask"):
            scorer.score({"signal": new["signal"]}, JUDGE)


def test_an_input_that_would_be_lost_is_refused(tmp_path):
    whole = batch(80, 0)
    with pytest.raises(ExplorerError, match="give it in every source"):
        build(tmp_path / "s", train={name: whole[name] for name in ("signal", "label")})
    for order in (("signal", "label", "mask"), ("signal", "mask", "label")):
        with pytest.raises(ExplorerError, match="give dicts with the names in its forward"):
            build(tmp_path / "s", train=tuple(whole[name] for name in order), test=None)


def test_a_lone_input_goes_by_its_name_in_forward_or_by_none(tmp_path):
    def unmasked(rows, seed):
        return {name: batch(rows, seed)[name] for name in ("spare", "signal", "label")}

    study = build(tmp_path / "s", train=unmasked(80, 0), test=unmasked(90, 1), fgsm=False)
    scorer, new = Scorer(study, model=Masked()), unmasked(9, 2)
    wanted = -Masked()(new["signal"]).amax(1).detach()
    for given in (new | {"spare": 2 * new["spare"]}, new["signal"]):
        np.testing.assert_allclose(scorer.score(given, JUDGE)["score_max_logit"], wanted, atol=1e-5)
