"""The paper's experiments, and which of its classifiers a study can stand beside."""

from dataclasses import dataclass

from ood_core.base.stats.bootstrap import PR_METRICS, ROC_METRICS
from ood_core.detectors.indicators import PAPER_FOUR
from ood_core.reproduction.measuring import Entry
from ood_core.reproduction.printed import (
    OUR_SETS,
    STOOD_IN_FOR,
    PaperSetting,
    PrintedLine,
    printed_lines,
)
from ood_core.shipped.recipes import CLINC150, NETWORK_TITLES, RECIPES, TUNED_SIZE, Recipe
from ood_core.study.study import Study

ENSEMBLE = Entry("ensemble", "own")
BASELINES = (Entry("sbp"), Entry("odin"), Entry("mahalanobis"))
PARTS = tuple(map(Entry, PAPER_FOUR))
DETECTORS = (Entry("detector1", "own"), Entry("detector2", "own"))


@dataclass(frozen=True)
class Experiment:
    key: str
    title: str
    tables: range
    entries: tuple[Entry, ...]  # those that the paper prints
    metrics: tuple[str, ...]
    idea: str

    @property
    def lines(self) -> list[PrintedLine]:
        return [line for line in printed_lines() if line.table in self.tables]

    @property
    def settings(self) -> list[PaperSetting]:
        return list(dict.fromkeys(line.setting for line in self.lines))

    def printed(self, setting: PaperSetting) -> list[tuple[Entry, PrintedLine]]:
        entries = {entry.detector: entry for entry in self.entries}
        return [(entries[line.detector], line) for line in self.lines if line.setting == setting]

    def nearest_setting(self, study: Study) -> PaperSetting | None:
        """The paper's run of the same network on the same iD set, or else of another network."""
        ours = setting_of(study)
        alike = [each for each in self.settings if ours and each.in_set == ours.in_set]
        return ours if ours in alike else next(iter(alike), None)


EXPERIMENTS = {
    each.key: each
    for each in (
        Experiment(
            "main",
            "Table 1: the ensemble against three baselines",
            range(1, 2),
            (*BASELINES, ENSEMBLE),
            ROC_METRICS,
            "The paper fits its ensemble on held-out rows of the very OOD set that it then scores.",
        ),
        Experiment(
            "aupr",
            "Tables 3 to 8: precision and recall",
            range(3, 9),
            (*BASELINES, ENSEMBLE),
            PR_METRICS,
            "AUPR depends on the share of the test rows that are iD, which is not the paper's.",
        ),
        Experiment(
            "fgsm",
            "Table 9: weights learnt from FGSM proxies",
            range(9, 10),
            (*BASELINES, Entry("ensemble", "fgsm")),
            (*ROC_METRICS, "aupr_in"),
            "Adversarial copies of iD rows stand in for OODs. The paper's ODIN and Mahalanobis "
            "differ from those of its Table 1, and it does not say how; ours are unchanged.",
        ),
        Experiment(
            "indicators",
            "Tables 10 to 12: each indicator alone",
            range(10, 13),
            (*PARTS, ENSEMBLE),
            ROC_METRICS + PR_METRICS,
            "The ensemble against its four parts. The paper calls conformance KNN.",
        ),
        Experiment(
            "detectors",
            "Table 13: each detector alone",
            range(13, 14),
            (*DETECTORS, ENSEMBLE),
            ROC_METRICS + PR_METRICS,
            "Detector 1 is Mahalanobis with ODIN, and Detector 2 is class PCA with conformance.",
        ),
    )
}


def recipe_of(study: Study) -> Recipe | None:
    return RECIPES.get(str(study.manifest.provenance.get("recipe")))


def setting_of(study: Study) -> PaperSetting | None:
    """The iD set and network of a study that was made from a recipe."""
    recipe = recipe_of(study)
    return PaperSetting(recipe.in_set, recipe.architecture) if recipe else None


def is_benchmark(study: Study) -> bool:
    """Whether it follows a recipe in full."""
    return recipe_of(study) is not None and not study.manifest.provenance.get("trial_rows")


def bears_on_claims(study: Study) -> bool:
    """The claims are about classifiers that were trained on the iD set, not frozen backbones."""
    recipe = recipe_of(study)
    return bool(recipe and recipe.schedule) and is_benchmark(study)


def comparable(study: Study, setting: PaperSetting) -> bool:
    ours = setting_of(study)
    return ours is not None and ours.in_set == setting.in_set


def network_difference(study: Study, setting: PaperSetting) -> str:
    """How the network of a study that is `comparable` differs from that of the paper's run."""
    recipe = recipe_of(study)
    assert recipe
    ours, theirs = NETWORK_TITLES[recipe.network], NETWORK_TITLES[setting.network]
    if recipe.pretrained and recipe.schedule:
        epochs = recipe.schedule.epochs
        frozen = ", with its early layers frozen" if recipe.network != recipe.architecture else ""
        return (
            f"Our {ours} was pretrained on ImageNet, and fine-tuned at {TUNED_SIZE} pixels for "
            f"{epochs} epoch{'s' * (epochs > 1)} on {len(study.train_rows):,} pictures{frozen}. "
            f"The paper names no pretraining for its {theirs}."
        )
    if recipe.network == setting.network:
        return f"Our {ours} has the paper's architecture, but weights of our own."
    return f"Our network is a {ours}, and the paper's a {theirs}."


def differences(study: Study, setting: PaperSetting) -> list[str]:
    """How the study differs from the paper's run, in network and in data."""
    if not (comparable(study, setting) and (recipe := recipe_of(study))):
        return [f"This study's iD set is not that of the paper's {setting.title}."]
    found = [network_difference(study, setting)]
    if sample := recipe.dataset.oods[0].rows:
        found.append(f"We use a sample of {sample:,} pictures of each OOD set.")
    if stand_ins := [name for name in STOOD_IN_FOR if OUR_SETS[name] in study.ood_sets]:
        pairs = (f"{study.set_info(OUR_SETS[name]).title} for {name}" for name in stand_ins)
        found.append(
            f"We use {' and '.join(pairs)}. The paper's files were shrunk without antialiasing, "
            "which makes them easier to detect, so those cells do not measure the same thing."
        )
    found.append("Our test rows are those of each set that no weight or threshold was fitted on.")
    return found


_PUBLISHED = {
    "cifar10-dinov2": (
        "As published, the best ResNet-18 in OpenOOD v1.5 (Zhang et al., 2023) has an AUROC of "
        "94.86 on near OODs and 98.18 on far ones. It was trained for the purpose and without "
        "pretraining, and those are means over other sets."
    ),
    CLINC150: (
        "As published, a fine-tuned RoBERTa with Mahalanobis has an AUROC of 98.4 on CLINC150 "
        "(Podolskiy et al., 2021). Like OOD-free, and unlike the ensembles, it sees no OOD."
    ),
}


def published_beside(study: Study) -> str:
    """Empty unless the study is one of those."""
    return _PUBLISHED.get(study.name, "") if study.is_shipped else ""
