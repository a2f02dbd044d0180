"""`add`: more sets for a finished study. Its own rows keep their places, roles and verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.base.errors import ExplorerError, naming_what_is_missing
from ood_core.base.neighbours import NeighbourIndex
from ood_core.base.progress import Progress, ProgressBar, silent, stretch
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.combinations.fitting import Fit
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.examples import Examples
from ood_core.inputs.sources import UNLABELLED_SET, Source, Sources, as_source
from ood_core.judging.judge import SELF_CHOOSING
from ood_core.maps.projections import ANCHORS, MOST_ROWS, place
from ood_core.rows.near_copies import grouped
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import Role, numbered
from ood_core.rows.sets import RowSet, SetInfo, SetKind, assign_roles
from ood_core.scoring.remade_part import KnownFeatures
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.scoring.scorer import Scorer
from ood_core.study import view_part
from ood_core.study.amending import amending, save_judge
from ood_core.study.layouts import Layout, principal_plane, unrated, write_layout
from ood_core.study.manifest import Manifest
from ood_core.study.overwriting import destination
from ood_core.study.scoring_part import write_scoring
from ood_core.study.study import Study, open_study
from ood_core.study.tuning import fitted, merged
from ood_core.study.view_part import SCORE, Neighbourhoods
from ood_core.workflows.build.building import neighbourhoods, renamed, rows_table
from ood_core.workflows.build.checks import overlap_warnings
from ood_core.workflows.build.keywords import ood_sources
from ood_core.workflows.build.reading import finish_change, metadata_file, read_later, stored_sets

SAME_ROW = 1e-4  # of a row's length: a network rounds differently from batch to batch


def named_sets(
    study: Study, oods: Sequence[tuple[str, Source]], unlabelled: Source | None
) -> list[tuple[Source, SetInfo]]:
    """Further unlabelled sets are numbered."""
    taken = {info.name for info in study.manifest.sets} | {name for name, _ in oods}
    sources = Sources(None, None, oods, unlabelled, tuple(s.name for s in study.manifest.sets))
    named = []
    for source, info in sources.scored():
        if info.kind is SetKind.UNLABELLED and info.name in taken:
            number = next(at for at in count(2) if f"{UNLABELLED_SET}-{at}" not in taken)
            update = {"name": f"{UNLABELLED_SET}-{number}", "title": f"{info.title} {number}"}
            info = info.model_copy(update=update)
        named.append((source, info))
    if not named:
        raise ExplorerError("There is nothing to add: give ⟦ood⟧ or ⟦unlabelled⟧.")
    return named


def _check_new(old: Sequence[RowSet], new: Sequence[RowSet]) -> None:
    """A command that is run twice would count its rows twice, and no set can be taken out."""
    for rows in new:
        for own in (own for own in old if own.info.kind is rows.info.kind):
            if np.array_equal(np.sort(own.digests), np.sort(rows.digests)):
                raise ExplorerError(
                    f"The study has the rows of {rows.info.source} already, as {own.info.name}."
                )


def _learnt(bank: IndicatorBank, features: Floats) -> Mask:
    """The rows that `improve` was given as examples."""
    found = np.zeros(len(features), bool)
    for each in (each for each in bank.indicators if isinstance(each, Examples)):
        nearest = each.examples_[NeighbourIndex(each.examples_).nearest(features, 1).rows[:, 0]]
        gaps, lengths = (np.linalg.norm(it, axis=1) for it in (features - nearest, features))
        found |= gaps <= SAME_ROW * lengths
    return found


def _roles(study: Study, inside: RowSet, new: Sequence[RowSet], bank: IndicatorBank) -> Integers:
    """An outlier that the study knows keeps its role, since the judge may have learnt from it."""
    oods = study.of_kind(SetKind.OOD)
    known = pd.Series(study.roles[oods]).groupby(view_part.units(study.rows)[oods]).max()
    roles = assign_roles([inside, *new])[1:]
    for rows, own in zip(new, roles, strict=True):
        if rows.info.kind is SetKind.OOD:
            places = known.index.get_indexer(pd.Index(rows.units))
            own[places >= 0] = known.to_numpy()[places[places >= 0]]
            own[np.isin(rows.units, rows.units[_learnt(bank, rows.outputs.features)])] = Role.MARKED
    return np.concatenate(roles)


def _joined_rows(old: pd.DataFrame, new: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    rows = pd.concat([old, new], ignore_index=True)
    scores = (name for name in rows if str(name).startswith(SCORE))
    rows = rows.drop(columns=[name for name in scores if name not in old or name not in new])
    return rows.fillna({view_part.GROUP: "", view_part.TEXT: ""}).assign(
        id=numbered(rows["id"].tolist()),
        label=rows["label"].astype("category"),
        set=pd.Categorical(rows["set"], [info.name for info in manifest.sets]),
    )


def _fits(study: Study, manifest: Manifest, rows: pd.DataFrame) -> list[Fit]:
    """All learn from the new outliers, but for the judge's own, so that its verdicts stay."""
    kept = [fit for fit in study.fits if set(fit.info.members) <= set(manifest.indicators)]
    added = rows.iloc[len(study) :]
    if not any(info.kind is SetKind.OOD for info in manifest.sets[len(study.manifest.sets) :]):
        return kept
    tuning = tuple(added["set"][added["role"] <= Role.CHOICES].unique())
    judge, ranked = manifest.judge, study.ranked
    keys = (key for key in ranked.members(judge) if key in ranked.combinations)
    held = [
        replace(fit, info=fit.info.model_copy(update={"lacks": (*fit.info.lacks, *tuning)}))
        for fit in (ranked.fit(key, judge.fitted_on, judge.ood_set) for key in keys)
        if fit.info.fitted_on in ("all", "others")
    ]
    learning = [each for each in COMBINATIONS.values() if each.combiner().learns_from_oods]
    return merged(kept, fitted(manifest, rows, learning), held)


def _neighbourhoods(
    study: Study, train: Outputs, features: Floats, new: Sequence[RowSet]
) -> Neighbourhoods:
    """Distances are multiples of the iD rows' median, so only the middle ones are found again."""
    old, inside = study.neighbourhoods, np.flatnonzero(study.of_kind(SetKind.IN))
    order = inside[np.argsort(old.distances[inside, 0], kind="stable")]
    middle = features[order[[(len(order) - 1) // 2, len(order) // 2]]]
    found = neighbourhoods(train, [Outputs(middle, middle[:, :0]), *(s.outputs for s in new)])
    both = {key: [own, vars(found)[key][len(middle) :]] for key, own in vars(old).items()}
    return Neighbourhoods(**{key: np.concatenate(parts) for key, parts in both.items()})


def _layouts(study: Study, features: Floats, new: Sequence[RowSet]) -> Iterator[Layout]:
    """On t-SNE and UMAP the new rows stand among their neighbours, until those are fitted again."""
    yield unrated("pca", principal_plane(features))
    mapped, anchors = np.random.default_rng(0).permutation(len(study))[:MOST_ROWS], None
    for name in (name for name in study.projections if name != "pca"):
        old = study.layout(name)
        if name == "input":
            points = (np.asarray(rows.outputs.inputs) for rows in new)
            yield unrated(name, np.concatenate([old.xy, *points]))
            continue
        if anchors is None:
            anchors = NeighbourIndex(features[mapped]).nearest(features[len(study) :], ANCHORS).rows
        xy = np.concatenate([old.xy, place(old.xy[mapped], anchors)])
        yield replace(unrated(name, xy), fitted_rows=old.fitted_rows)


def add_sets(
    scorer: Scorer, new: Sequence[RowSet], folder: Path, progress: Progress = silent
) -> tuple[Study, list[str]]:
    """Write the scorer's study to `folder`, with `new`. Returns it, and what to warn of."""
    study, bank = scorer.study, scorer.bank
    assert isinstance(study, Study)
    known = KnownFeatures(study, progress)
    old = [each.rows for each in stored_sets(study, known.rows)]
    _check_new(old, new)
    if distance := study.manifest.copy_distance:
        formed = (grouped([rows], [rows.outputs.features], distance)[0] for rows in new)
        new = [own if own.groups is not None else it for own, it in zip(new, formed, strict=True)]
    infos = known.manifest.indicators
    scored = [ScoredRows.of(rows, bank, infos, stretch(progress, 0, 0.5)) for rows in new]
    scored = [each.among(study.classes) for each in scored]
    new = [each.rows for each in scored]

    progress("Tuning the detectors", 0.5)
    update: dict[str, Any] = {"sets": tuple(rows.info for rows in (*old, *new))}
    if folder != study.folder:
        update |= renamed(study, folder.name)
    if (judge := study.manifest.judge).detector in SELF_CHOOSING:
        if folder == study.folder and not study.manifest.resolved_judge:
            save_judge(study, judge)  # or it would choose itself again, among more sets
        update["resolved_judge"] = study.manifest.resolved_judge or study.ranked.resolved(judge)
    manifest = known.manifest.model_copy(update=update)
    rows = _joined_rows(study.rows, rows_table(scored, _roles(study, old[0], new, bank)), manifest)
    fits = _fits(study, manifest, rows)

    progress("Writing the study", 0.8)
    features = np.concatenate([known.rows, *(each.outputs.features for each in new)])
    near = _neighbourhoods(study, bank.train, features, new)
    with amending(study, folder, manifest, fits, ["view", "scoring"]) as parts:
        view_part.write_view(parts["view"], rows, study.train_rows, near)
        view_part.write_metadata(parts["view"], [*old, *new])
        small = view_part.read_thumbnails(study.part("view"))
        view_part.write_thumbnails(parts["view"], new, small)
        write_scoring(parts["scoring"], bank, features, known.part)
        for layout in _layouts(study, features, new):
            write_layout(parts["layouts"], layout)
    train = study.train_rows["digest"].to_numpy()
    return study.reopened(folder), [*overlap_warnings(train, [*old, *new], new)]


def arrivals(study: Study, sets: int) -> Iterator[str]:
    """What the study's judge makes of its last few sets, in words."""
    for info in study.manifest.sets[-sets:]:
        flagged = study.rate(study.verdicts().flagged, study.test_rows(info.name))
        rows = (study.rows["set"] == info.name).sum()
        verb = "catches" if info.kind is SetKind.OOD else "flags"
        yield (
            f"Added {info.name}: {rows:,} rows from {info.source}. The judge {verb} "
            f"{flagged.fraction} test rows, {flagged.percent}."
        )


@naming_what_is_missing()
def add(
    study: Study | str | PathLike[str],
    *,
    ood: Any = None,
    unlabelled: Source | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    group: str | None = None,
    metadata: str | PathLike[str] | None = None,
    id: str | None = None,
    layouts: bool = True,
    progress: Progress | None = None,
    **for_scorer: Any,
) -> Study:
    """Add OOD sets or unlabelled rows to a study, and return it. Its judge and marks stay.

    Args:
        study: A study, its folder, or a shipped study's name.
        ood: Sets of known outliers, as `build` takes them.
        unlabelled: Rows to judge, in any form that `build` takes.
        out: A folder for a copy, if the study is to stay as it is. A shipped one needs it.
        overwrite: Whether to replace another study at `out`.
        group: The column whose value rows share if they show one object.
        metadata: A table about the pictures.
        id: The column of `metadata` that names them.
        layouts: Whether to fit the t-SNE and UMAP maps again, in the background.
        progress: Called with a task and its finished share.
        for_scorer: Any keyword of `Scorer`, such as a live `model`.

    Example:
        >>> ood_core.add("mine", ood={"near": rows(200, 3)}, layouts=False).ood_sets
        ['far', 'near']
    """
    study = open_study(study).reopened()  # it may have gained a set or a judge meanwhile
    sources = named_sets(study, [] if ood is None else ood_sources(ood), as_source(unlabelled))
    folder = destination(study, out, overwrite)
    if folder == study.folder and study.is_shipped:
        raise ExplorerError(f"{study.name} is a shipped study: name a folder for a copy, ⟦out⟧.")
    about = metadata_file(metadata, id, group)
    with ProgressBar() as bar:
        progress = progress or bar
        scorer = Scorer(study, progress=progress, **study.live | for_scorer)
        new, warnings = read_later(scorer, sources, stretch(progress, 0, 0.6), group, about)
        done, overlaps = add_sets(scorer, new, folder, stretch(progress, 0.6, 1))
    return finish_change(done, [*warnings, *overlaps], layouts)
