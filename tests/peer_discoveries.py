"""What `nonconform` 2.0.0 selects. It needs Python 3.12, so its answers lie beside this file.

Run this file, where that package is installed, to write them again.
"""

import json
from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).with_suffix(".json")
CASES = [(seed, fdr, bool(seed % 2)) for seed in range(6) for fdr in (0.05, 0.1, 0.3)]


def batch(seed):
    """Calibration scores, new scores of which a fifth are outliers, and each one's group."""
    random = np.random.RandomState(seed)  # its stream never changes
    groups = random.randint(2, size=1100)
    scores = random.normal(size=1100) + groups + 3 * (np.arange(1100) >= 1040)
    scores = scores.round(1 + seed)  # with ties
    return scores[:800], scores[800:], groups[:800], groups[800:]


def selected(seed, fdr, grouped):
    from nonconform import ConformalDetector, Split
    from sklearn.base import BaseEstimator

    class Given(BaseEstimator):
        def fit(self, rows, labels=None):
            self.fitted_ = True
            return self

        def decision_function(self, rows):
            return np.asarray(rows)[:, 0]

    usual, new, *groups = batch(seed)
    first, second = ({"groups": each} if grouped else {} for each in groups)
    peer = ConformalDetector(Given().fit(None), Split(), score_polarity="higher_is_anomalous")
    peer.calibrate(usual[:, None], **first)
    return np.flatnonzero(peer.select(new[:, None], alpha=fdr, **second)).tolist()


if __name__ == "__main__":
    lines = (json.dumps(selected(*case), separators=",:") for case in CASES)
    ANSWERS.write_text("[\n" + ",\n".join(lines) + "\n]\n")
