"""The pretrained network that gives a second opinion, on pictures or on sentences."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent
from ood_core.base.records import Record
from ood_core.inputs.models.trusted_code import check_code
from ood_core.inputs.pictures.files import LazyPictures
from ood_core.inputs.pictures.parts import Variants
from ood_core.inputs.pictures.pixels import PixelRange
from ood_core.inputs.pictures.records import ModelSpec
from ood_core.rows.sets import RowSet
from ood_core.study import storage
from ood_core.study.manifest import SECOND_OPINION
from ood_core.study.scorable import Scorable

KEY = SECOND_OPINION
TASK = "Asking for a second opinion"
PROBE = "Is this the model that gave the second opinion?"
PROBED_FEATURES = 32


class BackboneRecord(Record):
    spec: ModelSpec
    of_text: bool
    pixel_range: PixelRange | None = None
    probe: tuple[float, ...] = ()  # some features of a fixed input, which show a change of model


class Backbone:
    def __init__(self, record: BackboneRecord, progress: Progress = silent) -> None:
        from ood_core.inputs.pictures.networks.own_network import OwnNetwork
        from ood_core.inputs.text.network import TextNetwork

        spec = record.spec
        progress(f"Loading {spec.model}", 0)
        self._network: TextNetwork | OwnNetwork
        if record.of_text:
            self._network = TextNetwork(spec.model, spec.arguments)
            probe = tuple(self._network.features([PROBE])[0, :PROBED_FEATURES].tolist())
        else:
            self._network = OwnNetwork.load(spec)
            probe = self._network.probe
        if record.probe and math.dist(probe, record.probe) > 0.01 * math.hypot(*record.probe):
            raise ExplorerError(
                f"{spec.model} has changed since it gave this study its second opinion: "
                "restore it, or improve the study again."
            )
        self.record = record.model_copy(update={"probe": probe})

    def features(self, inputs: Sequence[Any], progress: Progress = silent) -> Floats:
        """Of sentences, or of pictures and their paths."""
        from ood_core.inputs.pictures.networks.own_network import OwnNetwork

        def report(task: str, done: float) -> object:
            return progress(TASK, done)

        network = self._network
        if not isinstance(network, OwnNetwork):
            return network.features(inputs, report)
        model = network.backbone().reporting_to(report)
        model.stages = ()
        pictures = LazyPictures(inputs, network.preprocessing, self.record.pixel_range)
        return model.outputs(pictures).features


def recorded_backbone(study: Scorable, progress: Progress = silent) -> Backbone:
    if not study.trusted:
        raise ExplorerError(
            "An uploaded study's second opinion is never run: open it with ⟦run=serve⟧."
        )
    check_code(study, KEY, {})
    with storage.reading(study.folder / storage.MANIFEST):
        record = BackboneRecord.model_validate(study.manifest.provenance[KEY])
    return Backbone(record, progress)


def inputs_of(rows: RowSet) -> Sequence[Any]:
    """What a backbone reads of rows that a study's own extractor has read."""
    if rows.texts is not None:
        return list(rows.texts)
    if isinstance(rows.outputs.inputs, LazyPictures | Variants):
        return rows.outputs.inputs.pictures
    if rows.pictures is None or not np.all(rows.pictures != ""):
        raise ExplorerError(
            "This study takes a second opinion on each row's picture: "
            "give every row the path of one, in a column called image."
        )
    return [*map(Path, rows.pictures)]
