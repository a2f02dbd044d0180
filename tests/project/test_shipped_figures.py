"""The shipped scores are what the code gives, their figures hold, and the docs quote them."""

from functools import cache

import numpy as np
import pytest

from benchmarks.results import PAGE, detector_or_network, leads
from ood_core.base.folders import SHIPPED_STUDIES
from ood_core.reproduction.claims import TOY
from ood_core.reproduction.experiments import ENSEMBLE
from ood_core.reproduction.measuring import STORED, Entry, Evaluation
from ood_core.rows.public_sets import load_image_set, load_sentence_set
from ood_core.rows.roles import Role
from ood_core.scoring.scorer import Scorer
from ood_core.study.study import Study

SHIPPED = sorted(path.parent.name for path in SHIPPED_STUDIES.glob("*/study.json"))
EXTENDED, OOD_FREE = Entry("extended", "own"), Entry("ood_free")
STALE = "Run `python -m benchmarks.results`."


@cache
def evaluation(name):
    return Evaluation(Study(SHIPPED_STUDIES / name))


def sampled_pictures(study, needs_data, each=12):
    """The numbers of some test rows of every set, and their pictures."""
    needs_data(*(info.image_set for info in study.manifest.sets if "fashion" not in info.image_set))
    random, rows, pictures = np.random.default_rng(0), [], []
    for info in study.manifest.sets:
        rows += [random.choice(np.flatnonzero(study.test_rows(info.name)), each, replace=False)]
        positions = study.rows["position"].to_numpy()[rows[-1]]
        pictures += [load_image_set(info.image_set).images[positions]]
    return np.concatenate(rows), np.concatenate(pictures)


def test_fashions_pictures_get_their_stored_scores_and_verdicts_again(needs_data):
    study = evaluation("fashion").study
    rows, pictures = sampled_pictures(study, needs_data, each=40)
    again = Scorer(study).score(pictures)
    keys = [column.removeprefix("score_") for column in again.filter(like="score_")]
    assert {"mahalanobis", "pca", "odin", "conformance", "knn_stage1"} <= set(keys)
    for key in keys:
        stored = study.scores(key)[rows]
        assert again[f"score_{key}"].to_numpy() == pytest.approx(stored, rel=2e-3, abs=2e-3), key
    assert again["flagged"].tolist() == study.verdicts().flagged[rows].tolist()


@pytest.mark.parametrize("name", ["cifar10", "mnist"])
def test_a_small_bank_gives_the_stored_scores_and_verdicts_again(name, needs_data):
    study = evaluation(name).study
    rows, pictures = sampled_pictures(study, needs_data)
    again = Scorer(study).score(pictures)
    assert again["predicted"].tolist() == [study.classes[at] for at in study.predicted[rows]]
    for key in (*study.ranked.consulted(study.manifest.judge), "odin", "knn"):
        stored = study.scores(key)[rows]
        assert np.abs(again[f"score_{key}"] - stored).max() < 0.03 * stored.std(), key
    assert again["flagged"].tolist() == study.verdicts().flagged[rows].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["clinc150", "cifar10-dinov2"])
def test_a_backbones_small_bank_judges_test_rows_as_the_study_did(
    name, needs_data, tmp_path, monkeypatch
):
    study, random = evaluation(name).study, np.random.default_rng(0)
    needs_data(*(info.public_set for info in study.manifest.sets))
    monkeypatch.setenv("OOD_EXPLORER_CACHE", str(tmp_path))
    try:
        scorer = Scorer(study)
    except OSError:
        pytest.skip("Its backbone cannot be fetched.")
    tested = np.flatnonzero(study.roles == Role.TEST)
    rows = random.choice(tested, 200 if study.has_sentences else 30, replace=False)
    again = scorer.score(scorer.inputs_again(rows))
    assert not any(tmp_path.iterdir())
    assert (again["predicted"] == np.array(study.classes)[study.predicted[rows]]).mean() > 0.95
    for key in (*study.ranked.consulted(study.manifest.judge), "knn", "conformance"):
        errors = (again[f"score_{key}"] - study.scores(key)[rows]) / study.scores(key).std()
        assert errors.abs().mean() < (0.25 if "relative_mahalanobis_" in key else 0.1), key
    verdicts = study.verdicts()
    differing = rows[again["flagged"] != verdicts.flagged[rows]]
    assert verdicts.p[differing] == pytest.approx(np.full(len(differing), 0.05), abs=0.02)


@pytest.mark.parametrize(
    ("name", "ood_set", "metric", "floor"),
    [
        ("cifar10-resnet50", "svhn", "tnr95", 96),
        ("cifar10-resnet50", "svhn", "auroc", 99),
        ("cifar10-resnet50", "scifar100", "tnr95", 65),
        ("cifar10-resnet50", "scifar100", "auroc", 94.5),
        ("mnist", "kmnist", "tnr95", 95),
        ("mnist", "fashion", "tnr95", 95),
        ("clinc150", "out_of_scope", "auroc", 98.4),
    ],
)
def test_extended_keeps_its_figures(name, ood_set, metric, floor):
    assert evaluation(name).estimate(EXTENDED, metric, ood_set).value >= floor


@pytest.mark.parametrize(("ood_set", "floor"), [("cifar100", 96.5), ("svhn", 99.3)])
def test_ood_free_keeps_its_figures_on_a_frozen_backbone(ood_set, floor):
    assert evaluation("cifar10-dinov2").estimate(OOD_FREE, "auroc", ood_set).value >= floor


@pytest.mark.parametrize("name", ["cifar10", "cifar10-resnet50"])
def test_ood_free_matches_the_papers_ensemble_and_nearly_the_best_indicator(name):
    on = evaluation(name)
    assert on.lead(OOD_FREE, ENSEMBLE, "auroc").value >= 0
    assert on.lead(OOD_FREE, on.best_indicator("auroc"), "auroc").value >= -0.5


def test_extended_catches_ten_points_more_than_the_papers_ensemble_on_cifar10():
    assert evaluation("cifar10").lead(EXTENDED, ENSEMBLE, "tnr95").value >= 10


@pytest.mark.parametrize("fitted_on", ["own", "others"])
def test_extended_beats_the_papers_ensemble_on_cifar10(fitted_on):
    lead = evaluation("cifar10").lead(Entry("extended", fitted_on), ENSEMBLE, "auroc")
    assert lead.interval[0] > 0


@pytest.mark.parametrize(("name", "floor"), [("mnist", 0.988), ("cifar10-resnet50", 0.94)])
def test_a_classifier_is_accurate_enough(name, floor):
    assert evaluation(name).study.accuracy.share >= floor


def test_the_shipped_data_is_small_and_holds_no_sentence():
    files = [path for path in SHIPPED_STUDIES.parent.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files if not path.match("scoring-*/*")) < 73.2e6
    study = evaluation("clinc150").study
    assert "text" not in {*study.rows, *study.train_rows} and list(study.metadata) == ["length"]


def test_every_row_of_clinc150_finds_its_sentence(needs_data):
    needs_data("clinc150")
    study, published = evaluation("clinc150").study, load_sentence_set("clinc150")
    tested = np.array(study.sentences())[study.test_rows("out_of_scope")]
    assert tested.tolist() == published.sentences[published.splits == "oos_test"].tolist()
    assert all(study.sentences()) and all(study.sentences(train=True))


def test_the_docs_give_the_leads_as_they_measure_now():
    studies = [evaluation(name) for name in SHIPPED if name != TOY]
    for part in (leads(studies), detector_or_network(studies)):
        assert part in PAGE.read_text(encoding="utf-8"), STALE


@pytest.mark.parametrize("name", SHIPPED)
def test_a_studys_stored_intervals_are_those_of_its_scores(name, monkeypatch):
    stored = evaluation(name)
    assert (stored.study.part("view") / STORED).exists(), STALE
    monkeypatch.setattr(Evaluation, "load", lambda self: None)
    which = ENSEMBLE, "auroc", stored.sets[0]
    fresh = Evaluation(stored.study).estimate(*which)
    assert stored.estimate(*which).figures == pytest.approx(fresh.figures, abs=1e-3)
