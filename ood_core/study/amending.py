"""A new build of a finished study, which keeps every file that it does not change."""

import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.combinations.fitting import Fit
from ood_core.study import storage, view_part, writing
from ood_core.study.layouts import Fitting, fitting_state, start_layouts
from ood_core.study.manifest import Manifest
from ood_core.study.marks import MARKS_FILE, following_rows, read_marks, write_marks

OUTDATED = {"intervals.npz"}  # by any change


def merged(*fits: Iterable[Fit]) -> list[Fit]:
    """In the order of a build. A later fit takes the place of an earlier one of its name."""
    named = {(f.info.detector, f.info.fitted_on, f.info.ood_set): f for own in fits for f in own}
    return sorted(named.values(), key=lambda fit: [*COMBINATIONS].index(fit.info.detector))


def _copy_rest(part: str, old: Path, new: Path) -> None:
    for name in writing.PART_FILES[part] - OUTDATED:
        if not name.startswith(".") and (old / name).exists() and not (new / name).exists():
            new.mkdir(exist_ok=True)
            shutil.copyfile(old / name, new / name)


@contextmanager
def amending(
    source: Path,
    out: Path,
    manifest: Manifest,
    fits: Sequence[Fit],
    copied: Collection[str] = tuple(writing.PART_FILES),
) -> Iterator[dict[str, Path]]:
    """Yields each new part's folder, for the files that change. The `copied` parts get the rest.

    `manifest` is the new one, but still names the build in `source`, which may be `out` itself.
    """
    update = {"build": secrets.token_hex(4), "fits": tuple(fit.info for fit in fits)}
    amended, in_place = manifest.model_copy(update=update), out == source
    old = {part: storage.part_folder(source, manifest, part) for part in copied}
    new = {part: storage.part_folder(out, amended, part) for part in writing.PART_FILES}
    unfinished = "layouts" in old and fitting_state(old["layouts"]) is Fitting.RUNNING
    writing.check_writable(out)
    with writing.locked(out):
        marks = read_marks(source / MARKS_FILE)
        with following_rows(out), writing.committing(out, amended, manifest.build * in_place):
            if storage.current_build(source) != manifest.build:
                raise storage.rebuilt_error(source)
            view_part.write_fits(new["view"], fits)
            yield new
            for part in copied:
                _copy_rest(part, old[part], new[part])
        if marks and not in_place:  # those that were made in an earlier copy are the later word
            write_marks(out / MARKS_FILE, marks | read_marks(out / MARKS_FILE))
    if unfinished:
        start_layouts(new["scoring"], new["layouts"], detached=True)
