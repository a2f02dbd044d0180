import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ood_core.base.stats.rates import Rate
from ood_core.reproduction.experiments import bears_on_claims, differences
from ood_core.reproduction.measuring import Evaluation
from ood_core.reproduction.networks import DETECTORS, network_grid
from ood_core.reproduction.printed import PaperSetting
from ood_core.study.study import Study
from tests.made_study import made_study

STUDIES = {
    "cifar10-resnet34-tuned": {"svhn": 1, "places": 0.5, "cifar100": 3},
    "cifar10-dinov2": {"svhn": 3, "places": 2},
    "svhn-resnet34-tuned": {"svhn": 0, "places": 0},
}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    return {
        name: Evaluation(
            made_study(tmp_path_factory.mktemp("s"), sets, provenance={"recipe": name})
        )
        for name, sets in STUDIES.items()
    }


def auroc(study, entry, name):
    rows = study.test_rows("in", name)
    return 100 * roc_auc_score(study.test_rows(name)[rows], study.scores(*entry, name)[rows])


def test_networks_of_one_id_set_are_compared_on_the_sets_that_they_share(studies, monkeypatch):
    right = {on.study: 90 - number for number, on in enumerate(studies.values())}
    monkeypatch.setattr(Study, "accuracy", property(lambda study: Rate(right[study], 100)))
    grid = network_grid(studies.values(), "cifar10", "auroc")
    assert (grid.titles, grid.sets) == (["DINOv2", "tuned ResNet34"], ["svhn", "places"])
    worse, better = (
        np.array([[auroc(on.study, it, name) for it in DETECTORS] for name in grid.sets]).mean(0)
        for on in grid.studies
    )
    assert grid.from_network == pytest.approx(better - worse)
    assert grid.from_detector == pytest.approx([worse[3] - worse[0], better[3] - better[0]])
    assert f"{abs((better - worse).mean()):.1f} on average" in grid.sentences[1]


def test_one_network_makes_no_comparison(studies):
    assert network_grid(studies.values(), "svhn", "auroc") is None


def test_a_frozen_backbone_is_no_evidence_on_the_papers_claims(studies):
    assert [bears_on_claims(on.study) for on in studies.values()] == [True, False, True]


def test_a_tuned_network_says_how_it_differs_from_the_papers(studies):
    told = " ".join(
        differences(studies["svhn-resnet34-tuned"].study, PaperSetting("svhn", "resnet34"))
    )
    for words in ("pretrained on ImageNet", "64 pixels for 4 epochs", "frozen", "sample of 2,000"):
        assert words in told
