"""Copies of a program's DataLoader or Dataset that give their rows as a study needs them."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from itertools import chain, islice
from typing import Any, Literal

from ood_core.base.errors import ExplorerError

ENDLESS = 20  # draws a row, after which a sampler is taken to have no end


def _is_a(value: Any, name: str) -> bool:
    """Whether it is of that class of torch's, which a study of tables never needs to import."""
    kinds = type(value).__mro__
    return any(it.__name__ == name and it.__module__.startswith("torch.") for it in kinds)


def _with(original: Any, **changes: Any) -> Any:
    twin = copy(original)
    vars(twin).update(changes)  # a DataLoader refuses to have its sampler set
    if hasattr(twin, "persistent_workers"):  # which would go on with the original's rows
        vars(twin)["persistent_workers"] = False
    return twin


def _as_batch(draw: Any) -> list[Any] | None:
    """The places in what a sampler gave, if that is a batch of them."""
    draw = draw.tolist() if hasattr(draw, "tolist") else draw
    return list(draw) if isinstance(draw, list | tuple | range) else None


def _drawn(sampler: Any, rows: int) -> list[Any]:
    """The places in its Dataset that a sampler draws from, each once, or none if they change."""
    from torch.utils import data

    def one_pass() -> list[Any]:
        places = chain.from_iterable(_as_batch(it) or [it] for it in sampler)
        some = islice(places, ENDLESS * rows)
        return sorted({it.item() if hasattr(it, "item") else it for it in some})

    if type(sampler) is data.BatchSampler:
        return _drawn(sampler.sampler, rows)
    if type(sampler) is data.WeightedRandomSampler:
        return list(sampler.weights.nonzero().flatten().tolist())
    if type(sampler) is data.RandomSampler:
        return list(range(len(sampler.data_source)))
    if isinstance(sampler, data.DistributedSampler):
        return list(range(rows))
    places = one_pass()
    return places if len(places) == rows or places == one_pass() else []


def in_order(loader: Any, shown: str) -> Any:
    """A loader of each row that this one draws from, once, in its Dataset's order."""
    from torch.utils import data

    dataset, size, batched = loader.dataset, loader.batch_size, loader.batch_sampler is not None
    if not (isinstance(loader, data.DataLoader) and is_indexed(dataset) and len(dataset)):
        return loader
    sampler: Any = loader.batch_sampler if batched and size is None else loader.sampler
    size = size or len(_as_batch(next(iter(sampler), None)) or ())
    is_own_order = isinstance(sampler, Sequence) and loader.batch_size
    order: Any = sampler if is_own_order else _drawn(sampler, len(dataset))
    if not order:
        raise ExplorerError(
            f"The sampler of {shown} draws other rows in each pass, or none: give its Dataset, "
            "or a Subset of that."
        )
    parts = data.BatchSampler(order, size, drop_last=False) if size else order
    return _with(loader, in_order=True, **{"batch_sampler" if batched else "sampler": parts})


def is_indexed(dataset: Any) -> bool:
    """Whether its rows can be had again, by their places."""
    streams = _is_a(dataset, "IterableDataset")
    return hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__") and not streams


def layers(source: Any) -> Iterator[Any]:
    """It, and every Dataset that it is a loader, a subset, a wrapper or a join of."""
    yield source
    for held in _held(source).values():
        for each in held if isinstance(held, list) else [held]:
            yield from layers(each)


def _held(source: Any) -> dict[str, Any]:
    def counts(name: str, value: Any) -> bool:
        is_list = name == "datasets" and isinstance(value, list)
        return is_list or ((name == "dataset" or _is_a(value, "Dataset")) and value is not source)

    return {name: it for name, it in getattr(source, "__dict__", {}).items() if counts(name, it)}


def changed(source: Any, changes: Callable[[Any], dict[str, Any]]) -> Any:
    """With those attributes replaced in each of its `layers`. Itself, if there are none."""
    news = changes(source)
    for name, held in _held(source).items():
        parts = held if isinstance(held, list) else [held]
        twins = [changed(each, changes) for each in parts]
        if any(twin is not part for twin, part in zip(twins, parts, strict=True)):
            news[name] = twins if isinstance(held, list) else twins[0]
    return _with(source, **news) if news else source


def is_plain_folder(dataset: Any) -> bool:
    """Whether torchvision opens its files, as for an `ImageFolder`."""
    opener = getattr(dataset, "__dict__", {}).get("loader")
    return getattr(opener, "__module__", None) == "torchvision.datasets.folder"


def opening(source: Any) -> Literal["stored", "unknown"] | None:
    """How the files behind its tensors were opened. None if no Dataset's code made them."""
    leaves = [each for each in layers(source) if _is_a(each, "Dataset") and not _held(each)]
    homes = {type(each).__getitem__.__module__.partition(".")[0] for each in leaves}
    if homes <= {"torch"}:
        return None
    own_opener = any(hasattr(each, "loader") and not is_plain_folder(each) for each in leaves)
    return "stored" if homes == {"torchvision"} and not own_opener else "unknown"
