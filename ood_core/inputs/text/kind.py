"""Sentences, with a text model from Hugging Face."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.base.cluster import spread
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.progress import Progress
from ood_core.base.records import Record
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.inputs.heads import with_head
from ood_core.inputs.kind import NETWORK, Extractor, Packed, Packing, Setup
from ood_core.inputs.models.adapters import BASE
from ood_core.inputs.models.classes import text_classes
from ood_core.inputs.models.devices import running_on
from ood_core.inputs.models.hub import PROMPT, usual_prompt
from ood_core.inputs.models.spec import ModelReference, bare_name
from ood_core.inputs.options import FOR_NETWORKS, LIMITS, BuildOptions, Choices
from ood_core.inputs.sources import Piece, Sources
from ood_core.inputs.tables.columns import Use
from ood_core.inputs.text.damage import SentenceDamaging
from ood_core.inputs.text.onnx_network import OnnxText, Tokenizing
from ood_core.inputs.text.parts import Words
from ood_core.inputs.text.reader import SentenceReader, sentence_rows
from ood_core.inputs.text.windows import Familiar, windows_of
from ood_core.packs.pack import Pack
from ood_core.rows.outputs import Head, Outputs
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.study.study import Study

if TYPE_CHECKING:
    from ood_core.inputs.text.network import TextNetwork


PROBE = "Is this the model that the study was built with?"
PROBED_FEATURES = 32

SENTENCES = 1024  # that a worker is given at once
TOKENIZER = "tokenizer.json"  # among a pack's files
FEW_CUT = 0.01  # a share of iD rows, and so the most by which windows could raise false alarms


class TextRecord(Record):
    spec: ModelReference
    text: str  # the column of sentences
    columns: Choices
    classes: tuple[str, ...]
    fitted_head: bool  # the classifier is the study's linear head, on the network's features
    probe: tuple[float, ...]  # some features of a fixed sentence, which show a change of model
    windows: bool = False  # the iD rows were judged whole, and not just as far as the model reads
    familiar: Familiar | None = None  # stored in a pack; a study makes it of its training rows


class PackedTextRecord(TextRecord):
    tokenizing: Tokenizing


@dataclass(frozen=True)
class SentenceExtractor(Extractor):
    network: "TextNetwork | OnnxText"
    record: TextRecord
    group: str | None = None  # a column that iD rows must have
    on_ray: bool = False

    key, pack_key = "text", "packed_text"
    precedence = 3
    movable: ClassVar[tuple[str, ...]] = ("model",)

    @classmethod
    def accepts(cls, sources: Sources, options: BuildOptions) -> bool:
        return bool(options.text)

    @classmethod
    def set_up(cls, sources: Sources, options: BuildOptions, progress: Progress) -> Setup:
        spec, info = _spec(options), sources.train_set
        reader = SentenceReader(str(options.text), options.choices)
        sheet = reader.open(sources.train, info.source, training=True)
        present = sheet.classes(options.classes)
        for source, other in sources.scored():  # a wrong path is found before the slow work
            reader.open(source, other.source)
        progress(f"Loading {options.model}", 0)
        with running_on(options.device):
            network = _network(spec)
            declared = network.class_names or network.pooling.prompt or PROMPT in spec.arguments
            if not declared and (prompt := usual_prompt(spec.arguments.get(BASE, spec.model))):
                spec = spec.model_copy(update={"arguments": spec.arguments | {PROMPT: prompt}})
                network = _network(spec)
        probe = network.features([PROBE])[0]
        LIMITS.check(spec.model, features=len(probe))
        own_classes = text_classes(present, options.classes, network.class_names)
        record = TextRecord(
            spec=spec,
            text=str(sheet.columns.inputs),
            columns=options.choices,
            classes=tuple(own_classes or present),
            fitted_head=not own_classes,
            probe=probe[:PROBED_FEATURES].tolist(),
            windows=True,
        )
        extractor = cls(network, record, options.group, bool(options.ray), joining=True)
        warnings = []
        if network.class_names and not own_classes and len(present) > 1:
            warnings.append(
                f"The model's classes ({listed(network.class_names)}) are not those of "
                f"{info.source}, so its own head is not used: to keep its own, name all its "
                "classes with ⟦classes⟧."
            )
        train = extractor._embedded(sentence_rows(sheet, info, record.classes), progress)
        made = "what its last layer is given" if network.class_names else network.pooling
        prefix = f', after "{network.pooling.prompt}"' if network.pooling.prompt else ""
        facts = {
            "Model": str(options.model),
            "Sentences": f"the column {listed([record.text])}{prefix}, in windows of up to "
            f"{network.longest:,} tokens",
            "Features": f"{len(probe):,}: {made}",
            "Metadata": listed(sheet.columns.used_as(Use.METADATA), 40),
        }
        return Setup(extractor, train, record.classes, record, facts, warnings)

    @classmethod
    def restore(cls, study: Study, moved: Mapping[str, str]) -> Self:
        record = cls.recorded(study, TextRecord)
        network = _network(record.spec.moved(moved.get("model"), None))
        probe = network.features([PROBE])[0, :PROBED_FEATURES]
        allowed = 0.01 * np.abs(record.probe).max()  # a GPU rounds in its own way
        if len(probe) != len(record.probe) or np.abs(probe - record.probe).max() > allowed:
            raise ExplorerError(
                f"{network.name} is not the model that {study.name} was built with: say where "
                "that is with ⟦model⟧, or build the study again."
            )
        if not record.windows and _cut_share(study, network) <= FEW_CUT:
            record = record.model_copy(update={"windows": True})
        return cls(network, record)

    def inputs_again(
        self, study: Study, rows: Integers, head: Head | None, train: bool = False
    ) -> list[str]:
        if not all(sentences := [study.sentence(row, train) for row in rows]):
            name = study.manifest.train.sentence_set
            raise ExplorerError(f"Its sentences are not here: run ⟦run=download {name}⟧.")
        return sentences

    def damaging(self, study: Study, rows: Integers) -> SentenceDamaging:
        return SentenceDamaging(rows, self.inputs_again(study, rows, None))

    def parts(self, rows: RowSet, bank: IndicatorBank, passing: Mask) -> tuple[list[Words], Any]:
        cuts = [Words(text) for text in np.asarray(rows.texts)]
        return cuts, [sentence for cut in cuts for sentence in cut.sentences]

    def packed(self, packing: Packing) -> Packed:
        network, name = self.network, bare_name(self.record.spec.model)
        assert not isinstance(network, OnnxText)
        if not hasattr(network.tokenizer, "backend_tokenizer"):
            raise ExplorerError(
                f"The tokenizer of {name} is Python code, which a pack cannot hold: use the study."
            )
        tokenizing = Tokenizing(
            longest=network.longest,
            padding=network.tokenizer.pad_token_id,
            prompt=network.pooling.prompt,
            lower_case=network.pooling.lower_case,
        )
        own = {"spec": ModelReference(model=name), "tokenizing": tokenizing}
        record = PackedTextRecord.model_validate(dict(self.record) | own)
        files = {NETWORK: network.as_onnx()}
        files[TOKENIZER] = network.tokenizer.backend_tokenizer.to_str().encode()
        trial = self.inputs_again(packing.study, packing.rows, None)
        return Packed(record, "sentences", trial, model=name, files=files)

    @classmethod
    def from_pack(cls, pack: Pack) -> Self:
        record, tokenizer = cls.recorded(pack, PackedTextRecord), pack.read(TOKENIZER).decode()
        return cls(OnnxText(pack.read(NETWORK), tokenizer, record.tokenizing), record)

    def settled(self, setup: Setup, train: RowSet, options: BuildOptions) -> Setup:
        return replace(setup, extractor=self.trained_on(train.outputs))

    def trained_on(self, train: Outputs) -> Self:
        if self.record.familiar or not self.record.windows:
            return self
        update = {"familiar": Familiar.of(train)}
        return replace(self, record=self.record.model_copy(update=update))

    def completed(self, rows: RowSet, head: Head | None, progress: Progress) -> RowSet:
        if not len(rows.outputs.labels):  # training rows are not judged
            long = self.network.lengths(np.asarray(rows.texts).tolist()) > self.network.longest
            rows = self._judged_whole(rows, long, progress) if long.any() else rows
        return super().completed(rows, head, progress)

    def _judged_whole(self, rows: RowSet, long: Mask, progress: Progress) -> RowSet:
        familiar, network = self.record.familiar, self.network
        if not familiar:
            return replace(rows, warnings=[*rows.warnings, _cut(rows, long.sum(), network.longest)])
        texts, features = np.asarray(rows.texts)[long], rows.outputs.features.copy()
        windows = [windows_of(text, network.lengths, network.longest) for text in texts]
        made = self._features([it for own in windows for it in own], rows, progress)
        parts = np.split(made, np.cumsum([*map(len, windows)])[:-1])
        features[long] = familiar.judged(features[long], parts)
        return self._with_features(rows, features)

    def grouped_by(self, column: str) -> Self:
        return replace(self, group=column)

    @property
    def _reader(self) -> SentenceReader:
        columns = self.record.columns
        return SentenceReader(self.record.text, replace(columns, group=self.group or columns.group))

    def pieces(self, path: Path) -> list[Piece]:
        return self._reader.pieces_of(path)

    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        sheet = self._reader.open(source, info.source or "The input")
        if is_inside := info.kind is SetKind.IN:
            sheet.columns.take_one(Use.GROUP, self.group)
        joining = self.joining or is_inside
        rows = sentence_rows(sheet, info, self.record.classes, joining, self.asked)
        indexed = not joining and isinstance(source, pd.DataFrame | pd.Series)
        return replace(self._embedded(rows, progress), index=source.index if indexed else None)

    def _features(self, texts: list[str], rows: RowSet, progress: Progress) -> Floats:
        def report(task: str, done: float) -> object:
            return progress(task + _place(rows), done)

        if self.on_ray:
            return _spread_sentences(self.record.spec, texts, report)
        return self.network.features(texts, report)

    def _with_features(self, rows: RowSet, features: Floats) -> RowSet:
        rows = replace(rows, outputs=Outputs(features, np.empty((len(rows), 0), np.float32)))
        head = None if self.record.fitted_head else self.network.head
        return with_head(rows, head) if head else rows

    def _embedded(self, rows: RowSet, progress: Progress) -> RowSet:
        features = self._features(np.asarray(rows.texts).tolist(), rows, progress)
        return self._with_features(rows, features)


def _cut(rows: RowSet, count: int, longest: int) -> str:
    some = f"{count:,} of the {len(rows):,} sentences{_place(rows)} {'is' if count == 1 else 'are'}"
    return (
        f"{some if len(rows) > 1 else 'The sentence is'} cut at the model's length of "
        f"{longest:,} tokens, as when the thresholds were set: to judge all of a sentence, build "
        "the study again, and any pack of it."
    )


def _place(rows: RowSet) -> str:
    return f" of {rows.info.source}" if rows.info.source else ""


def _cut_share(study: Study, network: "TextNetwork") -> float:
    """Of the iD sentences. Thresholds that were set on their starts do not hold for windows."""
    inside = [at for at, info in enumerate(study.manifest.sets) if info.kind is SetKind.IN]
    texts = np.array(study.sentences(), object)[np.isin(study.set_numbers, inside)]
    return float((network.lengths(texts.tolist()) > network.longest).mean())


def _network(spec: ModelReference) -> "TextNetwork":
    from ood_core.inputs.text.network import TextNetwork

    return TextNetwork(spec.model, spec.arguments)


def _spec(options: BuildOptions) -> ModelReference:
    if not isinstance(options.model, str):
        raise ExplorerError(
            "Sentences need a model's name or folder: add ⟦model⟧, such as "
            "sentence-transformers/all-MiniLM-L6-v2."
        )
    unused = "features", "scale", "metadata", *FOR_NETWORKS
    options.refuse(unused, "The rows are sentences")
    spec = ModelReference(model=options.model, arguments=dict(options.model_args))
    return spec.anchored(of_text=True)


def _spread_sentences(spec: ModelReference, texts: Sequence[str], progress: Progress) -> Floats:
    parts = [texts[at : at + SENTENCES] for at in range(0, len(texts), SENTENCES)]
    features = list[Floats]()
    for part in spread(lambda: _network(spec).features, parts):
        progress("Embedding the sentences", len(features) / len(parts))
        features.append(part)
    return np.concatenate(features)
