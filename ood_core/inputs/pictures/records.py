"""What a user says of their PyTorch model, and what a study or a pack records of it."""

from ood_core.base.records import Record
from ood_core.inputs.models.spec import ModelReference
from ood_core.inputs.options import Choices
from ood_core.inputs.pictures.pixels import PixelRange
from ood_core.inputs.pictures.resizing import Resizing
from ood_core.inputs.pictures.tensor_form import TensorForm


class ModelSpec(ModelReference):
    layer: str | None = None
    size: tuple[int, int] | None = None  # height and width
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    output: str | None = None  # the key or position of the logits, among several outputs
    live_transform: tuple[float, ...] = ()  # what one that a program gave makes of a fixed picture
    tensors: TensorForm | None = None  # if the model was given those, or a live transform

    @property
    def prepares_pictures(self) -> bool:
        """Whether it says how a picture becomes the model's input."""
        form = self.tensors
        return form is None or bool(self.transform) or (form.resized and not form.normalised)


class Anatomy(Record):
    """Where things are in a network, by the names of its modules. "" is the network itself."""

    features: str
    before: bool  # the features are what that module is given, not what it returns
    last_linear: str | None  # the layer that makes the logits, ahead of any softmax
    stages: tuple[str, ...]
    outputs: int
    output: str | None = None  # the key or position of the logits; by default, the first
    twins: tuple[str, ...] = ()  # further heads, whose inputs are averaged with the features
    channels_last: tuple[str, ...] = ()  # the modules whose maps are N x H x W x C


class ModelRecord(Record):
    spec: ModelSpec
    anatomy: Anatomy
    fitted_head: bool  # the classifier is the study's linear head, on the network's features
    weights_sha256: str
    probe: tuple[float, ...]  # some features of a fixed picture, which show a change of code
    pixel_range: tuple[float, float] | None = None  # of pictures of more than 8 bits
    eight_bit: bool = False  # no training picture is known to have had more bits
    label_names: tuple[str, ...] = ()  # what a loader's numbered labels stand for
    columns: Choices = Choices()  # of a loader's dicts, or of a DataFrame


class PixelsRecord(Record):
    resizing: Resizing | None  # None if it takes only tensors
    form: TensorForm | None = None  # None if it takes only pictures
    built_from_tensors: bool = False
    pixel_range: PixelRange | None = None
    eight_bit: bool = False
    columns: Choices = Choices()
