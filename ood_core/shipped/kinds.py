"""The kinds of input of the studies that are shipped: pictures, points and sentences."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from ood_core.base.arrays import Array, Floats, Integers, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import SHIPPED_WEIGHTS, cache_folder
from ood_core.base.progress import Progress, stretch
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.odin import Odin
from ood_core.inputs.heads import with_fitted_head
from ood_core.inputs.kind import NETWORK, Packed, Packing, ShippedExtractor
from ood_core.inputs.models.onnx_networks import OnnxModel
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.parts import Parts
from ood_core.inputs.pictures.extractor import PictureExtractor
from ood_core.inputs.pictures.lookup import set_pictures
from ood_core.inputs.sources import Piece, Sources
from ood_core.inputs.tables.damage import TableDamaging
from ood_core.inputs.tables.kind import TableExtractor
from ood_core.inputs.tables.shape import TableShape
from ood_core.inputs.text.kind import SentenceExtractor
from ood_core.packs.pack import Pack
from ood_core.rows.outputs import Head, Model, Outputs
from ood_core.rows.public_sets import stored_arrays
from ood_core.rows.sets import RowSet, SetInfo
from ood_core.shipped.recipes import find_recipe, find_weights, trained_weights_path
from ood_core.study.scorable import Scorable
from ood_core.study.small_bank import has_small_bank
from ood_core.study.study import Study

if TYPE_CHECKING:
    from ood_core.inputs.pictures.networks.torch_model import TorchModel
    from ood_core.toy.network import Network

REMADE_IN_SECONDS = ("fashion", "moons")  # from what is shipped, so they need no small bank
MAPPED_ROWS = 2000  # of each set, among which a new row is placed on the map
FEW_MAPPED_ROWS = 400  # where the network is a large backbone


def rows_to_map(study: Study) -> Integers:
    most = MAPPED_ROWS if study.manifest.provenance.get("default_schedule") else FEW_MAPPED_ROWS
    sets = (np.flatnonzero(study.set_numbers == at) for at in range(len(study.manifest.sets)))
    return np.sort(np.concatenate([np.random.default_rng(0).permutation(it)[:most] for it in sets]))


class RecipeExtractor(PictureExtractor, ShippedExtractor):
    model: "TorchModel"

    key = "recipe"
    movable = ("weights",)

    @classmethod
    def restore(cls, study: Study, moved: Mapping[str, str]) -> Self:
        provenance, weights = study.manifest.provenance, moved.get("weights")
        recipe = find_recipe(provenance["recipe"])
        if ships_without_weights(study) and not (weights or find_weights(recipe)):
            raise no_network(study)
        if not (has_small_bank(study) or stored_arrays(recipe.dataset.test.image_set)):
            raise _no_pictures(study)
        from ood_core.shipped import recipe_networks  # only now, so that no refusal waits for torch

        shape = recipe.dataset.shape
        if recipe.schedule is None:
            return cls(recipe_networks.load_model(recipe, None, 3, 0), partial(_fitted, shape))
        usual = (
            SHIPPED_WEIGHTS / f"{recipe.name}.safetensors",
            trained_weights_path(recipe, provenance.get("trial_rows")),
            trained_weights_path(recipe),
        )
        for path in [Path(weights)] if weights else filter(Path.exists, usual):
            model = recipe_networks.load_model(recipe, path, shape[2], len(study.classes))
            if model.digest == provenance["weights_sha256"]:
                return cls(model, partial(_fitted, shape))
        problem = f"{weights} does not hold" if weights else "This computer lacks"
        raise ExplorerError(
            f"{problem} the weights that {study.name} was built with: give those with ⟦weights⟧, "
            f"or make your own study with ⟦run=rebuild {recipe.name} --out DIR⟧."
        )

    def differentiable_model(self, progress: Progress) -> Model | None:
        return None if self.model.head_layer is None else super().differentiable_model(progress)

    def answering(self, head: Head | None) -> Self:
        """ODIN's step shares the pass that finds the features."""
        model = copy(self.model)
        model.nudge = None if model.head_layer is None else (Odin.step, Odin.temperature)
        return replace(self, model=model)

    def study_outputs(self, study: Study, progress: Progress) -> tuple[Outputs, Floats, Integers]:
        images, present = set_pictures(study.train_rows, study.manifest.train.image_set or "")
        if len(present) < len(study.train_rows):
            raise _no_pictures(study)
        model = self.model.reporting_to(progress)
        model.cache = cache_folder() / "outputs" / study.manifest.provenance["recipe"]
        labels = pd.Index(study.classes).get_indexer(
            pd.Index(study.train_rows["label"].astype(str))
        )
        train = replace(model.outputs(images), labels=labels)
        if train.head is None:
            train = with_fitted_head(train, study.train_rows["digest"].to_numpy())
        features, mapped, wanted = [], [], rows_to_map(study)
        for number, info in enumerate(study.manifest.sets):
            rows = wanted[study.set_numbers[wanted] == number]
            images, present = set_pictures(study.rows.iloc[rows], info.image_set or "")
            if len(present):
                features.append(model.outputs(images).features)
                mapped.append(rows[present])
        return train, np.concatenate(features), np.concatenate(mapped)

    def row_features(self, study: Study, progress: Progress) -> Floats:
        sets = study.manifest.sets
        found = [
            set_pictures(study.rows[study.set_numbers == number], info.image_set or "")[0]
            for number, info in enumerate(sets)
        ]
        if sum(map(len, found)) < len(study):
            raise _no_pictures(study)
        steps = (stretch(progress, at / len(sets), (at + 1) / len(sets)) for at in range(len(sets)))
        models = map(self.model.reporting_to, steps)
        return np.concatenate([m.outputs(it).features for m, it in zip(models, found, strict=True)])


def ships_without_weights(study: Study) -> bool:
    provenance = study.manifest.provenance
    trained = study.is_shipped and provenance.get("default_schedule")
    return bool(trained) and not (SHIPPED_WEIGHTS / f"{provenance['recipe']}.safetensors").exists()


def no_network(study: Study) -> ExplorerError:
    return ExplorerError(
        f"{study.name} is shipped without its network: use fashion or cifar10, or train it "
        f"with ⟦run=rebuild {study.name} --out DIR⟧."
    )


def _fitted(shape: tuple[int, ...], picture: Image.Image) -> Array:
    height, width, channels = shape
    fitted = ImageOps.fit(picture.convert("L" if channels == 1 else "RGB"), (width, height))
    return np.asarray(fitted).reshape(shape)


def _no_pictures(study: Scorable) -> ExplorerError:
    return ExplorerError(
        f"This takes the pictures that {study.name} was built from: "
        f"run ⟦run=download {study.manifest.provenance['recipe']}⟧."
    )


@dataclass(frozen=True)
class MoonsExtractor(ShippedExtractor):
    points: TableExtractor
    network: "Network | OnnxModel"

    key, pack_key = "moons", "packed_points"
    precedence = -1  # it is known by its name alone, which a user's study may have too

    @classmethod
    def made(cls, study: Scorable) -> bool:
        return study.name == cls.key or super().made(study)

    @classmethod
    def restore(cls, study: Study, moved: Mapping[str, str]) -> Self:
        from ood_core.toy.network import Network

        shape = TableShape(
            features=("x", "y"), width=2, precision="float64", logits=(), classes=study.classes
        )
        return cls(TableExtractor(shape), Network.load(SHIPPED_WEIGHTS / "moons.safetensors"))

    def inputs_again(
        self, study: Study, rows: Integers, head: Head | None, train: bool = False
    ) -> pd.DataFrame:
        points = _moons_training().inputs if train else study.layout("input").xy
        return pd.DataFrame(np.asarray(points)[rows], columns=["x", "y"])

    def damaging(self, study: Study, rows: Integers) -> TableDamaging:
        return TableDamaging(rows, self.inputs_again(study, rows, None), self.points.shape)

    def parts(
        self, rows: RowSet, bank: IndicatorBank, passing: Mask
    ) -> tuple[Sequence[Parts], Any]:
        def as_table(outputs: Outputs) -> Outputs:
            return Outputs(np.asarray(outputs.inputs), outputs.logits, outputs.labels)

        points = IndicatorBank(as_table(_moons_training()), ())
        return self.points.parts(replace(rows, outputs=as_table(rows.outputs)), points, passing)

    def packed(self, packing: Packing) -> Packed:
        assert not isinstance(self.network, OnnxModel)
        trial = self.inputs_again(packing.study, packing.rows, None)
        files = {NETWORK: _as_onnx(self.network)}
        return Packed(self.points.shape, "tables of x and y", trial, model=self.key, files=files)

    @classmethod
    def from_pack(cls, pack: Pack) -> Self:
        return cls(TableExtractor(cls.recorded(pack, TableShape)), OnnxModel(pack.read(NETWORK)))

    def for_study(self) -> Self:
        return replace(self, points=self.points.for_study())

    def keeping(self, columns: Sequence[str]) -> Self:
        return replace(self, points=self.points.keeping(columns))

    def pieces(self, path: Path) -> list[Piece]:
        return self.points.pieces(path)

    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        points = self.points.read(source, info, progress)
        outputs = self.network.outputs(points.outputs.features)
        return replace(points, outputs=outputs)

    def differentiable_model(self, progress: Progress) -> Model | None:
        return None if isinstance(self.network, OnnxModel) else self.network

    def study_outputs(self, study: Study, progress: Progress) -> tuple[Outputs, Floats, Integers]:
        features = self.network.outputs(study.layout("input").xy).features
        return _moons_training(), features, np.arange(len(study))


def _moons_training() -> Outputs:
    from ood_core.toy.scene import Scene
    from ood_core.toy.toy_model import toy_model_of

    return toy_model_of(Scene().training).train


def _as_onnx(network: "Network") -> bytes:
    import torch

    from ood_core.inputs.models.onnx_export import EXAMPLES, exported

    weights, biases = ([*map(torch.tensor, each)] for each in (network.weights, network.biases))

    def run(inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        features = inputs[0]
        for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
            features = (features @ weight + bias).relu()
        return [features, features @ weights[-1] + biases[-1]]

    example = torch.zeros(EXAMPLES, 2, dtype=weights[0].dtype)
    return exported(run, [], {"inputs": example}, ["features", "logits"])


class PublicSentenceExtractor(SentenceExtractor, ShippedExtractor):
    precedence = SentenceExtractor.precedence + 1

    @classmethod
    def accepts(cls, sources: Sources, options: BuildOptions) -> bool:
        return False

    @classmethod
    def made(cls, study: Scorable) -> bool:
        return bool(study.manifest.train.sentence_set) and super().made(study)

    @classmethod
    def restore(cls, study: Study, moved: Mapping[str, str]) -> Self:
        if not (study.part("scoring").exists() or has_small_bank(study) or study.has_sentences):
            raise ExplorerError(
                f"Judging new sentences takes those that {study.name} was built from: "
                f"run ⟦run=download {study.manifest.train.sentence_set}⟧."
            )
        return super().restore(study, moved)

    def study_outputs(self, study: Study, progress: Progress) -> tuple[Outputs, Floats, Integers]:
        table = study.train_rows
        features = self.network.features(study.sentences(train=True), stretch(progress, 0, 0.9))
        labels = pd.Index(study.classes).get_indexer(pd.Index(table["label"].astype(str)))
        train = replace(Outputs(features, features[:, :0]), labels=labels)
        rows, sentences = rows_to_map(study), study.sentences()
        mapped = self.network.features([sentences[at] for at in rows], stretch(progress, 0.9, 1))
        return with_fitted_head(train, table["digest"].to_numpy()), mapped, rows

    def row_features(self, study: Study, progress: Progress) -> Floats:
        return self.network.features(study.sentences(), progress)
