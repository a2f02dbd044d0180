"""What a build settles of a Hugging Face model before it is loaded: which one is meant."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ood_core.base.errors import ExplorerError
from ood_core.inputs.models.user_code import blaming

REVISION, PROMPT = "revision", "prompt"  # among a model's arguments
# What these families' cards ask for before a text that is to be classified. No file declares it.
_PROMPTS = {r"e5-(small|base|large)(?!.*instruct)": "query: ", r"nomic-embed": "classification: "}


def usual_prompt(name: str) -> str:
    """By the model's name, or its folder's."""
    own = re.split(r"[/\\]", re.sub(r"[/\\]snapshots[/\\].*", "", name))[-1]
    plain = own.lower().replace("_", "-")
    return next((it for family, it in _PROMPTS.items() if re.search(rf"\b{family}", plain)), "")


def _repository(name: str) -> str | None:
    """Its name on the hub. Torchvision's models are elsewhere, under fixed checksums."""
    name = re.sub(r"^hf[-_]hub:", "", name)
    if re.fullmatch(r"(?!timm/|torchvision/)\w[\w.-]*/[\w.-]+", name):
        return name
    import timm
    from torchvision import models

    if name.removeprefix("torchvision/") in models.list_models(models):
        return None
    if timm.is_model(bare := name.removeprefix("timm/")):
        return getattr(timm.get_pretrained_cfg(bare), "hf_hub_id", None)
    return None


def _refuse_own_code(name: str, config: Mapping[str, Any]) -> None:
    """transformers would put its own class for the `model_type` in that code's place."""
    if config.get("auto_map"):
        raise ExplorerError(
            f"{name} needs code of its own, which is never run: load it yourself and build from "
            "it or its features, or give ⟦model_args=auto_map=null⟧ if transformers' own "
            f"{config.get('model_type')} is the same network."
        )


def pinned(name: str, arguments: Mapping[str, Any], of_text: bool) -> dict[str, Any]:
    """The model's arguments, with the commit that its name stands for now."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import LocalEntryNotFoundError

    config, settled = Path(name, "config.json"), dict(arguments)
    with blaming(f"{name} cannot be loaded", "check its name, ⟦model_args⟧ and the connection"):
        if not config.is_file():
            if Path(name).is_absolute() or (Path(name).exists() and of_text):
                return settled
            if not (repository := name if of_text and ":" not in name else _repository(name)):
                return settled
            asked = str(arguments[REVISION]) if REVISION in arguments else None
            try:
                config = Path(hf_hub_download(repository, config.name, revision=asked))
            except LocalEntryNotFoundError:  # offline, and timm has fetched only the weights
                kept = try_to_load_from_cache(repository, "model.safetensors", revision=asked)
                return settled | (
                    {REVISION: Path(kept).parent.name} if isinstance(kept, str) else {}
                )
            settled[REVISION] = config.parent.name
        _refuse_own_code(name, json.loads(config.read_bytes()) | settled)
    return settled
