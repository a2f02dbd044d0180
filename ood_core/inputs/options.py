"""The options of `build`. Its flags, keywords and help are all made from these fields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from ood_core.base.errors import ExplorerError


@dataclass(frozen=True)
class Choices:
    """What a user says of the columns, in names or patterns."""

    label: str | None = None
    id: str | None = None
    group: str | None = None
    features: Sequence[str] = ()
    meta: Sequence[str] = ()
    ignore: Sequence[str] = ()

    @property
    def as_text(self) -> list[str]:
        """The columns whose cells are names, even if they look like numbers."""
        return [*filter(None, (self.label, self.id, self.group))]


LARGEST_VALUE = 1e15  # squared distances between such rows still fit in float32
LONGEST_TEXT = 1000  # characters in a label, an id or a path
LONGEST_SENTENCE = 100_000


@dataclass(frozen=True)
class Limits:
    rows: int = 5_000_000
    features: int = 8_192
    classes: int = 10_000
    values: int = 1_000_000_000
    bytes: int = 10 * 10**9

    def check(self, source: str, at_least: bool = False, **counts: int) -> None:
        """Refuse any count, given under its limit's name, that is past that limit."""
        fixes = {"features": "pool or project them to fewer", "classes": "merge some labels"}
        for what, count in counts.items():
            if count > (limit := getattr(self, what)):
                raise ExplorerError(
                    f"{source} has {'at least ' * at_least}{count:,} {what}, and the limit is "
                    f"{limit:,}: {fixes.get(what, 'give a sample of its rows')}."
                )


LIMITS = Limits()


class Form(Enum):
    """How a flag's text, or a Python value, is read: see `workflows.build.keywords`."""

    TEXT = auto()
    CODE = auto()  # where it is, or the live object
    PLUGINS = auto()
    SOURCE = auto()
    SETS = auto()
    CLASSES = auto()
    NAMES = auto()
    SCORES = auto()
    KEYS = auto()
    ARGUMENTS = auto()
    SIZE = auto()
    CHANNELS = auto()
    RANGE = auto()


@dataclass(frozen=True)
class Flag:
    help: str
    metavar: str | None = None  # a switch has none
    form: Form = Form.TEXT
    python: str = ""  # what else the keyword takes


# Each class is a section of the help, and its docstring is the heading.
@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """Sources"""

    train: Annotated[
        Any,
        Flag(
            "Training rows, labelled or not: CSV, TSV, Excel, JSON Lines, Parquet or .npz. With a "
            "model, sentences or pictures in such a table, or a folder of pictures with a "
            "subfolder a class.",
            "SRC",
            Form.SOURCE,
            "Any source may also be a DataFrame, arrays, a Dataset or a DataLoader.",
        ),
    ]
    test: Annotated[
        Any, Flag("Unseen iD rows. Default: some training rows are held out.", "SRC", Form.SOURCE)
    ] = None
    ood: Annotated[
        Sequence[tuple[str, Any]],
        Flag(
            "Sets of known outliers.",
            "[NAME=]SRC ...",
            Form.SETS,
            "Or a dict of names and sources.",
        ),
    ] = ()
    unlabelled: Annotated[
        Any, Flag("Rows to judge, that may be iD or OOD.", "SRC", Form.SOURCE)
    ] = None


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Tables, of features or about pictures"""

    label: Annotated[
        str | None,
        Flag("The classes, or columns of 0 and 1 such as 'tag_*'. Default: label.", "COLUMN"),
    ] = None
    classes: Annotated[
        Sequence[str],
        Flag("The classes in the logits' order, or a .txt file of them.", "A,B,...", Form.CLASSES),
    ] = ()
    features: Annotated[
        Sequence[str],
        Flag("The features, by name or by a pattern such as 'x*'.", "COLUMN,...", Form.NAMES),
    ] = ()
    meta: Annotated[
        Sequence[str], Flag("Kept beside the rows, not as features.", "COLUMN,...", Form.NAMES)
    ] = ()
    ignore: Annotated[Sequence[str], Flag("Neither used nor kept.", "COLUMN,...", Form.NAMES)] = ()
    id: Annotated[str | None, Flag("The rows' own names.", "COLUMN")] = None
    group: Annotated[
        str | None, Flag("Rows that share its value show one object or patient.", "COLUMN")
    ] = None
    scale: Annotated[
        bool | None, Flag("Standardise the features. Default: if their units differ.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """Your model"""

    model: Annotated[
        Any,
        Flag(
            "A name in torchvision, timm or Hugging Face, a Hugging Face or LoRA folder, an ONNX "
            "file, file.py:Class or package.module:factory.",
            "MODEL",
            Form.CODE,
            "Or a torch.nn.Module, which is copied, or for a table anything with predict_proba.",
        ),
    ] = None
    model_args: Annotated[
        Mapping[str, Any],
        Flag(
            "The model's arguments, also as JSON.", "NAME=VALUE,...", Form.ARGUMENTS, "Or a dict."
        ),
    ] = field(default_factory=dict)
    weights: Annotated[str | None, Flag("Safetensors, or a state dict.", "FILE")] = None
    layer: Annotated[
        str | None, Flag("The module that gives the features. Default: the penultimate.", "NAME")
    ] = None
    model_output: Annotated[
        str | None, Flag("The logits' key or position, if the model returns more.", "KEY")
    ] = None
    device: Annotated[
        str | None,
        Flag(
            "Where a network runs: cpu, cuda, cuda:1 or mps. Default: a GPU that works.", "DEVICE"
        ),
    ] = None
    ray: Annotated[
        str | None,
        Flag(
            "Run on a Ray cluster: HOST:PORT, auto, or local for a new one on this computer.",
            "[ADDRESS]",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class PictureOptions:
    """Pictures"""

    size: Annotated[tuple[int, int] | None, Flag("Resize to this.", "N|HxW", Form.SIZE)] = None
    mean: Annotated[
        tuple[float, ...], Flag("Taken from pixels in [0, 1].", "R,G,B", Form.CHANNELS)
    ] = ()
    std: Annotated[tuple[float, ...], Flag("Then divides them.", "R,G,B", Form.CHANNELS)] = ()
    transform: Annotated[
        Any,
        Flag(
            "From a picture to a tensor, in place of those three.",
            "FILE.py:NAME",
            Form.CODE,
            "Or the callable.",
        ),
    ] = None
    pixel_range: Annotated[
        tuple[float, float] | None,
        Flag("Black and white, in pictures of more than 8 bits.", "LOW,HIGH", Form.RANGE),
    ] = None
    metadata: Annotated[
        Path | None, Flag("A table about the pictures, joined by path or id.", "FILE", Form.SOURCE)
    ] = None


@dataclass(frozen=True, kw_only=True)
class SentenceOptions:
    """Sentences"""

    text: Annotated[str | None, Flag("The sentences, for a text model to embed.", "COLUMN")] = None


@dataclass(frozen=True, kw_only=True)
class IndicatorOptions:
    """Indicators"""

    indicators: Annotated[
        Sequence[str],
        Flag("Only these, or `paper` for its four. ODIN costs most.", "KEY,...", Form.KEYS),
    ] = ()
    score: Annotated[
        Sequence[tuple[str, str]],
        Flag(
            "Columns score_NAME that hold indicators of your own, high for OOD. KIND is "
            "epistemic, the default, or aleatoric.",
            "NAME[=KIND],...",
            Form.SCORES,
            "Or a dict of kinds.",
        ),
    ] = ()
    plugin: Annotated[
        Any,
        Flag(
            "Your own subclasses of ood_core.Indicator.",
            "FILE.py:CLASS ...",
            Form.PLUGINS,
            "Or the classes.",
        ),
    ] = None
    stages: Annotated[bool, Flag("Also run indicators on earlier stages.")] = True
    fgsm: Annotated[bool, Flag("Also tune detectors on attacked iD rows.")] = True


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The study"""

    out: Annotated[Path, Flag("The study's folder.", "DIR", Form.SOURCE)]
    layouts: Annotated[bool, Flag("Draw t-SNE and UMAP maps afterwards, in the background.")] = True
    overwrite: Annotated[bool, Flag("Replace what is there, even if something is lost.")] = False


# The options that only a network of pictures or tensors takes.
FOR_NETWORKS = (
    "weights",
    "layer",
    "model_output",
    "size",
    "mean",
    "std",
    "transform",
    "pixel_range",
)


@dataclass(frozen=True, kw_only=True)
class BuildOptions(TableOptions, ModelOptions, PictureOptions, SentenceOptions, IndicatorOptions):
    """How the sources are to be read and scored."""

    name: str
    uploaded: bool = False  # no path named inside a file is followed, and messages give no folder
    limits: Limits = LIMITS

    @property
    def choices(self) -> Choices:
        meta = [*self.meta, *(column for column, _ in self.score)]
        return Choices(self.label, self.id, self.group, self.features, meta, self.ignore)

    def wants(self, indicator: str) -> bool:
        return not self.indicators or indicator in self.indicators

    def refuse(self, names: Sequence[str], problem: str) -> None:
        """Any of those options that was given, since it would be passed over."""
        if given := [f"⟦{name}⟧" for name in names if getattr(self, name)]:
            raise ExplorerError(f"{problem}: drop {' and '.join(given)}.")

    def __post_init__(self) -> None:
        if self.ray and not all(isinstance(it, str | None) for it in (self.model, self.transform)):
            raise ExplorerError(
                "Workers load the model themselves: give its name or file.py:Class."
            )
        if self.model is None and any(getattr(self, it) for it in ("model_args", *FOR_NETWORKS)):
            raise ExplorerError("Weights, layers and preprocessing belong to a model: add ⟦model⟧.")


@dataclass(frozen=True, kw_only=True)
class BuildRequest(SourceOptions, BuildOptions, StudyOptions):
    pass


class Option(NamedTuple):
    keyword: Parameter  # None by default, unless it is a switch or must be given
    flag: Flag
    heading: str


def _options(section: type) -> Iterator[Option]:
    for each in signature(section).parameters.values():
        stays = each.default is Parameter.empty or isinstance(each.default, bool)
        keyword = each.replace(default=each.default if stays else None, annotation=Parameter.empty)
        yield Option(keyword, each.annotation.__metadata__[0], section.__doc__ or "")


OPTIONS = {
    option.keyword.name: option
    for section in (SourceOptions, *BuildOptions.__bases__, StudyOptions)
    for option in _options(section)
}
