"""`choose`, for Python and the command line."""

from os import PathLike

from ood_core.analysis.recommendation import Recommendation, recommend, retuned
from ood_core.judging.judge import Judge
from ood_core.study.amending import amending, save_judge
from ood_core.study.layout_jobs import resuming_layouts
from ood_core.study.study import Study, open_study


def choose(
    study: Study | str | PathLike[str], alpha: float | None = None, save: bool = False
) -> Recommendation:
    """Find the best judge that a study has, on its tuning rows. Returns a `Recommendation`.

    Args:
        study: A study, its folder, or a shipped study's name.
        alpha: The false-alarm rate; the study's own, unless given.
        save: Whether it becomes the study's judge, for all who open the study from then on.

    Example:
        >>> ood_core.choose(study, alpha=0.1).judge.alpha
        0.1
    """
    study = open_study(study)
    advice = recommend(study, alpha)
    study.ranked.check_rate(advice.judge)
    if save:
        if (fresh := retuned(study)) is not study:
            folder, manifest = study.folder, study.manifest
            with resuming_layouts(study, folder), amending(study, folder, manifest, fresh.fits):
                pass  # nothing else changes
            study = study.reopened()
        save_judge(study, Judge("best", advice.judge.alpha, per=advice.judge.per), advice.judge)
    return advice
