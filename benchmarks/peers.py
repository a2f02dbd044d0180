"""Our indicators on as many rows, against pytorch-ood 0.4.0.

The indicators that pytorch-ood 0.4.0 also has, with the same settings, each fitted on 50,000
rows of 256 float32 features and run on 20,000. Ours compute in float64 and theirs in float32. ODIN
is its temperature alone, since features give no model to nudge. Medians of three rounds, or of a
hundred for those that read only the logits.
"""

from collections.abc import Callable
from dataclasses import replace

import torch
from pytorch_ood import detector
from torch import Tensor
from torch.nn.functional import linear, normalize

from benchmarks.features import FeatureSource
from benchmarks.measuring import Result, Settings, quicker
from ood_core.detectors.indicators import INDICATORS
from ood_core.rows.outputs import Need, Outputs

Peer = Callable[[Outputs, Outputs], Tensor]
tensor = torch.from_numpy


def _head(train: Outputs) -> tuple[Tensor, Tensor]:
    assert train.head is not None
    dtype = train.features.dtype
    return tensor(train.head.weight.astype(dtype)), tensor(train.head.bias.astype(dtype))


def _on_logits(made: detector.MaxSoftmax) -> Peer:
    return lambda train, rows: made.predict_logits(tensor(rows.logits))


def _on_features(
    make: Callable[[Outputs], detector.Mahalanobis],
    view: Callable[[Tensor], Tensor] = Tensor.detach,
) -> Peer:
    def run(train: Outputs, rows: Outputs) -> Tensor:
        fitted = make(train).fit_features(view(tensor(train.features)), tensor(train.labels))
        scores: Tensor = fitted.predict_features(view(tensor(rows.features)))
        return scores

    return run


def _react(train: Outputs, rows: Outputs) -> Tensor:
    react = detector.ReAct(None, lambda features: linear(features, *_head(train)))
    react.fit_feature_maps(tensor(train.features), tensor(train.labels))
    scores: Tensor = react.predict_feature_maps(tensor(rows.features))
    return scores


def _ash(train: Outputs, rows: Outputs) -> Tensor:
    ash = detector.ASH(None, lambda maps: linear(maps.flatten(1), *_head(train)))
    scores: Tensor = ash.predict_feature_maps(tensor(rows.features)[..., None, None])
    return scores


PEERS: dict[str, Peer] = {
    "mahalanobis": _on_features(lambda _: detector.Mahalanobis(None)),
    "mahalanobis_unit": _on_features(lambda _: detector.Mahalanobis(None), normalize),
    "relative_mahalanobis": _on_features(lambda _: detector.RMD(None)),
    "knn": _on_features(lambda _: detector.KNN(None, k=50)),
    "vim": _on_features(
        lambda train: detector.ViM(None, train.features.shape[1] // 2, *_head(train))
    ),
    "react": _react,
    "ash": _ash,
    "sbp": _on_logits(detector.MaxSoftmax(None)),
    "odin": _on_logits(detector.MaxSoftmax(None, t=10)),  # all of ODIN that needs no model
    "entropy": _on_logits(detector.Entropy(None)),
    "energy": _on_logits(detector.EnergyBased(None)),
    "max_logit": _on_logits(detector.MaxLogit(None)),
    "gen": _on_logits(detector.GEN(None)),
}


def measure(settings: Settings) -> list[Result]:
    source = FeatureSource(256)
    train, rows = source.inside(settings.rows(50_000)), source.scored(settings.rows(20_000))

    def race(key: str) -> list[float]:
        kind = INDICATORS[key]
        return settings.race(
            # Copies, which have forgotten the last round's search.
            lambda: kind().fit(replace(train)).score(replace(rows)),
            lambda: PEERS[key](train, rows),
            rounds=3 if Need.FEATURES in kind.facts.needs else 100,
        )

    times = {key: race(key) for key in PEERS}
    ours, theirs = map(sum, zip(*times.values(), strict=True))
    closest = min(times, key=lambda key: times[key][1] / times[key][0])
    return [
        quicker(f"all {len(times)} that pytorch-ood has", ours, theirs, at_least=2),
        quicker(f"the least lead, `{closest}`", *times[closest], at_least=1),
    ]
