"""The remedies for the marks as they stand, and the one that the URL names."""

from dataclasses import dataclass
from functools import cached_property

from ood_core.judging.judge import Judge
from ood_core.scoring.remade_part import KnownFeatures, has_features
from ood_core.study.cache import per_study
from ood_core.study.marks import Mark
from ood_core.study.study import Study
from ood_core.workflows.improve.case import MarkedStudy
from ood_core.workflows.improve.entry import Improvement
from ood_core.workflows.improve.opinion import backbones, has_opinion, second_opinion
from ood_core.workflows.improve.remedies import TITLES, Remedies
from ood_ui import url
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.marking import StudyMarks

_Marks = tuple[tuple[str, Mark], ...]
known_features = per_study(KnownFeatures)
_opinion = per_study(second_opinion)


@per_study
def _remedies(study: Study, judge: Judge, marks: _Marks, model: str, featured: bool) -> Remedies:
    features = known_features(study) if featured else None
    opinion = _opinion(study, model) if model else None
    return Remedies(MarkedStudy(study, judge, dict(marks), features, opinion))


@per_study
def _improvement(study: Study, remedies: Remedies, key: str | None) -> Improvement:
    return Improvement(remedies, remedies[key] if key else None)


@dataclass(frozen=True)
class Trial:
    judged: JudgedSets

    @cached_property
    def marks(self) -> StudyMarks:
        return StudyMarks(self.judged.study)

    @cached_property
    def backbone(self) -> str:
        """The one that is named for a second opinion, whether or not it has given it."""
        offered = backbones(self.judged.study)
        return url.choice("backbone", offered, offered[0]) if offered else ""

    @cached_property
    def opinion(self) -> str:
        return self.backbone if has_opinion(self.judged.study, self.backbone) else ""

    @cached_property
    def remedies(self) -> Remedies:
        study, marks = self.judged.study, tuple(self.marks.marks.items())
        return _remedies(study, self.judged.judge, marks, self.opinion, has_features(study))

    @cached_property
    def improvement(self) -> Improvement:
        """A remedy whose marks have been taken off gives way to the recommended one."""
        key, chosen = url.choice("remedy", TITLES, ""), self.remedies.chosen
        is_tried = any(each.key == key for each in self.remedies.ranked)
        wanted = key if is_tried else chosen.key if chosen else None
        return _improvement(self.judged.study, self.remedies, wanted)
