"""`python -m tools.shipped_damage STUDY ...` puts what `stress` makes into shipped studies.

To halve the file, a score is rounded to a 64th of its spread among the calibration rows, or of its
distance from their median if that is larger. It says how many verdicts that turns.
"""

import sys

import numpy as np
import pandas as pd

from ood_core import open_study, stress
from ood_core.base.arrays import Scores
from ood_core.study.damaged import DAMAGED_FILE, cached_part, write_damaged
from ood_core.study.study import Study
from ood_core.study.view_part import SCORE

STEPS = 64
SHOWN_NEIGHBOURS = 5


def rounded(scores: Scores, usual: Scores) -> Scores:
    if len(np.unique(usual)) < len(usual) / 2:  # its ties matter
        return scores
    low, middle, high = np.quantile(usual, [0.25, 0.5, 0.75])
    step = 2 ** np.floor(np.log2(np.maximum(high - low, np.abs(scores - middle)) / STEPS))
    return (np.round(scores / step) * step).astype(np.float32)


def slimmed(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    usual = {SCORE + key: own for key, own in study.calibration.table.items()}
    scores = {key: rounded(table[key].to_numpy(), usual[key]) for key in usual if key in table}
    return table.assign(
        **scores,
        confidence=(table["confidence"] * 4096).round() / 4096,
        neighbours=[each[:SHOWN_NEIGHBOURS] for each in table["neighbours"]],
        distances=[(each[:SHOWN_NEIGHBOURS] * 16).round() / 16 for each in table["distances"]],
    )


def main() -> None:
    for study in map(open_study, sys.argv[1:]):
        (study.part("view") / DAMAGED_FILE).unlink(missing_ok=True)
        exact = stress(study).damaged
        assert exact
        slim = study.as_damaged(slimmed(study, exact.table))
        judge = study.manifest.judge
        turned = exact.ranked.verdicts(judge).flagged != slim.ranked.verdicts(judge).flagged
        write_damaged(study.part("view"), cached_part(study.manifest.build), slim.table, {})
        print(f"{study.name}: rounding turns {turned.sum():,} of {len(turned):,} verdicts.")


if __name__ == "__main__":
    main()
