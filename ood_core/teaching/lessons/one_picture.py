"""Lesson 6's last word: one picture whose EU and AU lie in different parts of it.

Its evidence is shipped, so that the lesson needs no PyTorch.
`python -m ood_core.teaching.lessons.one_picture` writes data/one_picture.npz again.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ood_core.analysis.parts import row_reasons, shared_scorer
from ood_core.base.arrays import Array
from ood_core.base.folders import SHIPPED
from ood_core.detectors.indicators import Uncertainty
from ood_core.inputs.pictures.lookup import set_pictures
from ood_core.inputs.pictures.parts import Patches
from ood_core.judging.judge import Judge
from ood_core.judging.verdicts import Verdict
from ood_core.scoring.explaining import Reason
from ood_core.study import storage
from ood_core.study.study import Study, open_study

STORED = SHIPPED / "one_picture.npz"
STUDY, BOOT = "fashion", "47b5bddac8776bb1"


class OnePicture(NamedTuple):
    reason: Reason
    rivals: dict[str, Array]  # the two likeliest classes, each with its mean training picture


def measured(study: Study) -> dict[str, Array]:
    scorer, rows = shared_scorer(study), np.array([study.row_number(BOOT)])
    [reason] = row_reasons(scorer, Judge(), rows)
    logits = scorer.read(scorer.inputs_again(rows)).outputs.logits[0]
    evidence = {str(kind): own.astype(np.float32) for kind, own in reason.evidence.items()}
    return evidence | {"rivals": np.argsort(-logits)[:2]}


@cache
def one_picture(study: Study) -> OnePicture:
    stored, row, train = storage.read_arrays(STORED), study.row_number(BOOT), study.train_rows
    assert row is not None
    [pixels], _ = set_pictures(study.rows.iloc[[row]], str(study.set_of(row).image_set))
    evidence, verdict = {kind: stored[kind] for kind in Uncertainty}, study.verdicts().codes[row]
    names = [study.classes[at] for at in stored["rivals"]]
    image_set = study.manifest.train.image_set
    own = (set_pictures(train[train["label"] == name], str(image_set))[0] for name in names)
    means = {name: it.mean(axis=0).astype(np.uint8) for name, it in zip(names, own, strict=True)}
    return OnePicture(Reason(Patches(pixels, False), evidence, Verdict(verdict), names[0]), means)


if __name__ == "__main__":
    storage.write_arrays(STORED, measured(open_study(STUDY)))
