"""x

`python -m ood_core.teaching.experiments` makes data/lessons.npz again, in some ten minutes.
Each training run is kept in the cache until all are done, so an interrupted one carries on.
"""

import shutil
import sys
from typing import Any

import numpy as np

from ood_core.base.atomic import replacing
from ood_core.base.folders import cache_folder
from ood_core.study import storage
from ood_core.teaching.experiments import design, disentangling, spoiling


def ship_results() -> None:
    checkpoints = cache_folder() / "lessons"
    conditions = dict.fromkeys((*design.BY_SIZE, *design.BY_NOISE, *design.BY_CLASS))
    arrays: dict[str, Any] = spoiling.measure_spoilt()
    for number, condition in enumerate(conditions, 1):
        path = checkpoints / f"{condition.name}.npz"
        if not path.exists():
            print(f"Training, {number} of {len(conditions)}", file=sys.stderr)
            storage.write_arrays(path, disentangling.measure_split(condition))
        arrays |= {f"{condition.name}.{k}": v for k, v in storage.read_arrays(path).items()}
    with replacing(design.RESULTS) as partial:
        np.savez_compressed(partial, **arrays)
    shutil.rmtree(checkpoints)


if __name__ == "__main__":
    ship_results()
    print(f"Wrote {design.RESULTS}")
