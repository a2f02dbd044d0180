"""A table's own model: anything with `predict_proba`, or an ONNX file."""

import json
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import ood_core
from ood_core import ExplorerError, Scorer
from tests.own_examples import CENTRES, CLASSES, blobs, run

QUICK = {"layouts": False, "on_summary": lambda *said: None}


def customers(count, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "email": [f"person{seed}.{at}@example.org" for at in range(count)],
            "age": random.integers(18, 80, count),
            "monthly fee": random.normal(50, 10, count).round(2),
            "plan": pd.Categorical(random.choice(["gold", "basic"], count), ["gold", "basic"]),
            "cover": random.choice(["None", "Full", "Part"], count),
            "paperless": random.random(count) < 0.5,
        }
    )
    risk = (table.age - 50) / 15 + 2 * (table.plan == "gold") - 2 * (table.cover == "None")
    table.loc[random.random(count) < 0.1, "monthly fee"] = np.nan
    return table.assign(churn=np.where(risk + random.normal(0, 0.5, count) > 0, "Yes", "No"))


def pipeline_for(train, **settings):
    steps = make_column_transformer(
        (StandardScaler(), ["age"]),  # which fails on a gap, as the encoder does on a new category
        (make_pipeline(SimpleImputer(), StandardScaler()), ["monthly fee"]),
        (OneHotEncoder(), ["plan", "cover", "paperless"]),
    )
    pipeline = make_pipeline(steps, LogisticRegression(**settings))
    return pipeline.fit(train.drop(columns="churn"), train.churn)


TRAIN, TEST, NEW = customers(400, 0), customers(400, 1), customers(60, 2).drop(columns="churn")
NEW.index += 1000


@pytest.fixture(scope="module")
def pipeline():
    return pipeline_for(TRAIN)


@pytest.fixture(scope="module")
def study(pipeline, tmp_path_factory):
    train, out = TRAIN.assign(unused=np.arange(400) % 7 / 3), tmp_path_factory.mktemp("own") / "s"
    return ood_core.build(model=pipeline, train=train, test=TEST, out=out, **QUICK)


def test_the_study_is_that_of_a_table_with_the_models_probabilities(study, pipeline):
    shape = study.manifest.provenance["table"]
    assert set(shape["features"]) == {"age", "monthly fee", "plan", "cover", "paperless"}
    rows = study.rows[study.rows["set"] == "in"]
    shares = pipeline.predict_proba(TEST)[rows["position"]]
    np.testing.assert_allclose(rows["confidence"], shares.max(axis=1), atol=1e-6)
    assert [study.classes[at] for at in rows["predicted"]] == [*pipeline.predict(TEST)]


def test_frames_files_and_packs_get_the_same_verdicts(study, pipeline, tmp_path):
    scorer = Scorer(study, model=pipeline)
    wanted = scorer.score(NEW)
    assert wanted.index.equals(NEW.index)
    assert wanted.predicted.tolist() == pipeline.predict(NEW).tolist()
    (tmp_path / "new.csv").write_text(NEW.to_csv().replace(",", ", "))
    ood_core.pack(study, tmp_path / "bare.ood")
    ood_core.pack(study, tmp_path / "given.ood", model=pipeline)
    carrying = NEW.assign(probabilities=list(pipeline.predict_proba(NEW)))
    for found in (
        scorer.score(tmp_path / "new.csv"),
        scorer.score(NEW.drop(columns="email").iloc[:, ::-1].astype({"plan": str})),
        pd.concat(scorer.score(NEW.iloc[at]) for at in range(5)),
        Scorer(study).score(carrying),
        Scorer(tmp_path / "bare.ood", model=pipeline).score(NEW),
        Scorer(tmp_path / "given.ood").score(carrying),
    ):
        assert found.verdict.tolist() == wanted.verdict.tolist()[: len(found)]
        np.testing.assert_allclose(found.score_gen, wanted.score_gen[: len(found)], atol=1e-5)
    assert b"example.org" not in (tmp_path / "given.ood").read_bytes()
    assert not any(
        name.endswith(".pkl") for name in zipfile.ZipFile(tmp_path / "bare.ood").namelist()
    )
    with pytest.raises(ExplorerError, match=r"Scorer\(study, model=pipeline\).* add the column"):
        Scorer(tmp_path / "bare.ood").score(NEW)
    with pytest.raises(ExplorerError, match="not the Pipeline that"):
        Scorer(tmp_path / "bare.ood", model=pipeline_for(TRAIN, C=0.5))


def test_rows_that_the_model_fails_on_are_judged_too(study, pipeline, caplog):
    odd = NEW.astype({"age": float})
    odd.loc[1000:1009, "cover"], odd.loc[1010:1019, "age"] = "Platinum", np.nan
    scorer = Scorer(study, model=pipeline)
    found = scorer.score(odd)
    assert found.flagged[:20].all()
    pd.testing.assert_frame_equal(found[20:], scorer.score(NEW)[20:])
    assert "fails on Platinum in cover" in caplog.text
    with pytest.raises(ExplorerError, match="row 2 is empty"):
        scorer.score(NEW.reindex([1000, 0]))
    with pytest.raises(ExplorerError, match="lacks the column cover, which the model takes"):
        scorer.score(NEW.drop(columns="cover"))


def test_without_test_rows_it_is_calibrated_first_and_then_monitors_and_improves(
    pipeline, tmp_path
):
    pair = TRAIN.drop(columns="churn"), TRAIN.churn
    seen = ood_core.build(model=pipeline, train=pair, out=tmp_path / "seen", **QUICK)
    with pytest.raises(ExplorerError, match="calibrate"):
        Scorer(seen, model=pipeline).score(NEW)
    study = ood_core.calibrate(seen, TEST, model=pipeline, layouts=False)
    odd = NEW.assign(age=NEW.age * 3)
    assert ood_core.monitor(Scorer(study, model=pipeline), NEW, odd).alarm.tolist() == [False, True]
    better = ood_core.improve(
        study, odd, out=tmp_path / "better", remedy="examples", model=pipeline
    )
    assert Scorer(better.study, model=pipeline).score(odd).flagged.mean() > 0.8


class Reversed:
    """Its classes are not in sorted order, and it is certain of every row."""

    classes_ = CLASSES[::-1]

    def predict_proba(self, rows):
        return np.eye(3)[(rows.to_numpy() @ CENTRES.T).argmax(axis=1)][:, ::-1]


@pytest.mark.parametrize("kind", ["reversed", "numbered", "array"])
def test_the_order_of_classes_is_the_models_and_zeros_are_safe(kind, tmp_path):
    train, test = blobs(150, 0), blobs(150, 1)
    features, new = train.drop(columns="label").to_numpy(), test.drop(columns="label")
    model = Reversed()
    if kind != "reversed":  # as XGBoost has them
        model = DecisionTreeClassifier().fit(features, np.searchsorted(CLASSES, train.label))
    if kind == "array":
        train, test, new = (features, train.label), (new.to_numpy(), test.label), new.to_numpy()
    study = ood_core.build(model=model, train=train, test=test, out=tmp_path / "s", **QUICK)
    assert study.accuracy.share > 0.85
    assert np.isfinite(Scorer(study, model=model).score(new).filter(like="score_")).all(axis=None)


def test_categories_reach_the_model_as_categories_from_a_file(tmp_path):
    train = TRAIN.drop(columns="email").astype({"cover": "category"})
    model = HistGradientBoostingClassifier(max_iter=5).fit(train.drop(columns="churn"), train.churn)
    seen = []
    predict, model.predict_proba = model.predict_proba, lambda X: seen.append(X) or predict(X)
    TEST.to_csv(tmp_path / "test.csv", index=False)
    ood_core.build(
        model=model, train=train, test=tmp_path / "test.csv", out=tmp_path / "s", **QUICK
    )
    pd.testing.assert_frame_equal(seen[-1], TEST[train.columns[:-1]].astype({"cover": "category"}))


def test_times_and_columns_with_gaps_keep_their_types_from_a_file(tmp_path):
    def richer(table):
        return table[["churn"]].assign(
            joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(table.age * 9, "D"),
            children=(table.age % 3).astype("Int64").mask(table.age % 7 == 0),
            agreed=table.paperless.astype(object).mask(table.age % 5 == 0),
            band=pd.Categorical(table.age // 20),
        )

    train, test = richer(TRAIN), richer(TEST)
    steps = make_column_transformer(
        (FunctionTransformer(lambda table: table.joined.dt.month.to_frame()), ["joined"]),
        (SimpleImputer(), ["children"]),
        (OneHotEncoder(), ["agreed", "band"]),
    )
    model = make_pipeline(steps, LogisticRegression()).fit(train.drop(columns="churn"), train.churn)
    test.to_csv(path := tmp_path / "test.csv", index=False)
    study = ood_core.build(model=model, train=train, test=path, out=tmp_path / "s", **QUICK)
    np.testing.assert_allclose(study.rows["confidence"], model.predict_proba(test).max(1), 1e-5)
    model[-1].coef_ *= 1.01
    with pytest.raises(ExplorerError, match="not the Pipeline that"):
        Scorer(study, model=model)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"train": TRAIN.drop(columns="churn")}, "has no label column"),
        ({"train": TRAIN.drop(columns="plan")}, "takes the column plan"),
        ({"train": TRAIN.assign(label=TRAIN.churn + "!")}, "classes are No, Yes"),
        ({"model": LinearSVC()}, "has no predict_proba"),
        ({"model": "model.joblib"}, "model.joblib is a pickle, which is never opened.*load.py"),
        ({"model": LogisticRegression(), "label": "churn"}, "not fitted"),
    ],
)
def test_what_does_not_fit_is_refused(pipeline, change, said, tmp_path):
    with pytest.raises(ExplorerError, match=said):
        ood_core.build(**{"model": pipeline, "train": TRAIN, "out": tmp_path / "s"} | change)


def test_an_onnx_file_is_a_tables_model_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, sign in ("model", 1), ("other", 2):
        model = onnx.parser.parse_model(
            '<ir_version: 9, opset_import: ["": 17]> net (float[N, 6] x) => (float[N, 3] p)'
            "{ z = MatMul(x, w)\n p = Softmax(z) }"
        )
        weight = (sign * CENTRES.T / 3).astype("f4")
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
        onnx.save(model, f"{name}.onnx")
    blobs(150, 0).to_csv("train.csv")
    (test := blobs(150, 1)).to_csv("test.csv")
    assert not run(
        "build --model model.onnx --train train.csv --test test.csv --out s --no-layouts"
    )
    assert not run("score s test.csv --out study.csv")
    assert not run("pack s --out s.ood")
    assert str(tmp_path) not in json.dumps(zipfile.ZipFile("s.ood").read("pack.json").decode())
    assert "--model" in run("score s.ood test.csv --out pack.csv")
    assert "not the model.onnx" in run("score s.ood test.csv --out pack.csv --model other.onnx")
    assert not run("score s.ood test.csv --out pack.csv --model model.onnx")
    ours, packed = (pd.read_csv(Path(name)) for name in ("study.csv", "pack.csv"))
    assert ours.verdict.equals(packed.verdict)
    assert ours.predicted.tolist() == [
        *CLASSES[(test.iloc[:, :6] @ CENTRES.T).to_numpy().argmax(1)]
    ]
