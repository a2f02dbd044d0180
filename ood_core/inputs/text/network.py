"""A sentence encoder or a sequence classifier in Hugging Face's format, by name or folder.

sentence-transformers is not used: it would replace only the pooling, opens pickled weights, and
imports the class that a model names.
"""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ood_core.base.arrays import Array, Floats, Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent
from ood_core.inputs.heads import linear_head, two_sided
from ood_core.inputs.models import hub
from ood_core.inputs.models.adapters import Adapter
from ood_core.inputs.models.devices import best_device, within_memory
from ood_core.inputs.models.hub import PROMPT, REVISION, WEIGHT_FILES
from ood_core.inputs.models.onnx_export import exported
from ood_core.inputs.models.user_code import blaming
from ood_core.rows.outputs import Head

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


CPU_TOKENS, GPU_TOKENS = 1024, 16_384  # in a batch, padding included
COUNTED_AT_ONCE = 256  # sentences
USUAL_LENGTH = 512  # tokens, for a model that states no limit
_FILES = ("*.json", "*.txt", "*.model", "*.codes", "*Dense/model.safetensors", *WEIGHT_FILES)


def _folder(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    if Path(name, "config.json").is_file():
        return Path(name)
    if Path(name).is_absolute() or Path(name).exists() or ":" in name:
        raise ExplorerError(
            f"{name} has no config.json: give ⟦model⟧ a name on Hugging Face, or the folder that "
            "save_pretrained wrote."
        )
    others = ["onnx/*", "openvino/*", "coreml/*"]
    return Path(
        snapshot_download(name, revision=revision, allow_patterns=[*_FILES], ignore_patterns=others)
    )


def _longest(model: Any, tokenizer: Any) -> int:
    # RoBERTa's positions begin after its padding's.
    positions = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    skipped = 1 + padding if (padding := getattr(positions, "padding_idx", None)) else 0
    limits = (
        tokenizer.model_max_length,
        getattr(model.config, "max_position_embeddings", 0) - skipped,
    )
    return int(min((limit for limit in limits if 0 < limit < 10**6), default=USUAL_LENGTH))


class TextNetwork:
    """Its features are an encoder's pooled tokens, or what a classifier's last layer is given."""

    def __init__(self, name: str, arguments: Mapping[str, Any]) -> None:
        self.name, self.device, self._lock = name, best_device(), Lock()
        self.class_names: list[str] = []
        self.pooling, self._last = Pooling(prompt=arguments.get(PROMPT) or ""), nn.Module()
        fix = "check its name, ⟦model_args⟧ and the connection"
        with blaming(f"{name} cannot be loaded", fix), redirect_stdout(sys.stderr):
            base = adapter.base(arguments) if (adapter := Adapter.at(name)) else name
            self._load(_folder(base, arguments.get(REVISION)), arguments, adapter)

    def _load(self, folder: Path, arguments: Mapping[str, Any], adapter: Adapter | None) -> None:
        import transformers

        config = hub.checked_config(self.name, folder, arguments, EMBED_IT)
        classifies = hub.classifies("ForSequenceClassification", config, adapter)
        words, steps = (
            adapter.place_of(files, folder) if adapter else folder
            for files in ("tokenizer_config.json", "modules.json")
        )
        if not any(any(words.glob(files)) for files in ("tokenizer*", "vocab*", "*.model")):
            raise ExplorerError(f"{self.name} has no tokenizer: give a text model, with its own.")
        kind: Any = transformers.AutoModel
        if classifies:
            kind = transformers.AutoModelForSequenceClassification
        elif config.is_encoder_decoder or config.model_type == "t5":
            encodes = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
            kind = transformers.AutoModelForTextEncoding if encodes else kind
        model = hub.pretrained(kind, self.name, folder, config, adapter)
        if model.main_input_name != "input_ids":
            raise ExplorerError(f"{self.name} does not take sentences: give a text model.")
        self.tokenizer = tokenizer = transformers.AutoTokenizer.from_pretrained(
            words, trust_remote_code=False, padding_side="right"
        )
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        if classifies:
            model.config.pad_token_id = tokenizer.pad_token_id
            self.class_names = [str(config.id2label[at]) for at in range(config.num_labels)]
            self._last = [m for m in model.modules() if isinstance(m, nn.Linear)][-1]
        else:
            self.pooling = declared_pooling(self.name, steps, arguments.get(PROMPT))
            model = model.get_encoder() if hasattr(model, "decoder") else model
        self.longest = self.pooling.longest or _longest(model, tokenizer)
        self.model = model.to(self.device).eval()
        self.pooling.after.to(self.device)

    @property
    def head(self) -> Head | None:
        """A classifier's last layer."""
        return two_sided(linear_head(self._last)) if isinstance(self._last, nn.Linear) else None

    def tokens(self, sentences: list[str]) -> Mapping[str, Tensor]:
        return self.tokenizer(
            sentences, padding=True, truncation=True, max_length=self.longest, return_tensors="pt"
        ).to(self.device)

    def embed(self, tokens: Mapping[str, Tensor]) -> Tensor:
        mask = tokens["attention_mask"][..., None].float()
        if not self.class_names:
            return self.pooling(self.model(**tokens).last_hidden_state, mask)
        given: list[Tensor] = []
        with self._last.register_forward_pre_hook(lambda _, inputs: given.append(inputs[0])):
            self.model(**tokens)
        # GPT and its like classify every token, and answer with the last.
        return last_token(given[-1], mask) if given[-1].ndim == 3 else given[-1]

    def _prompted(self, sentences: Sequence[str]) -> list[str]:
        pooling = self.pooling
        return [pooling.prompt + (s.lower() if pooling.lower_case else s) for s in sentences]

    def lengths(self, sentences: Sequence[str]) -> Integers:
        """In tokens, with the prompt's and the marks."""
        lengths: list[int] = []
        with self._lock, self._blaming():
            for at in range(0, len(sentences), COUNTED_AT_ONCE):
                part = self._prompted(sentences[at : at + COUNTED_AT_ONCE])
                lengths += map(len, self.tokenizer(part, verbose=False)["input_ids"])
        return np.array(lengths, int)

    def _blaming(self) -> AbstractContextManager[None]:
        return blaming(f"{self.name} cannot be run on sentences", "give another ⟦model⟧")

    def _batches(self, sentences: Array, lengths: Integers, progress: Progress) -> Iterator[Floats]:
        """The longest come first, so that a want of memory shows at once."""
        budget, done = CPU_TOKENS if self.device.type == "cpu" else GPU_TOKENS, 0
        work = np.cumsum(lengths)

        def batch(size: int) -> Floats:
            texts = self._prompted(sentences[done : done + size].tolist())
            return self.embed(self.tokens(texts)).cpu().numpy()

        while done < len(sentences):
            progress("Embedding the sentences", work[done] / work[-1])
            wanted = max(1, budget // max(1, lengths[done]))
            part, size = within_memory(batch, wanted)
            budget, done = budget * size // wanted, done + size
            yield part

    def features(self, sentences: Sequence[str], progress: Progress = silent) -> Floats:
        """Batches go by length, so the sentences' order changes nothing."""
        distinct, places = np.unique(np.array(sentences, object), return_inverse=True)
        read = self.lengths(distinct.tolist()).clip(max=self.longest)
        order = np.argsort(-read, kind="stable")
        with self._lock, torch.inference_mode(), self._blaming():
            parts = list(self._batches(distinct[order], read[order], progress))
        features = np.concatenate(parts)[np.argsort(order)[places]]
        if not np.isfinite(features).all():
            raise ExplorerError(f"{self.name} gives features that are not numbers: give another.")
        return features

    def as_onnx(self) -> bytes:
        examples = dict(self.tokens(["a short one", "and one that is longer", "so"]))

        def embed(inputs: Sequence[Tensor]) -> list[Tensor]:
            return [self.embed(dict(zip(examples, inputs, strict=True)))]

        used = [self.model, self.pooling.after]
        return exported(embed, used, examples, ["features"], free_axes=2)
