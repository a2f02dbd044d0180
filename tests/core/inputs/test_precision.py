"""There is no GPU here, so the switches that one obeys are read from inside the network."""

import numpy as np
import pytest
import torch

from ood_core.inputs.models.devices import full_precision, running_on
from ood_core.inputs.pictures.networks.torch_model import TorchModel
from ood_core.shipped import networks as pretrained

PICTURES = np.random.default_rng(0).integers(256, size=(4, 8, 8, 3), dtype=np.uint8)


def switches():
    return torch.backends.cudnn.conv.fp32_precision, torch.backends.cuda.matmul.fp32_precision


def test_a_callers_tf32_and_autocast_reach_no_score_and_are_left_as_they_were(request):
    torch.set_float32_matmul_precision("high")
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    network, seen = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(192, 3)), set()
    network.register_forward_hook(lambda *_: seen.add(switches()))
    with running_on("cpu"):
        model = TorchModel(network, network[1])
    with torch.autocast("cpu", torch.bfloat16):
        logits = model.outputs(PICTURES).logits
        assert torch.is_autocast_enabled("cpu")
    exact = model.head(PICTURES.transpose(0, 3, 1, 2).reshape(4, -1) / 255)
    np.testing.assert_allclose(logits, exact, atol=1e-5)
    assert seen == {("ieee", "ieee")} and switches() == ("tf32", "tf32")
    assert torch.backends.cudnn.allow_tf32 and torch.backends.cuda.matmul.allow_tf32


def test_a_run_that_ends_does_not_switch_tf32_on_under_another():
    before, first, second = switches(), full_precision(), full_precision()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert switches() == ("ieee", "ieee")
    assert switches() == before != ("ieee", "ieee")


def test_dinov2_asks_no_gpu_for_bfloat16(monkeypatch):
    asked, autocast = [], torch.autocast
    monkeypatch.setattr(pretrained, "has_fast_bfloat16", lambda device: True)
    monkeypatch.setattr(torch, "autocast", lambda *it: asked.append(it[2]) or autocast("cpu"))
    pretrained._Blocks()(torch.zeros(1, device="meta"))
    assert not any(asked)


@pytest.mark.parametrize("flatten", ["reshape", "view"])
def test_a_network_is_laid_out_channels_last_only_if_it_can_be(flatten):
    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.maps, self.head = torch.nn.Conv2d(3, 4, 3), torch.nn.Linear(144, 3)

        def forward(self, pixels):
            return self.head(getattr(self.maps(pixels.contiguous()), flatten)(len(pixels), -1))

    network = Network()
    expected = network(torch.tensor(PICTURES).permute(0, 3, 1, 2) / 255).detach()
    logits = TorchModel(network, network.head).outputs(PICTURES).logits
    np.testing.assert_allclose(logits, expected, atol=1e-5)
    assert network.maps.weight.is_contiguous() == (flatten == "view")
