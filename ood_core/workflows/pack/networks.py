"""Each kind of input's way into a pack, and some test rows to check it on."""

import io
from dataclasses import replace
from functools import singledispatch
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from ood_core.base.arrays import Integers
from ood_core.base.errors import ExplorerError
from ood_core.inputs import packed
from ood_core.inputs.kind import Carried, Extractor
from ood_core.inputs.models.onnx_networks import Tokenizing
from ood_core.inputs.models.spec import ModelSpec
from ood_core.inputs.pictures.files import opened
from ood_core.inputs.pictures.kind import PictureExtractor
from ood_core.inputs.pictures.resizing import matching_resizing
from ood_core.inputs.tables.kind import TableExtractor, unscaled
from ood_core.inputs.text.kind import SentenceExtractor
from ood_core.inputs.torch_models.kind import OwnModelExtractor
from ood_core.inputs.torch_models.tensor_form import TensorForm
from ood_core.shipped.kinds import MoonsExtractor, set_pictures
from ood_core.study.scoring_part import read_row_features
from ood_core.study.study import Study
from ood_core.study.view_part import read_thumbnails
from ood_core.workflows.pack.contents import Contents

MADE_UP = 64  # rows, where the study's own inputs are not at hand


def _bare(reference: str) -> str:
    """A model's name, without the folders that it was in."""
    path = PureWindowsPath(reference)  # whose rules read both kinds of slash
    return path.name if path.root or ".py:" in reference else reference


@singledispatch
def carried(extractor: Extractor, contents: Contents, rows: Integers) -> Carried:
    """`rows` are the study's test rows to check the pack on."""
    raise ExplorerError("This study's kind of input cannot be packed: score with the study.")


@carried.register
def _table(extractor: TableExtractor, contents: Contents, rows: Integers) -> Carried:
    study, shape, head = contents.study, extractor.shape, contents.bank.train.head
    features = read_row_features(study.part("scoring"))[rows]
    # A study keeps no logits, so those of a table that had its own are made up to fit.
    sure = study.rows["confidence"].to_numpy(np.float64)[rows, None].clip(1e-6, 1 - 1e-6)
    winners = np.arange(len(study.classes)) == study.predicted[rows, None]
    shares = np.where(winners, sure, (1 - sure) / (len(study.classes) - 1))
    logits = head(features) if head else np.log(shares)
    features = unscaled(features, shape.scale, slice(None))
    trial = pd.DataFrame(features, columns=list(shape.features) or None)
    if not shape.features:
        trial = pd.DataFrame({shape.feature_list or "features": list(features)})
    if shape.logits:
        trial = trial.join(pd.DataFrame(logits, columns=[f"logit_{key}" for key in shape.logits]))
    takes = f"tables of {shape.width:,} features" + " and logits" * bool(shape.logits)
    return Carried(extractor.key, shape, takes, trial)


@carried.register
def _points(extractor: MoonsExtractor, contents: Contents, rows: Integers) -> Carried:
    from ood_core.inputs.models import onnx_export
    from ood_core.toy.network import Network

    assert isinstance(extractor.network, Network)
    trial = pd.DataFrame(contents.study.layout("input").xy[rows], columns=["x", "y"])
    files = {packed.NETWORK: onnx_export.of_points(extractor.network)}
    shape, takes = extractor.points.shape, "tables of x and y"
    return Carried(packed.PackedPoints.key, shape, takes, trial, model="moons", files=files)


@carried.register
def _sentences(extractor: SentenceExtractor, contents: Contents, rows: Integers) -> Carried:
    from ood_core.inputs.models import onnx_export
    from ood_core.inputs.text.network import TextNetwork

    network, name = extractor.network, _bare(extractor.record.spec.model)
    assert isinstance(network, TextNetwork)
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
    own = {"spec": ModelSpec(model=name), "tokenizing": tokenizing}
    record = packed.PackedTextRecord.model_validate(dict(extractor.record) | own)
    files = {
        packed.NETWORK: onnx_export.of_sentences(network),
        packed.TOKENIZER: network.tokenizer.backend_tokenizer.to_str().encode(),
    }
    trial = [contents.study.sentence(row) for row in rows]
    return Carried(packed.PackedSentences.key, record, "sentences", trial, model=name, files=files)


def _test_pictures(study: Study, rows: Integers) -> list[Any]:
    table, small = study.rows.iloc[rows], read_thumbnails(study.part("view"))
    pictures: list[Any] = [Path(it) for it in table["picture"] if it and Path(it).is_file()]
    pictures += [Image.open(io.BytesIO(small[it])) for it in table["digest"] if it in small]
    for number, info in enumerate(study.manifest.sets):
        if info.image_set and (own := study.set_numbers[rows] == number).any():
            pictures += list(set_pictures(table[own], info.image_set)[0])
    return pictures


def _made_up_tensors(form: TensorForm) -> Any:
    channels = np.random.default_rng(0).random((MADE_UP, *form.pixel_shape))
    pixels = form.low + channels * np.subtract(form.high, form.low)
    values = np.moveaxis((pixels - form.mean) / form.std if form.normalised else pixels, 3, 1)
    values = values.reshape(-1, *form.shape).astype(np.float32)
    values = values.round().astype(np.int64) if form.whole_numbers else values
    if form.others:
        return {form.key: values} | {each.name: each.probe(MADE_UP) for each in form.others}
    return pd.DataFrame(values, columns=list(form.columns)) if form.columns else values


@carried.register
def _pixels(extractor: PictureExtractor, contents: Contents, rows: Integers) -> Carried:
    from ood_core.inputs.models import onnx_export

    study, tried = contents.study, "test rows"
    record = packed.PixelsRecord(
        resizing=None, pixel_range=extractor.pixel_range, eight_bit=extractor.eight_bit
    )
    name, takes_pictures = study.manifest.provenance.get("recipe"), True
    if isinstance(extractor, OwnModelExtractor):
        network, name = extractor.network, _bare(extractor.record.spec.model)
        takes_pictures = network.preprocessing.takes_pictures
        own = {"form": network.form, "columns": extractor.record.columns}
        record = record.model_copy(update=own | {"built_from_tensors": bool(network.spec.tensors)})
    if takes_pictures:
        if not (trial := _test_pictures(study, rows)):
            noise = np.random.default_rng(0).integers(256, size=(MADE_UP, 32, 32, 3), dtype="u1")
            trial, tried = list(noise), "made-up pictures, since the study's own are not here"
        form, prepare = record.form, extractor.prepare
        if form and record.built_from_tensors:  # a thumbnail may be smaller than what is taken
            size = form.pixel_shape[1::-1]
            trial = [it if isinstance(it, Path) else opened(it).resize(size) for it in trial]
        if isinstance(extractor, OwnModelExtractor):  # unchecked, since it is tried on other sizes
            prepare = replace(extractor.network.preprocessing, shape=None)
        example = opened(trial[0], extractor.pixel_range)
        resizing = (form and form.resizing) or matching_resizing(prepare, example)
        if resizing is None:
            raise ExplorerError(
                "This study's transform does more than resize, crop and normalise, and a pack "
                "holds no code: move the rest into the model, or score with the study."
            )
        record, shape = record.model_copy(update={"resizing": resizing}), resizing.shape
    else:
        assert record.form
        trial, shape = _made_up_tensors(record.form), record.form.probe().shape
        tried = "made-up rows, since a study keeps no tensors"
    files = {packed.NETWORK: onnx_export.of_pixels(extractor.model, shape, contents.stages)}
    takes = "pictures" + " and tensors" * bool(record.form) if takes_pictures else "tensors"
    return Carried(packed.PackedPixels.key, record, takes, trial, tried, name, files)
