"""Exercises 11 and 12, on the results of lesson 9. Every option is right equally often."""

import numpy as np
from numpy.random import Generator

from ood_core.base.stats.metrics import Reliability, reliability
from ood_core.base.stats.softmax import softmax
from ood_core.judging.verdicts import Verdict
from ood_core.teaching.exercises.posing import Exercise
from ood_core.teaching.experiments.design import AMOUNTS, KNOWN, STRANGERS
from ood_core.teaching.lessons.abstaining import scores
from ood_core.teaching.lessons.shift import AU_KEY, EU_KEY, known, strangers

VERDICTS = tuple(verdict.name.capitalize() for verdict in Verdict)
TEMPERATURES = {"Double the temperature": 2.0, "Leave it": 1.0, "Halve the temperature": 0.5}


def picture_verdict(luck: Generator) -> Exercise:
    wanted, batch = Verdict(int(luck.integers(len(Verdict)))), strangers()
    eu, au = batch.flagged[EU_KEY], batch.flagged[AU_KEY]
    usual, distance = scores(KNOWN, EU_KEY), scores(STRANGERS, EU_KEY)
    lowest, highest = np.quantile(usual, [0.8, 0.985])
    clear = ((distance < lowest) | (distance > highest)) & (
        (batch.confidence < 0.58) | (batch.confidence > 0.95)
    )
    row = int(luck.choice(np.flatnonzero(clear & (eu + 2 * au == wanted))))
    facts = {
        "row": row,
        "name": batch.names[row],
        "distances": np.sqrt(usual),
        "distance": float(np.sqrt(distance[row])),
        "confidences": known().confidence,
        "confidence": float(batch.confidence[row]),
        "further": float(np.mean(usual >= distance[row])),
        "less_sure": float(np.mean(known().confidence <= batch.confidence[row])),
    }
    return Exercise(VERDICTS, VERDICTS[int(eu[row]) + 2 * int(au[row])], facts)


def temperature(luck: Generator) -> Exercise:
    options = tuple(TEMPERATURES)
    wanted = options[luck.integers(len(options))]
    while True:
        kind = str(luck.choice(list(AMOUNTS)))
        batch = known(kind, int(luck.choice(AMOUNTS[kind][2:])))
        start = float(np.exp(luck.uniform(np.log(0.5), np.log(5))))
        tried: dict[str, Reliability] = {
            name: reliability(softmax(batch.logits / (start * times)).max(axis=1), batch.right)
            for name, times in TEMPERATURES.items()
        }
        best, second, _ = sorted(options, key=lambda name: tried[name].ece)
        if best == wanted and tried[best].ece < min(0.04, tried[second].ece - 0.06):
            facts = {
                "batch": batch,
                "rows": luck.choice(len(batch.names), 6, replace=False).tolist(),
                "shown": tried["Leave it"],
                "eces": [each.ece for each in tried.values()],
            }
            return Exercise(options, best, facts)
