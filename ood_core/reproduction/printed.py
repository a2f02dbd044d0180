"""The paper's own figures (Kaur et al., 2021, Tables 1 and 3 to 13), exactly as printed."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ood_core.base.stats.bootstrap import PR_METRICS, ROC_METRICS
from ood_core.shipped.recipes import DATASETS, NETWORK_TITLES

# Our set for each of the paper's. Places and Tiny ImageNet only stand in for theirs.
OUR_SETS = {
    "KMNIST": "kmnist",
    "Fashion-MNIST": "fashion",
    "SVHN": "svhn",
    "CIFAR-10": "cifar10",
    "SCIFAR100": "scifar100",
    "LSUN": "places",
    "ImageNet": "tinyimagenet",
}
STOOD_IN_FOR = ("LSUN", "ImageNet")
ROUNDING = 0.05  # some cells are printed to one decimal


@dataclass(frozen=True)
class PaperSetting:
    """One of the paper's classifiers."""

    in_set: str
    network: str

    @property
    def title(self) -> str:
        return f"{DATASETS[self.in_set].test.title}, {NETWORK_TITLES[self.network]}"

    @property
    def recipe(self) -> str:
        """The name of the study that measures it."""
        return (
            "mnist" if self == PaperSetting("mnist", "lenet5") else f"{self.in_set}-{self.network}"
        )

    @property
    def command(self) -> str:
        return f"ood-explorer rebuild {self.recipe}"


@dataclass(frozen=True)
class PrintedLine:
    table: int
    setting: PaperSetting
    ood_set: str  # by the paper's name for it
    detector: str  # by our key for it
    figures: dict[str, str]  # text, to keep the printed digits

    @property
    def doubts(self) -> dict[str, str]:
        """The cells that the line's own TNR rules out, each with the reason.

        The ROC curve never falls and passes through the TNR at 95% TPR. That caps the area under
        it, and makes the balanced accuracy at that threshold a floor for DTACC.
        """
        if "tnr95" not in self.figures:
            return {}
        tnr, auroc, dtacc = (self.figures[metric] for metric in ROC_METRICS)
        cap, floor = 95 + float(tnr) / 20, (95 + float(tnr)) / 2
        doubts = {}
        if float(auroc) > cap + ROUNDING:
            doubts["auroc"] = f"A TNR of {tnr} caps AUROC at {cap:.2f}, yet {auroc} is printed."
        if float(dtacc) < floor - ROUNDING:
            doubts["dtacc"] = (
                f"A TNR of {tnr} means a DTACC of at least {floor:.2f}, yet {dtacc} is printed."
            )
        return doubts


@cache
def printed_lines() -> tuple[PrintedLine, ...]:
    """Table 9's one AUPR column is filed as AUPR-in: its SBP cells repeat Tables 6 and 7."""
    with Path(__file__).with_name("paper_tables.csv").open(encoding="utf-8", newline="") as file:
        return tuple(
            PrintedLine(
                int(row["table"]),
                PaperSetting(row["in_set"], row["network"]),
                row["ood_set"],
                row["detector"],
                {metric: row[metric] for metric in ROC_METRICS + PR_METRICS if row[metric]},
            )
            for row in csv.DictReader(file)
        )
