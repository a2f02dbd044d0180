"""Runs the `fashion` study's network on its test pictures: clean, spoilt, and of new classes."""

from dataclasses import replace

import numpy as np
from PIL import Image

from ood_core.base.arrays import Array
from ood_core.base.folders import SHIPPED_STUDIES, SHIPPED_WEIGHTS
from ood_core.base.stats.pvalues import p_values
from ood_core.detectors.indicators import INDICATORS
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.inputs.pictures.distortions import distorted
from ood_core.rows.roles import Role
from ood_core.rows.sets import IN_SET
from ood_core.study.study import Study
from ood_core.teaching.experiments import design


def spoilt(image: Array, kind: str, amount: int) -> Array:
    """A grey picture (H, W, 1), as the page *Try a picture* would spoil it."""
    picture = Image.fromarray(image[..., 0]).convert("RGB")
    return np.asarray(distorted(picture, {kind: amount}, len(image)))[..., :1]


def measure_spoilt(count: int = design.TESTED) -> dict[str, Array]:
    """Thresholds come from the study's calibration rows, and all figures from its test rows."""
    from ood_core.shipped.recipe_networks import load_model, load_source
    from ood_core.shipped.recipes import RECIPES

    study, recipe = Study(SHIPPED_STUDIES / design.STUDY), RECIPES[design.STUDY]
    model = load_model(
        recipe, SHIPPED_WEIGHTS / f"{recipe.name}.safetensors", 1, len(study.classes)
    )
    seen, _ = load_source(recipe.dataset.train)
    train = replace(model.outputs(seen.images), labels=seen.labels, stages=())
    bank = IndicatorBank.fit(train, [INDICATORS[key]() for key in design.SCORES])
    images, positions = design.pictures().images, study.rows["position"].to_numpy()
    usual = bank.score(model.outputs(images[positions[study.roles == Role.CALIBRATION]]))

    def run(name: str, shown: Array) -> dict[str, Array]:
        outputs = model.outputs(shown)
        scores = bank.score(outputs)
        p = [p_values(usual[key], scores[key]) for key in design.SCORES]
        made = {
            "logits": outputs.logits.astype(np.float16),
            "flagged": np.less_equal(p, design.ALPHA),
        }
        if name in (design.KNOWN, design.STRANGERS):
            made["scores"] = np.array([scores[key] for key in design.SCORES])
        return {f"{name}.{field}": values for field, values in made.items()}

    random, arrays = np.random.default_rng(0), {}
    for name, sets in ((design.KNOWN, [IN_SET]), (design.STRANGERS, study.ood_sets)):
        rows = random.permutation(np.flatnonzero(study.test_rows(*sets)))[:count]
        arrays[f"{name}.positions"] = positions[rows].astype(np.uint16)
        arrays |= run(name, images[positions[rows]])
    known = images[arrays[f"{design.KNOWN}.positions"]]
    for kind, amounts in design.AMOUNTS.items():
        for amount in amounts[1:]:
            arrays |= run(f"{kind}{amount}", np.array([spoilt(e, kind, amount) for e in known]))
    return arrays
