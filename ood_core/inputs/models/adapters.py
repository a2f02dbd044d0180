"""A LoRA adapter's folder, as PEFT saves it, merged into its base's weights (Hu et al., 2021).

PEFT is not used: it imports a module that an adapter's settings name, and it cannot find the
layers that transformers has renamed since an adapter was saved, such as ViT's.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ood_core.base.errors import ExplorerError

SETTINGS, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
BASE = "base"  # among a model's arguments
MERGE_IT = "call PEFT's merge_and_unload and save_pretrained, and give that folder"

_PLAIN_STARTS = (True, False, "gaussian", "eva", "orthogonal")  # others change the base too
_VARIANTS = (
    *("alora_invocation_tokens", "arrow_config", "kasa_config", "layer_replication"),
    *("target_parameters", "use_bdlora", "use_qalora"),
)
_LANGUAGE_HEADS = ("lm_head.", "cls.")  # which give no features


@dataclass(frozen=True)
class Adapter:
    folder: Path
    settings: Mapping[str, Any]

    @classmethod
    def at(cls, name: str) -> Self | None:
        if not (path := Path(name, SETTINGS)).is_file():
            return None
        settings = json.loads(path.read_bytes())
        is_plain = settings.get("init_lora_weights", True) in _PLAIN_STARTS
        if settings.get("peft_type") != "LORA" or not is_plain or any(map(settings.get, _VARIANTS)):
            raise ExplorerError(f"{name} is an adapter, but not plain LoRA or DoRA: {MERGE_IT}.")
        if not Path(name, WEIGHTS).is_file():
            raise ExplorerError(
                f"{name} has no {WEIGHTS}, and pickles are never opened: save the adapter again."
            )
        return cls(Path(name), settings)

    def base(self, arguments: Mapping[str, Any]) -> str:
        """The one that the user names, or else that it does: on the hub, or a folder."""
        name = str(arguments.get(BASE) or self.settings.get("base_model_name_or_path") or "")
        place = Path(name).expanduser()
        for folder in (place, self.folder.parent / place) if name else ():
            if (folder / "config.json").is_file() and not (folder / SETTINGS).exists():
                return str(folder.absolute())
        if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name) or place.exists():
            raise ExplorerError(
                f"The base of the adapter {self.folder} is not at {name or 'any named place'}: "
                "give its Hugging Face name or its folder, as ⟦model_args=base='NAME'⟧."
            )
        return name

    def place_of(self, files: str, base: Path) -> Path:
        """Its own folder if it has such files, as it may a tokenizer's."""
        return self.folder if any(self.folder.glob(files)) else base

    @cached_property
    def _weights(self) -> dict[str, Any]:
        from safetensors.torch import load_file

        wrappers = re.compile(r"^base_model\.model\.|base_layer\.|modules_to_save\.")
        return {
            wrappers.sub("", name): tensor.float()
            for name, tensor in load_file(self.folder / WEIGHTS).items()
            if ".original_module." not in name
        }

    @cached_property
    def classes(self) -> list[str]:
        """Those of the classifier that was trained with it, if one was. It seldom names them."""
        heads = (n for n in self._weights if re.fullmatch(r"(classifier|score)(\.\w+)?\.weight", n))
        count = len(self._weights.get(max((n for n in heads if "lora" not in n), default=""), ()))
        config = self.folder / "config.json"
        named = json.loads(config.read_bytes()).get("id2label", {}) if config.is_file() else {}
        named = named if len(named) == count else {}
        return [named.get(str(at), f"LABEL_{at}") for at in range(count)]

    def _scale(self, layer: str, rank: int) -> float:
        patterns = self.settings.get("alpha_pattern") or {}
        own = (alpha for key, alpha in patterns.items() if re.fullmatch(rf"(.*\.)?({key})", layer))
        alpha = next(own, self.settings["lora_alpha"])
        return float(alpha / rank ** (0.5 if self.settings.get("use_rslora") else 1))

    def merge(self, model: Any) -> set[str]:
        """Returns the names of the weights that it has replaced whole."""
        from transformers.conversion_mapping import get_model_conversion_mapping
        from transformers.core_model_loading import WeightRenaming, rename_source_key
        from transformers.pytorch_utils import Conv1D

        state, left = model.state_dict(), dict(self._weights)
        renamings = [it for it in get_model_conversion_mapping(model) if type(it) is WeightRenaming]

        def today(name: str) -> str:
            tried = (
                rename_source_key(name, it, [], model.base_model_prefix, state)
                for it in ([], renamings)
            )
            if found := next((key for key, _ in tried if key in state), None):
                return found
            raise ExplorerError(
                f"The adapter {self.folder} has {name}, which its base lacks: name the right one "
                f"with ⟦model_args=base='NAME'⟧, or {MERGE_IT}."
            )

        left = {name: it for name, it in left.items() if not name.startswith(_LANGUAGE_HEADS)}
        whole = {today(name): left.pop(name) for name in [*left] if ".lora_" not in name}
        model.load_state_dict(whole, strict=False)
        for found in [
            *filter(None, map(re.compile(r"(.+)\.lora_(embedding_)?A.*").fullmatch, left))
        ]:
            layer, key = found[1], today(f"{found[1]}.weight")
            down, up = left.pop(found[0]), left.pop(re.sub(r"A(?=(\.weight)?$)", "B", found[0]))
            turned = found[2] or isinstance(model.get_submodule(key.rpartition(".")[0]), Conv1D)
            weight = state[key].T if turned else state[key]  # a row for each output
            change = self._scale(layer, len(down)) * up.flatten(1) @ down.flatten(1)
            weight += change.view_as(weight)
            if (lengths := left.pop(f"{layer}.lora_magnitude_vector", None)) is not None:  # DoRA
                weight.movedim(0, -1).mul_(lengths.flatten() / weight.flatten(1).norm(dim=1))
        if left:
            raise ExplorerError(f"The adapter's {min(left)} cannot be merged here: {MERGE_IT}.")
        return set(whole)
