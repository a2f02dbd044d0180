"""Changes a finished study: its judge, or some of its files, in a new build that keeps the rest."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ood_core.base.errors import ExplorerError
from ood_core.detectors.combinations.fitting import Fit
from ood_core.judging.judge import SELF_CHOOSING, Judge
from ood_core.study import storage, writing
from ood_core.study.manifest import Manifest
from ood_core.study.marks import MARKS_FILE, Marks, following_rows, read_marks, write_marks
from ood_core.study.stored import StoredStudy

OUTDATED = {"intervals.npz"}  # by any change
STAND_INS = {"bank.npz", "lengths.npz"}  # for a scoring part that is left out

Stored = TypeVar("Stored", bound=StoredStudy)


def check_amendable(study: StoredStudy) -> None:
    if study.is_shipped:
        raise ExplorerError(
            f"{study.name} is a shipped study, which cannot be changed: "
            f"make your own with ⟦run=rebuild {study.name} --out DIR⟧."
        )


def save_judge(study: Stored, judge: Judge, resolved: Judge | None = None) -> Stored:
    """Record `judge` as the study's own, and return the study as it now stands.

    One that chooses itself is held to what it is now, or to `resolved`.
    """
    check_amendable(study)
    judge = study.judge_or_own(judge)
    study.verdicts(judge)  # refuses a detector that the study lacks
    study.ranked.check_rate(replace(resolved or judge, alpha=judge.alpha))
    resolved = (
        (resolved or study.ranked.resolved(judge)) if judge.detector in SELF_CHOOSING else None
    )
    writing.write_judge(study.folder, study.manifest.build, judge, resolved)
    return study.reopened()


def _copy_rest(names: set[str], old: Path, new: Path) -> None:
    for name in names:
        if not name.startswith(".") and (old / name).exists() and not (new / name).exists():
            new.mkdir(exist_ok=True)
            shutil.copyfile(old / name, new / name)


@contextmanager
def amending(
    study: StoredStudy,
    out: Path,
    manifest: Manifest,
    fits: Sequence[Fit],
    copied: Collection[str] = tuple(writing.PART_FILES),
    marks: Marks | None = None,
) -> Iterator[dict[str, Path]]:
    """Yields each new part's folder, for the files that change. The `copied` parts get the rest.

    `out` may be the study's own folder. A copy gets `marks`, or else the study's.
    """
    amended = study.manifest.build if out == study.folder else None
    writing.check_writable(out)
    with writing.locked(out):
        inherited = read_marks(study.folder / MARKS_FILE) if marks is None else {}
        with following_rows(out), writing.committing(out, manifest, fits, amended) as new:
            yield new
            unwanted = OUTDATED | STAND_INS if new["scoring"].exists() else OUTDATED
            for part in copied:
                _copy_rest(writing.PART_FILES[part] - unwanted, study.part(part), new[part])
            # Asked last, since nothing locks the source of a copy.
            storage.check_build(study.folder, study.manifest.build)
        if (inherited or marks) and not amended:
            # Those that were made in an earlier copy are a later word than the study's.
            earlier = read_marks(out / MARKS_FILE)
            write_marks(out / MARKS_FILE, {**inherited, **earlier, **(marks or {})})
