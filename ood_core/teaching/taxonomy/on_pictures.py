"""The same detectors, measured on a study of pictures."""

from functools import lru_cache

from ood_core.base.stats.metrics import Metrics, metrics
from ood_core.rows.sets import IN_SET
from ood_core.study.study import Study
from ood_core.teaching.taxonomy.table import DETECTORS

STUDY = "fashion"


@lru_cache(2)
def picture_metrics(study: Study) -> dict[str, dict[str, Metrics]]:
    """By detector and then by OOD set, on the test rows, for those that the study has."""
    inside = study.test_rows(IN_SET)
    outside = {name: study.test_rows(name) for name in study.ood_sets}
    scored = {key: study.scores(key) for key in DETECTORS if key in study.detectors}
    return {
        key: {name: metrics(scores[inside], scores[rows]) for name, rows in outside.items()}
        for key, scores in scored.items()
    }
