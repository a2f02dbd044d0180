"""A recipe's pictures and its network: trained, found and loaded."""

from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from ood_core.base.arrays import Integers
from ood_core.base.atomic import replacing
from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent
from ood_core.inputs.pictures.networks.torch_model import TorchModel
from ood_core.rows.public_sets import ImageSet, load_image_set
from ood_core.rows.roles import digest_rows
from ood_core.shipped.networks import NETWORKS, TUNED_NETWORKS, Dinov2, StagedNetwork
from ood_core.shipped.recipes import Recipe, Source
from ood_core.shipped.training import train_network


def load_source(source: Source, rows: int | None = None) -> tuple[ImageSet, Integers]:
    """The source's pictures, and their positions in the image set. `rows` takes a sample."""
    whole = load_image_set(source.image_set)
    names = source.classes or whole.class_names
    numbers = np.array([names.index(name) if name in names else -1 for name in whole.class_names])
    chosen = np.flatnonzero(numbers[whole.labels] >= 0)
    if source.span:
        chosen = chosen[slice(*source.span)]
    if source.rows:
        # The highest digests: the same in any order of the file, and test rows of the whole set.
        chosen = np.sort(chosen[np.argsort(digest_rows(whole.images[chosen]))[-source.rows :]])
    if rows:
        chosen = np.sort(np.random.default_rng(0).permutation(chosen)[:rows])
    return ImageSet(whole.images[chosen], numbers[whole.labels[chosen]], names), chosen


def _network(recipe: Recipe, channels: int, classes: int, to_train: bool) -> StagedNetwork:
    if recipe.pretrained:
        return TUNED_NETWORKS[recipe.network](classes, to_train)
    return NETWORKS[recipe.network](channels, classes)


def train_recipe(
    recipe: Recipe, weights: Path, rows: int | None = None, progress: Progress = silent
) -> None:
    """Train the recipe's network, or carry on from an interrupted run, and write `weights`."""
    assert recipe.schedule
    pictures, _ = load_source(recipe.dataset.train, rows)
    shape = pictures.images.shape[3], len(pictures.class_names)
    torch.manual_seed(recipe.schedule.seed)
    network = _network(recipe, *shape, to_train=True)
    checkpoint = weights.with_suffix(".checkpoint")
    train_network(network, pictures.images, pictures.labels, recipe.schedule, checkpoint, progress)
    state = {name: each.cpu().contiguous() for name, each in network.state_dict().items()}
    with replacing(weights) as partial:
        partial.write_bytes(save(state))
    checkpoint.unlink()


@torch.inference_mode(False)
def load_model(recipe: Recipe, weights: Path | None, channels: int, classes: int) -> TorchModel:
    """A frozen backbone has no `weights` of ours."""
    if weights is None:
        backbone = Dinov2()
        return TorchModel(backbone, None, list(backbone.stages), tap=backbone.tap)
    network = _network(recipe, channels, classes, to_train=False)
    try:
        network.load_state_dict(load_file(weights))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise ExplorerError(
            f"{weights} does not hold weights for {recipe.name}: "
            f"give a file that ⟦run=train {recipe.name}⟧ wrote."
        ) from error
    network.to(memory_format=torch.channels_last)
    *earlier, last = network.stages
    if any(isinstance(layer, torch.nn.Linear) for layer in last.modules()):  # it has no positions
        return TorchModel(network, network.head, earlier)
    return TorchModel(network, network.head, [*earlier, last], ends_in_features=True)
