"""Finds the kinds of input, and which of them a build or a study is of."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ood_core.base.errors import ExplorerError
from ood_core.inputs.kind import Extractor
from ood_core.inputs.models.trusted_code import check_code
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.sources import Sources
from ood_core.packs.pack import Pack
from ood_core.study.study import Study


@cache
def _modules() -> list[str]:
    """Each `kind.py` is imported, so it must leave torch and the like until they are used.

    Tables come first, since the other kinds import them anyway.
    """
    folders = sorted(path.parent.name for path in Path(__file__).parent.glob("*/kind.py"))
    kinds = (f"ood_core.inputs.{name}.kind" for name in folders)
    return ["ood_core.inputs.tables.estimated", *kinds, "ood_core.shipped.kinds"]


def _descendants(base: Any) -> Iterator[type[Extractor]]:
    for kind in base.__subclasses__():
        yield from (kind, *_descendants(kind))


def _kinds() -> list[type[Extractor]]:
    for module in _modules():
        import_module(module)
    kinds = dict.fromkeys(kind for kind in _descendants(Extractor) if hasattr(kind, "key"))
    return sorted(kinds, key=lambda kind: (-kind.precedence, kind.key))


def kind_for(sources: Sources, options: BuildOptions) -> type[Extractor]:
    allowed = (kind for kind in _kinds() if kind.safe_for_uploads or not options.uploaded)
    return next(kind for kind in allowed if kind.accepts(sources, options))


def kind_of(study: Study) -> type[Extractor] | None:
    return next((kind for kind in _kinds() if kind.made(study)), None)


def takes_pictures(study: Study) -> bool:
    """Whether the study names a model that may be run. An upload's is never followed."""
    from ood_core.inputs.pictures.extractor import PictureExtractor

    kind = kind_of(study) or Extractor
    return study.trusted and issubclass(kind, PictureExtractor) and kind.has_parts(study)


def is_table(study: Study) -> bool:
    return (kind_of(study) or Extractor).is_table


def has_parts(study: Study) -> bool:
    return (kind_of(study) or Extractor).has_parts(study)


def live_objects(study: Study) -> list[str]:
    """The keywords that `Scorer` needs for pictures, if the study was built from live objects."""
    return (kind_of(study) or Extractor).lacks(study)


def names_strange_code(study: Study) -> bool:
    """Whether `Scorer` would refuse its model, as code that this user has not named."""
    try:
        for key in study.manifest.provenance:
            check_code(study, key, {})
    except ExplorerError:
        return True
    return False


def takes_sentences(study: Study) -> bool:
    from ood_core.inputs.text.kind import SentenceExtractor

    return study.trusted and issubclass(kind_of(study) or Extractor, SentenceExtractor)


def example_source(study: Study) -> str:
    return (kind_of(study) or Extractor).example_source


def _from_pack(pack: Pack) -> Extractor:
    for module in _modules():  # no further than its own, so that it starts quickly
        import_module(module)
        for kind in _descendants(Extractor):
            if vars(kind).get("pack_key") in pack.manifest.provenance:
                special = (it for it in kind.__subclasses__() if it.made(pack))
                return next(special, kind).from_pack(pack)
    raise ExplorerError(
        f"{pack.folder.name} holds a kind of input that this version cannot read: "
        "upgrade OOD Explorer, or pack its study again."
    )


def restore_extractor(study: Study | Pack, moved: Mapping[str, Any]) -> Extractor:
    if isinstance(study, Pack):
        extractor = _from_pack(study)
        return extractor.given(moved["model"], study.folder.name) if moved else extractor
    kind = kind_of(study)
    if not (study.trusted or (kind and kind.safe_for_uploads)):
        raise ExplorerError(
            "An uploaded study's model is never run: open it with ⟦run=serve STUDY⟧."
        )
    if kind is None:
        raise ExplorerError(
            f"{study.name} does not record how its rows were read: make it with ⟦run=build⟧."
        )
    if moved.keys() - kind.movable:
        raise ExplorerError(f"{study.name} has no model of yours: drop ⟦model⟧ and ⟦weights⟧.")
    if not kind.safe_for_uploads:
        check_code(study, kind.key, moved)
    return kind.restore(study, moved)
