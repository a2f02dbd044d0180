"""A model of the user's, named or live, run over folders of pictures or a program's own rows."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from ood_core.base.arrays import Array
from ood_core.base.cluster import spread
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import cache_folder
from ood_core.base.progress import Progress, stretch
from ood_core.detectors.indicators.odin import Odin
from ood_core.inputs.batches.given_pictures import Picture
from ood_core.inputs.batches.streams import Stream
from ood_core.inputs.kind import Setup
from ood_core.inputs.models.classes import label_names, present_classes
from ood_core.inputs.models.devices import running_on
from ood_core.inputs.models.spec import anchored_reference, bare_name
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.pictures import loading
from ood_core.inputs.pictures.extractor import PictureExtractor
from ood_core.inputs.pictures.files import Album, LazyPictures, PictureReader, Prepare
from ood_core.inputs.pictures.records import ModelRecord
from ood_core.inputs.pictures.sources import (
    album_of,
    picture_facts,
    progress_spans,
    stream_of,
    training_album,
)
from ood_core.inputs.pictures.streamed import check_columns
from ood_core.inputs.pictures.tables import PictureTable
from ood_core.inputs.sources import Sources
from ood_core.inputs.tables.formats import is_table
from ood_core.rows.outputs import Head, Model
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.study.scorable import Scorable
from ood_core.study.study import Study

if TYPE_CHECKING:
    from ood_core.inputs.pictures.networks.own_network import OwnNetwork
    from ood_core.inputs.pictures.networks.torch_model import Pass, TorchModel

NUDGED_COST = 3.5  # of a pass with ODIN's gradient and second look, in plain passes


@dataclass(frozen=True)
class SpreadPictures:
    """A `TorchModel`'s way to have its chunks run elsewhere."""

    record: ModelRecord
    head: Head | None = None  # the study's, once it has been fitted

    def __call__(self, asked: "Pass", inputs: LazyPictures, size: int) -> Iterator[list[Array]]:
        parts = [inputs.pictures[at : at + size] for at in range(0, len(inputs), size)]
        return spread(partial(self._prepared, asked), parts)

    def _prepared(self, asked: "Pass") -> Callable[[Sequence[Picture]], list[Array]]:
        from ood_core.inputs.pictures.networks.own_network import OwnNetwork

        network = OwnNetwork.load(self.record.spec, self.record)
        headless = self.record.fitted_head and self.head is None
        model = network.backbone() if headless else network.classifier(self.head)
        prepare, ends = network.preprocessing, self.record.pixel_range
        return lambda pictures: model.run(asked, LazyPictures(pictures, prepare, ends))


@dataclass(frozen=True)
class OwnModelExtractor(PictureExtractor):
    model: "TorchModel"
    network: "OwnNetwork"
    record: ModelRecord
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
            read = extractor._stream_reader.read(train, info, extractor.model, step, again, steady)
            shown = train.shown
            present = present_classes(read.labels, shown, options.classes)
            own = network.logit_classes(present, options.classes, record.label_names)
            extractor = extractor._recording(fitted_head=own is None)
            if own is None:
                outputs = read.outputs
                outputs = replace(outputs, logits=outputs.logits[:, :0], head=None)
                read = replace(read, outputs=outputs)
        else:
            shown = str(sources.train)
            present = present_classes(train.about.labels, shown, options.classes)
            numbered = None if train.about.metadata is None else record.label_names  # by a table
            own = network.logit_classes(present, options.classes, numbered)
            names = tuple(own or sorted(present))
            names = names if numbered is None else label_names(numbered, names)
            extractor = extractor._recording(fitted_head=own is None, label_names=names)
            digest = hashlib.sha256(extractor.record.model_dump_json().encode()).hexdigest()[:16]
            scratch = extractor.model.cache = cache_folder() / "outputs" / digest
            extractor.model.elsewhere = SpreadPictures(extractor.record) if options.ray else None
            read = extractor.read(sources.train, info, progress)
        opened = extractor.opened.values()
        albums = [each for each in opened if isinstance(each, Album)]
        facts = loading.facts(options, network) | picture_facts(albums)
        warnings = [*loading.idle_options(opened, options)]
        warnings += [] if own else loading.replaced_head(network, shown, len(present))
        # Only now, since training rows are not nudged.
        setup = Setup(extractor, read, own or present, extractor.record, facts, warnings, scratch)
        nudged = setup.has_classes and options.wants(Odin.facts.key)
        return replace(setup, extractor=extractor._sharing_passes(Odin() if nudged else None))

    @classmethod
    def _opening(cls, sources: Sources, options: BuildOptions, progress: Progress) -> Self:
        """With every source checked, so that a wrong one is not found only after the slow work."""
        info, tables = sources.train_set, not isinstance(options.model, str)
        taken = loading.live_inputs(options.model)
        table = PictureTable.at(sources.train, options.choices, training=not options.metadata)
        stream = None if table else stream_of(sources.train, info, options.choices, tables, taken)
        if stream:
            check_columns(stream, joined_later=bool(options.metadata))
        elif not table and is_table(sources.train):
            raise ExplorerError(
                f"{sources.train} has no column of pictures or their paths: call it image, or name "
                "it with ⟦features⟧. For sentences, name theirs with ⟦text⟧."
            )
        elif not table:
            options.refuse(("label", "features"), "Columns are for tables, and this is a folder")
            if not options.metadata and (
                options.id or options.group or options.meta or options.ignore
            ):
                raise ExplorerError(
                    "Pictures have no columns: add a table of them with ⟦metadata⟧."
                )
        network = loading.loaded(table or sources.train, stream, options, progress)
        train = stream or training_album(table or sources.train, options, progress)
        names = label_names(
            named.class_names if (named := stream or table) else (), options.classes
        )
        ends = train.reader.pixel_range if isinstance(train, Album) else options.pixel_range
        eight_bit = not (isinstance(train, Album) and train.depths)
        reader = PictureReader(ends, network.form.opening or "upright", eight_bit, joining=True)
        choices = replace(options.choices, features=network.form.columns or options.features)
        others: dict[SetInfo, Album | Stream] = {
            each: stream_of(source, each, choices, bool(network.form.columns), taken)
            or album_of(source, reader, progress, choices, names * (each.kind is SetKind.IN))
            for source, each in sources.scored()
        }
        # The test rows first, since training rows are often augmented.
        inside = [*(it for each, it in others.items() if each.kind is SetKind.IN), train]
        loading.recording_transform(network, (it for it in inside if isinstance(it, Stream)))
        record = ModelRecord(
            spec=network.spec,
            anatomy=network.anatomy,
            fitted_head=False,
            weights_sha256=network.digest,
            probe=network.probe,
            pixel_range=ends,
            eight_bit=eight_bit,
            label_names=names,
            columns=choices,
        )
        opened, nudged = {info: train, **others}, options.wants(Odin.facts.key)
        spans = progress_spans(opened, NUDGED_COST if nudged and network.differentiable else 1)
        extractor = replace(cls._of(network, record), opened=opened, spans=spans, joining=True)
        extractor._check_sources(None if sources.test is None else info)
        return extractor

    def _recording(self, **news: Any) -> Self:
        made = self._of(self.network, self.record.model_copy(update=news))
        return replace(made, opened=self.opened, spans=self.spans, joining=True)

    @classmethod
    def restore(cls, study: Study, moved: Mapping[str, Any]) -> Self:
        from ood_core.inputs.pictures.networks.live import own_device, unwrapped
        from ood_core.inputs.pictures.networks.own_network import OwnNetwork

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
    def has_parts(cls, study: Scorable) -> bool:
        form = cls.recorded(study, ModelRecord).spec.tensors
        return form is None or form.is_lone_picture

    @classmethod
    def _of(cls, network: "OwnNetwork", record: ModelRecord) -> Self:
        model = network.backbone() if record.fitted_head else network.classifier()
        return cls(
            model,
            network.preprocessing,
            network,
            record,
            pixel_range=record.pixel_range,
            form=network.form,
            built_from_tensors=record.spec.tensors is not None,
            columns=record.columns,
            label_names=record.label_names,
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

    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        return super().read(self.opened.get(info, source), info, self._part(info, progress))

    def _part(self, info: SetInfo, progress: Progress) -> Progress:
        return stretch(progress, *self.spans.get(info, (0, 1)))

    def _prepare_any_size(self) -> Prepare | None:
        own = self.network.preprocessing
        return replace(own, shape=None) if own.takes_pictures else None

    def _model_name(self, study: Study) -> str:
        return bare_name(self.record.spec.model)

    def _check_sources(self, may_change: SetInfo | None) -> None:
        for info, each in self.opened.items():
            if isinstance(each, Stream):
                loading.check_inputs(self.network, each)
                self._stream_reader.check(each, steady=info != may_change)
            else:
                each.inputs(self.prepare)[:1]
