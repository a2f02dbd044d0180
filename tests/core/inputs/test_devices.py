"""GPUs, played by the CPU: Apple's without float64, one that torch lacks code for, a full one."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from ood_core import ExplorerError
from ood_core.inputs.models.devices import best_device, running_on
from ood_core.inputs.pictures.networks.torch_model import TorchModel
from ood_core.inputs.pictures.records import ModelSpec
from ood_core.shipped import networks
from ood_core.shipped.recipes import Schedule
from ood_core.shipped.training import train_network

PICTURES = np.random.default_rng(0).integers(256, size=(21, 8, 8, 3), dtype=np.uint8)
LABELS = np.arange(21) % 2


class Gpu(TorchFunctionMode):
    """Marks the memory of what is sent to it, and of all that is computed from that."""

    def __init__(self, fails=lambda name, tensors: None):
        super().__init__()
        self.fails, self.convolutions = fails, 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        given = [each for each in tree_leaves([args, kwargs]) if isinstance(each, Tensor)]
        there = any(getattr(each.untyped_storage(), "on_gpu", False) for each in given)
        if name in ("to", "cpu") and len(args) + (name == "cpu") > 1:
            place = torch.device("cpu") if name == "cpu" else args[1]
            if isinstance(place, torch.device):
                args = () if name == "cpu" else ("cpu", *args[2:])
                made, there = function(given[0], *args, **kwargs).clone(), place.type != "cpu"
                return self.marked(made) if there else made
        if not there or name in ("__get__", "__set__"):
            return function(*args, **kwargs)
        if name == "numpy":
            raise TypeError("can't convert mps:0 device type tensor to numpy")
        self.fails(name, given)
        self.convolutions += name == "conv2d"
        return self.marked(function(*args, **kwargs))

    def marked(self, made):
        for each in tree_leaves(made):
            if isinstance(each, Tensor):
                if each.dtype == torch.float64:
                    raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
                each.untyped_storage().on_gpu = True
        return made


@pytest.fixture(autouse=True)
def apple(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))


def small():
    torch.manual_seed(0)
    stage = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Tanh())
    return networks.StagedNetwork([stage], 4, 2)


def everything():
    network = small()
    model = TorchModel(network, network.head, network.stages)
    outputs = model.outputs(PICTURES / 255)  # float64
    nudged = model.nudged_logits(PICTURES, 0.01, 10)
    parts = outputs.logits, *outputs.stages, outputs.head.weight, nudged
    return np.concatenate([*parts, model.attacked(PICTURES, LABELS, 0.1)], axis=None)


def on_cpu(work):
    with running_on("cpu"):
        return work()


def full_past(rows):
    def fail(name, tensors):
        if name == "conv2d" and len(tensors[0]) > rows:
            raise RuntimeError("MPS backend out of memory (MPS allocated: 9.02 GB)")

    return fail


def lacking(operation):
    def fail(name, tensors):
        if name == operation:
            raise RuntimeError("CUDA error: no kernel image is available\nCUDA kernel errors")

    return fail


def test_no_float64_reaches_the_gpu(caplog):
    with Gpu() as gpu:
        np.testing.assert_allclose(everything(), on_cpu(everything), atol=1e-6)
    assert gpu.convolutions and not caplog.text


@pytest.mark.parametrize("operation", ["add", "conv2d"])
def test_a_gpu_that_fails_gives_way_to_the_cpu_with_a_word(caplog, operation):
    with Gpu(lacking(operation)):
        np.testing.assert_allclose(everything(), on_cpu(everything), atol=1e-6)
    assert caplog.text.count("no kernel image is available), so the CPU does the work") == 1


def test_a_device_that_was_asked_for_is_used_or_refused():
    with Gpu() as gpu:
        on_cpu(everything)
    assert not gpu.convolutions
    with running_on("cuda:99"), pytest.raises(ExplorerError, match="device='cuda:99'` cannot"):
        best_device()


def test_batches_are_halved_until_they_fit(caplog):
    with Gpu(full_past(5)):
        np.testing.assert_allclose(everything(), on_cpu(everything), atol=1e-6)
    assert caplog.messages[-1] == "Memory ran out, so batches are halved to 4."
    with Gpu(full_past(0)), pytest.raises(ExplorerError, match="too little memory"):
        everything()


@pytest.mark.parametrize("fault", [full_past(5), lacking("tanh")])
def test_training_learns_the_same_on_a_full_or_failing_gpu(tmp_path, monkeypatch, fault):
    monkeypatch.setattr("ood_core.shipped.training.has_fast_bfloat16", lambda device: False)
    schedule, halved = Schedule(epochs=2, batch=16, rate=0.1), small()
    whole = deepcopy(halved)
    with Gpu(fault) as gpu:
        train_network(halved, PICTURES, LABELS, schedule, tmp_path / "a.pt")
    on_cpu(lambda: train_network(whole, PICTURES, LABELS, schedule, tmp_path / "b.pt"))
    assert gpu.convolutions and not torch.equal(whole.head.bias, small().head.bias)
    torch.testing.assert_close(halved.state_dict(), whole.state_dict())


def test_odin_may_share_the_first_pass():
    network, passes = small(), []
    model = on_cpu(lambda: TorchModel(network, network.head))
    apart = model.nudged_logits(PICTURES, 0.01, 10)
    model.nudge = 0.01, 10
    network.register_forward_hook(lambda *_: passes.append(1))
    shared = model.outputs(PICTURES).take(np.array([4, 2]))
    np.testing.assert_array_equal(shared.nudged[0.01, 10], apart[[4, 2]])
    assert len(passes) == 2


def test_a_drive_letter_is_not_taken_for_the_colon_before_a_class():
    assert ModelSpec(model=r"C:\models\vit").is_named
    built = ModelSpec(model=r"C:\work\net.py:Net", transform=r"C:\work\steps.py:steady")
    assert not built.is_named
    moved = built.moved("here/net.py:Net", None)
    assert moved.transform == moved.model.replace("net.py:Net", "steps.py:steady")
