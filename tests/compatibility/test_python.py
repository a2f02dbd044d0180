"""The public names of the user docs, and their programs."""

from inspect import signature
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ood_core
from ood_core import ExplorerError, Judge, Scorer, Study, export, open_study, report

PAPER_FOUR = ("mahalanobis", "pca", "odin", "conformance")
POSITIONAL = {
    "Judge": ("detector", "alpha", "indicators", "fitted_on", "ood_set", "per"),
    "Scorer": ("study",),
    "Scorer.score": ("self", "rows", "judge"),
    "Study.add_score": ("self", "name", "values", "kind"),
    "build": (),
    "choose": ("study", "alpha", "save"),
    "compare": ("first", "second", "judge"),
    "export": ("study", "judge"),
    "improve": ("study", "outliers", "inliers", "out"),
    "monitor": ("study",),
    "open_study": ("study",),
    "pack": ("study", "out", "judge"),
    "report": ("study",),
}
KEYWORDS = {
    "Scorer": "weights model transform device pixel_range plugin progress",
    "Scorer.score": "fdr metadata scores",
    "Study.add_score": "out",
    "build": "train out test ood unlabelled classes label id group features meta ignore scale "
    "metadata text model model_args weights layer size mean std transform model_output pixel_range "
    "device ray score plugin indicators stages fgsm layouts progress on_summary",
    "compare": "alpha",
    "improve": "remedy second_opinion alpha progress",
    "monitor": "judge by chance group metadata ray",
    "pack": "weights model transform",
    "report": "intervals against convention near far detectors",
}


@pytest.mark.parametrize("name", POSITIONAL)
def test_parameters_keep_their_names_and_order(name):
    places, keywords = POSITIONAL[name], KEYWORDS.get(name, "").split()
    bound = signature(attrgetter(name)(ood_core)).bind(*places, **dict.fromkeys(keywords))
    assert all(bound.arguments[each] == each for each in places)


def test_a_judge_keeps_its_defaults():
    assert Judge("together") == Judge("together", 0.05, PAPER_FOUR, "all", None, None)


def test_a_study_is_chosen_for_watched_packed_and_compared(stored, tmp_path):
    folder, new = stored / "marked" / "study", stored / "table" / "new.csv"
    advice = ood_core.choose(folder, alpha=0.1)
    assert advice.judge.alpha == 0.1 and advice.reason and len(advice.table)
    assert len(ood_core.monitor(Scorer(folder), new)["alarm"]) == 1

    judge = Judge("knn", 0.1)
    assert ood_core.pack(folder, tmp_path / "detector.ood", judge)
    packed, whole = Scorer(tmp_path / "detector.ood").score(new), Scorer(folder).score(new, judge)
    assert list(packed["flagged"]) == list(whole["flagged"])

    comparison = ood_core.compare(folder, stored / "improved" / "study")
    assert list(comparison.sets["rows"]) == [103, 154]
    assert {"id", "set", "change"} <= set(comparison.changed)


class Centre(ood_core.Indicator):
    key = "centre"
    kind = "epistemic"
    title = "Distance to the centre"

    def fit(self, train):
        self.centre = train.features.mean(axis=0)

    def score(self, rows):
        return np.linalg.norm(rows.features - self.centre, axis=1)


def test_a_study_takes_an_indicator_and_a_score_of_ones_own(stored, tmp_path):
    train, test, near = (stored / "table" / f"{name}.csv" for name in ("train", "test", "near"))
    study = ood_core.build(
        train=train, test=test, ood={"near": near}, plugin=Centre, out=tmp_path / "s", layouts=False
    )
    rows = export(study)
    study = study.add_score("blend", rows.score_knn * rows.score_mahalanobis, kind="epistemic")
    assert {"centre", "blend"} <= set(report(study)["detector"])


def test_a_study_tells_what_it_holds(stored):
    study = open_study(str(stored / "table" / "study"))
    rows = export(study)
    assert isinstance(study, Study) and study.name == "insects"
    assert list(study.classes) == ["ant", "bee", "cat"]
    assert list(study.ood_sets) == ["near", "distant"]
    assert {*PAPER_FOUR, "knn", "ensemble", "extended", "ood_free"} <= set(study.detectors)
    assert all(isinstance(each, str) for each in study.caveats)
    for key in ("knn", "ensemble"):
        np.testing.assert_allclose(study.scores(key), rows[f"score_{key}"])
        np.testing.assert_allclose(study.p_values(key), rows[f"p_{key}"])


@pytest.mark.parametrize("name", ["moons", "fashion", "mnist", "cifar10", "cifar10-resnet50"])
def test_a_shipped_study_opens_by_its_name(name):
    assert open_study(name).name == name


def test_a_scorer_takes_tables_in_every_form(stored, assert_as_released):
    scorer = Scorer(stored / "table" / "study", weights=None, model=None)
    frame = pd.read_csv(stored / "table" / "new.csv").rename(index=lambda at: 100 - at)
    features, logits = (frame.filter(like=kind).to_numpy() for kind in ("feature_", "logit_"))
    assert list(scorer.score(frame).index) == list(frame.index)
    for rows in (frame, {"features": features, "logits": logits, "ids": frame["id"].to_numpy()}):
        assert_as_released(scorer.score(rows), "table/score")
    assert list(scorer.score(frame.iloc[7])["id"]) == ["new-7"]

    array = pd.read_csv(stored / "plain" / "new.csv").to_numpy()
    scored = Scorer(stored / "plain" / "study").score(array, Judge("together", 0.1))
    released = pd.read_parquet(stored / "plain" / "score.parquet")
    np.testing.assert_allclose(scored["score_knn"], released["score_knn"], atol=1e-4)


def test_a_scorer_takes_pictures_in_every_form(stored):
    folder, shares = stored / "pictures", []
    scorer = Scorer(
        folder / "study",
        weights=folder / "net.safetensors",
        model=f"{folder / 'net.py'}:Net",
        progress=lambda task, share: shares.append(share),
    )
    assert shares and all(0 <= share <= 1 for share in shares)
    path = folder / "new" / "across0.png"
    released = pd.read_parquet(folder / "score.parquet")["score_energy"][0]
    with Image.open(path) as picture:
        for rows in (path, [str(path)], picture, [np.asarray(picture.convert("RGB"))]):
            assert list(scorer.score(rows)["score_energy"]) == pytest.approx([released], abs=1e-3)


def test_what_a_user_can_fix_is_an_explorer_error(stored, tmp_path):
    study = open_study(stored / "table" / "study")
    for mistake in (
        lambda: open_study(tmp_path / "nothing"),
        lambda: export(study, Judge("no_such_detector")),
        lambda: Judge(alpha=5),
    ):
        with pytest.raises(ExplorerError):
            mistake()
    assert isinstance(report(study), pd.DataFrame)
