"""The lengths of the tuning rows' features, which a study without its scoring part keeps apart."""

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.rows.roles import Role
from ood_core.study import storage
from ood_core.study.scoring_part import read_row_features
from ood_core.study.study import Study

LENGTHS_FILE = "lengths.npz"


def tuning_row_lengths(study: Study) -> Floats | None:
    tuning, path = study.roles <= Role.CHOICES, study.part("view") / LENGTHS_FILE
    if study.part("scoring").exists():
        return np.linalg.norm(read_row_features(study.part("scoring"))[tuning], axis=1)
    if not path.exists():
        return None
    with storage.reading(path):
        return storage.read_arrays(path)["lengths"].reshape(tuning.sum())


def keep_lengths(study: Study) -> None:
    """Before the scoring part is dropped."""
    if (lengths := tuning_row_lengths(study)) is not None:
        storage.write_arrays(study.part("view") / LENGTHS_FILE, {"lengths": lengths})
