"""`build`, for Python and the command line. Every flag has its keyword here."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ood_core.builder import arguments, drafting
from ood_core.builder.arguments import Names, Numbers
from ood_core.builder.succeeding import succeeding
from ood_core.errors import naming_what_is_missing
from ood_core.extractors.options import BuildOptions
from ood_core.jobs.cluster import connected
from ood_core.jobs.progress_bar import ProgressBar
from ood_core.progress import Progress
from ood_core.readers.pixel_ranges import checked_range
from ood_core.readers.sources import Source, Sources
from ood_core.study.replacing import training_file
from ood_core.study.study import Study, open_study
from ood_core.study.writing import check_writable

log = logging.getLogger(__name__)


def _summarise(summary: str, warnings: Sequence[str]) -> None:
    print(summary, flush=True)
    for warning in warnings:
        log.warning("Warning: %s", warning)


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
        classes=arguments.class_names(classes),
        label=label,
        id=id,
        group=group,
        features=arguments.column_names(features),
        meta=arguments.column_names(meta),
        ignore=arguments.column_names(ignore),
        scale=scale,
        metadata=arguments.source(metadata),
        text=text,
        model=str(model) if isinstance(model, PathLike) else model,
        model_args=arguments.model_arguments(model_args),
        weights=None if weights is None else str(weights),
        layer=layer,
        size=arguments.picture_size(size),
        mean=arguments.channel_numbers(mean, "--mean"),
        std=arguments.channel_numbers(std, "--std"),
        transform=transform,
        model_output=None if model_output is None else str(model_output),
        pixel_range=None if pixel_range is None else checked_range(pixel_range),
        score=arguments.score_columns(score),
        plugin=plugin,
        device=None if device is None else str(device),
        indicators=arguments.indicator_keys(indicators),
        stages=stages,
        fgsm=fgsm,
        on_ray=bool(ray),
    )
    check_writable(folder)
    train, test, unlabelled = map(arguments.source, (train, test, unlabelled))
    sources = Sources(train, test, arguments.ood_sources(ood), unlabelled)
    if ray and not model:
        log.warning("Tables have no network to run, so --ray changes nothing.")
    with connected(ray if model else None), ProgressBar() as bar:
        draft = drafting.draft(sources, options, progress or bar)
        bar.clear()
        on_summary(str(draft), draft.warnings)
        plan = replace(draft.plan, provenance={**draft.plan.provenance, **training_file(train)})
        with succeeding(plan, folder, overwrite):
            replace(draft, plan=plan).build(folder, progress or bar, layouts)
    return open_study(folder)
