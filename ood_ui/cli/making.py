"""The commands that make the paper's studies: pictures, networks and scores."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import ProgressBar
from ood_ui.cli.options import Device, Overwrite
from ood_ui.cli.terminal import say

RecipeName = Annotated[
    str,
    Argument(
        metavar="STUDY",
        help="A shipped study's name, or SET-NETWORK: mnist, cifar10 or svhn, "
        "with lenet5, resnet34, resnet50, densenet or wideresnet.",
    ),
]
Rows = Annotated[int | None, Option(min=100, help="A trial on this many rows of each set.")]


def train(
    study: RecipeName,
    out: Annotated[
        Path | None, Option(help="The .safetensors to write. Default: where rebuild looks first.")
    ] = None,
    epochs: Annotated[int | None, Option(min=1, help="Default: the recipe's.")] = None,
    rows: Rows = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a study's classifier. Run it again to resume after an interruption."""
    from ood_core.base.stats.rates import Rate
    from ood_core.inputs.models.devices import running_on
    from ood_core.shipped.recipes import find_recipe, is_frozen, trained_weights_path
    from ood_core.study.overwriting import OutFile

    if out:  # the usual place is in the cache
        OutFile(out, None, overwrite)
    if is_frozen(study):
        raise ExplorerError(f"{study}'s backbone is frozen: run `ood-explorer rebuild {study}`.")
    from ood_core.shipped import recipe_networks

    recipe = find_recipe(study)
    if epochs and recipe.schedule:
        recipe = replace(recipe, schedule=replace(recipe.schedule, epochs=epochs))
    weights = out or trained_weights_path(recipe, rows)
    test, _ = recipe_networks.load_source(recipe.dataset.test, rows)
    with ProgressBar() as progress, running_on(device):
        recipe_networks.train_recipe(recipe, weights, rows, progress)
        progress("Measuring the test accuracy", 0)
        model = recipe_networks.load_model(
            recipe, weights, test.images.shape[3], len(test.class_names)
        )
        right = model.outputs(test.images).logits.argmax(axis=1) == test.labels
    print(f"Test accuracy at the last epoch: {Rate.of(right)}")
    print(f"Weights: {weights}")


def rebuild(
    study: RecipeName,
    out: Annotated[Path | None, Option(help="The study's folder. Default: in the cache.")] = None,
    weights: Annotated[
        Path | None, Option(help="Default: what train last wrote, else the shipped weights.")
    ] = None,
    rows: Rows = None,
    layouts: Annotated[bool, Option(help="Draw t-SNE and UMAP maps.")] = True,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a study again from the data folder, training its classifier if there is none."""
    from ood_core.base.folders import rebuilt_studies
    from ood_core.inputs.models.devices import running_on
    from ood_core.workflows.build import rebuilding

    folder = out or rebuilt_studies() / (f"{study}-trial" if rows else study)
    with ProgressBar() as progress, running_on(device):
        rebuilt = rebuilding.rebuild(study, folder, weights, rows, layouts, progress, overwrite)
    print(f"Accuracy on iD test rows: {rebuilt.accuracy}")
    print(f"Study: {folder}")


def download(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[STUDY|SET]...", help="Studies or sets. Default: cifar10."),
    ] = None,
    archive: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="An archive that you already have, such as cifar-10-python.tar.gz. Repeat it for "
            "more. Without a STUDY or SET, nothing is fetched.",
        ),
    ] = None,
) -> None:
    """Fetch public pictures or sentences into the data folder. Run it again to resume."""
    from ood_core.base.folders import data_folder
    from ood_core.shipped import downloading

    wanted = downloading.wanted_sets(names or ([] if archive else ["cifar10"]))
    downloading.require_a_download(wanted)
    given = [downloading.take_path(path) for path in archive or ()]
    asked = downloading.needed(wanted)
    wanted = list(dict.fromkeys([*wanted, *(name for each in given for name in each.sets)]))
    plan = [a for a in downloading.needed(wanted) if a in asked or not downloading.files_to_get(a)]
    say(downloading.size_sentence([each for each in plan if downloading.files_to_get(each)]))
    say(f"Data folder: {data_folder()}")
    try:
        with ProgressBar() as progress:
            downloading.download(plan, progress)
        if short := [each.title for each in downloading.needed(wanted) if each in given]:
            raise ExplorerError(f"{', '.join(short)} needs more files: give those listed above.")
    except ExplorerError:
        for each in downloading.needed(wanted):
            for file in downloading.files_to_get(each):
                say(f"For --archive, {each.title} is at {' or '.join(file.urls)}")
        raise
    for line in downloading.match_lines(wanted):
        print(line)
