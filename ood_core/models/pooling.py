"""From tokens to one vector a sentence, in the way that a sentence-transformers folder declares."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ood_core.errors import ExplorerError

EMBED_IT = "embed the sentences yourself, and build from those features"


def _weighted_mean(tokens: Tensor, weights: Tensor) -> Tensor:
    return (tokens * weights).sum(1) / weights.sum(1)


def last_token(tokens: Tensor, mask: Tensor) -> Tensor:
    return tokens[torch.arange(tokens.shape[0]), mask.sum((1, 2)).long() - 1]


# Of tokens (n, length, width), padded on the right, and their mask (n, length, 1).
# In the order in which several are joined.
POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda tokens, mask: tokens[:, 0],
    "max": lambda tokens, mask: tokens.masked_fill(mask == 0, -torch.inf).amax(1),
    "mean": _weighted_mean,
    "mean_sqrt_len": lambda tokens, mask: (tokens * mask).sum(1) / mask.sum(1).sqrt(),
    "weightedmean": lambda tokens, mask: _weighted_mean(tokens, mask * mask.cumsum(1)),
    "lasttoken": last_token,
}
_ACTIVATIONS = {"Identity": nn.Identity, "Tanh": nn.Tanh, "ReLU": nn.ReLU, "GELU": nn.GELU}


class _UnitLength(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors, dim=1)


@dataclass
class Pooling:
    """The defaults are for a model that declares nothing."""

    modes: Sequence[str] = ("mean",)
    after: nn.Sequential = field(default_factory=nn.Sequential)
    longest: int | None = None  # tokens
    lower_case: bool = False
    prompt: str = ""

    def __call__(self, tokens: Tensor, mask: Tensor) -> Tensor:
        pooled = torch.cat([POOLINGS[mode](tokens, mask) for mode in self.modes], dim=1)
        return self.after(pooled)

    def __str__(self) -> str:
        steps = (
            "length one" if isinstance(s, _UnitLength) else "a dense layer" for s in self.after
        )
        return ", then ".join([f"{' and '.join(self.modes)} pooling", *steps])


def _settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _modes(settings: dict[str, Any]) -> list[str]:
    """Older folders have a switch for each mode, and newer ones name theirs."""

    def bare(name: str) -> str:
        return name.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")

    if named := settings.get("pooling_mode"):
        return [bare(name) for name in ([named] if isinstance(named, str) else named)]
    chosen = {bare(name) for name, on in settings.items() if on is True}
    return [mode for mode in POOLINGS if mode in chosen]


def _dense(folder: Path, settings: dict[str, Any]) -> nn.Module:
    linear = nn.Linear(settings["in_features"], settings["out_features"], settings["bias"])
    nn.ModuleDict({"linear": linear}).load_state_dict(load_file(folder / "model.safetensors"))
    return nn.Sequential(linear, _ACTIVATIONS[settings["activation_function"].split(".")[-1]]())


def declared_pooling(name: str, folder: Path, prompt: str | None) -> Pooling:
    """A `prompt` takes the place of the declared one."""
    reading = _settings(folder / "sentence_bert_config.json")
    prompting = _settings(folder / "config_sentence_transformers.json")
    declared = prompting.get("prompts", {}).get(prompting.get("default_prompt_name"), "")
    pooling = Pooling(
        longest=reading.get("max_seq_length"),
        lower_case=reading.get("do_lower_case", False),
        prompt=declared if prompt is None else prompt,
    )
    for step in _settings(folder / "modules.json"):
        kind, place = step["type"].split(".")[-1], folder / step["path"]
        settings = _settings(place / "config.json")
        whole = settings.get("include_prompt", True) or not pooling.prompt
        if kind == "Pooling" and whole and (modes := _modes(settings)):
            pooling.modes = modes
        elif kind == "Dense":
            pooling.after.append(_dense(place, settings))
        elif kind == "Normalize":
            pooling.after.append(_UnitLength())
        elif kind != "Transformer":
            raise ExplorerError(f"{name} has a {kind} step that cannot be run here: {EMBED_IT}.")
    return pooling
