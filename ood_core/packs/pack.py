"""A pack: a study cut down to one judge, in one file. docs/formats.md has the format."""

import errno
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ood_core.base.arrays import Array, Floats
from ood_core.base.errors import ExplorerError
from ood_core.base.names import counterparts, listed
from ood_core.base.records import Record
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.combinations.fitting import Fit
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.judging.calibration import Calibration
from ood_core.judging.judge import CLASS, MODES, Judge
from ood_core.judging.strata import Values
from ood_core.study import storage, view_part
from ood_core.study.manifest import Manifest
from ood_core.study.scorable import Scorable
from ood_core.study.scoring_part import training_rows
from ood_core.study.study import PACK_SUFFIX, Study, find_study

PACK_VERSION = 2  # only a pack with rounded rows needs it, so the others still say 1
HEADER = "pack.json"
LARGEST_PACK = 10 * 10**9  # bytes, unzipped
_DEFLATED = ("indicators/", "rounded/", "train/labels")  # half of a whitener is zeros
_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, EOFError, MemoryError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error),
)


class Header(Record):
    pack_version: int = 1
    card: dict[str, Any]
    manifest: Manifest
    columns: dict[str, tuple[str, ...]]  # the values that the calibration rows' codes stand for
    members: tuple[str, ...] = ()  # the other files, none of which may be missing


class RoundedRows(NamedTuple):
    """Features in a byte each. Zero stays zero, since a unit that is off counts for much."""

    counts: Array  # (d, n): a feature's values lie together, and so compress well
    lowest: Floats  # in steps
    steps: Floats

    @classmethod
    def of(cls, features: Floats) -> "RoundedRows":
        ranges = np.ptp(features, axis=0)
        steps = np.where(ranges > 0, ranges / 254, np.abs(features[0]) + (features[0] == 0))
        counts = np.rint(features / steps)
        lowest = counts.min(axis=0)
        return cls((counts - lowest).clip(max=255).T.astype(np.uint8, order="C"), lowest, steps)

    @property
    def features(self) -> Floats:
        return np.ascontiguousarray((self.counts.T + self.lowest) * self.steps)


def write_pack(
    path: Path, header: Header, arrays: Mapping[str, Array], files: Mapping[str, bytes]
) -> None:
    """Members have no date, so that the same contents give the same bytes."""
    header = header.model_copy(update={"members": (*files, *(f"{name}.npy" for name in arrays))})
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {HEADER: header.model_dump_json(indent=1).encode(), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), content)
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            if name.startswith(_DEFLATED):
                member.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(member, "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


class Pack(Scorable):
    """It has no rows. Like an upload it is not trusted: nothing that it names is opened or run."""

    def __init__(self, path: Path) -> None:
        self.folder, self.trusted = path, False
        with self.reading(), zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_PACK:
                raise ExplorerError(f"{path} holds over {LARGEST_PACK:,} bytes: pack it again.")
            header = self._header(json.loads(archive.read(HEADER)))
            # Damage to a name in the archive's index would otherwise only hide that member.
            if archive.testzip() or not set(header.members) <= set(archive.namelist()):
                raise zipfile.BadZipFile
            self.card, self.manifest, self.members = header.card, header.manifest, header.members
            arrays = {}
            for name in (name for name in archive.namelist() if name.endswith(".npy")):
                with archive.open(name) as file:
                    arrays[name[:-4]] = np.lib.format.read_array(file, allow_pickle=False)
            self._restore(header, storage.grouped(arrays))

    def read(self, name: str) -> bytes:
        with self.reading(), zipfile.ZipFile(self.folder) as archive:
            return archive.read(name)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (*_DAMAGE, OSError) as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise  # the disk's own; the others come of seeking to a damaged offset
            raise ExplorerError(
                f"{self.folder} is damaged, or is not a pack: copy it again, or make it with "
                "⟦run=pack⟧."
            ) from error

    def _header(self, stored: dict[str, Any]) -> Header:
        if stored["pack_version"] > PACK_VERSION:
            raise ExplorerError(
                f"{self.folder} has format {stored['pack_version']}, and this version reads up to "
                f"format {PACK_VERSION}: upgrade OOD Explorer to use it."
            )
        return Header.model_validate(stored)

    def _restore(self, header: Header, parts: dict[str, dict[str, Array]]) -> None:
        manifest, states = self.manifest, storage.grouped(parts.get("indicators", {}))
        if "rounded" in parts:
            parts["train"]["features"] = RoundedRows(**parts["rounded"]).features
        train = training_rows(parts["train"])
        self.bank = IndicatorBank.restore(train, manifest.indicators, states)
        needed = {key for key, info in manifest.indicators.items() if not info.is_given}
        needed |= {info.detector for info in manifest.fits}
        if unknown := needed - {each.key for each in self.bank.indicators} - set(COMBINATIONS):
            raise ExplorerError(
                f"{self.folder} needs {listed(sorted(unknown))}, which this version lacks: "
                "upgrade OOD Explorer to use it."
            )
        self._fits = view_part.restored_fits(manifest, parts.get("fits", {}))
        self._columns = {
            name: pd.Categorical.from_codes(parts["columns"][str(at)], pd.Index(values))
            for at, (name, values) in enumerate(header.columns.items())
        }
        self._calibration = Calibration(parts["calibration"], manifest.grouped, self.column)

    @property
    def fits(self) -> list[Fit]:
        return self._fits

    @property
    def calibration(self) -> Calibration:
        return self._calibration

    def __repr__(self) -> str:
        return f"<Pack of {self.name!r}: {self.card.get('judge')}>"

    def column(self, name: str) -> Values:
        """The calibration rows' values."""
        if found := counterparts([name], list(self._columns))[0]:
            return self._columns[found]
        raise ExplorerError(
            f"This pack has no thresholds per {listed([name])}: use ⟦per={CLASS}⟧, or pack the "
            "study again with that ⟦per⟧."
        )

    def judge_or_own(self, judge: Judge | None) -> Judge:
        """Its own at any rate, or one of its members."""
        judge, own = super().judge_or_own(judge), self.manifest.judge
        if judge is own or replace(judge, alpha=own.alpha, per=own.per) == own:
            return judge
        held = [*self.manifest.indicators, *(fit.detector for fit in self.manifest.fits)]
        if set(judge.indicators if judge.detector in MODES else [judge.detector]) <= set(held):
            return judge
        raise ExplorerError(
            f"This pack holds only {listed(held, 12)}, for the judge {own.detector}: use that, or "
            "pack the study again for another."
        )

    def _chosen(self, key: str) -> Judge:
        if not key:
            return self.manifest.judge
        if key != self.manifest.judge.detector or not self.manifest.resolved_judge:
            raise ExplorerError(f"A pack cannot choose {key}: pack the study again for that judge.")
        return self.manifest.resolved_judge


def is_pack_of(study: Study) -> Callable[[Path], bool]:
    def is_like(path: Path) -> bool:
        with suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
            return bool(json.loads(archive.read(HEADER))["manifest"]["name"] == study.name)
        return False

    return is_like


def open_detector(place: Study | Pack | str | PathLike[str]) -> Study | Pack:
    """A pack, or else a study whose rows are not read until they are needed."""
    if isinstance(place, Study | Pack):
        return place
    path = Path(place).expanduser() if isinstance(place, str | PathLike) else find_study(place)
    if path.is_file() and (path.suffix == PACK_SUFFIX or not path.suffix):
        return Pack(path)
    if path.suffix == PACK_SUFFIX and not path.exists():
        raise ExplorerError(f"There is no pack {path}: check the path.")
    return Study(find_study(place).resolve(), lazy=True)
