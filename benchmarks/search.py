"""The nearest neighbours of as many rows, against one matrix product.

The 50 nearest of 50,000 rows of 256 features, for 20,000 queries, with the index's making and
the ranked distances included. The baseline is the float32 matrix product alone, 1,000 queries at a
time, into memory that is set aside beforehand. Medians of five rounds.
"""

import numpy as np

from benchmarks.features import FeatureSource
from benchmarks.measuring import Result, Settings, as_long
from ood_core.base.neighbours import NeighbourIndex
from ood_core.rows.outputs import NEIGHBOURS


def measure(settings: Settings) -> list[Result]:
    source = FeatureSource(256)
    train, queries = source.inside(50_000).features, source.scored(settings.rows(20_000)).features
    product = np.ones((1000, len(train)), np.float32)

    def multiply() -> None:
        for start in range(0, len(queries), len(product)):
            block = queries[start : start + len(product)]
            np.matmul(block, train.T, out=product[: len(block)])

    ours, baseline = settings.race(
        lambda: NeighbourIndex(train).exact(queries, NEIGHBOURS), multiply
    )
    return [as_long("exact search, against its matrix product", ours, baseline, at_most=1.3)]
