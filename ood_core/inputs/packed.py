"""The kinds of input whose network a pack carries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ood_core.base.progress import Progress
from ood_core.base.records import Record
from ood_core.inputs.kind import Extractor
from ood_core.inputs.models.onnx_networks import OnnxModel, OnnxText, Tokenizing
from ood_core.inputs.options import Choices
from ood_core.inputs.pictures.files import Prepare, no_pictures
from ood_core.inputs.pictures.kind import album_of
from ood_core.inputs.pictures.pixels import PixelRange
from ood_core.inputs.pictures.resizing import Resizing
from ood_core.inputs.sources import Piece
from ood_core.inputs.tables.kind import TableExtractor
from ood_core.inputs.tables.shape import TableShape
from ood_core.inputs.text.kind import SentenceExtractor, TextRecord
from ood_core.inputs.torch_models import sources as model_sources
from ood_core.inputs.torch_models.streamed import StreamReader
from ood_core.inputs.torch_models.streams import is_for_an_album
from ood_core.inputs.torch_models.tensor_form import TensorForm
from ood_core.packs.pack import Pack
from ood_core.rows.sets import RowSet, SetInfo
from ood_core.study.scorable import Scorable

NETWORK, TOKENIZER = "network.onnx", "tokenizer.json"


class InPack(Extractor):
    precedence = 4
    safe_for_uploads = True

    @classmethod
    def made(cls, study: Scorable) -> bool:
        return isinstance(study, Pack) and cls.key in study.manifest.provenance

    @staticmethod
    def file(study: Scorable, name: str) -> bytes:
        assert isinstance(study, Pack)
        return study.read(name)


class PixelsRecord(Record):
    resizing: Resizing | None  # None if it takes only tensors
    form: TensorForm | None = None  # None if it takes only pictures
    built_from_tensors: bool = False
    pixel_range: PixelRange | None = None
    eight_bit: bool = False
    columns: Choices = Choices()


@dataclass(frozen=True)
class PackedPixels(InPack):
    model: OnnxModel
    record: PixelsRecord

    key = "packed_pixels"

    @classmethod
    def restore(cls, study: Scorable, moved: Mapping[str, Any]) -> Self:
        return cls(OnnxModel(cls.file(study, NETWORK)), cls.recorded(study, PixelsRecord))

    def reading_range(self, pixel_range: PixelRange) -> Self:
        return replace(self, record=self.record.model_copy(update={"pixel_range": pixel_range}))

    def pieces(self, path: Path) -> list[Piece]:
        return model_sources.pieces(path, self.record.form)

    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        record, form = self.record, self.record.form
        prepare: Prepare = record.resizing or no_pictures
        pictures, source = is_for_an_album(source, not record.built_from_tensors)
        if form and not pictures:
            stream = model_sources.stream_of(
                source, info, record.columns, bool(form.columns), form.names
            )
            if stream:
                reader = StreamReader(form, prepare, record.pixel_range, (), record.eight_bit)
                return reader.read(stream, info, self.model, progress, kept=False, run_again=False)
        opening = form.opening if form and form.opening else "upright"
        album = album_of(source, progress, record.pixel_range, opening, record.eight_bit)
        rows = album.rows(info, self.model.reporting_to(progress), prepare)
        return replace(rows, warnings=album.warnings, unread=album.unread)


@dataclass(frozen=True)
class PackedPoints(InPack):
    model: OnnxModel
    points: TableExtractor

    key = "packed_points"

    @classmethod
    def restore(cls, study: Scorable, moved: Mapping[str, Any]) -> Self:
        points = TableExtractor(cls.recorded(study, TableShape))
        return cls(OnnxModel(cls.file(study, NETWORK)), points)

    def pieces(self, path: Path) -> list[Piece]:
        return self.points.pieces(path)

    def keeping(self, columns: Sequence[str]) -> Self:
        return replace(self, points=self.points.keeping(columns))

    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        read = self.points.read(source, info, progress)
        outputs = self.model.outputs(read.outputs.features)
        return replace(read, outputs=outputs)


class PackedTextRecord(TextRecord):
    tokenizing: Tokenizing


class PackedSentences(InPack, SentenceExtractor):
    key = "packed_text"
    movable = ()

    @classmethod
    def accepts(cls, sources: object, options: object) -> bool:
        return False

    @classmethod
    def restore(cls, study: Scorable, moved: Mapping[str, Any]) -> Self:
        record, tokenizer = cls.recorded(study, PackedTextRecord), cls.file(study, TOKENIZER)
        return cls(
            OnnxText(cls.file(study, NETWORK), tokenizer.decode(), record.tokenizing), record
        )
