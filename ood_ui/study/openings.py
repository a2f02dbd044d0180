"""How the app's own ways in offer a study, and open it."""

from collections import Counter

from ood_core.study.study import Study

FIRST_STUDY = "cifar10-resnet50"
FIRST_JUDGE = "best_pair"  # of the first map alone
FEATURED = {  # on the Start page
    FIRST_STUDY: "The paper's Figure 4: EU and AU catch different OODs",
    "cifar10": "A network on which plain Mahalanobis fails",
    "fashion": "Pictures included: see the misses, or try your own",
    "cifar10-dinov2": "A frozen backbone of today, which misses far less",
    "clinc150": "Sentences: requests that no intent covers",
}
GOOD_FOR = FEATURED | {
    "mnist": "An easy case: digits against letters and clothes",
    "moons": "Two dimensions, so the map hides nothing",
    "cifar10-resnet34-tuned": "For the ResNet34 rows of the paper's Table 1",
    "cifar10-densenet-tuned": "For the DenseNet rows of the paper's Table 1",
    "cifar10-wideresnet-tuned": "For the WideResNet rows of the paper's Table 9",
    "svhn-resnet34-tuned": "House numbers as iD, as in the paper's Table 1",
}


def titles(studies: dict[str, Study | None]) -> dict[str, str]:
    """Where two studies have one title, their names tell them apart."""
    given = {name: study.manifest.title if study else name for name, study in studies.items()}
    uses = Counter(given.values())
    return {
        name: title if uses[title] == 1 or name in GOOD_FOR else name
        for name, title in given.items()
    }


def good_for(name: str, study: Study | None) -> str:
    """A line that holds none of a user's words."""
    if study is None:
        return "It cannot be opened"
    if study.is_shipped and name in GOOD_FOR:
        return GOOD_FOR[name]
    sets = len(study.ood_sets)
    return f"Your own: {len(study.classes):,} classes, {sets or 'no'} OOD set{'s' * (sets != 1)}"
