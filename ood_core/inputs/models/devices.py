"""Chooses where networks run, and copes when that place fails or fills up."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from ood_core.base.errors import ExplorerError

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)
Result = TypeVar("Result")
_asked: ContextVar[str | None] = ContextVar("device", default=None)
_lock = Lock()
_runs: list[list[str]] = []  # one for each run under way: the precisions from before the first


@contextmanager
def running_on(device: object, weak: bool = False) -> Iterator[None]:
    """Networks that are loaded or trained in here use `device`. None leaves the choice open.

    A `weak` wish gives way to one that was made before.
    """
    before = _asked.get()
    token = _asked.set(str(device) if device and not (weak and before) else before)
    try:
        yield
    finally:
        _asked.reset(token)


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:160].rstrip(". ")


def best_device() -> "torch.device":
    """The one that was asked for, or else a GPU that can really compute, or else the CPU."""
    import torch

    asked = None if _asked.get() == "auto" else _asked.get()
    wanted = asked or torch.accelerator.current_accelerator(check_available=True) or "cpu"
    try:
        # A GPU that this torch has no code for counts as available, until it is given a sum.
        torch.ones(1).to(device := torch.device(wanted)).add(1).cpu()
    except Exception as error:  # each backend has errors of its own
        if asked:
            raise ExplorerError(
                f"⟦device={asked}⟧ cannot be used here ({_cause(error)}): "
                "give cpu, or a GPU of this computer, such as cuda, cuda:1 or mps."
            ) from error
        return cpu_instead(wanted, error)
    return device


def cpu_instead(failed: object, error: Exception) -> "torch.device":
    import torch

    log.warning("This PyTorch fails on %s (%s), so the CPU does the work.", failed, _cause(error))
    return torch.device("cpu")


def _is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has an error class for it, so the others are known by their words."""
    words = "out of memory", "can't allocate memory", "not enough memory", "invalid buffer size"
    return isinstance(error, MemoryError) or any(each in str(error).lower() for each in words)


@contextmanager
def full_precision() -> Iterator[None]:
    """TF32, which is cuDNN's default, or a caller's autocast would move scores past thresholds.

    The switches are the whole program's, so the last run to end puts them back.
    """
    import torch

    cudnn: Any = torch.backends.cudnn
    cpu: Any = torch.backends.mkldnn
    switches = [torch.backends.cuda.matmul, cudnn.conv, cudnn.rnn, cpu.matmul, cpu.conv, cpu.rnn]
    with _lock:
        _runs.append(_runs[0] if _runs else [each.fp32_precision for each in switches])
        for each in switches:
            each.fp32_precision = "ieee"
    try:
        with ExitStack() as stack:
            for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps", "xpu")):
                stack.enter_context(torch.autocast(kind, enabled=False))
            yield
    finally:
        with _lock:
            before = _runs.pop()
            for each, precision in () if _runs else zip(switches, before, strict=True):
                each.fp32_precision = precision


def within_memory(work: Callable[[int], Result], size: int) -> tuple[Result, int]:
    """`work(size)` in full precision, with the batch's size halved until it fits, and that size."""
    while True:
        try:
            with full_precision():
                return work(size), size
        except (RuntimeError, MemoryError) as error:
            if not _is_out_of_memory(error):
                raise
            if size == 1:
                raise ExplorerError(
                    "There is too little memory to run the network on even one input: "
                    "free some, or give another ⟦device⟧, such as cpu."
                ) from error
        size //= 2
        log.warning("Memory ran out, so batches are halved to %d.", size)
