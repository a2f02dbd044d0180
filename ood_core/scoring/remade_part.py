"""What stands in for a shipped study's scoring part: its small bank, or a part in the cache."""

import threading
from functools import cached_property
from pathlib import Path

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import cache_folder
from ood_core.base.progress import Progress, silent, stretch
from ood_core.detectors.indicators import INDICATORS, Family
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.info import IndicatorInfo
from ood_core.inputs.kind import ShippedExtractor
from ood_core.inputs.registry import restore_extractor
from ood_core.study import storage
from ood_core.study.manifest import Manifest
from ood_core.study.scoring_part import read_bank, read_row_features, write_scoring
from ood_core.study.small_bank import Mapped, has_small_bank, read_mapped
from ood_core.study.study import Study

MAPPED = "mapped.npz"  # the rows that have features in a remade part; written last
_remaking = threading.Lock()


def remade_part(study: Study) -> Path:
    return cache_folder() / "scoring" / study.manifest.build


def remade_indicators(study: Study) -> dict[str, IndicatorInfo]:
    """Those that train a network would not come out the same twice, so they are left out."""
    infos, left_out = study.manifest.indicators, (Family.SURVEYED, Family.OTHER)
    return {key: info for key, info in infos.items() if info.family not in left_out}


def remake(study: Study, extractor: ShippedExtractor, progress: Progress) -> Path:
    """The folder of the study's scoring part in the cache, which is filled if need be."""
    folder = remade_part(study)
    with _remaking:
        if (folder / MAPPED).exists():
            return folder
        train, features, mapped = extractor.study_outputs(study, progress)
        infos = [info for info in remade_indicators(study).values() if not info.stage]
        indicators = [INDICATORS[info.base](**info.settings) for info in infos]
        write_scoring(folder, IndicatorBank.fit(train, indicators, progress), features)
        storage.write_arrays(folder / MAPPED, {"rows": mapped})
    return folder


def remade_bank(study: Study, extractor: ShippedExtractor, progress: Progress) -> IndicatorBank:
    manifest = study.manifest.model_copy(update={"indicators": remade_indicators(study)})
    return read_bank(remake(study, extractor, progress), manifest)


def mapped_rows(study: Study) -> Mapped:
    """Those that have features, once the study has had a `Scorer`."""
    if has_small_bank(study):
        return read_mapped(study)
    if (part := study.part("scoring")).exists():
        return Mapped(np.arange(len(study)), read_row_features(part))
    part = remade_part(study)
    return Mapped(storage.read_arrays(part / MAPPED)["rows"], read_row_features(part))


EVERY_ROW = "every_row.npz"  # in a remade part
_running = threading.Lock()


def has_features(study: Study) -> bool:
    """Whether they are at hand, with no network to run."""
    return study.part("scoring").exists() or (remade_part(study) / EVERY_ROW).exists()


def _remade(study: Study, progress: Progress) -> Path:
    if not study.is_shipped:
        raise ExplorerError(
            f"{study.name} has no features, since its scoring folder was left out: "
            "put that back, or build the study again."
        )
    progress("Loading the network", 0)
    extractor = restore_extractor(study, {})
    assert isinstance(extractor, ShippedExtractor)
    features = extractor.row_features(study, stretch(progress, 0, 0.5))
    folder = remake(study, extractor, stretch(progress, 0.5, 1))
    storage.write_arrays(folder / EVERY_ROW, {"features": features}, compress=False)
    return folder


class KnownFeatures:
    """A shipped study's are made in the cache, once, by running its network."""

    def __init__(self, study: Study, progress: Progress = silent) -> None:
        self.manifest: Manifest = study.manifest
        self.part = study.part("scoring")
        if self.part.exists():
            self.rows: Floats = read_row_features(self.part)
            return
        with _running:
            self.part = remade_part(study) if has_features(study) else _remade(study, progress)
        self.manifest = self.manifest.model_copy(update={"indicators": remade_indicators(study)})
        self.rows = storage.read_arrays(self.part / EVERY_ROW)["features"]

    @cached_property
    def bank(self) -> IndicatorBank:
        return read_bank(self.part, self.manifest)
