"""The classifiers that `train` makes, new or pretrained. All take pixels in [0, 1]."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ood_core.shipped.recipes import TUNED_SIZE
from ood_core.shipped.training import has_fast_bfloat16


class StagedNetwork(nn.Module):
    """Stages that feed one another, then a linear head on the last one's pooled output."""

    def __init__(self, stages: Sequence[nn.Module], width: int, classes: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.head = nn.Linear(width, classes)

    def forward(self, pixels: Tensor) -> Tensor:
        for stage in self.stages:
            pixels = stage(pixels)
        logits: Tensor = self.head(pixels.mean((2, 3)) if pixels.ndim == 4 else pixels)
        return logits


class Normalise(nn.Module):
    """Resize, if asked to, and standardise each channel."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float], size: int | None = None):
        super().__init__()
        self.size = size
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        if self.size:
            pixels = functional.interpolate(pixels, self.size, mode="bilinear")
        return (pixels - self.mean) / self.std


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body = body
        self.shortcut = shortcut or nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        total: Tensor = self.shortcut(maps) + self.body(maps)
        return total


def _centred(channels: int) -> Normalise:
    return Normalise([0.47] * channels, [0.25] * channels)


def _convolution(before: int, after: int, pool: bool = False) -> nn.Sequential:
    # Pooling before the normalisation quarters the latter's cost, which matters on a CPU.
    return nn.Sequential(
        nn.Conv2d(before, after, 3, padding=1, bias=False),
        nn.MaxPool2d(2) if pool else nn.Identity(),
        nn.BatchNorm2d(after),
        nn.ReLU(inplace=True),
    )


def small_resnet(channels: int, classes: int) -> StagedNetwork:
    """Eleven convolutions, after the ResNet-9 of Page, "How to train your ResNet" (2018).

    It narrows to 64 features. With 256 and this little training, a row's Mahalanobis score mostly
    measures its length, and so falls on OODs.
    """

    def block(width: int) -> Residual:
        return Residual(nn.Sequential(_convolution(width, width), _convolution(width, width)))

    stages = [
        nn.Sequential(_centred(channels), _convolution(channels, 32)),
        nn.Sequential(_convolution(32, 64, pool=True), block(64)),
        nn.Sequential(_convolution(64, 128, pool=True), block(128)),
        nn.Sequential(_convolution(128, 128, pool=True), _convolution(128, 64), block(64)),
    ]
    return StagedNetwork(stages, 64, classes)


def small_cnn(channels: int, classes: int) -> StagedNetwork:
    """Three convolutions and a dense layer of 64, for pictures of 28 to 32 pixels."""
    stages = [
        nn.Sequential(_centred(channels), _convolution(channels, 16, pool=True)),
        _convolution(16, 32, pool=True),
        _convolution(32, 64, pool=True),
        nn.Sequential(nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Linear(576, 64), nn.ReLU()),
    ]
    return StagedNetwork(stages, 64, classes)


def lenet5(channels: int, classes: int) -> StagedNetwork:
    """LeNet5 (LeCun et al., 1998), with ReLUs and max pooling."""
    stages = [
        nn.Sequential(
            _centred(channels), nn.Conv2d(channels, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)
        ),
        nn.Sequential(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
        nn.Sequential(nn.AdaptiveAvgPool2d(5), nn.Flatten(), nn.Linear(400, 120), nn.ReLU()),
        nn.Sequential(nn.Linear(120, 84), nn.ReLU()),
    ]
    return StagedNetwork(stages, 84, classes)


def resnet34(channels: int, classes: int) -> StagedNetwork:
    """ResNet34 (He et al., 2016), with the 3 x 3 stem that small pictures need."""
    from torchvision import models

    net = models.resnet34()
    stem = nn.Sequential(_centred(channels), _convolution(channels, 64))
    return StagedNetwork([stem, net.layer1, net.layer2, net.layer3, net.layer4], 512, classes)


def densenet(channels: int, classes: int) -> StagedNetwork:
    """DenseNet-BC with 100 layers and a growth rate of 12 (Huang et al., 2017)."""
    from torchvision import models

    net = models.DenseNet(growth_rate=12, block_config=(16, 16, 16), num_init_features=24).features
    stages = [
        nn.Sequential(_centred(channels), nn.Conv2d(channels, 24, 3, padding=1, bias=False)),
        nn.Sequential(net.denseblock1, net.transition1),
        nn.Sequential(net.denseblock2, net.transition2),
        nn.Sequential(net.denseblock3, net.norm5, nn.ReLU()),
    ]
    return StagedNetwork(stages, 342, classes)


def wideresnet(channels: int, classes: int) -> StagedNetwork:
    """WRN-28-10 (Zagoruyko and Komodakis, 2016), without dropout."""

    def block(before: int, after: int, stride: int) -> Residual:
        body = nn.Sequential(
            nn.BatchNorm2d(before),
            nn.ReLU(),
            nn.Conv2d(before, after, 3, stride, 1, bias=False),
            nn.BatchNorm2d(after),
            nn.ReLU(),
            nn.Conv2d(after, after, 3, 1, 1, bias=False),
        )
        shortcut = nn.Conv2d(before, after, 1, stride, bias=False) if before != after else None
        return Residual(body, shortcut)

    def group(before: int, after: int, stride: int) -> nn.Sequential:
        rest = (block(after, after, 1) for _ in range(3))
        return nn.Sequential(block(before, after, stride), *rest)

    stages = [
        nn.Sequential(_centred(channels), nn.Conv2d(channels, 16, 3, padding=1, bias=False)),
        group(16, 160, 1),
        group(160, 320, 2),
        nn.Sequential(group(320, 640, 2), nn.BatchNorm2d(640), nn.ReLU()),
    ]
    return StagedNetwork(stages, 640, classes)


NETWORKS = {
    "small_resnet": small_resnet,
    "small_cnn": small_cnn,
    "lenet5": lenet5,
    "resnet34": resnet34,
    "densenet": densenet,
    "wideresnet": wideresnet,
}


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
