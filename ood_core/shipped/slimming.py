"""Makes a study of ours small enough to ship, and still ready to judge new rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Mask
from ood_core.detectors.combinations import GUARDED
from ood_core.judging.judge import Judge
from ood_core.rows.roles import Role, digest_names, numbered
from ood_core.shipped.kinds import REMADE_IN_SECONDS, rows_to_map, ships_without_weights
from ood_core.study import storage, writing
from ood_core.study.layouts import write_layout
from ood_core.study.lengths import keep_lengths
from ood_core.study.scoring_part import read_bank, read_row_features
from ood_core.study.small_bank import Mapped, write_small_bank
from ood_core.study.squeezed_arrays import squeezed
from ood_core.study.study import Study
from ood_core.study.view_part import SCORE

MAP_STEPS = 2**14  # across a layout, at least
EFFORT = 19  # zstd's level, which costs only the writer time


def rounded(scores: Floats) -> Floats:
    """Float32 values to 16 significant bits, so that the last byte takes no room."""
    return ((scores.view(np.uint32) + 0x80) & 0xFFFFFF00).view(np.float32)


def _rounded_rows(study: Study) -> pd.DataFrame:
    """A score stays as it is if rounding would move its p-value, or its row's under `best`."""
    exact, calibration = study.ranked, study.calibration
    table = {key: rounded(scores) for key, scores in exact.table.items()}
    for key, scores in exact.table.items():
        usual = np.sort(calibration.table[key])
        moved = np.searchsorted(usual, table[key]) != np.searchsorted(usual, scores)
        table[key] = np.where(moved, scores, table[key])
    kept: Mask = study.roles == Role.CALIBRATION
    for judge in (study.manifest.judge, Judge(GUARDED)):
        kept |= exact.of(table).verdicts(judge).p != exact.verdicts(judge).p
    columns = {SCORE + key: np.where(kept, exact.table[key], table[key]) for key in table}
    return study.rows.assign(**columns)


def _without_ids(table: pd.DataFrame) -> pd.DataFrame:
    are_digests = table["id"].tolist() == numbered(digest_names(table["digest"].to_numpy()))
    return table.drop(columns="id") if are_digests else table


def shrink_view(study: Study) -> None:
    view = study.part("view")
    storage.write_table(view / "rows.parquet", _without_ids(_rounded_rows(study)), EFFORT)
    storage.write_table(view / "train.parquet", _without_ids(study.train_rows), EFFORT)
    for layout in (study.layout(name) for name in study.projections if name != "input"):
        step = 2 ** np.floor(np.log2(np.ptp(layout.xy, axis=0) / MAP_STEPS))
        write_layout(study.part("layouts"), replace(layout, xy=np.rint(layout.xy / step) * step))
    for path in (view / "neighbours.npz", *study.part("layouts").glob("*.npz")):
        storage.write_arrays(path, squeezed(storage.read_arrays(path)))


def slim(study: Study) -> None:
    """Its scoring part gives way to a small bank, if a user can load its network."""
    part = study.part("scoring")
    with writing.locked(study.folder):
        keep_lengths(study)
        if study.name not in REMADE_IN_SECONDS and not ships_without_weights(study):
            rows = rows_to_map(study)
            mapped = Mapped(rows, read_row_features(part)[rows])
            write_small_bank(study, read_bank(part, study.manifest), mapped)
        shrink_view(study)
        writing.remove_part(study.folder, "scoring", study.manifest.build)
