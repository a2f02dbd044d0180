"""Networks of many families, with random weights, against their own libraries' features."""

import json

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch import nn
from torchvision import models

from ood_core import ExplorerError, Scorer
from ood_core.inputs.pictures.networks.own_network import OwnNetwork
from ood_core.inputs.pictures.records import ModelSpec
from tests.own_examples import colour_folder
from tests.own_examples import run as run_command

pytestmark = pytest.mark.slow
RANDOM = np.random.default_rng(0)
PICTURES = [Image.fromarray(RANDOM.integers(256, size=(9, 9, 3), dtype=np.uint8)) for _ in range(2)]
SLIM = {"embed_dim": 24, "depth": 1}
SWIN = {"embed_dim": 24, "depths": [1, 1, 1, 1], "num_heads": [4, 4, 4, 4]}
LEVIT = {"embed_dim": [64, 64, 64], "depth": [1, 1, 1], "num_heads": [4, 4, 4], "img_size": 64}


def loaded(folder, name, peer, side, **arguments):
    """Our outputs from `peer`'s weights, and the pixels that `peer` is to be given."""
    with torch.no_grad():
        for module in peer.modules():  # as training would, so that no layer does nothing
            if isinstance(module, nn.BatchNorm1d):
                module.running_mean.normal_()
        for parameter in peer.parameters():
            if not parameter.any():
                parameter.normal_(std=0.1)
    torch.save(peer.eval().requires_grad_(False).state_dict(), weights := folder / "tuned.pt")
    spec = ModelSpec(model=name, weights=str(weights), size=(side, side), arguments=arguments)
    return run(OwnNetwork.load(spec, classes=3))


def run(network):
    assert network.anatomy.features or network.anatomy.before
    prepared = np.stack([network.preprocessing(picture) for picture in PICTURES])
    standard = (prepared - network.preprocessing.mean) / network.preprocessing.std
    pixels = torch.tensor(standard).float().permute(0, 3, 1, 2)
    return network, network.classifier().outputs(prepared), pixels


def assert_close(ours, theirs):
    theirs = theirs.detach().numpy()
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4 * np.abs(theirs).max())


@pytest.mark.parametrize(
    ("name", "side", "arguments"),
    [
        ("test_resnet", 64, {}),
        ("test_efficientnet", 64, {}),
        ("test_convnext", 64, {}),
        ("mobilenetv3_small_050", 64, {}),
        ("test_vit", 32, {"img_size": 32}),
        ("deit_tiny_distilled_patch16_224", 32, {"img_size": 32, **SLIM}),
        ("levit_128s", 64, LEVIT),
        ("levit_128s", 64, {**LEVIT, "distilled": False}),
        ("swin_tiny_patch4_window7_224", 96, {"img_size": 96, "window_size": 3, **SWIN}),
        ("swinv2_tiny_window8_256", 256, SWIN | {"embed_dim": 8}),
    ],
)
def test_timm_families(tmp_path, name, side, arguments):
    peer = timm.create_model(name, num_classes=3, **arguments)
    network, ours, pixels = loaded(tmp_path, f"timm/{name}", peer, side, **arguments)
    assert_close(ours.logits, peer(pixels))
    assert_close(ours.features, peer.forward_head(peer.forward_features(pixels), pre_logits=True))
    if ours.head:
        assert_close(ours.head(ours.features), peer(pixels))
    if "swin" in name:  # at 96 pixels, its first stage is a cube
        maps = peer.forward_intermediates(pixels, intermediates_only=True)[:3]
        for stage, own in zip(ours.stages, maps, strict=True):
            assert_close(stage, torch.cat([own.mean((2, 3)), own.std((2, 3), correction=0)], 1))
    elif "vit" in name or "deit" in name:
        assert not any("attn" in stage for stage in network.anatomy.stages)


@pytest.mark.parametrize(
    ("name", "side", "head", "settings"),
    [
        ("squeezenet1_1", 64, "classifier", {}),
        ("shufflenet_v2_x0_5", 64, "fc", {}),
        ("googlenet", 32, "fc", {"aux_logits": False, "transform_input": True}),
        ("inception_v3", 75, "fc", {"transform_input": True}),
    ],
)
def test_torchvision_families(tmp_path, name, side, head, settings):
    peer = models.get_model(
        name, num_classes=3, **settings, **{"init_weights": False} if settings else {}
    )
    for module in peer.modules():  # or else the picture fades away in so many layers
        if isinstance(module, nn.Conv2d):
            nn.init.kaiming_normal_(module.weight)
    if settings:
        with pytest.raises(ExplorerError, match="transform_input=true"):
            loaded(tmp_path, name, peer, side)
    told = {"transform_input": True} if settings else {}
    _, ours, pixels = loaded(tmp_path, name, peer, side, **told)
    assert_close(ours.logits, peer(pixels))
    if head == "classifier":
        assert_close(ours.features, peer.features(pixels).mean((2, 3)))
    else:
        peer.fc = nn.Identity()
        assert_close(ours.features, peer(pixels))


def test_torchvisions_swin_has_its_stages(tmp_path):
    (tmp_path / "swin.py").write_text(
        "from torchvision.models import SwinTransformer\n"
        "def make(): return SwinTransformer([4, 4], 24, [1] * 4, [4] * 4, [7, 7], num_classes=3)"
    )
    peer = models.SwinTransformer([4, 4], 24, [1] * 4, [4] * 4, [7, 7], num_classes=3).eval()
    torch.save(peer.state_dict(), tmp_path / "swin.pt")
    files = {"model": f"{tmp_path}/swin.py:make", "weights": f"{tmp_path}/swin.pt"}
    _, ours, pixels = run(OwnNetwork.load(ModelSpec(**files, size=(256, 192), mean=[0], std=[1])))
    for stage, end in zip(ours.stages, (2, 4, 6), strict=True):
        assert_close(np.split(stage, 2, 1)[0], peer.features[:end](pixels).mean((1, 2)))


@pytest.fixture
def hub_folder(tmp_path):
    import transformers

    def save(kind, **settings):
        maker = getattr(transformers, kind)
        shape = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2}
        peer = maker(maker.config_class(image_size=16, patch_size=8, **shape, **settings)).eval()
        processor = transformers.ViTImageProcessor(size=16, image_mean=[0.1, 0.5, 0.7])
        for part in peer, processor:
            part.save_pretrained(tmp_path)
        return peer, processor(PICTURES, return_tensors="pt")["pixel_values"]

    return save


@pytest.mark.parametrize("kind", ["Dinov2Model", "ViTModel"])
def test_a_hugging_face_backbone_gives_its_class_token(tmp_path, hub_folder, kind):
    peer, pixels = hub_folder(kind)
    network = OwnNetwork.load(ModelSpec(model=str(tmp_path)))
    ours = network.backbone().outputs(np.stack([network.preprocessing(it) for it in PICTURES]))
    assert_close(ours.features, peer(pixels).last_hidden_state[:, 0])


def test_a_hugging_face_classifier_keeps_its_head_and_classes(tmp_path, hub_folder, monkeypatch):
    names = {0: "cat", 1: "dog", 2: "ant", 3: "bee"}
    peer, pixels = hub_folder("ViTForImageClassification", id2label=names)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OOD_EXPLORER_CACHE", str(tmp_path / "cache"))
    colour_folder("train", 8, 0)
    assert run_command("build --model . --train train --out study --no-layouts") is None
    monkeypatch.chdir("train")
    scorer = Scorer(tmp_path / "study")
    ours = scorer.read(PICTURES).outputs
    assert_close(ours.head(ours.features), peer(pixels).logits)
    assert scorer.study.classes == tuple(names.values())


def test_no_pickle_or_code_in_a_hugging_face_folder_is_opened(tmp_path, hub_folder):
    peer, _ = hub_folder("ViTModel")
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ExplorerError, match="code of its own"):
        OwnNetwork.load(ModelSpec(model=str(tmp_path)))
    assert not (tmp_path / "ran").exists()
    (tmp_path / "model.safetensors").unlink()
    torch.save(peer.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(ExplorerError, match="pickles are never opened"):
        OwnNetwork.load(ModelSpec(model=str(tmp_path)))
