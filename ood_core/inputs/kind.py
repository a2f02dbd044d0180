"""What every kind of input offers to `build`, `score` and `pack`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress
from ood_core.base.records import Record
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.inputs.damage import Damaging
from ood_core.inputs.heads import with_head
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.parts import Parts
from ood_core.inputs.sources import Piece, Sources, whole
from ood_core.packs.pack import Pack
from ood_core.rows.labels import NO_CLASSES, are_several
from ood_core.rows.outputs import Head, Model, Outputs
from ood_core.rows.sets import RowSet, SetInfo
from ood_core.study import storage
from ood_core.study.scorable import Scorable
from ood_core.study.study import Study

NETWORK = "network.onnx"  # among a pack's files


@dataclass(frozen=True, eq=False)
class Packing:
    """What a kind of input is told of the pack that is being made."""

    study: Study
    rows: Integers  # of the study: the test rows to check the pack on
    head: Head | None
    stages: Collection[int]  # those of the network that the pack's judge reads


@dataclass(frozen=True)
class Packed:
    """What a kind of input puts in a pack."""

    record: Record  # with `files`, all that `from_pack` needs
    takes: str  # in words
    trial: Any  # rows as `Scorer` takes them, on which the pack must agree with the study
    tried: str = "test rows"
    model: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)


AnyRecord = TypeVar("AnyRecord", bound=Record)


@dataclass(frozen=True, eq=False)
class Setup:
    """What the training source settles, with the extractor that reads all others alike."""

    extractor: "Extractor"
    train: RowSet
    classes: Sequence[str]  # in the logits' order; or the several labels, or one, or none
    record: Record  # all that `restore` needs
    facts: Mapping[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    scratch: Path | None = None  # outputs so far, from which a second try resumes

    @cached_property
    def has_classes(self) -> bool:
        labels = () if self.train.labels is None else self.train.labels
        return len(self.classes) > 1 and not are_several(labels, self.classes)

    @property
    def naming(self) -> tuple[Sequence[str], Sequence[str]]:
        """The study's `classes` and its `labels`."""
        return (self.classes, ()) if self.has_classes else (NO_CLASSES, self.classes)


@dataclass(frozen=True, kw_only=True)
class Extractor(ABC):
    """Reads every source of a study in the same way. Threads share one."""

    joining: bool = False  # the rows will join the study, which keeps more of them than a verdict
    asked: tuple[str, ...] = ()  # the columns of other rows that are wanted in `RowSet.metadata`

    key: ClassVar[str]  # of its record in a study's provenance
    pack_key: ClassVar[str]  # and in a pack's, if it has `packed` and `from_pack`
    precedence: ClassVar[int] = 2  # the highest wins, of several that fit a build or a study
    safe_for_uploads: ClassVar[bool] = False  # it runs no code, and opens no path, that is recorded
    movable: ClassVar[tuple[str, ...]] = ()  # of "model", "weights" and "transform"
    is_table: ClassVar[bool] = False  # its features are the rows themselves, which a pack hides
    example_source: ClassVar[str] = "new.csv"  # for the commands that pages suggest

    @classmethod
    def accepts(cls, sources: Sources, options: BuildOptions) -> bool:
        """Whether a build is of this kind. One that says so implements `set_up`."""
        return False

    @classmethod
    def set_up(cls, sources: Sources, options: BuildOptions, progress: Progress) -> Setup:
        """Read the training source."""
        raise NotImplementedError

    @classmethod
    def made(cls, study: Scorable) -> bool:
        return cls.key in study.manifest.provenance

    @classmethod
    def lacks(cls, study: Scorable) -> list[str]:
        """The `movable` things that a program gave, and must give again, since none is stored."""
        return []

    @classmethod
    def has_parts(cls, study: Scorable) -> bool:
        """Whether `parts` can cut its rows, which a page asks before it loads a network."""
        return cls.parts is not Extractor.parts

    @classmethod
    def recorded(cls, study: Scorable, kind: type[AnyRecord]) -> AnyRecord:
        key = cls.pack_key if isinstance(study, Pack) else cls.key
        with storage.reading(study.folder / storage.MANIFEST):
            return kind.model_validate(study.manifest.provenance[key])

    @classmethod
    def restore(cls, study: Study, moved: Mapping[str, Any]) -> Self:
        """The extractor that built `study`. `moved` has `movable` things, or their places."""
        raise NotImplementedError

    def packed(self, packing: Packing) -> Packed:
        """Its share of a pack: data and ONNX, never code or a path."""
        raise ExplorerError("This study's kind of input cannot be packed: score with the study.")

    @classmethod
    def from_pack(cls, pack: Pack) -> Self:
        """One that reads as the study's did, from what `packed` gave. Anyone may have made it."""
        raise NotImplementedError

    def given(self, model: Any, study: str) -> Self:
        """With the model that a pack of `study` was made without."""
        raise ExplorerError("A pack brings its own network, or needs none: drop ⟦model⟧.")

    @abstractmethod
    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        """`source` is a path, or whatever a program hands to `Scorer`."""

    def inputs_again(
        self, study: Study, rows: Integers, head: Head | None, train: bool = False
    ) -> Any:
        """Those of the study's rows, or of its training rows, as a source that `read` takes."""
        raise ExplorerError(f"{study.name} does not keep its rows as they were given.")

    def damaging(self, study: Study, rows: Integers) -> Damaging:
        """Those of the study's rows, with the ways in which such rows are damaged."""
        raise ExplorerError(f"There is no damage for rows like those of {study.name}.")

    def answering(self, head: Head | None) -> Self:
        """One for rows that nobody has classified, so that they bring no logits."""
        return self

    @property
    def spelt_columns(self) -> tuple[str, ...]:
        """Those whose cells `parts` wants in `RowSet.metadata`, as they were written."""
        return ()

    def parts(
        self, rows: RowSet, bank: IndicatorBank, passing: Mask
    ) -> tuple[Sequence[Parts], Any]:
        """Each row's, and a source of all their variants. `passing` rows were not flagged."""
        raise ExplorerError("Its rows have no patches, words or columns to point at.")

    def pieces(self, path: Path) -> list[Piece]:
        """A source of new rows, in chunks that `read` takes."""
        return whole(path)

    def settled(self, setup: Setup, train: RowSet, options: BuildOptions) -> Setup:
        """`setup`, with what may be learnt only once the iD rows are dealt out of `train`."""
        return setup

    def on_scale(self, rows: RowSet) -> RowSet:
        """Rows that were read before it was settled, as it reads them now."""
        return rows

    def for_study(self) -> Self:
        """One that reads rows which will join the study, with all that it keeps of them."""
        return replace(self, joining=True)

    def grouped_by(self, column: str) -> Self:
        """One that fills `RowSet.groups` from that column, which iD rows must then have."""
        raise ExplorerError("This study's rows have no columns: drop ⟦group⟧.")

    def keeping(self, columns: Sequence[str]) -> Self:
        """One that puts those columns of new rows in `RowSet.metadata`, where they have them."""
        return replace(self, asked=tuple(columns))

    def reading_range(self, pixel_range: tuple[float, float]) -> Self:
        """One that takes those values for black and white, in pictures of more than 8 bits."""
        raise ExplorerError("This study takes no pictures: drop ⟦pixel_range⟧.")

    def ending_in(self, head: Head) -> Self:
        """With the study's head as its network's last layer, if that has none of its own."""
        return self

    def trained_on(self, train: Outputs) -> Self:
        """With the study's training rows, if they bear on how it reads new ones."""
        return self

    def differentiable_model(self, progress: Progress) -> Model | None:
        """The classifier, if ODIN and FGSM can nudge its inputs."""
        return None

    def completed(self, rows: RowSet, head: Head | None, progress: Progress) -> RowSet:
        """Rows that it has read, with all that indicators may ask of them."""
        if head and not rows.outputs.logits.shape[1]:
            rows = with_head(rows, head)
        model = self.differentiable_model(progress)
        return replace(rows, outputs=replace(rows.outputs, model=model))


class ShippedExtractor(Extractor):
    """For a study of ours, which is shipped without its scoring part."""

    @abstractmethod
    def study_outputs(self, study: Study, progress: Progress) -> tuple[Outputs, Floats, Integers]:
        """The training rows, the features of some of the study's rows, and which those are."""

    def row_features(self, study: Study, progress: Progress) -> Floats:
        """Those of all the study's rows."""
        return self.study_outputs(study, progress)[1]
