"""The recipes' networks that start from others' weights. They take pixels in [0, 1]."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ood_core.models.networks import Normalise, StagedNetwork
from ood_core.models.schedule import TUNED_SIZE
from ood_core.models.training import has_fast_bfloat16

DINOV2_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"


def _prepare(size: int | None = TUNED_SIZE) -> Normalise:
    # Three means broadcast a grey picture to the three channels that the stem expects.
    return Normalise([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], size)


def _tuned(stages: Sequence[nn.Module], width: int, classes: int, frozen: int) -> StagedNetwork:
    """The first stages are frozen, which spares training their gradients."""
    for stage in stages[:frozen]:
        stage.requires_grad_(False)
    return StagedNetwork(stages, width, classes)


def _resnet(name: str, frozen: int, classes: int, pretrained: bool) -> StagedNetwork:
    import timm

    net: Any = timm.create_model(name, pretrained=pretrained)
    stem = nn.Sequential(_prepare(), net.conv1, net.bn1, net.act1, net.maxpool)
    stages = [stem, net.layer1, net.layer2, net.layer3, net.layer4]
    return _tuned(stages, net.num_features, classes, frozen)


def _densenet(classes: int, pretrained: bool) -> StagedNetwork:
    import timm

    net: Any = timm.create_model("densenet121.ra_in1k", pretrained=pretrained)
    part = net.features
    stages = [
        nn.Sequential(_prepare(), part.conv0, part.norm0, part.pool0),
        nn.Sequential(part.denseblock1, part.transition1),
        nn.Sequential(part.denseblock2, part.transition2),
        nn.Sequential(part.denseblock3, part.transition3),
        nn.Sequential(part.denseblock4, part.norm5),
    ]
    return _tuned(stages, net.num_features, classes, frozen=2)


TUNED_NETWORKS: dict[str, Callable[[int, bool], StagedNetwork]] = {
    "resnet50": partial(_resnet, "resnet50.a1_in1k", 0),
    "resnet34-tuned": partial(_resnet, "resnet34.a1_in1k", 2),
    "densenet-tuned": _densenet,
    "wideresnet-tuned": partial(_resnet, "wide_resnet50_2.racm_in1k", 3),
}


class _Blocks(nn.Sequential):
    """Their products are in bfloat16 on a CPU that is quick at it. A GPU can afford float32."""

    def forward(self, input: Tensor) -> Tensor:
        quick = input.device.type == "cpu" and has_fast_bfloat16(input.device)
        with torch.autocast("cpu", torch.bfloat16, quick):
            tokens: Tensor = super().forward(input)
        return tokens.float()


class Dinov2(nn.Module):
    """`facebook/dinov2-small` (Oquab et al., 2023) at 224 pixels, tapped at its class token."""

    def __init__(self) -> None:
        from transformers import AutoModel

        super().__init__()
        net = AutoModel.from_pretrained(
            "facebook/dinov2-small", revision=DINOV2_REVISION, use_safetensors=True
        )
        blocks = net.encoder.layer
        self.embed = nn.Sequential(_prepare(None), net.embeddings)
        self.stages = nn.Sequential(
            _Blocks(*blocks[:4]), _Blocks(*blocks[4:8]), _Blocks(*blocks[8:], net.layernorm)
        )
        self.tap = nn.Identity()

    def forward(self, pixels: Tensor) -> Tensor:
        # Pillow's bicubic, as in its own processor: bilinear's creases blunt its features.
        large = nn.functional.interpolate(pixels, 224, mode="bicubic", antialias=True).clamp(0, 1)
        features: Tensor = self.tap(self.stages(self.embed(large))[:, 0])
        return features[:, :0]  # it has no logits
