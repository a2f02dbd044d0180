"""A user's ONNX file of a network of pictures, against the torch module that it came from."""

import warnings
from collections import OrderedDict

import numpy as np
import onnx
import pandas as pd
import pytest
import torch
from torch import nn

import ood_core
from ood_core import ExplorerError, Scorer
from ood_core.inputs.models.onnx_networks import OnnxModel
from ood_core.inputs.pictures.networks.own_network import OwnNetwork
from ood_core.inputs.pictures.records import ModelSpec
from tests.own_examples import CLASSES, colour_folder

PICTURES = np.random.default_rng(0).integers(256, size=(5, 16, 16, 3), dtype=np.uint8)
SCALE = {"mean": (0.4, 0.5, 0.6), "std": (0.2,)}


def network(outputs=3, seed=0, **last):
    """Its first three features are the mean colours, which its first three logits are too."""
    torch.manual_seed(seed)
    first, second, head = nn.Conv2d(3, 6, 3), nn.Conv2d(6, 8, 3, 2), nn.Linear(8, outputs)
    for layer in (first, second, head):
        count = min(3, len(layer.weight))
        layer.weight.data[:count], layer.bias.data[:count] = 0, 0
        layer.weight.data[range(count), range(count)] = 0.2
    layers = {"one": nn.Sequential(first, nn.ReLU()), "two": nn.Sequential(second, nn.ReLU())}
    layers |= {"pool": nn.AdaptiveAvgPool2d(1), "flat": nn.Flatten(), "head": head}
    return nn.Sequential(OrderedDict(layers | last)).eval()


class ChannelsLast(nn.Sequential):
    def forward(self, pixels):
        return super().forward(pixels.permute(0, 3, 1, 2))


def exported(module, path, shape=(1, 3, 16, 16), **settings):
    with warnings.catch_warnings(
        action="ignore"
    ):  # the older exporter takes a fraction of the time
        torch.onnx.export(module, (torch.zeros(shape),), path, dynamo=False, **settings)
    return str(path)


@pytest.mark.parametrize(
    ("outputs", "last", "settings"),
    [
        (3, {}, {"opset_version": 11, "output_names": ["logits"], "input_names": ["inputs"]}),
        (3, {"softmax": nn.Softmax(1)}, {"input_names": ["x"], "dynamic_axes": {"x": [0]}}),
        (1, {"sigmoid": nn.Sigmoid()}, {"shape": (2, 3, 16, 16)}),
        (3, {}, {"shape": (1, 16, 16, 3)}),
    ],
)
def test_features_stages_and_logits_are_torchs_in_a_study_and_in_a_pack(
    outputs, last, settings, tmp_path
):
    module = network(outputs, **last)
    turned = ChannelsLast(module) if settings.get("shape", [0])[-1] == 3 else module
    path = exported(turned.eval(), tmp_path / "net.onnx", **settings)
    spec = ModelSpec(model="net", size=(16, 16), **SCALE)
    wanted = OwnNetwork.load(spec, live=module).classifier().outputs(PICTURES)
    model = OwnNetwork.load(ModelSpec(model=path, **SCALE)).classifier()
    packed = OnnxModel(model.as_onnx([16, 16, 3], [1])).outputs(PICTURES / 255)
    for found in (model.outputs(PICTURES), packed):
        for name in ("features", "logits", "stages"):
            np.testing.assert_allclose(getattr(found, name), getattr(wanted, name), atol=1e-5)
    assert (model.head is None) == (wanted.head is None)


def test_a_study_of_it_scores_packs_and_notices_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(exported(network(), "net.onnx"))
    onnx.save(model, "net.onnx", save_as_external_data=True, location="net.data", size_threshold=0)
    colour_folder("train", 15, 0), colour_folder("test", 20, 1)
    given = {"model": "net.onnx", "train": "train", "test": "test", "out": "s", "layouts": False}
    with pytest.raises(ExplorerError, match="never guessed"):
        ood_core.build(**given)
    study = ood_core.build(**given, mean=0, std=1)
    assert study.accuracy.share == 1
    assert study.classes == tuple(CLASSES)
    assert study.manifest.indicators["odin"].title == "ODIN (temperature only)"
    ood_core.pack(study, "s.ood")
    ours, packed = (Scorer(each).score("train") for each in ("s", "s.ood"))
    pd.testing.assert_frame_equal(ours[["id", "verdict"]], packed[["id", "verdict"]])
    with pytest.raises(ExplorerError, match="not those that the study was built with"):
        Scorer(study, model=exported(network(seed=1), "other.onnx"))


def test_weights_outside_its_folder_and_damaged_files_are_refused(tmp_path):
    (tmp_path / "inner").mkdir()
    model = onnx.load(exported(network(), tmp_path / "net.onnx"))
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, location="net.data")
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            entry.value = entry.value.replace("net.data", "../net.data")
    (tmp_path / "inner/net.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "cut.onnx").write_bytes(b"version https://git-lfs")
    for name in ("inner/net.onnx", "cut.onnx"):
        with pytest.raises(ExplorerError, match="cannot be read as ONNX"):
            OwnNetwork.load(ModelSpec(model=str(tmp_path / name), **SCALE))
