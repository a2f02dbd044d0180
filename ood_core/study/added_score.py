"""Writes a finished study again, with one more indicator whose scores are given."""

import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ood_core.combinations import COMBINATIONS
from ood_core.combinations.fitting import Fit
from ood_core.study import storage, view_part, writing
from ood_core.study.layouts import Fitting, fitting_state, start_layouts
from ood_core.study.manifest import Manifest
from ood_core.study.marks import MARKS_FILE, following_rows, read_marks, write_marks
from ood_core.study.replacing import check_replaceable, copy_of

_OUTDATED = ("rows.parquet", "fits.npz", "intervals.npz")


def _refitted(manifest: Manifest, rows: pd.DataFrame, key: str) -> list[Fit]:
    """The combinations that take in `key`. FGSM rows are not kept, so their fits stay."""
    changed = [each for each in COMBINATIONS.values() if key in each.members(manifest.indicators)]
    return view_part.fitted_afresh(manifest, rows, changed)


def _copy_part(part: str, old: Path, new: Path) -> None:
    for name in writing.PART_FILES[part].difference(_OUTDATED):
        if not name.startswith(".") and (old / name).exists():
            new.mkdir(exist_ok=True)
            shutil.copyfile(old / name, new / name)


def check_copy(source: Path, out: Path, manifest: Manifest, overwrite: bool) -> None:
    check_replaceable(
        out, copy_of(source, manifest, lambda old: old.judge == manifest.judge), overwrite
    )


def write_with_score(
    source: Path, out: Path, manifest: Manifest, rows: pd.DataFrame, fits: Sequence[Fit], key: str
) -> None:
    """`manifest` and `rows` are those of the study in `source`, and already have the score."""
    places = {
        (fit.info.detector, fit.info.fitted_on, fit.info.ood_set): fit
        for fit in (*fits, *_refitted(manifest, rows, key))
    }
    fits = list(places.values())
    update = {"build": secrets.token_hex(4), "fits": tuple(fit.info for fit in fits)}
    amended = manifest.model_copy(update=update)
    old = {part: storage.part_folder(source, manifest, part) for part in writing.PART_FILES}
    new = {part: storage.part_folder(out, amended, part) for part in writing.PART_FILES}
    unfinished = fitting_state(old["layouts"]) is Fitting.RUNNING
    writing.check_writable(out)
    with writing.locked(out):
        marks, in_place = read_marks(source / MARKS_FILE), out == source
        with following_rows(out), writing.committing(out, amended, manifest.build * in_place):
            if storage.current_build(source) != manifest.build:
                raise storage.rebuilt_error(source)
            storage.write_table(new["view"] / "rows.parquet", rows)
            view_part.write_fits(new["view"], fits)
            for part in writing.PART_FILES:
                _copy_part(part, old[part], new[part])
        if marks and not in_place:  # those that were made in an earlier copy are the later word
            write_marks(out / MARKS_FILE, marks | read_marks(out / MARKS_FILE))
    if unfinished:
        start_layouts(new["scoring"], new["layouts"], detached=True)
