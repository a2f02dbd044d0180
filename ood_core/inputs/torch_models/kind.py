"""A model of the user's, named or live, run over folders of pictures or a program's own rows."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ood_core.base.folders import cache_folder
from ood_core.base.progress import Progress, stretch
from ood_core.detectors.indicators.odin import Odin
from ood_core.inputs.kind import Setup
from ood_core.inputs.models.classes import label_names, own_classes, present_classes, replaced_head
from ood_core.inputs.models.devices import running_on
from ood_core.inputs.models.spec import ModelRecord, anchored_reference
from ood_core.inputs.models.spread import SpreadPictures
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.pictures.files import Album
from ood_core.inputs.pictures.kind import PictureExtractor, album_of
from ood_core.inputs.sources import Piece, Sources
from ood_core.inputs.torch_models import loading as model_loading
from ood_core.inputs.torch_models import sources as model_sources
from ood_core.inputs.torch_models.streamed import StreamReader, check_columns
from ood_core.inputs.torch_models.streams import Stream, is_for_an_album
from ood_core.rows.outputs import Head, Model, Nudge
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.study.scorable import Scorable

if TYPE_CHECKING:
    from ood_core.inputs.torch_models.own_network import OwnNetwork

NUDGED_COST = 3.5  # of a pass with ODIN's gradient and second look, in plain passes


@dataclass(frozen=True)
class OwnModelExtractor(PictureExtractor):
    network: "OwnNetwork"
    record: ModelRecord
    nudge: Nudge | None = None  # ODIN's, which shares the pass that finds the features
    opened: Mapping[SetInfo, Album | Stream] = field(default_factory=dict)  # a build's sources
    spans: Mapping[SetInfo, tuple[float, float]] = field(default_factory=dict)

    key = "model"
    precedence = 1
    movable = ("model", "weights", "transform")

    @classmethod
    def accepts(cls, sources: Sources, options: BuildOptions) -> bool:
        return options.model is not None

    @classmethod
    def set_up(cls, sources: Sources, options: BuildOptions, progress: Progress) -> Setup:
        info, extractor = sources.train_set, cls._opening(sources, options, progress)
        network, record, train = extractor.network, extractor.record, extractor.opened[info]
        scratch = None
        if isinstance(train, Stream):  # its classes are known only once it has been read
            again = sources.test is None or bool(options.group)
            step, steady = extractor._part(info, progress), sources.test is None
            read = extractor._streamed(train, info, step, again, steady)
            shown, fix = train.shown, "give rows of at least two"
            present = present_classes(read.labels, shown, fix)
            own = own_classes(present, options.classes, network, record.label_names)
            extractor = extractor._recording(fitted_head=own is None)
            if own is None:
                outputs = read.outputs
                outputs = replace(outputs, logits=outputs.logits[:, :0], head=None)
                read = replace(read, outputs=outputs)
        else:
            shown = str(sources.train)
            fix = "put the pictures of each class, at least two, in a subfolder of their own"
            present = present_classes(train.labels, shown, fix)
            own = own_classes(present, options.classes, network, None)
            names = tuple(own or sorted(present))
            extractor = extractor._recording(fitted_head=own is None, label_names=names)
            digest = hashlib.sha256(extractor.record.model_dump_json().encode()).hexdigest()[:16]
            scratch = extractor.model.cache = cache_folder() / "outputs" / digest
            extractor.model.elsewhere = SpreadPictures(extractor.record) if options.on_ray else None
            read = extractor.read(sources.train, info, progress)
        opened = extractor.opened.values()
        albums = [each for each in opened if isinstance(each, Album)]
        facts = model_loading.facts(options, network) | model_sources.picture_facts(albums)
        warnings = [*model_loading.idle_options(opened, options)]
        warnings += [] if own else replaced_head(network, shown, len(present))
        # Only now, since training rows are not nudged.
        extractor = extractor._sharing_passes(Odin() if options.wants(Odin.facts.key) else None)
        return Setup(extractor, read, own or present, extractor.record, facts, warnings, scratch)

    @classmethod
    def _opening(cls, sources: Sources, options: BuildOptions, progress: Progress) -> Self:
        """With every source checked, so that a wrong one is not found only after the slow work."""
        info, tables = sources.train_set, not isinstance(options.model, str)
        taken = model_loading.live_inputs(options.model)
        stream = model_sources.stream_of(sources.train, info, options.choices, tables, taken)
        if stream is None:
            options.check_for_pictures()
        else:
            check_columns(stream, joined_later=bool(options.metadata))
        network = model_loading.loaded(sources, stream, options, progress)
        train = stream or model_sources.training_album(sources.train, options.pixel_range, progress)
        ends = train.pixel_range if isinstance(train, Album) else options.pixel_range
        eight_bit = not (isinstance(train, Album) and train.depths)
        columns, opening = network.form.columns, network.form.opening or "upright"
        choices = replace(options.choices, features=columns or options.features)
        others: dict[SetInfo, Album | Stream] = {
            each: model_sources.stream_of(source, each, choices, bool(columns), taken)
            or album_of(source, progress, ends, opening, eight_bit)
            for source, each in sources.scored()
        }
        # The test rows first, since training rows are often augmented.
        inside = [*(it for each, it in others.items() if each.kind is SetKind.IN), train]
        model_loading.recording_transform(network, (it for it in inside if isinstance(it, Stream)))
        own_names = stream.class_names if stream else ()
        record = ModelRecord(
            spec=network.spec,
            anatomy=network.anatomy,
            fitted_head=False,
            weights_sha256=network.digest,
            probe=network.probe,
            pixel_range=ends,
            eight_bit=eight_bit,
            label_names=label_names(own_names, options.classes),
            columns=choices,
        )
        opened, nudged = {info: train, **others}, options.wants(Odin.facts.key)
        spans = model_sources.spans(opened, NUDGED_COST if nudged and network.differentiable else 1)
        extractor = replace(cls._of(network, record), opened=opened, spans=spans)
        extractor._check_sources(None if sources.test is None else info)
        return extractor

    def _recording(self, **news: Any) -> Self:
        made = self._of(self.network, self.record.model_copy(update=news))
        return replace(made, opened=self.opened, spans=self.spans)

    @classmethod
    def restore(cls, study: Scorable, moved: Mapping[str, Any]) -> Self:
        from ood_core.inputs.torch_models.live import own_device, unwrapped
        from ood_core.inputs.torch_models.own_network import OwnNetwork

        record, model = cls.recorded(study, ModelRecord), moved.get("model")
        live = None if isinstance(model, str | None) else unwrapped(model)
        spec = record.spec.moved(model if live is None else None, moved.get("weights"))
        if live is not None:
            spec = spec.model_copy(
                update={"weights": moved.get("weights", spec.weights if spec.live else None)}
            )
        if isinstance(transform := moved.get("transform"), str):
            named = {"transform": anchored_reference(transform)}
            spec, transform = spec.model_copy(update=named), None
        with running_on(own_device(live), weak=True):
            network = OwnNetwork.load(spec, record, live=live, transform=transform)
        odin = study.manifest.indicators.get(Odin.facts.key)
        return cls._of(network, record)._sharing_passes(Odin(**odin.settings) if odin else None)

    @classmethod
    def lacks(cls, study: Scorable) -> list[str]:
        spec = cls.recorded(study, ModelRecord).spec
        prepares = spec.prepares_pictures or (spec.tensors and spec.tensors.resizing)
        return ["model"] * spec.live + ["transform"] * (not prepares)

    @classmethod
    def _of(cls, network: "OwnNetwork", record: ModelRecord) -> Self:
        model = network.backbone() if record.fitted_head else network.classifier()
        return cls(
            model,
            network.preprocessing,
            network,
            record,
            pixel_range=record.pixel_range,
            opening=network.form.opening or "upright",
            eight_bit=record.eight_bit,
        )

    def _sharing_passes(self, odin: Odin | None) -> Self:
        if not (odin and self.network.differentiable):
            return self
        nudge = odin.step, odin.temperature
        self.model.nudge = None if self.record.fitted_head else nudge
        return replace(self, nudge=nudge)

    def ending_in(self, head: Head) -> Self:
        if not self.record.fitted_head:
            return self
        model = self.network.classifier(head)
        model.cache = self.model.cache
        model.elsewhere = self.model.elsewhere and SpreadPictures(self.record, head)
        model.nudge = None if self.opened else self.nudge  # a build has read its rows already
        return replace(self, model=model)

    def differentiable_model(self, progress: Progress) -> Model | None:
        return super().differentiable_model(progress) if self.network.differentiable else None

    @property
    def input_side(self) -> int:
        return min(self.network.form.pixel_shape[:2])

    def pieces(self, path: Path) -> list[Piece]:
        return model_sources.pieces(path, self.network.form)

    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        progress, opened = self._part(info, progress), self.opened.get(info)
        if isinstance(opened, Album):
            return super().read(opened, info, progress)
        if opened is None:
            pictures, source = is_for_an_album(source, self.record.spec.tensors is None)
            if not pictures:
                form, choices = self.network.form, self.record.columns
                opened = model_sources.stream_of(
                    source, info, choices, bool(form.columns), form.names
                )
        if opened is None:
            return super().read(source, info, progress)
        again = info.kind is SetKind.IN or self.nudge != self.model.nudge
        return self._streamed(opened, info, progress, again)

    def _part(self, info: SetInfo, progress: Progress) -> Progress:
        return stretch(progress, *self.spans.get(info, (0, 1)))

    @property
    def _reader(self) -> StreamReader:
        names = self.record.label_names
        return StreamReader(
            self.network.form, self.prepare, self.pixel_range, names, self.eight_bit
        )

    def _streamed(
        self, rows: Stream, info: SetInfo, progress: Progress, again: bool, steady: bool = True
    ) -> RowSet:
        kept = bool(self.opened) or info.kind is SetKind.IN
        return self._reader.read(
            rows, info, self.model, progress, kept=kept, run_again=again, steady=steady
        )

    def _check_sources(self, may_change: SetInfo | None) -> None:
        for info, each in self.opened.items():
            if isinstance(each, Stream):
                model_loading.check_inputs(self.network, each)
                self._reader.check(each, steady=info != may_change)
            else:
                each.inputs(self.prepare)[:1]
