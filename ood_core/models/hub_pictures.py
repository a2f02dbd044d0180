"""Picture models in Hugging Face's format, by name or folder. No code or pickle of theirs runs."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ood_core.errors import ExplorerError
from ood_core.models.hub_folders import WEIGHT_FILES, checked_config, pretrained
from ood_core.models.preprocessing import Preprocessing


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
    name: str, folder: Path, arguments: Mapping[str, Any]
) -> tuple[nn.Module, Preprocessing | None]:
    from transformers import AutoModel, AutoModelForImageClassification

    instead = "load it in a function of yours, and give that as file.py:function"
    config = checked_config(name, folder, arguments, instead)
    classifies = any("ForImageClassification" in each for each in config.architectures or ())
    kind: Any = AutoModelForImageClassification if classifies else AutoModel
    model = pretrained(kind, name, folder, config)
    tower = model if classifies else getattr(model, "vision_model", model)
    if tower.main_input_name != "pixel_values":
        raise ExplorerError(f"{name} does not take pictures: give a picture model, or add --text.")
    return tower if classifies else Pooled(tower), _preprocessing(folder)
