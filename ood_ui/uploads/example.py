"""Example tables: scikit-learn's handwritten digits (Alpaydin and Kaynak, 1998; CC BY 4.0).

The 64 pixels stand in for a network's features, and 0 to 7 are the known classes.
"""

import io
import zipfile
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd

from ood_core.base.table_files import csv_bytes
from ood_ui.uploads.held_files import Upload

TRAINING_ROWS = 700
SCRAMBLED_ROWS = 300


@cache
def example_tables() -> dict[str, list[Upload]]:
    """By slot."""
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    random = np.random.default_rng(0)
    features = [f"feature_{number}" for number in range(pixels.shape[1])]
    digits = pd.DataFrame(pixels.astype(int), columns=features)
    digits.insert(0, "label", labels)
    known = digits[labels < 8].sample(frac=1, random_state=random)
    scrambled = random.permuted(known[features].to_numpy()[:SCRAMBLED_ROWS], axis=1)
    return {
        "train": [Upload("train.csv", csv_bytes(known[:TRAINING_ROWS]))],
        "test": [Upload("test.csv", csv_bytes(known[TRAINING_ROWS:]))],
        "oods": [
            Upload("eights_and_nines.csv", csv_bytes(digits[labels >= 8])),
            Upload("scrambled.csv", csv_bytes(pd.DataFrame(scrambled, columns=features))),
        ],
    }


def example_zip() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for upload in chain.from_iterable(example_tables().values()):
            archive.writestr(upload.name, upload.content)
    return buffer.getvalue()
