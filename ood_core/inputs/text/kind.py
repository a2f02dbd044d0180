"""Sentences, with a text model from Hugging Face.

A mean of the windows would hide a foreign part among the rest. Calibration rows are read in the
same way as new ones, so the false-alarm rate holds.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.progress import Progress
from ood_core.base.records import Record
from ood_core.inputs.heads import with_head
from ood_core.inputs.kind import Extractor, Setup
from ood_core.inputs.models.classes import text_classes
from ood_core.inputs.models.devices import running_on
from ood_core.inputs.models.hub_records import PROMPT, usual_prompt
from ood_core.inputs.models.onnx_networks import OnnxText
from ood_core.inputs.models.spec import ModelSpec
from ood_core.inputs.models.spread import spread_sentences
from ood_core.inputs.options import LIMITS, BuildOptions, Choices
from ood_core.inputs.sources import Piece, Sources
from ood_core.inputs.tables.columns import Use
from ood_core.inputs.text.reader import SentenceReader
from ood_core.rows.outputs import Head, Outputs
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.study.scorable import Scorable
from ood_core.study.study import Study

if TYPE_CHECKING:
    from ood_core.inputs.text.network import TextNetwork


FILL = 0.85  # of the model's length: some words take more tokens than others
USUAL = 0.95  # the share of training rows that do not count as strange
DIGITS = 4  # of the centres, which a pack keeps as text
_WORD = re.compile(r"\s*\S{1,20}")  # some scripts have no spaces


def windows_of(text: str, lengths: Callable[[Sequence[str]], Integers], longest: int) -> list[str]:
    """Parts that overlap by half and fit the model. `lengths` counts tokens."""
    fitting: list[str] = []
    waiting = [text]
    while waiting:
        parts, waiting = waiting, []
        for part, length in zip(parts, lengths(parts), strict=True):
            words = _WORD.findall(part)
            if length <= longest or len(words) < 2:
                fitting.append(part)
                continue
            size = max(1, int(FILL * len(words) * longest / length))
            starts = [*range(0, len(words) - size, (size + 1) // 2), len(words) - size]
            waiting += ["".join(words[at : at + size]).strip() for at in starts]
        waiting = [*dict.fromkeys(waiting)]
    return fitting


def _nearness(features: Floats, centres: Floats) -> Floats:
    """The cosine to the nearest centre."""
    return (Outputs(features, features[:, :0]).unit.features @ centres.T).max(axis=1)


class Familiar(Record):
    """What the training sentences are like."""

    centres: tuple[tuple[float, ...], ...]  # of the classes, at length one
    nearness: float  # below which a window is strange

    @classmethod
    def of(cls, train: Outputs) -> Self:
        sums = [train.features[train.labels == at].sum(0, float) for at in np.unique(train.labels)]
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        centres = (sums / np.where(lengths, lengths, 1)).round(DIGITS)
        nearness = np.quantile(_nearness(train.features, centres.astype(np.float32)), 1 - USUAL)
        return cls(centres=centres.tolist(), nearness=float(nearness))

    def judged(self, as_read: Floats, windows: Sequence[Floats]) -> Floats:
        """For each sentence, the features of its strangest window.

        If none is strange, it stays as the model reads it, and so keeps the model's own class.
        """
        centres, chosen = np.array(self.centres), []
        for own, parts in zip(as_read, windows, strict=True):
            candidates = np.vstack([own, parts])
            nearness = _nearness(candidates, centres)
            chosen.append(candidates[nearness.argmin()] if nearness.min() < self.nearness else own)
        return np.array(chosen)


PROBE = "Is this the model that the study was built with?"
PROBED_FEATURES = 32
FEW_CUT = 0.01  # a share of iD rows, and so the most by which windows could raise false alarms
_NOT_FOR_TEXT = (
    *("features", "scale", "metadata", "weights", "layer", "size", "mean", "std", "transform"),
    *("model_output", "pixel_range"),
)


class TextRecord(Record):
    spec: ModelSpec
    text: str  # the column of sentences
    columns: Choices
    classes: tuple[str, ...]
    fitted_head: bool  # the classifier is the study's linear head, on the network's features
    probe: tuple[float, ...]  # some features of a fixed sentence, which show a change of model
    windows: bool = False  # the iD rows were judged whole, and not just as far as the model reads
    familiar: Familiar | None = None  # stored in a pack; a study makes it of its training rows


@dataclass(frozen=True)
class SentenceExtractor(Extractor):
    network: "TextNetwork | OnnxText"
    record: TextRecord
    building: bool = False
    needs_group: bool = False
    asked: tuple[str, ...] = ()
    on_ray: bool = False

    key = "text"
    precedence = 3
    movable: ClassVar[tuple[str, ...]] = ("model",)

    @classmethod
    def accepts(cls, sources: Sources, options: BuildOptions) -> bool:
        return bool(options.text)

    @classmethod
    def set_up(cls, sources: Sources, options: BuildOptions, progress: Progress) -> Setup:
        spec, info = _spec(options), sources.train_set
        reader = SentenceReader(choices=options.choices, text=str(options.text))
        sheet = reader.sentence_sheet(sources.train, info.source, training=True)
        present = reader.classes_of(sheet, options.classes)
        for source, other in sources.scored():  # a wrong path is found before the slow work
            replace(reader, warnings=[]).sentence_sheet(source, other.source)
        progress(f"Loading {options.model}", 0)
        with running_on(options.device):
            network = _network(spec)
            declared = network.class_names or network.pooling.prompt or PROMPT in spec.arguments
            if not declared and (prompt := usual_prompt(spec.model)):
                spec = spec.model_copy(update={"arguments": spec.arguments | {PROMPT: prompt}})
                network = _network(spec)
        probe = network.features([PROBE])[0][0]
        LIMITS.check(spec.model, features=len(probe))
        own_classes = text_classes(present, options.classes, network.class_names)
        record = TextRecord(
            spec=spec,
            text=str(sheet.columns.text),
            columns=options.choices,
            classes=tuple(own_classes or present),
            fitted_head=not own_classes,
            probe=probe[:PROBED_FEATURES].tolist(),
            windows=True,
        )
        extractor, warnings = cls(network, record, building=True, on_ray=options.on_ray), []
        if network.class_names and not own_classes:
            warnings.append(
                f"The model's classes ({listed(network.class_names)}) are not those of "
                f"{info.source}, so a linear head replaces its own: to keep its own, name all its "
                "classes with ⟦classes⟧."
            )
        rows = reader.sentences(sheet, info, record.classes)
        train = extractor._embedded(rows, reader.warnings, progress)
        made = "what its last layer is given" if network.class_names else network.pooling
        prefix = f', after "{network.pooling.prompt}"' if network.pooling.prompt else ""
        facts = {
            "Model": str(options.model),
            "Sentences": f"the column {listed([record.text])}{prefix}, in windows of up to "
            f"{network.longest:,} tokens",
            "Features": f"{len(probe):,}: {made}",
            "Metadata": listed(sheet.columns.used_as(Use.METADATA), 40) or "none",
            "ODIN": "temperature scaling alone, since words cannot be nudged",
        }
        return Setup(extractor, train, record.classes, record, facts, warnings)

    @classmethod
    def restore(cls, study: Scorable, moved: Mapping[str, str]) -> Self:
        assert isinstance(study, Study)
        record = cls.recorded(study, TextRecord)
        network = _network(record.spec.moved(moved.get("model"), None))
        probe = network.features([PROBE])[0][0, :PROBED_FEATURES]
        allowed = 0.01 * np.abs(record.probe).max()  # a GPU rounds in its own way
        if len(probe) != len(record.probe) or np.abs(probe - record.probe).max() > allowed:
            raise ExplorerError(
                f"{network.name} is not the model that {study.name} was built with: say where "
                "that is with ⟦model⟧, or build the study again."
            )
        if not record.windows and _cut_share(study, network) <= FEW_CUT:
            record = record.model_copy(update={"windows": True})
        return cls(network, record)

    def settled(self, setup: Setup, train: RowSet, options: BuildOptions) -> Setup:
        return replace(setup, extractor=self.trained_on(train.outputs))

    def trained_on(self, train: Outputs) -> Self:
        if self.record.familiar or not self.record.windows:
            return self
        update = {"familiar": Familiar.of(train)}
        return replace(self, record=self.record.model_copy(update=update))

    def completed(self, rows: RowSet, head: Head | None, progress: Progress) -> RowSet:
        familiar, network = self.record.familiar, self.network
        if familiar and not len(rows.outputs.labels):  # training rows are not judged
            texts, features = np.asarray(rows.texts), rows.outputs.features.copy()
            if (long := network.lengths(texts.tolist()) > network.longest).any():
                windows = [windows_of(it, network.lengths, network.longest) for it in texts[long]]
                made, _ = self._features([it for own in windows for it in own], rows, progress)
                parts = np.split(made, np.cumsum([*map(len, windows)])[:-1])
                features[long] = familiar.judged(features[long], parts)
                rows = self._with_features(rows, features)
        return super().completed(rows, head, progress)

    def grouped_by(self, column: str) -> Self:
        update = {"columns": replace(self.record.columns, group=column)}
        return replace(self, record=self.record.model_copy(update=update), needs_group=True)

    def keeping(self, columns: Sequence[str]) -> Self:
        return replace(self, asked=tuple(columns))

    def pieces(self, path: Path) -> list[Piece]:
        return SentenceReader(choices=self.record.columns, text=self.record.text).pieces_of(path)

    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        record, kept = self.record, self.building or info.kind is SetKind.IN
        reader = SentenceReader(
            choices=record.columns, for_study=kept, asked=self.asked, text=record.text
        )
        sheet = reader.sentence_sheet(source, info.source or "The input")
        if info.kind is SetKind.IN and (self.building or self.needs_group):
            sheet.columns.take_one(Use.GROUP, record.columns.group)
        rows = reader.sentences(sheet, info, record.classes)
        indexed = not kept and isinstance(source, pd.DataFrame | pd.Series)
        read = self._embedded(rows, reader.warnings, progress)
        return replace(read, index=source.index if indexed else None)

    def _features(self, texts: list[str], rows: RowSet, progress: Progress) -> tuple[Floats, int]:
        def report(task: str, done: float) -> object:
            return progress(task + _place(rows), done)

        if self.on_ray:
            return spread_sentences(self.record.spec, texts, report)
        return self.network.features(texts, report)

    def _with_features(self, rows: RowSet, features: Floats) -> RowSet:
        rows = replace(rows, outputs=Outputs(features, np.empty((len(rows), 0), np.float32)))
        head = None if self.record.fitted_head else self.network.head
        return with_head(rows, head) if head else rows

    def _embedded(self, rows: RowSet, warnings: Sequence[str], progress: Progress) -> RowSet:
        features, cut = self._features(np.asarray(rows.texts).tolist(), rows, progress)
        rows = self._with_features(rows, features)
        if self.record.windows or not cut:
            return replace(rows, warnings=warnings)
        which = (
            f"{cut:,} of the {len(rows):,} sentences{_place(rows)} {'is' if cut == 1 else 'are'}"
        )
        warning = (
            f"{which if len(rows) > 1 else 'The sentence is'} cut at the model's length of "
            f"{self.network.longest:,} tokens, as when the thresholds were set: to judge all of a "
            "sentence, build the study again, and any pack of it."
        )
        return replace(rows, warnings=[*warnings, warning])


def _place(rows: RowSet) -> str:
    return f" of {rows.info.source}" if rows.info.source else ""


def _cut_share(study: Study, network: "TextNetwork") -> float:
    """Of the iD sentences. Thresholds that were set on their starts do not hold for windows."""
    inside = [at for at, info in enumerate(study.manifest.sets) if info.kind is SetKind.IN]
    texts = np.array(study.sentences(), object)[np.isin(study.set_numbers, inside)]
    return float((network.lengths(texts.tolist()) > network.longest).mean())


def _network(spec: ModelSpec) -> "TextNetwork":
    from ood_core.inputs.text.network import TextNetwork

    return TextNetwork(spec.model, spec.arguments)


def _spec(options: BuildOptions) -> ModelSpec:
    if not isinstance(options.model, str):
        raise ExplorerError(
            "Sentences need a model's name or folder: add ⟦model⟧, such as "
            "sentence-transformers/all-MiniLM-L6-v2."
        )
    if unused := [name for name in _NOT_FOR_TEXT if getattr(options, name)]:
        raise ExplorerError(f"--{unused[0].replace('_', '-')} is not for sentences: drop it.")
    return ModelSpec(model=options.model, arguments=dict(options.model_args)).anchored(of_text=True)
