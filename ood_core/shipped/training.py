"""Trains a picture classifier, with a checkpoint after every epoch."""

import io
import math
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ood_core.base.atomic import replacing
from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent
from ood_core.inputs.models.devices import best_device, cpu_instead, within_memory
from ood_core.inputs.pictures.networks.torch_model import as_pixels
from ood_core.shipped.recipes import Schedule

WARM_UP = 0.2


def augment(
    images: NDArray[np.uint8], schedule: Schedule, random: np.random.Generator
) -> NDArray[np.uint8]:
    _, height, width, _ = images.shape
    shift, side = schedule.shift, schedule.cutout
    padded = np.pad(images, ((0, 0), (shift, shift), (shift, shift), (0, 0)), mode="reflect")
    varied = np.empty_like(images)
    for target, source in zip(varied, padded, strict=True):
        top, left = random.integers(2 * shift + 1, size=2)
        crop = source[top : top + height, left : left + width]
        target[:] = crop[:, ::-1] if schedule.flip and random.random() < 0.5 else crop
        top, left = random.integers([height - side + 1, width - side + 1])
        target[top : top + side, left : left + side] = 120
    return varied


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    if schedule.adam:
        return torch.optim.AdamW(network.parameters(), weight_decay=schedule.decay, fused=True)
    return torch.optim.SGD(
        network.parameters(), momentum=0.9, nesterov=True, weight_decay=schedule.decay, fused=True
    )


def _layout(device: torch.device) -> torch.memory_format:
    """Channels last is quicker, but Apple's GPUs have failed on its gradients."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def _find_gradients(
    network: nn.Module, device: torch.device, pixels: Tensor, labels: Tensor, size: int
) -> None:
    """Those of the whole batch's mean loss, from `size` pictures at a time."""
    network.zero_grad()
    for part, truth in zip(pixels.split(size), labels.split(size), strict=True):
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
            logits = network(part.contiguous(memory_format=_layout(device)).to(device))
        loss = functional.cross_entropy(logits.float(), truth.to(device))
        torch.autograd.backward(loss * (len(part) / len(pixels)))


def train_network(
    network: nn.Module,
    images: NDArray[np.uint8],
    labels: NDArray[np.int64],
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress = silent,
) -> None:
    """Train `network` in place, carrying on from `checkpoint` if that exists.

    The result is the last epoch's weights: no held-out row chooses among epochs.
    """
    device = best_device()
    train = partial(_train, network, images, labels, schedule, checkpoint, progress)
    try:
        train(device)
    except (RuntimeError, TypeError) as error:  # a GPU lacks some of the CPU's operations
        if device.type == "cpu":
            raise
        train(cpu_instead(device, error))


def _train(
    network: nn.Module,
    images: NDArray[np.uint8],
    labels: NDArray[np.int64],
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress,
    device: torch.device,
) -> None:
    network.to(device, memory_format=_layout(device)).train()  # type: ignore[call-overload]
    optimiser = _optimiser(network, schedule)
    run = {**asdict(schedule), "rows": len(images)}
    first_epoch = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        if saved["run"] != run:
            raise ExplorerError(
                f"{checkpoint} is from a run with other settings: repeat those, or delete it."
            )
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        first_epoch = saved["epoch"]

    batches, size = math.ceil(len(images) / schedule.batch), schedule.batch
    for epoch in range(first_epoch, schedule.epochs):
        # Seeded by epoch, so that a resumed run sees the batches that an unbroken one would.
        random = np.random.default_rng([schedule.seed, epoch])
        for number, rows in enumerate(np.array_split(random.permutation(len(images)), batches)):
            done = (epoch + (number + 1) / batches) / schedule.epochs
            midway = done - 0.5 / (batches * schedule.epochs)
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate * np.interp(midway, [0, WARM_UP, 1], [0, 1, 0]).item()
            batch = as_pixels(augment(images[rows], schedule, random)), torch.tensor(labels[rows])
            _, size = within_memory(partial(_find_gradients, network, device, *batch), size)
            optimiser.step()
            progress(f"Training, epoch {epoch + 1} of {schedule.epochs}", done)
        state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
        # By way of memory, since PyTorch's own writer does not say that a disk is full.
        torch.save({**state, "epoch": epoch + 1, "run": run}, content := io.BytesIO())
        with replacing(checkpoint) as file:
            file.write_bytes(content.getbuffer())
    network.eval()
