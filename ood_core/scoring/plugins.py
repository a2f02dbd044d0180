"""Finds users' own indicators, and runs them among ours. No upload ever gets here."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from typing import Any, Self

import numpy as np

from ood_core.base.arrays import Array, Scores
from ood_core.base.errors import ExplorerError, warn
from ood_core.detectors.indicators.base import Facts, Family, Indicator
from ood_core.detectors.indicators.info import PLUGIN
from ood_core.inputs.models.spec import anchored_reference
from ood_core.inputs.models.trusted_code import NOT_YOURS, is_trusted, trust
from ood_core.inputs.models.user_code import blaming, named_object
from ood_core.rows.outputs import Need, Outputs
from ood_core.study.own_scores import own_key, own_kind, own_values
from ood_core.study.study import Study

log = logging.getLogger(__name__)
ENTRY_POINTS = "ood_explorer.indicators"
PROBED_ROWS = 32
_LEARNT = "learnt/"


def _shown(rows: Outputs, labelled: bool = False) -> Outputs:
    labels = rows.labels if labelled else np.empty(0, int)
    views: list[Any] = [array.view() for array in (rows.features, rows.logits, labels)]
    for view in views:
        view.flags.writeable = False  # the other indicators read them next
    return Outputs(*views)


def _is_plain(value: object) -> bool:
    if type(value) is np.ndarray:
        return not value.dtype.hasobject
    return isinstance(value, np.number | np.bool_) or type(value) in (int, float, bool, str)


@dataclass
class Plugin(Indicator):
    """Runs a user's indicator, and stores what it learns.

    Arrays and numbers that it learns are stored. Anything else would take a pickle, so then it is
    fitted again when restored. Either way it must give a few training rows their old scores.
    """

    reference: str  # where its class is

    @classmethod
    def of(cls, named: Any) -> "Plugin":
        """From a class, or from `file.py:Class` or `package.module:Class`."""
        is_class = isinstance(named, type)
        where = f"{named.__module__}:{named.__name__}" if is_class else str(named)
        self = cls(anchored_reference(where))
        self._kind = kind = named if is_class else named_object(self.reference)
        if not (isinstance(kind, type) and issubclass(kind, Indicator) and hasattr(kind, "key")):
            raise ExplorerError(
                f"{where} is no indicator: give a subclass of ood_core.Indicator that has a key."
            )
        words: dict[str, Any] = dict.fromkeys(("idea", "formula", "reason", "fails", "source"), "")
        vars(self)["facts"] = Facts(
            key=own_key(kind.key),
            title=str(kind.title or kind.key),
            uncertainty=own_kind(kind.kind),
            family=Family.OTHER,
            needs={Need.FEATURES},
            **words,
        )
        self.key, self.title = self.facts.key, self.facts.title
        return self

    def __post_init__(self) -> None:
        self._kind: Any = None
        self._state: dict[str, Array] = {}

    def _running(self) -> AbstractContextManager[None]:
        return blaming(f"The plugin {self.facts.key} failed", "put that right")

    def _fit_afresh(self, train: Outputs) -> None:
        with self._running():
            self._own = self._kind()
            self._own.fit(_shown(train, labelled=True))

    def fit(self, train: Outputs) -> Self:
        self._fit_afresh(train)
        learnt = {name: value for name, value in vars(self._own).items() if value is not None}
        if all(map(_is_plain, learnt.values())):
            state = {_LEARNT + name: np.asarray(value) for name, value in learnt.items()}
        else:
            state = {"logits": train.logits}
        probe = Outputs(train.features[:PROBED_ROWS], train.logits[:PROBED_ROWS])
        state |= {"probe_logits": probe.logits, "probe_scores": self.score(probe)}
        return self.restore(state, train)  # so that what would fail on new rows fails now

    def state(self) -> dict[str, Array]:
        return self._state

    def restore(self, state: Mapping[str, Array], train: Outputs) -> Self:
        self._state = dict(state)
        if "logits" in state:
            self._fit_afresh(replace(train, logits=state["logits"]))
        else:
            with self._running():
                self._own = self._kind()
            for name, array in state.items():
                if name.startswith(_LEARNT):
                    value = array if array.ndim else array.item()
                    vars(self._own)[name.removeprefix(_LEARNT)] = value
        before = state["probe_scores"]
        half = slice(len(before) // 2)
        now = self.score(Outputs(train.features[half], state["probe_logits"][half]))
        if not np.allclose(now, before[half], rtol=1e-4, atol=1e-2 * before.std(dtype=float)):
            raise ExplorerError(
                f"The plugin {self.facts.key} does not give the same rows the same scores again: "
                "seed whatever is random, score each row on its own, and build again after any "
                "change to its code."
            )
        return self

    def score(self, rows: Outputs) -> Scores:
        with self._running():
            scores = self._own.score(_shown(rows))
        return own_values(scores, len(rows), f"The score of the plugin {self.facts.key}")

    @property
    def base(self) -> str:
        return PLUGIN


def named_plugins(named: Any) -> dict[str, Plugin]:
    """From one class or reference, several, or None."""
    plugins: dict[str, Plugin] = {}
    for plugin in map(
        Plugin.of, named if isinstance(named, list | tuple) else filter(None, [named])
    ):
        if plugins.setdefault(plugin.facts.key, plugin) != plugin:
            raise ExplorerError(f"Two plugins have the key {plugin.facts.key}: rename one.")
    return plugins


def installed_plugins() -> dict[str, Plugin]:
    """One package's fault does not stop every build."""
    plugins: dict[str, Plugin] = {}
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            plugins |= named_plugins(f"{entry.module}:{entry.attr}")
        except ExplorerError as error:
            warn(log, f"The installed plugin {entry.name} is left out. {error.template}")
    return plugins


def restored_plugins(
    study: Study,
    states: Mapping[str, Mapping[str, Array]],
    train: Outputs,
    moved: Any,
) -> tuple[list[Plugin], dict[str, str]]:
    """A study's plugins that can run here, and why each of the others cannot."""
    named, indicators, faults = named_plugins(moved), [], {}
    own = {key: info for key, info in study.manifest.indicators.items() if info.base == PLUGIN}
    if strange := [key for key in named if key not in own]:
        raise ExplorerError(
            f"This study was built without the plugin {strange[0]}: build it again with ⟦plugin⟧."
        )
    for key, info in own.items():
        try:
            reference = str(info.settings.get("reference"))
            if key not in named and not is_trusted(study, reference):
                raise ExplorerError(f"This study names the code {reference!a}, {NOT_YOURS}.")
            plugin = named.get(key) or Plugin.of(reference)
            if plugin.facts.key != key:
                raise ExplorerError(f"Its key has become {plugin.facts.key}: change it back.")
            indicators.append(plugin.restore(states[key], train))
            if key in named and plugin.reference == reference:
                trust(study, reference)
        except ExplorerError as error:
            if key in named:
                raise
            faults[key] = error.template
    return indicators, faults
