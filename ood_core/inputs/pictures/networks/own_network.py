"""A user's network, made to look like ours: pixels in, logits out, features on the way."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.inputs.models.classes import own_classes
from ood_core.inputs.models.devices import best_device, running_on
from ood_core.inputs.models.spec import is_onnx
from ood_core.inputs.models.user_code import blaming, named_object
from ood_core.inputs.pictures.networks.anatomy import (
    as_vectors,
    find_anatomy,
    first_tensor,
    input_names,
    named_outputs,
)
from ood_core.inputs.pictures.networks.live import working_copy
from ood_core.inputs.pictures.networks.onnx_module import OnnxBacked, OnnxModule
from ood_core.inputs.pictures.networks.preprocessing import (
    Preprocessing,
    probe_pixels,
    settle_inputs,
)
from ood_core.inputs.pictures.networks.torch_model import TorchModel, as_pixels, weights_digest
from ood_core.inputs.pictures.networks.weight_files import class_count, load_weights, read_weights
from ood_core.inputs.pictures.networks.zoo import (
    Pooled,
    fine_tuning_arguments,
    is_hub_backbone,
    named_network,
)
from ood_core.inputs.pictures.records import Anatomy, ModelRecord, ModelSpec
from ood_core.inputs.pictures.resizing import Resizing
from ood_core.inputs.pictures.tensor_form import TensorForm, shape_text
from ood_core.rows.outputs import Head

PROBE_FEATURES = 32
PROBE_TOLERANCE = 0.01  # relative; far above what another processor's rounding does


class Standardise(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, preprocessing: Preprocessing, form: TensorForm | None) -> None:
        super().__init__()
        self.form = form
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(getattr(preprocessing, name)).view(-1, 1, 1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The model's first input, and its others by name, which no gradient reaches."""
        form, others = self.form, {}
        if form and form.others:
            sizes = [math.prod(form.shape), *(math.prod(each.shape) for each in form.others)]
            first, *rest = pixels.flatten(1).split(sizes, 1)
            pixels = first.reshape(-1, *form.pixel_shape).permute(0, 3, 1, 2)
            others = {
                it.name: part.detach().reshape(-1, *it.shape).to(getattr(torch, it.kind))
                for it, part in zip(form.others, rest, strict=True)
            }
        inputs = ((pixels - self.mean) / self.std).contiguous()  # users' code often calls `view`
        if form is None:
            return inputs, others
        inputs = inputs.view(-1, *form.shape)
        return inputs.round().long() if form.whole_numbers else inputs, others


class Harness(nn.Module):
    """The features pass through `tap`, and then through `head` if that replaces the body's own."""

    def __init__(self, network: "OwnNetwork", head: nn.Module | None) -> None:
        super().__init__()
        self.standardise = Standardise(network.preprocessing, network.spec.tensors)
        self.body = network.body
        self.anatomy = network.anatomy
        self.tap = nn.Identity()
        self.head = head

    def forward(self, pixels: Tensor) -> Tensor:
        anatomy = self.anatomy
        seen: dict[str, Tensor] = {}
        logits_seen: list[Tensor] = []

        def vectors(name: str, made: Any) -> Tensor:
            is_chosen = not name and anatomy.output is not None
            tensor = named_outputs(made)[str(anatomy.output)] if is_chosen else first_tensor(made)
            return as_vectors(tensor, name in anatomy.channels_last).clone()

        def keep_features(name: str, module: nn.Module, given: Any, made: Any) -> None:
            seen[name] = as_vectors(given[0]).clone() if anatomy.before else vectors(name, made)

        def keep_logits(name: str, module: nn.Module, given: Any, made: Any) -> None:
            logits_seen.append(vectors(name, made))

        places = [(name, keep_features) for name in (anatomy.features, *anatomy.twins)]
        with ExitStack() as hooks:
            for name, keep in [*places, (anatomy.last_linear or "", keep_logits)]:
                module = self.body.get_submodule(name)
                hooks.enter_context(module.register_forward_hook(partial(keep, name)))
            inputs, others = self.standardise(pixels)
            self.body(inputs, **others)
        features = self.tap(torch.stack(list(seen.values())).mean(0))
        logits: Tensor = logits_seen[-1] if self.head is None else self.head(features)
        # A binary classifier's one logit speaks for the second class.
        return nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits


class NoLogits(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features[:, :0]


def _users_network(spec: ModelSpec) -> nn.Module:
    maker = named_object(spec.model)
    if isinstance(maker, nn.Module):
        return maker
    with blaming(f"{spec.model} cannot be made", "check ⟦model_args⟧"):
        network = maker(**spec.arguments)
        if not isinstance(network, nn.Module):
            raise ExplorerError(f"{spec.model} makes no torch.nn.Module: name a class that is one.")
        if not spec.weights and weights_digest(network) != weights_digest(maker(**spec.arguments)):
            raise ExplorerError(f"{spec.model} starts with random weights: give it ⟦weights⟧.")
    return network


def _network(spec: ModelSpec, live: nn.Module | None) -> tuple[nn.Module, Preprocessing | None]:
    state = read_weights(Path(spec.weights)) if spec.weights else {}
    own = None
    if live is not None:
        network = working_copy(live)
        if is_hub_backbone(network):
            network = Pooled(network)
    elif spec.live:
        raise ExplorerError(
            f"This study was built from a live {spec.model}: give it as Scorer(study, model=net), "
            "or as ⟦model=file.py:Class⟧ with its ⟦weights⟧."
        )
    elif is_onnx(spec.model):
        network = OnnxModule(spec)
    elif spec.is_named:
        classes = {"num_classes": count} if (count := class_count(state)) else {}
        network, own = named_network(spec.model, classes | spec.arguments, pretrained=not state)
    else:
        network = _users_network(spec)
    if spec.weights:
        load_weights(network, state, Path(spec.weights))
    return network.cpu().float().eval().requires_grad_(False), own


@dataclass(eq=False)
class OwnNetwork:
    spec: ModelSpec
    body: nn.Module
    preprocessing: Preprocessing
    anatomy: Anatomy
    form: TensorForm
    pixels: Tensor  # two copies of a fixed picture
    was_normalised: bool = False  # it is a named model, which was trained on normalised pixels

    def __post_init__(self) -> None:
        self.device = best_device()
        self.digest = weights_digest(self.body)
        features = Harness(self, nn.Identity())(self.pixels.clone().requires_grad_())
        self.width = features.shape[1]
        self.differentiable = features.requires_grad
        one, other = features.detach().nan_to_num()
        if not torch.allclose(one, other, rtol=1e-3, atol=1e-3 * float(one.abs().max())):
            raise ExplorerError(
                f"{self.spec.model} gives one input other features each time: switch off its "
                "masking, dropout or sampling."
            )
        parts = np.array_split(features[0].detach().numpy(), PROBE_FEATURES)
        self.probe = tuple(float(np.nan_to_num(part).sum()) for part in parts)

    @classmethod
    @torch.inference_mode(False)  # which also undoes a caller's `no_grad`
    def load(
        cls,
        spec: ModelSpec,
        record: ModelRecord | None = None,
        classes: int = 0,
        live: nn.Module | None = None,
        transform: Any = None,
        example: Image.Image | None = None,
    ) -> "OwnNetwork":
        """With the `record` of a study, refuse any network but the one that it was built with.

        Without one, the number of the user's `classes` tells the logits from other outputs.
        `live` and `transform` are a program's own objects, and `example` a training picture.
        """
        if spec.weights and not (record or spec.live):
            arguments = fine_tuning_arguments(spec.model) | spec.arguments
            if "transform_input" in arguments.keys() - spec.arguments.keys():
                raise ExplorerError(
                    f"The weights do not say whether {spec.model} rescales its input: give "
                    "⟦model_args=transform_input=true⟧ if you fine-tuned torchvision's pretrained "
                    "one, or transform_input=false if you trained it from scratch."
                )
            spec = spec.model_copy(update={"arguments": arguments})
        body, own = _network(spec, live)
        if record and weights_digest(body) != record.weights_sha256:
            how = " with ⟦weights⟧" if live is None and not is_onnx(spec.model) else ""
            raise ExplorerError(
                f"The weights of {spec.weights or spec.model} are not those that the study was "
                f"built with: give those{how}, or build the study again."
            )
        if spec.tensors and not record:  # of all else in a batch, it gets what it names
            named = tuple(it for it in spec.tensors.others if it.name in input_names(body)[1:])
            form = spec.tensors.model_copy(update={"others": named})
            spec = spec.model_copy(update={"tensors": form})
        spec, preprocessing, form = settle_inputs(spec, body, own, transform, example)
        pixels = as_pixels(
            np.stack([form.probe() if spec.tensors else probe_pixels(preprocessing)] * 2)
        )
        what, fix = "picture", "check ⟦size⟧ or ⟦transform⟧"
        if spec.tensors and not (example or spec.transform or transform):
            what, fix = "row", "give the rows as it takes them"
        with blaming(f"{spec.model} fails on a {shape_text(form.shape)} {what}", fix):
            batch, others = Standardise(preprocessing, spec.tensors)(pixels)
            anatomy = record.anatomy if record else None
            anatomy = anatomy or (body.anatomy(batch) if isinstance(body, OnnxModule) else None)
            anatomy = anatomy or find_anatomy(body, batch, others, spec, classes)
            network = cls(spec, body, preprocessing, anatomy, form, pixels)
        network.was_normalised = own is not None and any(own.mean)
        if record and math.dist(network.probe, record.probe) > PROBE_TOLERANCE * math.hypot(
            *record.probe
        ):
            raise ExplorerError(
                f"The code or the preprocessing of {spec.model} has changed since the study was "
                "built: restore it, or build the study again."
            )
        return network

    def resize_by(self, resizing: Resizing) -> None:
        """Record how a picture becomes one of the tensors that it takes."""
        self.form = self.form.model_copy(update={"resizing": resizing})
        self.spec = self.spec.model_copy(update={"tensors": self.form})
        if not self.preprocessing.takes_pictures:
            self.preprocessing = Preprocessing.recorded_in(self.form)

    @property
    def layer(self) -> str:
        if isinstance(self.body, OnnxModule):
            return f"the tensor {self.body.features}"
        if self.anatomy.twins:
            return f"the mean input of {' and '.join([self.anatomy.features, *self.anatomy.twins])}"
        side = "input" if self.anatomy.before else "output"
        name = self.anatomy.features or "the model"
        return f"the {side} of {'layer ' if name.isdigit() else ''}{name}"

    @property
    def class_names(self) -> list[str]:
        """Those of its logits, where it records them, as Hugging Face's classifiers do."""
        names = getattr(getattr(self.body, "config", None), "id2label", None) or {}
        return (
            [str(names[at]) for at in sorted(names, key=int)]
            if len(names) == self.anatomy.outputs
            else []
        )

    def logit_classes(
        self, present: list[str], given: Sequence[str], numbered: Sequence[str] | None
    ) -> list[str] | None:
        """The class of each of its logits, or None if a head is to be fitted."""
        own = own_classes(present, given, self.class_names, self.anatomy.outputs, numbered)
        if own:
            self._check_features()
        return own

    def _check_features(self) -> None:
        """A classifier's logits cannot stand in for its features."""
        names = [name for name, _ in self.body.named_modules() if name and name.count(".") < 2]
        found = bool(self.anatomy.features or self.anatomy.before)
        if isinstance(self.body, OnnxModule):
            names, found = self.body.tensors[::-1], self.body.has_features
        if not found:
            raise ExplorerError(
                "The model does not end in a linear layer, so its features cannot be found: "
                f"give ⟦layer⟧ one of, from the last, {listed(names[::-1], 12)}."
            )

    @torch.inference_mode(False)
    def backbone(self) -> TorchModel:
        """For its features alone."""
        return self._model(Harness(self, NoLogits()), None)

    @torch.inference_mode(False)
    def classifier(self, head: Head | None = None) -> TorchModel:
        """With its own logits, or with those of `head`."""
        if head is None:
            anatomy = self.anatomy
            last = self.body.get_submodule(anatomy.features)
            usable = anatomy.features == anatomy.last_linear and anatomy.outputs > 1
            return self._model(Harness(self, None), last if usable else None)
        linear = nn.utils.skip_init(nn.Linear, *head.weight.shape[::-1])
        linear.load_state_dict({name: torch.tensor(part) for name, part in vars(head).items()})
        return self._model(Harness(self, linear), linear)

    def _model(self, harness: Harness, head: Any) -> TorchModel:
        stages = [self.body.get_submodule(name) for name in self.anatomy.stages]
        in_unit_range = self.pixels.min() >= 0 and self.pixels.max() <= 1 and not self.form.others
        bounds = (0.0, 1.0) if in_unit_range and self.form.is_picture else (-math.inf, math.inf)
        turned = [self.body.get_submodule(name) for name in self.anatomy.channels_last]
        kind = OnnxBacked if isinstance(self.body, OnnxModule) else TorchModel
        with running_on(self.device):
            return kind(harness, head, stages, tap=harness.tap, bounds=bounds, channels_last=turned)
