"""A scene as URL parameters, and back. Released links depend on every name and format here."""

import base64
import struct
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import urlencode

from ood_core.base.errors import ExplorerError
from ood_core.toy import Cluster, Gap, Painted, Scene

NOTHING = "none"
_POINT = struct.Struct("<hhB")  # x and y in hundredths, and the class


def _text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"


def _write_list(values: Iterable[float | str]) -> str:
    # `~` and `_` are the separators that a URL leaves unescaped.
    return "~".join(map(_text, values)) or NOTHING


def _read_list(text: str) -> list[str]:
    return [] if text == NOTHING else text.split("~")


def _write_records(records: Iterable[Iterable[float | str]]) -> str:
    return _write_list("_".join(map(_text, record)) for record in records)


def _read_clusters(scene: Scene, text: str) -> Scene:
    records = (record.split("_") for record in _read_list(text))
    clusters = (Cluster(name, float(x), float(y), float(spread)) for name, x, y, spread in records)
    return replace(scene, clusters=tuple(sorted(clusters)))


def _read_gaps(text: str) -> tuple[Gap, ...]:
    records = (map(float, record.split("_")) for record in _read_list(text))
    return tuple(Gap(x, y, radius, kept) for x, y, radius, kept in records)


def _write_painted(points: Iterable[Painted]) -> str:
    packed = b"".join(_POINT.pack(round(100 * x), round(100 * y), label) for x, y, label in points)
    return base64.urlsafe_b64encode(packed).decode().rstrip("=") or NOTHING


def _read_painted(text: str) -> tuple[Painted, ...]:
    if text == NOTHING:
        return ()
    packed = base64.b64decode(text + "=" * (-len(text) % 4), altchars="-_", validate=True)
    return tuple(Painted(x / 100, y / 100, label) for x, y, label in _POINT.iter_unpack(packed))


def _read_settings(scene: Scene, text: str) -> Scene:
    for record in _read_list(text):
        which, value = record.rsplit("_", 1)
        key, name = which.split(".")
        scene = scene.with_setting(key, name, float(value))
    return scene


class _Parameter(NamedTuple):
    write: Callable[[Scene], str]
    read: Callable[[Scene, str], Scene]


def _of_training(
    field: str, read: Callable[[str], Any], write: Callable[[Any], str] = _text
) -> _Parameter:
    return _Parameter(
        lambda scene: write(getattr(scene.training, field)),
        lambda scene, text: replace(scene, training=replace(scene.training, **{field: read(text)})),
    )


# In the order of reading: the number of classes bounds the size and the painted labels.
_PARAMETERS = {
    "data": _of_training("shape", str),
    "classes": _of_training("classes", int),
    "size": _of_training("size", int),
    "overlap": _of_training("overlap", float),
    "noise": _of_training("label_noise", float),
    "layers": _of_training("hidden", lambda text: tuple(map(int, _read_list(text))), _write_list),
    "steps": _of_training("steps", int),
    "seed": _of_training("seed", int),
    "gaps": _of_training("gaps", _read_gaps, _write_records),
    "clusters": _Parameter(lambda scene: _write_records(scene.clusters), _read_clusters),
    "settings": _Parameter(
        lambda scene: _write_records((f"{s.key}.{s.name}", s.value) for s in scene.settings),
        _read_settings,
    ),
    "members": _Parameter(
        lambda scene: _write_list(scene.ensemble.members),
        lambda scene, text: scene.with_ensemble(members=_read_list(text)),
    ),
    "rule": _Parameter(
        lambda scene: scene.ensemble.rule, lambda scene, text: scene.with_ensemble(rule=text)
    ),
    "c": _Parameter(
        lambda scene: _text(scene.c), lambda scene, text: replace(scene, c=float(text))
    ),
    "paint": _of_training("painted", _read_painted, _write_painted),
}
NAMES = tuple(_PARAMETERS)
PAPER = Scene()
PAPER_ALPHA, HIGHEST_ALPHA = 0.05, 0.5


def to_parameters(scene: Scene) -> dict[str, str]:
    """Only what differs from the paper's scene. Painted points are kept to a hundredth."""
    written = {name: each.write(scene) for name, each in _PARAMETERS.items()}
    return {name: text for name, text in written.items() if text != _PARAMETERS[name].write(PAPER)}


def from_parameters(parameters: Mapping[str, str]) -> tuple[Scene, list[str]]:
    """The scene, and the names of the parameters that made no sense and kept their default."""
    scene, mangled = PAPER, []
    for name, parameter in _PARAMETERS.items():
        if name in parameters:
            try:
                scene = parameter.read(scene, parameters[name])
            except (ExplorerError, ValueError, OverflowError, struct.error):
                mangled.append(name)
    return scene, mangled


def scene_link(scene: Scene, **more: str) -> str:
    """A relative link that opens the scene in the playground."""
    query = urlencode(to_parameters(scene) | more)
    return f"moons?{query}" if query else "moons"
