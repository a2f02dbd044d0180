"""`python -m tools.shipped_damage STUDY ...` puts what `stress` makes into shipped studies.

To halve the file, a score is rounded to a 128th of its spread among the calibration rows, or of its
distance from their median if that is larger. A row whose verdict that would turn, under the study's
judge, keeps its exact scores. It says how many turn under the other detectors.
"""

import sys

import numpy as np
import pandas as pd

from ood_core import Judge, open_study, stress
from ood_core.base.arrays import Scores
from ood_core.study.damaged import DAMAGED_FILE, DamagedRows, cached_part, write_damaged
from ood_core.study.study import Study
from ood_core.study.view_part import SCORE

STEPS = 128
SHOWN_NEIGHBOURS = 5


def rounded(scores: Scores, usual: Scores) -> Scores:
    if len(np.unique(usual)) < len(usual) / 2:  # its ties matter
        return scores
    low, middle, high = np.quantile(usual, [0.25, 0.5, 0.75])
    step = 2 ** np.floor(np.log2(np.maximum(high - low, np.abs(scores - middle)) / STEPS))
    return (np.round(scores / step) * step).astype(np.float32)


def slimmed(study: Study, exact: DamagedRows) -> pd.DataFrame:
    usual = {SCORE + key: own for key, own in study.calibration.table.items()}
    table, judge = exact.table, study.manifest.judge
    scores = {key: rounded(table[key].to_numpy(), usual[key]) for key in usual if key in table}
    rough = study.as_damaged(table.assign(**scores))
    turns = exact.ranked.verdicts(judge).codes != rough.ranked.verdicts(judge).codes
    scores = {key: np.where(turns, table[key], own) for key, own in scores.items()}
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
        slim = study.as_damaged(slimmed(study, exact))
        write_damaged(study.part("view"), cached_part(study.manifest.build), slim.table, {})
        for key in exact.ranked.detectors:
            before, after = (rows.ranked.verdicts(Judge(key)).flagged for rows in (exact, slim))
            print(f"{study.name}, {key}: {(before != after).mean():.2%} turn")


if __name__ == "__main__":
    main()
