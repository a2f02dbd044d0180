"""The remedies, each tried at the study's false-alarm rate, and ranked by its gain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent
from ood_core.detectors.combinations import POOLED
from ood_core.judging.judge import Judge
from ood_core.study.marks import Mark
from ood_core.workflows.improve.case import MarkedStudy
from ood_core.workflows.improve.learning import SUMS, Learning
from ood_core.workflows.improve.opinion import backbones
from ood_core.workflows.improve.trials import Ground, JudgeTrial

TITLES = {
    "examples": "The marked outliers as examples",
    "inliers": "The rows that belong, as training rows",
    "second_opinion": "A second opinion",
    "judge": "Another judge",
    "all": "All of these together",
}
LEAST_GAIN = 0.01
CLEAR_GAIN = 1.645  # standard errors
MOST_LOSS = 0.05  # of any one class or set


@dataclass(frozen=True, eq=False)
class Remedy:
    key: str
    learning: Learning
    trial: JudgeTrial

    @property
    def title(self) -> str:
        return TITLES[self.key]

    @property
    def judge(self) -> Judge:
        return self.trial.judge

    @property
    def helps(self) -> bool:
        return self.trial.gain >= self._clear

    @property
    def harms(self) -> bool:
        return self.trial.gain <= -self._clear

    @property
    def _clear(self) -> float:
        return max(LEAST_GAIN, CLEAR_GAIN * self.trial.error)


def check_remedy(key: str | None) -> None:
    if key is not None and key not in TITLES:
        raise ExplorerError(f"There is no remedy {key!r}: choose from {', '.join(TITLES)}.")


def _preferred(trials: Sequence[JudgeTrial]) -> int:
    """The largest gain, unless it costs a class dearly and one of over half its size does not.

    With nothing to rank them on, it is the first.
    """
    gains = np.nan_to_num([trial.gain for trial in trials])
    is_gentle = np.array([not t.worst or t.worst[1] >= -MOST_LOSS for t in trials])
    sound = is_gentle & (gains > gains.max() / 2)
    return int(np.argmax(np.where(sound, gains, -np.inf) if sound.any() else gains))


def _of(judge: Judge, *keys: str) -> Judge:
    """At the rate, and with the weights, of `judge`."""
    members = tuple(dict.fromkeys(keys))
    if len(members) == 1:
        return replace(judge, detector=members[0])
    return replace(judge, detector="together", indicators=members)


class Remedies:
    """Marks are credited only with what they add to the best judge that has none."""

    def __init__(self, case: MarkedStudy, progress: Progress = silent) -> None:
        self.case, self.untried = case, dict[str, str]()  # why, by key
        ranked, own = case.study.ranked, Ground(case, case.judge)
        fresh = case.study.choice("best").contender.judge
        self._best = replace(fresh, alpha=case.judge.alpha, per=case.judge.per)
        self.ground, self.ranked, plain = own, [], None
        if ranked.members(self._best) == ranked.members(own.own):
            self.untried["judge"] = "The judge is already the best that the study has."
        else:
            plain = Remedy("judge", Learning(case), own.trials(Learning(case), [self._best])[0])
            self.ground = own if plain.harms else Ground(case, self._best)
        learnings = self._learnings()
        for at, (key, learning) in enumerate(learnings.items()):
            progress("Trying the remedies", at / len(learnings))
            trials = self.ground.trials(learning, self._judges(learning))
            self.ranked.append(Remedy(key, learning, trials[_preferred(trials)]))
        self.ranked += [plain] if plain else []
        start = None if self.ground is own else plain
        self.ranked.sort(key=lambda it: 0 if it is start else -np.nan_to_num(it.trial.gain))

    @cached_property
    def chosen(self) -> Remedy | None:
        """None if none helps. Where nothing can be measured, the marks are taken on trust."""
        of_marks = [each for each in self.ranked if each.key != "judge"]
        if not self.ground.pools:
            return of_marks[-1] if of_marks else None
        helping = [each for each in of_marks if each.helps] or [e for e in self.ranked if e.helps]
        return helping[_preferred([each.trial for each in helping])] if helping else None

    def __getitem__(self, key: str) -> Remedy | None:
        """None for `judge`, if that would change nothing. `all` may be a single remedy."""
        tried = {each.key: each for each in self.ranked}
        if key == "all" and tried:
            return tried.get(key) or min(self.ranked, key=lambda each: each.key == "judge")
        if key in tried or key == "judge":
            return tried.get(key)
        raise ExplorerError(f"The remedy {key} cannot be tried. {self.untried[key]}")

    def _learnings(self) -> dict[str, Learning]:
        case = self.case
        outliers, inliers = case.usable_marks(Mark.OUTLIER), case.usable_marks(Mark.INLIER)
        featureless = not case.features and "It takes the rows' features, which are not at hand."
        hindrances = {
            "examples": not len(outliers) and "No row is marked as an outlier.",
            "inliers": not len(inliers) and "No row is marked as belonging here.",
            "second_opinion": not case.opinion
            and (
                "It runs a pretrained network, so it has to be asked for."
                if backbones(case.study)
                else "It takes every row's picture or sentence, which are not at hand."
            ),
        }
        self.untried |= {k: why for k, own in hindrances.items() if (why := featureless or own)}
        each = {
            "examples": Learning(case, outliers=outliers),
            "inliers": Learning(case, inliers=inliers),
            "second_opinion": Learning(case, second=True),
        }
        each = {key: learning for key, learning in each.items() if key not in self.untried}
        if len(each) < 2:
            self.untried["all"] = "Fewer than two remedies could be tried."
            return each
        return each | {"all": Learning(case, outliers, inliers, "second_opinion" in each)}

    def _judges(self, learning: Learning) -> list[Judge]:
        """The forms that a remedy may take. The first is the nearest to the judge without it."""
        base, ranked = self.ground.own, self.case.study.ranked
        plain, own = Judge("best", base.alpha, per=base.per), ranked.members(base)
        keys = [*(POOLED.values() if learning.added else POOLED)]
        keys.sort(key=lambda key: key not in (*own, POOLED.get(own[0])))
        sums = [key for key in keys if key in learning.detectors]
        judges = [_of(plain, key) for key in sums]
        if own[0] not in SUMS or not sums:  # the user's own judge, which `best` does not match
            judges.insert(0, _of(base, *own, *(sums[:1] or learning.added)))
        if len(learning.inliers) and learning.local:
            judges.append(_of(plain, *learning.local, *learning.added))
        lowest = ranked.calibration.scale.at_least
        meetable = [
            j
            for j in judges
            if j.detector != "together" or lowest(len(j.indicators) + 1) <= j.alpha
        ]
        return meetable or judges
