"""Makes a network by its name in torchvision, timm or transformers, with its preprocessing."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from torch import nn
from torchvision import models, transforms

from ood_core.errors import ExplorerError
from ood_core.models.hub_pictures import from_transformers, transformers_folder
from ood_core.models.hub_records import REVISION
from ood_core.models.preprocessing import Preprocessing
from ood_core.models.user_code import blaming


def fine_tuning_arguments(name: str) -> dict[str, Any]:
    """What torchvision sets along with its pretrained weights, and a state dict does not hold."""
    if name.removeprefix("torchvision/") not in ("googlenet", "inception_v3"):
        return {}
    return {"transform_input": True, "aux_logits": False, "init_weights": False}


def _from_torchvision(
    name: str, arguments: dict[str, Any], pretrained: bool
) -> tuple[nn.Module, Preprocessing]:
    arguments = dict(arguments)
    weights = models.get_model_weights(name)[arguments.pop("weights", "DEFAULT")]
    preset = weights.transforms()
    steps = [
        transforms.Resize(preset.resize_size, preset.interpolation),
        transforms.CenterCrop(preset.crop_size),
        transforms.ToTensor(),
        transforms.Normalize(preset.mean, preset.std),
    ]
    wording = (
        f"the model's own, resized to {preset.resize_size[0]}, cropped to {preset.crop_size[0]}"
    )
    network = models.get_model(name, weights=weights if pretrained else None, **arguments)
    return network, Preprocessing.of(transforms.Compose(steps), wording)


def _from_timm(
    name: str, arguments: dict[str, Any], pretrained: bool
) -> tuple[nn.Module, Preprocessing]:
    import timm
    from timm.data.config import resolve_model_data_config
    from timm.data.transforms_factory import create_transform

    if "/" not in name and not timm.is_model(name):
        raise ExplorerError(
            f"Neither torchvision nor timm has a model {name}: "
            "check the name, or give your own as file.py:Class."
        )
    name = f"hf-hub:{name}" if "/" in name and ":" not in name else name
    settings: dict[str, Any] = {"pretrained": pretrained, **arguments}
    if (revision := settings.pop(REVISION, None)) and ":" in name:
        name += f"@{revision}"
    elif revision and (usual := timm.get_pretrained_cfg(name)):
        place = {"hf_hub_id": f"{usual.hf_hub_id}@{revision}"}
        settings["pretrained_cfg_overlay"] = place | settings.get("pretrained_cfg_overlay", {})
    network = timm.create_model(name, **settings)
    config = resolve_model_data_config(network)
    wording = "the model's own, resized and cropped to {1} x {2}".format(*config["input_size"])
    return network, Preprocessing.of(create_transform(**config), wording)


def named_network(
    name: str, arguments: dict[str, Any], pretrained: bool
) -> tuple[nn.Module, Preprocessing | None]:
    """A name that both libraries have is torchvision's, unless it starts with `timm/`."""
    if name.endswith(".py"):
        raise ExplorerError(f"--model {name} names no class: write {name}:ClassName.")
    bare = name.removeprefix("torchvision/")
    fix = "check its name, --model-args and the connection, or give --weights"
    with blaming(f"{name} cannot be loaded", fix), redirect_stdout(sys.stderr):
        if bare in models.list_models(models):
            return _from_torchvision(bare, arguments, pretrained)
        if Path(name).is_absolute() and not Path(name, "config.json").is_file():
            raise ExplorerError(f"{name} has no config.json: give --model the model's folder.")
        if folder := transformers_folder(name, arguments.get(REVISION)):
            if not pretrained:
                raise ExplorerError(
                    f"{name} brings its own weights: drop --weights, and give --model the folder "
                    "that save_pretrained wrote."
                )
            return from_transformers(name, folder, arguments)
        return _from_timm(bare.removeprefix("timm/"), arguments, pretrained)
