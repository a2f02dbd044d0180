"""Loads a model in Hugging Face's format, so that no code or pickle of its own runs."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ood_core.base.errors import ExplorerError

WEIGHT_FILES = ("model*.safetensors", "model.safetensors.index.json")
_UNUSED = ("pooler.dense", "mask_token")  # weights that a checkpoint may lack


def checked_config(name: str, folder: Path, arguments: Mapping[str, Any], instead: str) -> Any:
    """`instead` is what to do with a model that brings its own code."""
    from transformers import CONFIG_MAPPING, AutoConfig
    from transformers.utils import logging

    if not any(folder.glob("model*.safetensors")):
        raise ExplorerError(
            f"{name} has no safetensors, and pickles are never opened: "
            "load it yourself, call save_pretrained, and give that folder."
        )
    if json.loads((folder / "config.json").read_bytes())["model_type"] not in CONFIG_MAPPING:
        raise ExplorerError(f"{name} needs code of its own, which is never run: {instead}.")
    logging.disable_progress_bar()
    config = AutoConfig.from_pretrained(folder, **arguments, trust_remote_code=False)
    config.auto_map = {}  # a build has refused such a model, unless the user set that aside
    return config


def pretrained(kind: Any, name: str, folder: Path, config: Any) -> Any:
    """`kind` is one of transformers' Auto classes."""
    model, report = kind.from_pretrained(
        folder,
        config=config,
        trust_remote_code=False,
        use_safetensors=True,
        attn_implementation="eager",  # a config could name a kernel to download instead
        dtype=torch.float32,
        output_loading_info=True,
    )
    for key in sorted(report["missing_keys"]):
        if not any(part in key for part in _UNUSED):
            raise ExplorerError(f"{name} lacks the weights of {key}: give a trained model.")
        model.get_parameter(key).data.zero_()  # so that the weights' digest is the same each time
    return model
