"""Makes a network by its name in torchvision, timm or transformers, with its preprocessing."""

import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchvision import models, transforms

from ood_core.base.errors import ExplorerError
from ood_core.inputs.models import hub
from ood_core.inputs.models.adapters import Adapter
from ood_core.inputs.models.hub import REVISION, WEIGHT_FILES
from ood_core.inputs.models.user_code import blaming
from ood_core.inputs.pictures.networks.preprocessing import Preprocessing


class Pooled(nn.Module):
    """A model without a classifier, giving one vector a picture."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model: Any = model
        config: Any = model.config
        # A masked autoencoder drops and shuffles patches at random, even when it is not training.
        self.masks = config.model_type == "vit_mae"
        if self.masks:
            config.mask_ratio = 0.0

    def forward(self, pixels: Tensor) -> Tensor:
        if self.masks:
            patches = self.model.embeddings.patch_embeddings.num_patches
            in_order = torch.arange(patches, device=pixels.device).expand(pixels.shape[0], -1)
            return self.model(pixel_values=pixels, noise=in_order).last_hidden_state[:, 0]
        made = self.model(pixel_values=pixels)
        # ViT's pooler is a layer that is often untrained, so its class token is taken as it is.
        if hasattr(getattr(self.model, "pooler", None), "dense"):
            return made.last_hidden_state[:, 0]
        pooled = made.get("pooler_output")
        return made.last_hidden_state if pooled is None else pooled.flatten(1)


def transformers_folder(name: str, revision: str | None) -> Path | None:
    """Where its files are, if it is a model of transformers' and not of timm's."""
    from huggingface_hub import hf_hub_download, snapshot_download

    is_folder = Path(name, "config.json").is_file()
    if not is_folder and ("/" not in name or ":" in name or name.startswith("timm/")):
        return None
    config = Path(name, "config.json")
    config = config if is_folder else Path(hf_hub_download(name, config.name, revision=revision))
    if "model_type" not in json.loads(config.read_bytes()):
        return None
    if is_folder:
        return Path(name)
    wanted = ["*config.json", *WEIGHT_FILES]
    return Path(snapshot_download(name, revision=revision, allow_patterns=wanted))


def is_hub_backbone(model: nn.Module) -> bool:
    takes_pictures = getattr(model, "main_input_name", None) == "pixel_values"
    return (
        takes_pictures
        and getattr(model, "base_model", None) is model
        and not hasattr(model, "classifier")
    )


def _preprocessing(folder: Path) -> Preprocessing | None:
    from transformers import AutoImageProcessor

    if not any(folder.glob("*processor_config.json")):
        return None
    processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    parts = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
    mean, std = (np.ravel(part).tolist() for part in parts)

    def steps(picture: Any) -> Tensor:
        return processor(picture, do_normalize=False, return_tensors="pt")["pixel_values"][0]

    return Preprocessing(steps, mean, std, "the model's own image processor")


def from_transformers(
    name: str, folder: Path, arguments: Mapping[str, Any], adapter: Adapter | None
) -> tuple[nn.Module, Preprocessing | None]:
    from transformers import AutoModel, AutoModelForImageClassification

    instead = "load it in a function of yours, and give that as file.py:function"
    config = hub.checked_config(name, folder, arguments, instead)
    classifies = hub.classifies("ForImageClassification", config, adapter)
    kind: Any = AutoModelForImageClassification if classifies else AutoModel
    model = hub.pretrained(kind, name, folder, config, adapter)
    tower = model if classifies else getattr(model, "vision_model", model)
    if tower.main_input_name != "pixel_values":
        raise ExplorerError(f"{name} does not take pictures: give a picture model, or add ⟦text⟧.")
    place = adapter.place_of("*processor_config.json", folder) if adapter else folder
    return tower if classifies else Pooled(tower), _preprocessing(place)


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
        raise ExplorerError(f"⟦model={name}⟧ names no class: write {name}:ClassName.")
    bare = name.removeprefix("torchvision/")
    fix = "check its name, ⟦model_args⟧ and the connection, or give ⟦weights⟧"
    with blaming(f"{name} cannot be loaded", fix), redirect_stdout(sys.stderr):
        if bare in models.list_models(models):
            return _from_torchvision(bare, arguments, pretrained)
        if Path(name).is_absolute() and not hub.is_model_folder(Path(name)):
            raise ExplorerError(f"{name} has no config.json: give ⟦model⟧ the model's folder.")
        base = adapter.base(arguments) if (adapter := Adapter.at(name)) else name
        if folder := transformers_folder(base, arguments.get(REVISION)):
            if not pretrained:
                raise ExplorerError(
                    f"{name} brings its own weights: drop ⟦weights⟧, and give ⟦model⟧ the folder "
                    "that save_pretrained wrote."
                )
            return from_transformers(name, folder, arguments, adapter)
        if adapter:
            raise ExplorerError(
                f"The base of {name} is no model of transformers': merge the adapter yourself, and "
                "give the result as ⟦weights⟧."
            )
        return _from_timm(bare.removeprefix("timm/"), arguments, pretrained)
