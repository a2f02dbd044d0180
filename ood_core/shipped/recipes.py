"""How each study of public pictures is made: its network, its training and its sets."""

from dataclasses import dataclass, replace
from pathlib import Path

from ood_core.base.errors import ExplorerError
from ood_core.base.folders import SHIPPED_WEIGHTS, cache_folder
from ood_core.rows.roles import TUNING_ROWS

TUNED_SIZE = 64  # pixels, to which a picture is enlarged for a pretrained network


@dataclass(frozen=True)
class Schedule:
    epochs: int
    rate: float  # the peak of a linear rise and fall
    adam: bool = False  # AdamW, or else SGD with Nesterov momentum
    decay: float = 5e-4
    batch: int = 128
    shift: int = 0  # the largest random translation, in pixels
    flip: bool = False
    cutout: int = 0  # the side of a randomly blanked square
    seed: int = 0


CLINC150 = "clinc150"  # the one public set of sentences, and its study


@dataclass(frozen=True)
class Source:
    """An image set, or some of its classes, as one set of a study."""

    name: str
    title: str
    image_set: str
    credit: str
    classes: tuple[str, ...] = ()  # all of them, if empty
    family: str | None = None
    tuning_rows: int = TUNING_ROWS
    on_map: bool = True
    span: tuple[int, int] | None = None  # of positions in the image set
    rows: int | None = None  # a sample, to save time


@dataclass(frozen=True)
class Dataset:
    train: Source
    test: Source
    oods: tuple[Source, ...]
    shape: tuple[int, int, int] = (32, 32, 3)  # of a picture

    def sampled(self, train: int | None, test: int | None, ood: int) -> "Dataset":
        oods = tuple(replace(source, rows=ood) for source in self.oods)
        sources = replace(self.train, rows=train), replace(self.test, rows=test)
        return Dataset(*sources, oods, self.shape)


@dataclass(frozen=True)
class Recipe:
    name: str
    dataset: Dataset
    network: str
    schedule: Schedule | None  # None for a frozen backbone, which gets a linear head
    surveyed: bool = False  # also train the detectors of the paper's Table 2

    @property
    def title(self) -> str:
        return f"{self.dataset.test.title}, {NETWORK_TITLES[self.network]}"

    @property
    def in_set(self) -> str:
        return self.name.partition("-")[0]

    @property
    def architecture(self) -> str:
        """The paper's network that this one stands for, if any."""
        return self.network.removesuffix("-tuned")

    @property
    def pretrained(self) -> bool:
        """On ImageNet, and then fine-tuned."""
        return self.network == "resnet50" or self.network != self.architecture

    @property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if self.pretrained:
            notes += ["This network was pretrained on ImageNet, which Tiny ImageNet is drawn from."]
        if self.network == "dinov2":
            notes += ["DINOv2 is frozen, and was pretrained on 142 million pictures of every kind."]
        if span := self.dataset.train.span:
            notes += [f"Its training rows are the first {span[1]:,} of SVHN's test pictures."]
        return tuple(notes)


NETWORK_TITLES = {
    "small_resnet": "small ResNet",
    "small_cnn": "small CNN",
    "lenet5": "LeNet5",
    "resnet34": "ResNet34",
    "resnet50": "ResNet50",
    "densenet": "DenseNet",
    "wideresnet": "WideResNet",
    "resnet34-tuned": "tuned ResNet34",
    "densenet-tuned": "tuned DenseNet-121",
    "wideresnet-tuned": "tuned WideResNet-50-2",
    "dinov2": "DINOv2",
}

_CIFAR = "Krizhevsky, 2009"
_SVHN = "Netzer et al., 2011"
_MNIST = "LeCun, Cortes and Burges"
_FASHION = "Xiao, Rasul and Vollgraf, 2017"
_WORN = ("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sneaker")
_NATURAL = (
    Source("scifar100", "SCIFAR100", "scifar100", _CIFAR, family="cifar100", tuning_rows=200),
    Source("cifar100", "CIFAR-100", "cifar100_test", _CIFAR, family="cifar100"),
    Source("tinyimagenet", "Tiny ImageNet", "tinyimagenet_val", "Le and Yang, 2015", on_map=False),
    Source("places", "Places", "places_scenes", "Zhou et al., 2017", on_map=False),
)
DATASETS = {
    "cifar10": Dataset(
        Source("train", "CIFAR-10", "cifar10_train", _CIFAR),
        Source("in", "CIFAR-10", "cifar10_test", _CIFAR),
        (Source("svhn", "SVHN", "svhn_test", _SVHN), *_NATURAL),
    ),
    "svhn": Dataset(
        Source("train", "SVHN", "svhn_train", _SVHN),
        Source("in", "SVHN", "svhn_test", _SVHN),
        (Source("cifar10", "CIFAR-10", "cifar10_test", _CIFAR), *_NATURAL),
    ),
    "mnist": Dataset(
        Source("train", "MNIST", "mnist_train", _MNIST),
        Source("in", "MNIST", "mnist_test", _MNIST),
        (
            Source("kmnist", "KMNIST", "kmnist_test", "Clanuwat et al., 2018"),
            Source("fashion", "Fashion-MNIST", "fashion_test", _FASHION),
        ),
        shape=(28, 28, 1),
    ),
    "fashion": Dataset(
        Source("train", "Fashion-MNIST", "fashion_train_sample", _FASHION, _WORN),
        Source("in", "Fashion-MNIST", "fashion_test", _FASHION, _WORN),
        (
            Source("near", "Near", "fashion_test", _FASHION, ("Shirt", "Sandal", "Ankle boot")),
            Source("far", "Far", "fashion_test", _FASHION, ("Bag",)),
        ),
        shape=(28, 28, 1),
    ),
}


def _schedule(dataset: str, network: str) -> Schedule:
    flip = dataset == "cifar10"  # a mirrored digit is not a digit
    match network:
        case "lenet5":
            return Schedule(12, 0.05, shift=2, flip=flip)
        case "small_cnn":
            return Schedule(15, 0.05, shift=1, flip=flip)
        case "small_resnet":
            return Schedule(22, 0.15, decay=7e-4, shift=4, flip=flip, cutout=8)
        case "resnet50":
            return Schedule(3, 1e-3, adam=True, decay=0.05, shift=2, flip=flip)
    return Schedule(100, 0.1, shift=4, flip=flip)


def _recipe(name: str, dataset: str, network: str, surveyed: bool = False) -> Recipe:
    return Recipe(name, DATASETS[dataset], network, _schedule(dataset, network), surveyed)


def _tuned(name: str, dataset: Dataset, epochs: int, flip: bool = True) -> Recipe:
    schedule = Schedule(epochs, 1e-3, adam=True, decay=0.05, batch=64, shift=2, flip=flip)
    return Recipe(name, dataset, name.partition("-")[2], schedule)


_CIFAR10, _STREETS = DATASETS["cifar10"], DATASETS["svhn"]
# Digits of one house number are neighbours in the file, so it is cut, and not dealt at random.
_SPLIT_STREETS = Dataset(
    replace(_STREETS.test, name="train", span=(0, 6000)),
    replace(_STREETS.test, span=(6000, 10000)),
    _STREETS.oods,
).sampled(None, None, 2000)

RECIPES = {
    recipe.name: recipe
    for recipe in (
        _recipe("cifar10", "cifar10", "small_resnet"),
        _recipe("mnist", "mnist", "lenet5"),
        _recipe("fashion", "fashion", "small_cnn", surveyed=True),
        _tuned("cifar10-resnet34-tuned", _CIFAR10.sampled(30000, 5000, 2000), 1),
        _tuned("cifar10-densenet-tuned", _CIFAR10.sampled(20000, 5000, 2000), 1),
        _tuned("cifar10-wideresnet-tuned", _CIFAR10.sampled(12000, 3000, 1000), 1),
        _tuned("svhn-resnet34-tuned", _SPLIT_STREETS, 4, flip=False),
        Recipe("cifar10-dinov2", _CIFAR10.sampled(10000, 4000, 2000), "dinov2", None),
        *(
            _recipe(f"{dataset}-{network}", dataset, network)
            for dataset in ("mnist", "cifar10", "svhn")
            for network in ("lenet5", "resnet34", "resnet50", "densenet", "wideresnet")
        ),
    )
}


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise ExplorerError(
            f"There is no recipe {name!r}: give a shipped study's name, or SET-NETWORK with a set "
            "from mnist, cifar10, svhn and a network from lenet5, resnet34, resnet50, densenet, "
            "wideresnet."
        )
    return RECIPES[name]


def is_frozen(name: str) -> bool:
    """Whether that study's network is someone else's backbone, so that nothing is trained."""
    return name == CLINC150 or find_recipe(name).schedule is None


def trained_weights_path(recipe: Recipe, rows: int | None = None) -> Path:
    """A trial on some `rows` has a name of its own, so that it never passes for the real thing."""
    trial = f"-trial-{rows}" if rows else ""
    return cache_folder() / "weights" / f"{recipe.name}{trial}.safetensors"


def find_weights(recipe: Recipe, rows: int | None = None) -> Path | None:
    """The weights that `train` last wrote, or else the shipped ones."""
    candidates = (
        trained_weights_path(recipe, rows),
        trained_weights_path(recipe),
        SHIPPED_WEIGHTS / f"{recipe.name}.safetensors",
    )
    return next((path for path in candidates if path.exists()), None)
