"""Damages a study's pictures, and makes any one of them again, so that none need be stored."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from ood_core.base.arrays import Integers
from ood_core.base.errors import ExplorerError
from ood_core.inputs.damage import Damage, Damaging, Seed, seed_of
from ood_core.inputs.pictures.distortions import DISTORTIONS, distorted
from ood_core.inputs.pictures.files import About, Album, Look, PictureReader, Prepare, opened
from ood_core.inputs.pictures.lookup import picture
from ood_core.inputs.pictures.pixels import thumbnail
from ood_core.study.study import Study

SPARE_PIXELS = 128  # beyond the network's, so that its own resizing and cropping lose nothing
MOST_PIXELS = 2**28  # in memory at once; of pictures so large, the sample is smaller
ALIKE = 0.05  # of the inputs' range


def _shrunk(original: Image.Image, side: int) -> Image.Image:
    """To that shorter side, or not at all if it is 0."""
    if not 0 < side < min(original.size):
        return original
    width, height = (round(each * side / min(original.size)) for each in original.size)
    return original.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)


def _working_side(prepare: Prepare, input_side: int) -> int:
    """A photograph takes longer to damage than to classify. 0 if the network minds its size."""
    side = input_side + min(input_side, SPARE_PIXELS)
    blotches = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    large = Image.fromarray(blotches).resize((2 * side, 2 * side), Image.Resampling.BICUBIC)
    with suppress(ExplorerError):
        whole, small = (prepare(it).astype(float) for it in (large, _shrunk(large, side)))
        if whole.shape == small.shape and np.abs(whole - small).mean() <= ALIKE * np.ptp(whole):
            return side
    return 0


def _damaged(
    key: str, input_side: int, original: Image.Image, strength: int, seed: Seed
) -> Image.Image:
    return distorted(original, {key: DISTORTIONS[key].strengths[strength - 1]}, input_side, seed)


class PictureDamaging(Damaging):
    """A row is an RGB picture."""

    def __init__(
        self,
        study: Study,
        rows: Integers,
        prepare: Prepare,
        input_side: int,
        as_source: Callable[[Sequence[Image.Image]], Any],
    ) -> None:
        self._input_side, self._as_source = input_side, as_source
        self._side = _working_side(prepare, input_side)
        found, absent, pixels = dict[int, Image.Image](), 0, 0
        for row in rows:
            if pixels > MOST_PIXELS:
                break
            if original := picture(study, row):
                found[row] = _shrunk(original.convert("RGB"), self._side)
                pixels += found[row].width * found[row].height
            absent += original is None
        if absent >= len(found):
            public = study.manifest.sets[0].image_set
            fix = f"run ⟦run=download {public}⟧" if public else "put them back, or build it again"
            raise ExplorerError(f"The test pictures of {study.name} are not here: {fix}.")
        self.rows, self.originals = np.array([*found]), [*found.values()]
        self.kinds = [
            Damage(
                key,
                each.title,
                each.meaning,
                [f"{amount}{each.unit}" for amount in each.strengths],
                partial(_damaged, key, input_side),
            )
            for key, each in DISTORTIONS.items()
        ]

    def source(self, damaged: Sequence[Image.Image]) -> Any:
        """Pictures that were made here need no checking, no digests and no measures."""
        if not isinstance(source := self._as_source(damaged), list):
            return source
        blank, looks = np.full(len(source), "", object), [Look(0)] * len(source)
        return Album(PictureReader(opening="stored"), source, looks, About(blank, blank))

    def handed(self, original: Image.Image) -> Image.Image:
        return original.copy()

    def taken(self, made: Any) -> Image.Image:
        is_array = isinstance(made, np.ndarray) and made.dtype == np.uint8 and made.ndim in (2, 3)
        if not (is_array or isinstance(made, Image.Image)):
            raise ValueError("a PIL picture, or a uint8 array of H x W x C")
        return opened(made)

    def kept(self, damaged: Sequence[Image.Image], is_own: bool) -> dict[str, Any]:
        small = [thumbnail(np.asarray(each)) for each in damaged] if is_own else b""
        return {"thumbnail": small, "side": self._side, "input_side": self._input_side}


def damaged_picture(study: Study, row: int) -> Image.Image | None:
    """None unless the study is of pictures, and the original is at hand."""
    if not (study.trusted and (damaged := study.damaged) and "thumbnail" in damaged.table):
        return None
    line, own = damaged.table.iloc[row], int(damaged.originals[row])
    if line["thumbnail"]:
        return opened(line["thumbnail"])
    if (original := picture(study, own)) is None or not line["strength"]:
        return original
    seed = seed_of(study.rows["id"].iat[own], line["kind"])
    original = _shrunk(original.convert("RGB"), line["side"])
    return _damaged(line["kind"], line["input_side"], original, line["strength"], seed)
