"""Which of the code that a study names may run: what this user has named for it, here.

Anyone can edit `study.json`, so the record is kept outside the study. It is an empty file, named
by a digest of the code with its arguments, and of the study's first training row.
"""

import hashlib
import logging
from collections.abc import Mapping
from typing import Any

from ood_core.base.errors import ExplorerError
from ood_core.base.folders import state_folder
from ood_core.detectors.indicators.info import PLUGIN
from ood_core.inputs.models.spec import ModelReference, anchored_reference
from ood_core.study import storage
from ood_core.study.manifest import SECOND_OPINION
from ood_core.study.scorable import Scorable
from ood_core.study.study import Study

log = logging.getLogger(__name__)
_OUR_ARGUMENTS = ("revision", "prompt", "base")  # text that is never run
NOT_YOURS = "which is not run, since nothing here says that you built the study"


def _record(study: Scorable, code: str) -> str:
    assert isinstance(study, Study)  # a pack names no code
    # Whatever amends or copies a study keeps that row, so the record lasts.
    first = study.train_rows["digest"].iloc[:1].tolist()
    return hashlib.sha256(ascii([first, code]).encode()).hexdigest()


def is_trusted(study: Scorable, code: str) -> bool:
    return (state_folder() / "trusted-code" / _record(study, code)).exists()


def trust(study: Scorable, code: str) -> None:
    record = state_folder() / "trusted-code" / _record(study, code)
    try:
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()
    except OSError:
        log.warning("%s cannot be written, so %s has to be named each time.", record.parent, code)


def code_of(spec: ModelReference) -> dict[str, str]:
    """By the keyword that names it. A library's network counts if an argument could be a path."""
    others = (value for name, value in spec.arguments.items() if name not in _OUR_ARGUMENTS)
    is_plain = spec.is_named and all(isinstance(each, int | float | None) for each in others)
    arguments = ", ".join(f"{name}={value!r}" for name, value in sorted(spec.arguments.items()))
    model = f"{spec.model} (with {arguments})" if arguments else spec.model
    code = {"model": "" if is_plain else model, "transform": spec.transform}
    return {keyword: each for keyword, each in code.items() if each}


def _specs(study: Scorable, key: str) -> list[ModelReference]:
    record = study.manifest.provenance.get(key)
    if not (isinstance(record, dict) and "spec" in record):
        return []
    with storage.reading(study.folder / storage.MANIFEST):
        # With its paths as they will be loaded, which can make a file's name of a model's.
        return [ModelReference.model_validate(record["spec"]).moved(None, None)]


def trust_new(study: Study, *keys: str) -> None:
    """Trust the models under those keys of its provenance, which the user has just named."""
    for spec in (spec for key in keys for spec in _specs(study, key)):
        for code in code_of(spec).values():
            trust(study, code)


def trust_built(study: Study) -> None:
    trust_new(study, *study.manifest.provenance)
    for info in study.manifest.indicators.values():
        if info.base == PLUGIN:
            trust(study, info.settings["reference"])


def _given(spec: ModelReference, named: Mapping[str, Any]) -> dict[str, Any]:
    """What the user has put in place of its model and transform, with absolute paths."""
    given = dict(named)
    if isinstance(named.get("transform"), str):
        given["transform"] = anchored_reference(named["transform"])
    if isinstance(named.get("model"), str):
        moved = spec.moved(named["model"], None)
        given["model"] = moved.model
        if moved.transform and moved.transform.rpartition(":")[0] == moved.model.rpartition(":")[0]:
            given.setdefault("transform", moved.transform)  # it comes with the model's file
    return given


def check_code(study: Scorable, key: str, named: Mapping[str, Any]) -> None:
    """Refuse what the model under `key` would run, unless it is trusted, or `named` replaces it.

    Code that is named again just as the study has it is trusted from then on.
    """
    for spec in _specs(study, key):
        code, given = code_of(spec), _given(spec, named)
        if wanting := [it for it in code if it not in given and not is_trusted(study, code[it])]:
            shown = " and ".join(ascii(code[keyword]) for keyword in wanting)
            fix = f"if you trust that code, name it again with ⟦{'⟧ and ⟦'.join(wanting)}⟧"
            if key == SECOND_OPINION:
                fix = "make the study here, with ⟦run=improve --second-opinion MODEL⟧"
            raise ExplorerError(f"This study names the code {shown}, {NOT_YOURS}: {fix}.")
        for keyword in code:
            if given.get(keyword) == getattr(spec, keyword):
                trust(study, code[keyword])
