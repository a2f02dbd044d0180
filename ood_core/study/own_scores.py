"""A score of the user's own: what it must be, and how a finished study gains one."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ood_core.base.arrays import Scores
from ood_core.base.errors import ExplorerError
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.indicators import INDICATORS, Family, Uncertainty
from ood_core.detectors.indicators.bank import LARGEST_SCORE
from ood_core.detectors.indicators.info import GIVEN, IndicatorInfo
from ood_core.judging.judge import MODES, SELF_CHOOSING
from ood_core.study import storage, view_part
from ood_core.study.amending import amending
from ood_core.study.layout_jobs import resuming_layouts
from ood_core.study.stored import StoredStudy
from ood_core.study.tuning import fitted, merged

LONGEST_NAME = 40
_KINDS = {name.casefold(): kind for kind in Uncertainty for name in (kind, kind.short)}


def own_key(name: str) -> str:
    """`My score` has the key `my_score`."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][\w .-]*", name, re.ASCII):
        raise ExplorerError(
            f"A score cannot be called {name!r}: use the letters a to z, digits and underscores."
        )
    if len(key := re.sub(r"[ .-]+", "_", name.strip().lower())) > LONGEST_NAME:
        raise ExplorerError(f"{name} is too long a name: use {LONGEST_NAME} characters or fewer.")
    if re.sub(r"_stage\d+$", "", key) in (*INDICATORS, *COMBINATIONS, *MODES, *SELF_CHOOSING):
        raise ExplorerError(f"{key} is the name of one of our detectors: call yours my_{key}.")
    return key


def own_kind(kind: str) -> Uncertainty:
    if str(kind).casefold() not in _KINDS:
        raise ExplorerError(f"{kind!r} is no kind of uncertainty: give epistemic or aleatoric.")
    return _KINDS[str(kind).casefold()]


def given_info(name: str, kind: str) -> IndicatorInfo:
    return IndicatorInfo(base=GIVEN, title=name, uncertainty=own_kind(kind), family=Family.OTHER)


def own_values(values: Any, rows: int, whose: str) -> Scores:
    """Rounded as a study stores them. `whose` begins a message."""
    try:
        plain = values.detach().cpu().double() if hasattr(values, "detach") else values
        scores = np.asarray(plain.numpy() if hasattr(plain, "numpy") else plain, np.float64)
    except (TypeError, ValueError) as error:
        raise ExplorerError(f"{whose} is not all numbers: give one for every row.") from error
    if scores.shape not in ((rows,), (rows, 1)):
        raise ExplorerError(
            f"{whose} has the shape {scores.shape}, and there are {rows:,} rows: give one number "
            "for each, in their order."
        )
    if len(gaps := np.flatnonzero(np.isnan(scores))):
        raise ExplorerError(
            f"{whose} has no number in {len(gaps):,} of its {rows:,} rows, the first being row "
            f"{gaps[0] + 1:,}: give one for every row."
        )
    return np.clip(scores.ravel(), -LARGEST_SCORE, LARGEST_SCORE).astype(np.float32)


def write_with_score(
    study: StoredStudy, out: Path, key: str, info: IndicatorInfo, scores: Scores
) -> None:
    infos = study.manifest.indicators | {key: info}
    manifest = study.manifest.model_copy(update={"indicators": infos})
    rows = study.rows.assign(**{view_part.SCORE + key: scores})
    changed = [each for each in COMBINATIONS.values() if key in each.members(infos)]
    # FGSM rows are not kept, so their fits stay.
    fits = merged(study.fits, fitted(manifest, rows, changed))
    with resuming_layouts(study, out), amending(study, out, manifest, fits) as parts:
        storage.write_table(parts["view"] / "rows.parquet", rows)
