"""Which Hugging Face model a name means, and loading it so that no code or pickle of its runs."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ood_core.base.errors import ExplorerError
from ood_core.inputs.models.adapters import BASE, SETTINGS, Adapter
from ood_core.inputs.models.user_code import blaming

REVISION, PROMPT = "revision", "prompt"  # among a model's arguments

WEIGHT_FILES = ("model*.safetensors", "model.safetensors.index.json")
_UNUSED = ("pooler.dense", "mask_token")  # weights that a checkpoint may lack
# What these families' cards ask for before a text that is to be classified. No file declares it.
_PROMPTS = {r"e5-(small|base|large)(?!.*instruct)": "query: ", r"nomic-embed": "classification: "}


def is_model_folder(place: Path) -> bool:
    return (place / "config.json").is_file() or (place / SETTINGS).is_file()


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
        if adapter := Adapter.at(name):
            if adapter.settings.get(REVISION) and BASE not in arguments:
                settled.setdefault(REVISION, adapter.settings[REVISION])
            return pinned(base := adapter.base(arguments), settled | {BASE: base}, of_text)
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
    settings = {key: value for key, value in arguments.items() if key != BASE}
    config = AutoConfig.from_pretrained(folder, **settings, trust_remote_code=False)
    config.auto_map = {}  # a build has refused such a model, unless the user set that aside
    return config


def classifies(task: str, config: Any, adapter: Adapter | None) -> bool:
    """`task` is how the name of a classifier's class ends."""
    return bool(adapter and adapter.classes) or any(task in it for it in config.architectures or ())


def pretrained(kind: Any, name: str, folder: Path, config: Any, adapter: Adapter | None) -> Any:
    """`kind` is one of transformers' Auto classes. `folder` is the base, of an `adapter`."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    if adapter and adapter.classes:
        logging.set_verbosity_error()  # or it reports the adapter's head as missing
        config.id2label = dict(enumerate(adapter.classes))
        config.label2id = {label: at for at, label in config.id2label.items()}
    model, report = kind.from_pretrained(
        folder,
        config=config,
        trust_remote_code=False,
        use_safetensors=True,
        attn_implementation="eager",  # a config could name a kernel to download instead
        dtype="float32",
        output_loading_info=True,
        ignore_mismatched_sizes=bool(adapter),
    )
    logging.set_verbosity(verbosity)
    lacking = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    for key in sorted(lacking - (adapter.merge(model) if adapter else set())):
        if not any(part in key for part in _UNUSED):
            raise ExplorerError(f"{name} lacks the weights of {key}: give a trained model.")
        model.get_parameter(key).data.zero_()  # so that the weights' digest is the same each time
    return model
