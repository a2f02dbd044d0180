"""How a picture becomes a network's input. It is the model's own or the user's, never a guess."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn
from torchvision import transforms
from torchvision.transforms import v2

from ood_core.base.arrays import Array
from ood_core.base.errors import ExplorerError
from ood_core.inputs.models.user_code import blaming, named_object
from ood_core.inputs.pictures.files import no_pictures
from ood_core.inputs.pictures.networks.onnx_module import OnnxModule
from ood_core.inputs.pictures.records import ModelSpec
from ood_core.inputs.pictures.resizing import other_size
from ood_core.inputs.pictures.tensor_form import TensorForm, shape_text

PROBE_SIZE = 256, 256


@dataclass(frozen=True)
class Preprocessing:
    """Normalising is kept apart from the rest, since ODIN and FGSM step in pixels."""

    steps: Callable[[Image.Image], Any]
    mean: Sequence[float]
    std: Sequence[float]
    wording: str
    grey: bool = False
    shape: tuple[int, ...] | None = None  # that every picture must come out in

    @classmethod
    def of(cls, transform: Any, wording: str, grey: bool = False) -> "Preprocessing":
        *steps, last = getattr(transform, "transforms", [transform])
        composed = isinstance(transform, transforms.Compose | v2.Compose)
        if not (composed and isinstance(last, transforms.Normalize | v2.Normalize)):
            return cls(transform, (0.0,), (1.0,), wording, grey)
        mean, std = (np.ravel(part).tolist() for part in (last.mean, last.std))
        return cls(transforms.Compose(steps), mean, std, wording, grey)

    @classmethod
    def recorded_in(cls, form: TensorForm) -> "Preprocessing":
        """What is recorded of a program's transform, if anything is."""
        if (resizing := form.resizing) is None:
            return cls(no_pictures, form.mean, form.std, "tensors")

        def steps(picture: Image.Image) -> torch.Tensor:
            return torch.from_numpy(resizing(picture)).permute(2, 0, 1)

        return cls(steps, form.mean, form.std, "as your transform does")

    def __call__(self, picture: Image.Image) -> Array:
        with blaming("The transform fails", "make it turn a PIL picture into a C x H x W tensor"):
            pixels = self.steps(picture.convert("L") if self.grey else picture)
            array: Array = pixels.permute(1, 2, 0).float().numpy()
        if self.shape and array.shape != self.shape:
            raise other_size(picture, self.shape)
        return array

    @property
    def takes_pictures(self) -> bool:
        return self.steps is not no_pictures

    @property
    def description(self) -> str:
        mean, std = (", ".join(f"{value:.4g}" for value in part) for part in (self.mean, self.std))
        return f"{self.wording}{', grey' if self.grey else ''}; mean {mean}; std {std}"


def _channels(network: nn.Module) -> int | None:
    firsts = (m for m in network.modules() if isinstance(m, nn.Conv2d | OnnxModule))
    return next((m.in_channels or None for m in firsts), None)


def _users_transform(reference: str, grey: bool) -> Preprocessing:
    transform = named_object(reference)
    with blaming(f"{reference} is not a transform", "name one, or a function that returns one"):
        parameters = inspect.signature(transform).parameters.values()
        needs_nothing = all(each.default is not each.empty for each in parameters)
        if inspect.isclass(transform) or (inspect.isfunction(transform) and needs_nothing):
            transform = transform()
    return Preprocessing.of(transform, reference, grey)


def choose_preprocessing(
    spec: ModelSpec, network: nn.Module, own: Preprocessing | None
) -> Preprocessing:
    """`own` is that of a named model. Whatever the user gives takes its place."""
    channels = _channels(network)
    if spec.transform:
        return _users_transform(spec.transform, grey=channels == 1)
    size = spec.size or (network.size if isinstance(network, OnnxModule) else None)
    mean, std = (spec.mean or own.mean, spec.std or own.std) if own else (spec.mean, spec.std)
    if not (mean and std and (size or own)):
        raise ExplorerError(
            f"The preprocessing of {spec.model} is never guessed: give ⟦size⟧, ⟦mean⟧ and ⟦std⟧ "
            "as in its training (0 and 1 if it takes pixels in [0, 1]), or ⟦transform⟧."
        )
    grey = channels == 1 or (channels is None and len(mean) == len(std) == 1)
    if grey and max(len(mean), len(std)) > 1:
        raise ExplorerError(f"{spec.model} takes grey pictures: give one ⟦mean⟧ and one ⟦std⟧.")
    if own and not spec.size:
        return Preprocessing(own.steps, mean, std, own.wording, grey)
    steps = transforms.Compose([transforms.Resize(size), transforms.ToTensor()])
    return Preprocessing(steps, mean, std, "resized to {} x {}".format(*size or ()), grey)


def _fingerprint(pixels: Array, preprocessing: Preprocessing) -> tuple[float, ...]:
    inputs = (pixels.astype(np.float64) - preprocessing.mean) / preprocessing.std
    return tuple(float(part.mean()) for part in np.array_split(inputs.ravel(), 8))


def _probe_size(
    preprocessing: Preprocessing, form: TensorForm | None, example: Image.Image | None
) -> tuple[int, ...]:
    """That of the training rows, if the transform does not bring every picture to it."""
    usual = preprocessing(_probe(PROBE_SIZE)).shape
    wanted = form.pixel_shape if form else preprocessing(example).shape if example else usual
    if usual == wanted:
        return PROBE_SIZE
    height, width, channels = found = preprocessing(_probe(wanted[1::-1])).shape
    if found != wanted:
        rows = form.shape if form else (wanted[2], *wanted[:2])
        raise ExplorerError(
            f"Pictures would be {shape_text((channels, height, width))}, and the training rows are "
            f"{shape_text(rows)}: make the transform or the size agree with them."
        )
    return width, height


def settle_inputs(
    spec: ModelSpec,
    network: nn.Module,
    own: Preprocessing | None,
    transform: Any,
    example: Image.Image | None = None,
) -> tuple[ModelSpec, Preprocessing, TensorForm]:
    """How pictures and tensors reach the network, and `spec` with what it must remember of that.

    `transform` is a program's own, whose code cannot be recorded. `example` is a training picture.
    """
    form = spec.tensors
    if (spec.transform or transform is not None) and (spec.size or spec.mean or spec.std):
        raise ExplorerError("⟦transform⟧ does the work of ⟦size⟧, ⟦mean⟧ and ⟦std⟧: drop those.")
    if transform is not None:
        preprocessing = Preprocessing.of(transform, "your transform", _channels(network) == 1)
    elif form and not spec.prepares_pictures:
        return spec, Preprocessing.recorded_in(form), form
    else:
        preprocessing = choose_preprocessing(spec, network, own)
    if form and form.others:
        raise ExplorerError(
            f"The model also takes {form.others[0].name}, which a picture lacks: give tensors "
            "that are ready for it, with no transform or size."
        )
    size = _probe_size(preprocessing, form, example)
    pixels = probe_pixels(preprocessing, size)
    made, known = _fingerprint(pixels, preprocessing), spec.live_transform
    if form and form.resizing and not known:  # it was inside a Dataset
        known = _fingerprint(form.resizing(_probe(size)), Preprocessing.recorded_in(form))
    if not spec.live_transform and (form is None or form.normalised):
        inputs = np.moveaxis((pixels - preprocessing.mean) / preprocessing.std, 2, 0)
        opening = form.opening if form else "upright"
        form = TensorForm.of(
            inputs[None], mean=preprocessing.mean, std=preprocessing.std, opening=opening
        )
    assert form
    if transform is not None:
        if not np.allclose(made, known or made, atol=1e-3 if spec.live_transform else 0.02):
            raise ExplorerError("The study was built with another transform: give that one.")
        spec = spec.model_copy(update={"live_transform": made})
    if spec.tensors or transform is not None or size != PROBE_SIZE:
        spec = spec.model_copy(update={"tensors": form})
        preprocessing = replace(preprocessing, shape=pixels.shape)
    return spec, preprocessing, form


def _probe(size: tuple[int, ...]) -> Image.Image:
    noise = np.random.default_rng(0).integers(256, size=(size[1], size[0], 3), dtype=np.uint8)
    picture = Image.fromarray(noise[::8, ::8] // 2).resize((size[0], size[1]))
    return Image.fromarray(np.asarray(picture) + noise // 2)


def probe_pixels(preprocessing: Preprocessing, size: tuple[int, ...] = PROBE_SIZE) -> Array:
    """A fixed picture of noise, prepared. A transform that is random is refused here."""
    with torch.random.fork_rng(devices=[]):
        first, *others = map(preprocessing, [_probe(size)] * 12)
    if not all(np.array_equal(first, other) for other in others):
        raise ExplorerError("The transform is random: give the one that you use for evaluation.")
    return first
