"""Reads and packs pictures or tensors, whether the network is a user's, ours or a pack's."""

import io
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from PIL import Image

from ood_core.base.arrays import Integers, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.inputs.batches.streams import Stream, is_for_an_album
from ood_core.inputs.kind import NETWORK, Extractor, Packed, Packing
from ood_core.inputs.models.classes import label_names
from ood_core.inputs.models.onnx_networks import OnnxModel
from ood_core.inputs.options import Choices
from ood_core.inputs.parts import Parts
from ood_core.inputs.pictures.damage import PictureDamaging
from ood_core.inputs.pictures.files import Album, PictureReader, Prepare, no_pictures, opened
from ood_core.inputs.pictures.lookup import has_picture, picture, set_pictures
from ood_core.inputs.pictures.parts import Patches, Variants
from ood_core.inputs.pictures.pixels import PixelRange
from ood_core.inputs.pictures.records import PixelsRecord
from ood_core.inputs.pictures.resizing import matching_resizing
from ood_core.inputs.pictures.sources import album_of, pieces, stream_of
from ood_core.inputs.pictures.streamed import StreamReader
from ood_core.inputs.pictures.tensor_form import TensorForm
from ood_core.inputs.sources import Piece
from ood_core.packs.pack import Pack
from ood_core.rows.outputs import Head, Model, Nudge
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.study.study import Study
from ood_core.study.view_part import read_thumbnails

if TYPE_CHECKING:
    from ood_core.inputs.pictures.networks.torch_model import TorchModel


MADE_UP = 64  # rows to check a pack on, where the study's own inputs are not at hand


@dataclass(frozen=True)
class PictureExtractor(Extractor):
    model: "TorchModel | OnnxModel"
    prepare: Prepare
    _: KW_ONLY
    pixel_range: PixelRange | None = None
    eight_bit: bool = True  # as `ModelRecord` has it
    form: TensorForm | None = None  # None if it takes only pictures
    built_from_tensors: bool = False
    columns: Choices = field(default_factory=Choices)
    label_names: Sequence[str] = ()  # what the numbered labels of iD rows stand for
    nudge: Nudge | None = None  # ODIN's, which shares the pass that finds the features

    pack_key = "packed_pixels"
    example_source = "pictures"

    @property
    def reader(self) -> PictureReader:
        opening = (self.form and self.form.opening) or "upright"
        return PictureReader(self.pixel_range, opening, self.eight_bit, self.joining, self.asked)

    @property
    def _stream_reader(self) -> StreamReader:
        assert self.form
        return StreamReader(self.form, self.prepare, self.reader, self.label_names)

    @property
    def input_side(self) -> int:
        if self.form:
            return min(self.form.pixel_shape[:2])
        return min(self.prepare(Image.new("RGB", (256, 256))).shape[:2])

    def pieces(self, path: Path) -> list[Piece]:
        return pieces(path, self.form, self.columns)

    def reading_range(self, pixel_range: PixelRange) -> Self:
        return replace(self, pixel_range=pixel_range)

    def differentiable_model(self, progress: Progress) -> Model | None:
        return None if isinstance(self.model, OnnxModel) else self.model.reporting_to(progress)

    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        if isinstance(source, Variants):
            model = self.model.reporting_to(progress)
            model.cache = model.nudge = None  # ODIN takes its own step, if it is consulted
            return RowSet(info, model.outputs(source), np.arange(len(source), dtype=np.uint64))
        rows = self._open(source, info, progress)
        if isinstance(rows, Stream):
            run_again = info.kind is SetKind.IN or self.nudge != self.model.nudge
            return self._stream_reader.read(rows, info, self.model, progress, run_again)
        place = f" on {info.source}" if info.source else ""
        model = self.model.reporting_to(lambda task, done: progress(task + place, done))
        return rows.rows(info, model, self.prepare)

    def _open(self, source: Any, info: SetInfo, progress: Progress) -> Album | Stream:
        if isinstance(source, Album | Stream):
            return source
        stream = None
        if form := self.form:
            pictures, source = is_for_an_album(source, not self.built_from_tensors)
            if not pictures:
                stream = stream_of(source, info, self.columns, bool(form.columns), form.names)
        numbered = label_names((), self.label_names) if info.kind is SetKind.IN else ()
        return stream or album_of(source, self.reader, progress, self.columns, numbered)

    def inputs_again(
        self, study: Study, rows: Integers, head: Head | None, train: bool = False
    ) -> Any:
        pictures = [found for row in rows if (found := picture(study, row, train))]
        if len(pictures) < len(rows):
            info = study.manifest.train if train else study.set_of(rows[0])
            fix = f"run ⟦run=download {info.image_set}⟧" if info.image_set else "put them back"
            raise ExplorerError(f"The pictures of {info.title} are not here: {fix}.")
        return self.as_source(study, pictures)

    def taking_pictures(self) -> Self:
        """If it knows no way from a picture to its tensors, it stretches one, as for thumbnails."""
        if self._prepare_any_size() or not self.form:
            return self
        return replace(self, prepare=self.form.stretched)

    def as_source(self, study: Study, pictures: Sequence[Image.Image]) -> Any:
        """The study's own pictures, changed or not. Thumbnails of tensors become tensors again."""
        has_files = bool(study.rows["picture"].iat[0]) and self._prepare_any_size()
        if has_files or not (self.form and self.built_from_tensors):
            return list(pictures)
        return self.form.from_thumbnails(pictures)

    def damaging(self, study: Study, rows: Integers) -> PictureDamaging:
        if not (has_picture(study, rows[0]) or study.manifest.sets[0].image_set):
            raise ExplorerError(
                f"{study.name} keeps no copy of its rows, since they are tensors and no pictures: "
                "damage them yourself, and give them to ⟦run=score⟧."
            )
        source = partial(self.as_source, study)
        return PictureDamaging(study, rows, self.prepare, self.input_side, source)

    def parts(
        self, rows: RowSet, bank: IndicatorBank, passing: Mask
    ) -> tuple[Sequence[Parts], Any]:
        if rows.outputs.inputs is None or (self.form and not self.form.is_lone_picture):
            return super().parts(rows, bank, passing)
        cuts = [*map(Patches, rows.outputs.inputs[:], passing)]
        return cuts, Variants.of(cuts)

    def packed(self, packing: Packing) -> Packed:
        form, resizing = self.form, None
        assert not isinstance(self.model, OnnxModel)
        if prepare := self._prepare_any_size():
            trial, tried = self._trial_pictures(packing)
            example = opened(trial[0], self.pixel_range)
            resizing = (form and form.resizing) or matching_resizing(prepare, example)
            if resizing is None:
                raise ExplorerError(
                    "This study's transform does more than resize, crop and normalise, and a pack "
                    "holds no code: move the rest into the model, or score with the study."
                )
            takes, shape = "pictures" + " and tensors" * bool(form), [*resizing.shape]
        else:
            assert form
            trial, tried = form.made_up(MADE_UP), "made-up rows, since a study keeps no tensors"
            takes, shape = "tensors", [*form.probe().shape]
        record = PixelsRecord.model_validate(vars(self) | {"resizing": resizing})
        files = {NETWORK: self.model.as_onnx(shape, packing.stages)}
        return Packed(record, takes, trial, tried, self._model_name(packing.study), files)

    @classmethod
    def from_pack(cls, pack: Pack) -> Self:
        record = dict(cls.recorded(pack, PixelsRecord))
        return cls(OnnxModel(pack.read(NETWORK)), record.pop("resizing") or no_pictures, **record)

    def _prepare_any_size(self) -> Prepare | None:
        """`prepare`, with no check of the size that it makes. None if it takes no pictures."""
        return self.prepare

    def _model_name(self, study: Study) -> str | None:
        return study.manifest.provenance.get(self.key)

    def _trial_pictures(self, packing: Packing) -> tuple[list[Any], str]:
        """With what they are, in words."""
        trial, tried = _test_pictures(packing.study, packing.rows), "test rows"
        if not trial:
            noise = np.random.default_rng(0).integers(256, size=(MADE_UP, 32, 32, 3), dtype="u1")
            trial, tried = list(noise), "made-up pictures, since the study's own are not here"
        if self.form and self.built_from_tensors:  # a thumbnail may be smaller than what is taken
            size = self.form.pixel_shape[1::-1]
            trial = [it if isinstance(it, Path) else opened(it).resize(size) for it in trial]
        return trial, tried


def _test_pictures(study: Study, rows: Integers) -> list[Any]:
    table, small = study.rows.iloc[rows], read_thumbnails(study.part("view"))
    pictures: list[Any] = [Path(it) for it in table["picture"] if it and Path(it).is_file()]
    pictures += [Image.open(io.BytesIO(small[it])) for it in table["digest"] if it in small]
    for number, info in enumerate(study.manifest.sets):
        if info.image_set and (own := study.set_numbers[rows] == number).any():
            pictures += list(set_pictures(table[own], info.image_set)[0])
    return pictures
