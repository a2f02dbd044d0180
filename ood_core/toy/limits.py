"""What a scene may hold. The controls, the URL and `Scene` itself all keep to these."""

from typing import Any, NamedTuple

from ood_core.base.errors import ExplorerError


class Limit(NamedTuple):
    title: str
    low: float
    high: float
    step: float = 1  # of its control; an int if the value must be whole

    @property
    def of_control(self) -> dict[str, Any]:
        """Arguments that keep a slider or a number box to it."""
        return {"min_value": self.low, "max_value": self.high, "step": self.step}

    def check(self, *values: float) -> None:
        whole = isinstance(self.step, int)
        for value in values:
            if not self.low <= value <= self.high or (whole and value != int(value)):
                raise ExplorerError(
                    f"{self.title} must be {'a whole number ' if whole else ''}from "
                    f"{self.low:,g} to {self.high:,g}, not {value:,g}."
                )


CLASSES = Limit("The number of classes", 2, 4)
SIZE = Limit("The number of training points", 2, 5000)
OVERLAP = Limit("Overlap", 0.0, 1.0, 0.01)
LABEL_NOISE = Limit("Label noise", 0.0, 0.5, 0.01)
LAYERS = Limit("The number of hidden layers", 1, 4)
WIDTH = Limit("A layer's width", 1, 64)
STEPS = Limit("The number of training steps", 1, 2000)
SEED = Limit("The seed", 0, 999_999)
PAINTED = Limit("The number of painted points", 0, 500)
GAPS = Limit("The number of gaps", 0, 4)
SHARE = Limit("A share", 0.0, 1.0, 0.01)
POSITION = Limit("A position", -100.0, 100.0, 0.05)
SPREAD = Limit("A cluster's spread", 0.01, 1.0, 0.01)
RADIUS = Limit("A gap's radius", 0.01, 3.0, 0.01)
STRENGTH = Limit("C", 0.0001, 10_000.0, 0.0001)
CLUSTER_NAMES = tuple("ABCDEF")

_NEIGHBOURS = Limit("Neighbours (k)", 1, 50)
SETTINGS: dict[str, dict[str, Limit]] = {
    "pca": {"share": Limit("Share of components kept", 0.05, 0.95, 0.05)},
    "odin": {
        "temperature": Limit("Temperature", 1.0, 1000.0, 1.0),
        "step": Limit("Step", 0.0, 0.5, 0.005),
    },
    "dknn": {"k": _NEIGHBOURS},
    "conformance": {"k": _NEIGHBOURS, "signed": Limit("Signed mean", 0, 1)},
    "knn": {"k": _NEIGHBOURS},
    "vim": {"share": Limit("Share of dimensions kept", 0.05, 0.95, 0.05)},
}
"""The settings of each indicator that a scene may change."""
