"""The default scene's readings. `python -m ood_core.teaching.taxonomy.shipped` makes them again."""

from functools import cache
from typing import Any

import numpy as np

from ood_core.base.atomic import replacing
from ood_core.base.folders import SHIPPED
from ood_core.teaching.taxonomy.readings import DETECTORS, Reading, take_reading
from ood_core.toy import Scene

PATH = SHIPPED / "taxonomy.npz"


@cache
def shipped_readings() -> dict[str, Reading]:
    with np.load(PATH) as arrays:
        return {
            key: Reading(*(arrays[f"{key}.{field}"] for field in Reading._fields))
            for key in DETECTORS
        }


def ship_readings() -> None:
    arrays: dict[str, Any] = {
        f"{key}.{field}": values
        for key in DETECTORS
        for field, values in take_reading(Scene(), key)._asdict().items()
    }
    with replacing(PATH) as partial:
        np.savez_compressed(partial, **arrays)


if __name__ == "__main__":
    ship_readings()
    print(f"Wrote {PATH}")
