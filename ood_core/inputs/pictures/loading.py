"""Loads the model that a build names or is handed, and says what was made of it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.progress import Progress
from ood_core.inputs.batches.parts import UNNAMED
from ood_core.inputs.batches.streams import Stream
from ood_core.inputs.models.adapters import BASE
from ood_core.inputs.models.devices import running_on
from ood_core.inputs.options import LIMITS, BuildOptions
from ood_core.inputs.pictures.files import Album, class_folder_count
from ood_core.inputs.pictures.records import ModelSpec
from ood_core.inputs.pictures.resizing import matching_resizing
from ood_core.inputs.pictures.sources import example_picture, own_resizing, tensor_form
from ood_core.inputs.pictures.tables import PictureTable
from ood_core.inputs.pictures.tensor_form import are_pixels, shape_text
from ood_core.inputs.sources import Source

if TYPE_CHECKING:
    from ood_core.inputs.pictures.networks.own_network import OwnNetwork


def live_inputs(model: object) -> list[str]:
    """What a live model calls them. A named one is loaded only after its first batch is read."""
    from ood_core.inputs.pictures.networks.anatomy import input_names
    from ood_core.inputs.pictures.networks.live import unwrapped

    return [] if isinstance(model, str) else input_names(unwrapped(model))


def loaded(
    train: Source, stream: Stream | None, options: BuildOptions, progress: Progress
) -> "OwnNetwork":
    from ood_core.inputs.pictures.networks.live import own_device, unwrapped
    from ood_core.inputs.pictures.networks.own_network import OwnNetwork

    live = None if isinstance(options.model, str) else unwrapped(options.model)
    transform = None if isinstance(options.transform, str) else options.transform
    options.refuse(["scale"], "A network's features are used as they are")
    if live is not None:
        options.refuse(["model_args"], "The model is made already")
    renamed = {
        "model": options.model if live is None else type(live).__name__,
        "arguments": options.model_args,
        "output": options.model_output,
        "transform": options.transform if transform is None else None,
        "live": live is not None,
        "tensors": stream and tensor_form(stream, options),
    }
    spec = ModelSpec.model_validate(vars(options) | renamed)
    count = len(options.classes) or (
        len(stream.class_names) or stream.first_classes
        if stream
        else train.class_count
        if isinstance(train, PictureTable)
        else class_folder_count(train)
    )
    progress(f"Loading {spec.model}", 0)
    example = example_picture(train, stream)
    with running_on(options.device or own_device(live)):
        network = OwnNetwork.load(spec.anchored(), None, count, live, transform, example)
    if stream and spec.tensors:
        _check_normalised(network, stream, options)
    LIMITS.check(f"The model's feature layer ({network.layer})", features=network.width)
    if not options.stages:
        network.anatomy = network.anatomy.model_copy(update={"stages": ()})
    return network


def _check_normalised(network: "OwnNetwork", train: Stream, options: BuildOptions) -> None:
    """Tensors reach the model as they are, so they must be ready for it."""
    rows, form = np.asarray(train.first.inputs), network.form
    if options.mean or train.normalisation or not (form.is_picture and are_pixels(rows, [0], [1])):
        return
    if options.transform and (any(form.mean) or set(form.std) != {1}):
        raise ExplorerError(
            f"The transform is for pictures, and the tensors of {train.shown} lie in [0, 1], so "
            "they are not normalised as it does: give its mean and std in its place."
        )
    if network.was_normalised and not options.transform:
        raise ExplorerError(
            f"{network.spec.model} was trained on normalised pixels, and the tensors of "
            f"{train.shown} lie in [0, 1]: give its mean and std, or mean=0 and std=1 if you "
            "trained it on those."
        )


def check_inputs(network: "OwnNetwork", stream: Stream) -> None:
    """Refuse a batch with something that the model may want, and would not get."""
    from ood_core.inputs.pictures.networks.anatomy import input_names

    taken = {each.name for each in network.form.others} | {stream.first.key}
    first, *further = input_names(network.body) or [""]
    if stream.first.key in further and first in stream.first.others:
        raise ExplorerError(f"The model takes {first} first: say so with features={first!r}.")
    wanted = [name for name in further if name not in taken]
    if lost := [name for name in wanted if name in stream.first.others]:
        raise ExplorerError(
            f"The model takes {listed(lost)}, which {stream.shown} gives: give it in every source, "
            "as numbers of one shape, beside tensors."
        )
    is_users = not type(network.body).__module__.startswith(("torch", "timm", "transformers"))
    if wanted and is_users and any(str(it).startswith(UNNAMED) for it in stream.first.others):
        raise ExplorerError(
            f"The model may take {listed(wanted)}, and {stream.shown} gives tuples, whose parts "
            "have no names: give dicts with the names in its forward, and a label."
        )


def recording_transform(network: "OwnNetwork", streams: Iterable[Stream]) -> None:
    """Keep a program's transform as data, if it can be, so that no code is needed for pictures.

    It is the one that was given, or else the first that suits among those of the `streams`.
    """
    spec, form, resizing = network.spec, network.form, None
    if spec.live_transform:
        example = Image.new("RGB", form.pixel_shape[1::-1])
        resizing = matching_resizing(replace(network.preprocessing, shape=None), example)
    elif form.is_picture and not (network.preprocessing.takes_pictures or form.others):
        resizing = next(filter(None, (own_resizing(it, form) for it in streams)), None)
    if resizing:
        network.resize_by(resizing)


def facts(options: BuildOptions, network: "OwnNetwork") -> dict[str, str]:
    spec, form = network.spec, network.form
    name = f"your {spec.model}" if spec.live else options.model
    name += (
        f", merged into {spec.arguments[BASE]}" if spec.is_named and BASE in spec.arguments else ""
    )
    said = {"Model": name + (f", with {options.weights}" if options.weights else "")}
    if network.preprocessing.takes_pictures:
        said["Preprocessing"] = network.preprocessing.description
    else:
        done = "as they are" if form.normalised else "normalised here"
        said["Inputs"] = f"{shape_text(form.shape)}, {done}" + (
            f": {listed(form.columns, 12)}" if form.columns else ""
        )
    if form.others:
        said["Further inputs"] = listed([each.name for each in form.others])
    said["Features"] = f"{network.width:,}: {network.layer}"
    if options.stages:
        said["Earlier stages"] = listed(network.anatomy.stages) or "none found"
    if network.device.type != "cpu":
        said["Device"] = str(network.device)
    if not network.differentiable:
        said["ODIN"] = "temperature scaling alone, since the model gives no gradients"
    return said


def idle_options(opened: Collection[Album | Stream], options: BuildOptions) -> Iterator[str]:
    albums = [each for each in opened if isinstance(each, Album)]
    streams = [each for each in opened if isinstance(each, Stream)]
    only_tensors = not albums and not any(isinstance(it.first.inputs, list) for it in streams)
    if options.pixel_range and (only_tensors or not (streams or any(it.depths for it in albums))):
        yield "No picture has more than 8 bits, so ⟦pixel_range⟧ changes nothing."


def replaced_head(network: "OwnNetwork", train: object, classes: int) -> list[str]:
    """What to warn of when a head is fitted, if the model's own may have been meant."""
    is_own = network.spec.weights or (network.spec.live and network.anatomy.last_linear)
    if not is_own or classes < 2:
        return []
    return [
        f"The model has {network.anatomy.outputs:,} outputs and {train} has {classes:,} classes, "
        "so a linear head replaces its own: to keep its own, name all its classes with ⟦classes⟧."
    ]
