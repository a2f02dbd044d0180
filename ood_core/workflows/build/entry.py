"""`build`, for Python and the command line. Every flag has its keyword here."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ood_core.base.cluster import connected
from ood_core.base.errors import ExplorerError, for_python, naming_what_is_missing, warn
from ood_core.base.names import listed
from ood_core.base.progress import Progress, ProgressBar
from ood_core.detectors.indicators import PAPER_FOUR
from ood_core.detectors.indicators.bank import default_indicators
from ood_core.inputs.models.spec import parse_arguments, parse_numbers, parse_size
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.pictures.pixels import checked_range
from ood_core.inputs.sources import (
    Source,
    Sources,
    as_source,
    named_classes,
    named_columns,
    named_source,
)
from ood_core.inputs.tables.headers import is_score
from ood_core.study.overwriting import training_file
from ood_core.study.own_scores import own_kind
from ood_core.study.study import Study, open_study
from ood_core.study.view_part import SCORE
from ood_core.study.writing import check_writable
from ood_core.workflows.build import drafting
from ood_core.workflows.build.succeeding import succeeding

Names = str | Iterable[str] | None
Numbers = str | float | Iterable[float] | None


def column_names(given: Names) -> list[str]:
    if given is None:
        return []
    return named_columns([given]) if isinstance(given, str) else [str(name) for name in given]


def score_columns(given: Names | Mapping[str, str]) -> list[tuple[str, str]]:
    """Each column or pattern with its kind, from `NAME`, `NAME=KIND` or a dict of kinds."""
    if not isinstance(given, Mapping):
        parts = (each.partition("=") for each in column_names(given))
        given = {name: kind or "epistemic" for name, _, kind in parts}
    return [(SCORE * (not is_score(name)) + name, own_kind(kind)) for name, kind in given.items()]


def indicator_keys(given: Names) -> list[str]:
    """`paper` stands for the paper's four."""
    names = (name.casefold() for name in column_names(given))
    keys = [key for name in names for key in (PAPER_FOUR if name == "paper" else [name])]
    quick = [each.facts.key for each in default_indicators()]
    if unknown := [key for key in keys if key not in quick]:
        raise ExplorerError(
            f"⟦indicators⟧ cannot have {listed(unknown)}: choose from paper, {', '.join(quick)}."
        )
    return keys


def class_names(given: "str | PathLike[str] | Iterable[object] | None") -> list[str]:
    if given is None:
        return []
    if isinstance(given, Mapping):
        raise ExplorerError("classes is a dict: give a list of the names, in the logits' order.")
    return named_classes([*map(str, [given] if isinstance(given, str | PathLike) else given)])


def _text(given: Numbers) -> str:
    if isinstance(given, str):
        return given
    numbers = np.asarray(given, float).ravel()
    return ",".join(np.format_float_positional(number, trim="-") for number in numbers)


def channel_numbers(given: Numbers, flag: str) -> tuple[float, ...]:
    return () if given is None else parse_numbers(_text(given), flag)


def picture_size(given: Numbers) -> tuple[int, int] | None:
    return None if given is None else parse_size(_text(given))


def model_arguments(given: str | Mapping[str, Any] | None) -> Mapping[str, Any]:
    return parse_arguments(given) if isinstance(given, str) else given or {}


def ood_sources(given: Any) -> list[tuple[str, Source]]:
    """From a dict of names, from paths that name themselves, or from one source alone."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        return [(str(name), as_source(each)) for name, each in given.items()]
    paths = given if isinstance(given, list | tuple) else [given]
    if all(isinstance(each, str | PathLike) for each in paths):
        return [named_source(str(each)) for each in paths]
    if isinstance(given, list):
        raise ExplorerError("These OOD sets have no names: give a dict, as ood={'night': loader}.")
    return [("ood", given)]


log = logging.getLogger(__name__)


def _summarise(summary: str, warnings: Sequence[str]) -> None:
    print(for_python(summary), flush=True)
    for warning in warnings:
        warn(log, f"Warning: {warning}")


@naming_what_is_missing()
def build(
    *,
    train: Source,
    out: str | PathLike[str],
    test: Source | None = None,
    ood: Mapping[str, Source] | Source | None = None,
    unlabelled: Source | None = None,
    classes: str | PathLike[str] | Iterable[object] | None = None,
    label: str | None = None,
    id: str | None = None,
    group: str | None = None,
    features: Names = None,
    meta: Names = None,
    ignore: Names = None,
    scale: bool | None = None,
    metadata: str | PathLike[str] | None = None,
    text: str | None = None,
    model: Any = None,
    model_args: str | Mapping[str, Any] | None = None,
    weights: str | PathLike[str] | None = None,
    layer: str | None = None,
    size: Numbers = None,
    mean: Numbers = None,
    std: Numbers = None,
    transform: Any = None,
    model_output: str | int | None = None,
    pixel_range: str | Sequence[float] | None = None,
    device: object = None,
    ray: str | None = None,
    score: Names | Mapping[str, str] = None,
    plugin: Any = None,
    indicators: Names = None,
    stages: bool = True,
    fgsm: bool = True,
    layouts: bool = True,
    overwrite: bool = False,
    progress: Progress | None = None,
    on_summary: Callable[[str, Sequence[str]], object] = _summarise,
) -> Study:
    """Make a study in the folder `out`, and return it. docs/python-api.md has examples.

    Each flag of `ood-explorer build` is a keyword, which takes the flag's text or a Python value.
    `progress` replaces the progress bar.
    An earlier build in `out` hands on its marks and judge; to lose anything takes `overwrite`.
    `on_summary` is given what was understood of the sources, and the warnings, to show.
    """
    folder = Path(out).expanduser()
    options = BuildOptions(
        name=folder.resolve().name,
        classes=class_names(classes),
        label=label,
        id=id,
        group=group,
        features=column_names(features),
        meta=column_names(meta),
        ignore=column_names(ignore),
        scale=scale,
        metadata=as_source(metadata),
        text=text,
        model=str(model) if isinstance(model, PathLike) else model,
        model_args=model_arguments(model_args),
        weights=None if weights is None else str(weights),
        layer=layer,
        size=picture_size(size),
        mean=channel_numbers(mean, "mean"),
        std=channel_numbers(std, "std"),
        transform=transform,
        model_output=None if model_output is None else str(model_output),
        pixel_range=None if pixel_range is None else checked_range(pixel_range),
        score=score_columns(score),
        plugin=plugin,
        device=None if device is None else str(device),
        indicators=indicator_keys(indicators),
        stages=stages,
        fgsm=fgsm,
        on_ray=bool(ray),
    )
    check_writable(folder)
    train, test, unlabelled = map(as_source, (train, test, unlabelled))
    sources = Sources(train, test, ood_sources(ood), unlabelled)
    if ray and not model:
        warn(log, "Tables have no network to run, so ⟦ray⟧ changes nothing.")
    with connected(ray if model else None), ProgressBar() as bar:
        draft = drafting.draft(sources, options, progress or bar)
        bar.clear()
        on_summary(str(draft), draft.warnings)
        plan = replace(draft.plan, provenance={**draft.plan.provenance, **training_file(train)})
        with succeeding(plan, folder, overwrite):
            replace(draft, plan=plan).build(folder, progress or bar, layouts)
    return open_study(folder)
