"""The contents of `study.json`. docs/formats.md describes the folder around it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from ood_core.base.records import Key, Record
from ood_core.detectors.combinations.base import FitInfo
from ood_core.detectors.indicators.info import IndicatorInfo
from ood_core.judging.judge import Judge
from ood_core.rows.sets import SetInfo

FORMAT_VERSION = 1
FITTED_HEAD = "The classifier is a linear head that was fitted on the training features."
SECOND_OPINION = "second_opinion"  # the key of a backbone's record in the provenance
_NOT_FOR_US = "This study's judge has a threshold per class"  # begins a note of some stored studies


def classifier_of(provenance: Mapping[str, Any]) -> str:
    """The model that gives a study's answers, as the user named it. Empty if none was named."""
    records = (it for key, it in provenance.items() if key != SECOND_OPINION)
    specs = (it["spec"] for it in records if isinstance(it, dict) and "spec" in it)
    return next((str(spec.get("model", "")) for spec in specs), "")


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    build: Annotated[str, Field(pattern=r"^[0-9a-f]{8}$")]  # the suffix of the parts' folders
    name: str
    title: str
    classes: tuple[str, ...]  # or `NO_CLASSES`
    labels: tuple[str, ...] = ()  # with no classes: the one label, or the several
    train: SetInfo
    sets: tuple[SetInfo, ...]
    indicators: dict[Key, IndicatorInfo]
    fits: tuple[FitInfo, ...]
    judge: Judge = Judge("best")
    resolved_judge: Judge | None = None  # what `best` was when it was saved, so that it stays so
    calibrated: bool = True  # false while the calibration rows may have trained the classifier
    grouped: bool = False  # whether the iD rows come in groups, of which one row each calibrates
    copy_distance: float | None = None  # if the groups were formed here, from rows this near
    fgsm: bool = True  # false if the user left the proxies out
    notes: tuple[str, ...] = ()  # what to know wherever the study's figures appear
    provenance: dict[str, Any] = Field(default_factory=dict)

    @property
    def wanted_judge(self) -> Judge:
        """At the rate of `resolved_judge`, which is lower while too few rows cannot meet it."""
        return replace(self.judge, alpha=(self.resolved_judge or self.judge).alpha)

    @property
    def added_to_training(self) -> int:
        """How many of the last training rows `improve` has added."""
        return self.provenance.get("improved", {}).get("added_to_training", 0)

    @model_validator(mode="after")
    def _honestly_held_out(self) -> Self:
        """Some stored studies say that they are uncalibrated, though our head never saw them."""
        if FITTED_HEAD in self.notes and self.sets and self.sets[0].source == self.train.source:
            object.__setattr__(self, "calibrated", True)
        return self

    @field_validator("notes")
    @classmethod
    def _for_this_version(cls, notes: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(note for note in notes if not note.startswith(_NOT_FOR_US))
