"""Runs a torch classifier on pictures, for its features, its logits and its gradients."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ood_core.base.arrays import Array, Floats, Integers
from ood_core.base.progress import Progress, silent
from ood_core.inputs.heads import linear_head
from ood_core.inputs.models.devices import best_device, cpu_instead, within_memory
from ood_core.inputs.models.onnx_export import EXAMPLES, exported
from ood_core.inputs.pictures.files import LazyPictures
from ood_core.inputs.pictures.networks.anatomy import first_tensor
from ood_core.rows.outputs import Head, Inputs, Nudge, Outputs
from ood_core.study import storage


def as_pixels(images: Array) -> Tensor:
    """Turn N x H x W x C bytes, or floats in [0, 1], into N x C x H x W floats in [0, 1]."""
    pixels = torch.tensor(images).permute(0, 3, 1, 2)
    return pixels.float().div_(255) if images.dtype == np.uint8 else pixels


# Values in a batch's largest feature map. On a CPU, larger maps leave the cache, and the allocator
# asks the kernel for fresh pages for each one, which can cost more than the sums.
CPU_VALUES = 2**21
GPU_VALUES = 2**26
LARGEST_BATCH = 512

Work = Callable[[Tensor, slice], list[Tensor]]
"""From a batch's pixels, and its place among the pictures, to tensors with a row a picture."""


class Batches:
    def __init__(self, network: nn.Module, dtype: torch.dtype) -> None:
        self.network, self.dtype, self.device = network, dtype, best_device()
        self._sizes: dict[tuple[int, ...], int] = {}  # by the pictures' shape
        self._lock = Lock()  # hooks belong to the network, so two threads would share them

    def run(self, work: Work, images: Array) -> list[Array]:
        with self._lock, torch.inference_mode(False), torch.no_grad():  # whatever the caller's mode
            try:
                return self._run(work, images)
            except (RuntimeError, TypeError) as error:  # a GPU lacks some of the CPU's operations
                if self.device.type == "cpu":
                    raise
                self.device = cpu_instead(self.device, error)
                self._sizes.clear()
            return self._run(work, images)

    def _run(self, work: Work, images: Array) -> list[Array]:
        shape, done = images.shape[1:], 0
        if shape not in self._sizes:
            self._sizes[shape], _ = within_memory(lambda _: self._settle(images[:1]), 1)

        def batch(size: int) -> list[Array]:
            rows = slice(done, done + size)
            return [part.detach().cpu().numpy() for part in work(self._pixels(images[rows]), rows)]

        results = []
        while done < len(images):
            result, self._sizes[shape] = within_memory(batch, self._sizes[shape])
            results.append(result)
            done += self._sizes[shape]
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]

    def _pixels(self, images: Array) -> Tensor:
        return as_pixels(images).to(self.dtype).to(self.device)  # Apple's GPUs have no float64

    def _settle(self, image: Array) -> int:
        """Move the network to its device, and find its batch's size by watching one picture."""
        sizes, pixels = [image.size], self._pixels(np.concatenate([image, image]))
        if on_cpu := self.device.type == "cpu":
            self._lay_out(torch.contiguous_format)

        def note(module: nn.Module, given: Any, made: Any) -> None:
            sizes.append(made.numel() if isinstance(made, Tensor) else 0)

        with ExitStack() as hooks:
            for module in self.network.to(self.device).modules():
                if not isinstance(module, torch.jit.ScriptModule):  # which takes no hooks
                    hooks.enter_context(module.register_forward_hook(note))
            logits = self.network(pixels)
        if on_cpu and not self._sizes:
            self._try_channels_last(pixels, logits)
        budget = CPU_VALUES if on_cpu else GPU_VALUES
        return int(np.clip(2 * budget // max(sizes), 2, LARGEST_BATCH))

    def _lay_out(self, layout: torch.memory_format) -> None:
        for module in self.network.modules():
            if isinstance(module, nn.Conv2d):  # whose output follows its weights
                module.to(memory_format=layout)

    def _try_channels_last(self, pixels: Tensor, logits: Tensor) -> None:
        """A CPU pools such maps several times as quickly, but code that calls `view` may fail."""
        self._lay_out(torch.channels_last)
        with suppress(Exception):
            if torch.allclose(self.network(pixels), logits, rtol=1e-3, atol=1e-3):
                return
        self._lay_out(torch.contiguous_format)


CHUNK_VALUES = 2000 * 32 * 32 * 3  # pixel values that are read, and whose results are saved, as one
SMALLEST_CHUNK = 80  # pictures


class Pass(NamedTuple):
    """What is wanted of each picture."""

    describes: bool  # its features, logits and stages
    nudge: Nudge | None  # and its logits after ODIN's step

    @property
    def task(self) -> str:
        return "Running the network" if self.describes else "Nudging for ODIN"


def pooled(maps: Tensor, channels_last: bool = False) -> Tensor:
    """A stage's output as one vector: each channel's mean and deviation over the picture."""
    if maps.ndim == 2:
        return maps.clone()
    tokens = channels_last or maps.ndim == 3
    positions = tuple(range(1, maps.ndim - 1)) if tokens else (2, 3)
    mean = maps.mean(positions, keepdim=True)
    deviation = (maps - mean).square_().mean(positions).sqrt_()
    return torch.cat([mean.flatten(1), deviation], dim=1)


def _ascent(pixels: Tensor, logits: Tensor, labels: Tensor | None = None) -> Tensor:
    """The direction in which the loss rises, for `labels` or else for the predictions."""
    targets = logits.argmax(1) if labels is None else labels.to(logits.device)
    own = functional.one_hot(targets, logits.shape[1]).bool()
    # The log-odds has the cross-entropy's gradient signs, and does not saturate to zero.
    odds = logits.masked_fill(own, -torch.inf).logsumexp(1) - logits[own]
    return torch.autograd.grad(odds.sum(), pixels)[0].sign()


def weights_digest(network: nn.Module) -> str:
    """The SHA-256 of the weights, in their order."""
    digest = hashlib.sha256()
    for tensor in network.state_dict().values():
        digest.update(tensor.cpu().double().contiguous().numpy().tobytes())
    return digest.hexdigest()


class TorchModel:
    """A `Model` over a network that takes N x C x H x W pixels in [0, 1] and returns logits.

    The features are what `tap` is given, or else `head`. With a `cache` folder, every chunk's
    result is saved under a digest of the weights and the pixels, so an interrupted run resumes.
    """

    def __init__(
        self,
        network: nn.Module,
        head: nn.Linear | None,
        stages: Sequence[nn.Module] = (),
        tap: nn.Module | None = None,
        bounds: tuple[float, float] = (0, 1),
        ends_in_features: bool = False,
        channels_last: Collection[nn.Module] = (),
    ) -> None:
        self.network = network.eval().requires_grad_(False)
        self.batches = Batches(network, torch.float32 if head is None else head.weight.dtype)
        self.head_layer = head
        self.tap = head if tap is None else tap
        self.bounds = bounds  # of the inputs, where a user's transform has left [0, 1]
        self.stages = stages
        self.ends_in_features = ends_in_features  # the last stage's channel means are the features
        self.cache: Path | None = None
        self.progress: Progress = silent
        self.channels_last = channels_last  # those of the stages that are laid out so
        self.nudge: Nudge | None = None  # ODIN's, if it is to share the pass that `outputs` makes
        # Runs chunks of that many pictures on other machines.
        self.elsewhere: Callable[[Pass, LazyPictures, int], Iterator[list[Array]]] | None = None

    @cached_property
    def digest(self) -> str:
        return weights_digest(self.network)

    @property
    def head(self) -> Head | None:
        return None if self.head_layer is None else linear_head(self.head_layer)

    def reporting_to(self, progress: Progress) -> "TorchModel":
        """The same network, for a caller with a progress bar of its own."""
        twin = copy(self)
        twin.progress = progress
        return twin

    def outputs(self, inputs: Inputs) -> Outputs:
        nudge = self.nudge
        features, logits, *rest = self.run(Pass(True, nudge), inputs)
        nudged = {nudge: rest.pop()} if nudge else {}
        return Outputs(
            features,
            logits,
            stages=tuple(rest),
            head=self.head,
            model=self,
            inputs=inputs,
            nudged=nudged,
        )

    def nudged_logits(self, inputs: Inputs, step: float, temperature: float) -> Floats:
        return self.run(Pass(False, (step, temperature)), inputs)[0]

    def attacked(self, inputs: Inputs, labels: Integers, step: float) -> Array:
        def attack(pixels: Tensor, rows: slice) -> list[Tensor]:
            with torch.enable_grad():
                logits = self.network(pixels.requires_grad_())
                ascent = _ascent(pixels, logits, torch.tensor(labels[rows]))
            return [(pixels + step * ascent).clamp(*self.bounds).permute(0, 2, 3, 1)]

        return self.batches.run(attack, inputs[:])[0]

    def _nudged(self, pixels: Tensor, logits: Tensor, step: float, temperature: float) -> Tensor:
        with torch.enable_grad():
            ascent = _ascent(pixels, logits / temperature)
        return self.network(pixels - step * ascent)

    def describe(self, pixels: Tensor) -> list[Tensor]:
        seen: dict[nn.Module, Tensor] = {}

        def keep(module: nn.Module, given: Any, made: Any) -> None:
            if module is self.tap:
                seen[module] = given[0].detach().flatten(1)
            else:
                seen[module] = pooled(first_tensor(made).detach(), module in self.channels_last)

        assert self.tap is not None
        with ExitStack() as hooks:
            for module in (self.tap, *self.stages):
                hooks.enter_context(module.register_forward_hook(keep))
            logits = self.network(pixels)
        stages = [seen[stage] for stage in self.stages]
        if self.ends_in_features:  # only its deviations are news
            stages[-1] = stages[-1].chunk(2, dim=1)[1]
        return [seen[self.tap], logits, *stages]

    def as_onnx(self, shape: Sequence[int], stages: Collection[int]) -> bytes:
        """From N x H x W x C pixels to the features, the logits if it has any, and those stages."""

        def described(inputs: Sequence[Tensor]) -> list[Tensor]:
            return self.describe(inputs[0].permute(0, 3, 1, 2).to(self.batches.dtype))

        example = torch.zeros(EXAMPLES, *shape)
        with torch.no_grad():
            has_logits = described([example])[1].shape[1] > 0
        places = {"features": 0} | ({"logits": 1} if has_logits else {})
        places |= {f"stage{stage}": stage + 1 for stage in sorted(stages)}

        def wanted(inputs: Sequence[Tensor]) -> list[Tensor]:
            parts = described(inputs)
            return [parts[at] for at in places.values()]

        return exported(wanted, [self.network], {"inputs": example}, list(places))

    def _work(self, asked: Pass, pixels: Tensor, rows: slice) -> list[Tensor]:
        with torch.set_grad_enabled(bool(asked.nudge)):
            pixels.requires_grad_(bool(asked.nudge))
            parts = self.describe(pixels) if asked.describes else []
            logits = parts[1] if parts else self.network(pixels)
        return [*parts, self._nudged(pixels, logits, *asked.nudge)] if asked.nudge else parts

    def _chunk(self, asked: Pass, images: Array) -> list[Array]:
        images, work = np.ascontiguousarray(images), partial(self._work, asked)
        if self.cache is None:
            return self.batches.run(work, images)
        settings = (*[len(self.stages)] * asked.describes, *(asked.nudge or ()))
        key = hashlib.sha256(f"{self.digest} {asked.task} {settings} {images.shape}".encode())
        key.update(images.data)
        if not (path := self.cache / f"{key.hexdigest()[:32]}.npz").exists():
            parts = enumerate(self.batches.run(work, images))
            storage.write_arrays(path, {str(at): it for at, it in parts}, compress=False)
        return list(storage.read_arrays(path).values())

    def run(self, asked: Pass, inputs: Inputs) -> list[Array]:
        size, made = max(SMALLEST_CHUNK, CHUNK_VALUES // int(inputs[:1].size)), []
        if self.elsewhere and isinstance(inputs, LazyPictures):
            chunks = self.elsewhere(asked, inputs, size)
        else:
            chunks = (
                self._chunk(asked, inputs[at : at + size]) for at in range(0, len(inputs), size)
            )
        self.progress(asked.task, 0)
        for chunk in chunks:
            made.append(chunk)
            self.progress(asked.task, min(1, len(made) * size / len(inputs)))
        return [np.concatenate(parts) for parts in zip(*made, strict=True)]
