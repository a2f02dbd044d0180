"""Records what laplace-torch makes of a small case: `python -m tools.laplace_reference`.

That package is no dependency of this one. Install it first.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.rows.outputs import Head

REFERENCE = Path(__file__).parents[1] / "tests" / "core" / "detectors" / "laplace_torch.json"


def example() -> tuple[Floats, Floats, Head]:
    """Training features, new features, and a head."""
    random = np.random.RandomState(0)
    head = Head(random.normal(size=(3, 5)), random.normal(size=3))
    return (
        random.normal(size=(60, 5)),
        random.normal(size=(6, 5)) * [[1], [1], [2], [2], [4], [4]],
        head,
    )


def reference() -> dict[str, Any]:
    import torch
    from laplace import Laplace
    from torch.utils.data import DataLoader, TensorDataset

    train, new, head = example()
    # It would give a bias a block of its own, so the bias goes in as one more feature's weight.
    inputs, tested = (torch.tensor(np.column_stack([x, np.ones(len(x))])) for x in (train, new))
    layer = torch.nn.Linear(6, 3, bias=False, dtype=torch.float64)
    layer.weight.data = torch.tensor(np.column_stack([head.weight, head.bias]))
    network = torch.nn.Sequential(torch.nn.Identity(), layer)
    peer = Laplace(network, "classification", "last_layer", "kron")
    peer.fit(DataLoader(TensorDataset(inputs, layer(inputs).argmax(1)), batch_size=len(inputs)))
    peer.optimize_prior_precision(pred_type="glm", method="marglik", n_steps=500)
    torch.manual_seed(0)
    shares = peer.predictive_samples(tested, pred_type="glm", n_samples=400_000).detach()
    expected = torch.special.entr(shares).sum(2).mean(0)
    total = torch.special.entr(shares.mean(0)).sum(1)
    return {
        "prior": peer.prior_precision.item(),
        "covariances": peer._glm_predictive_distribution(tested)[1].tolist(),
        "split": [expected.tolist(), (total - expected).tolist()],
    }


if __name__ == "__main__":
    REFERENCE.write_text(json.dumps(reference()) + "\n")
