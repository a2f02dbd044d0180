"""A pack judges as its study does, from one file that holds no path, pickle or code."""

import io
import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ood_core import ExplorerError, Judge, Scorer, build, monitor, open_study, pack
from ood_core.packs.pack import RoundedRows
from ood_core.rows.roles import Role
from ood_core.workflows.pack import rounding
from tests.own_examples import blobs, run
from tests.text_examples import LONGEST, sentences, text_study, tiny_model

STORED = Path(__file__).parents[2] / "compatibility" / "stored"


def sited(table):
    return table.assign(site=np.where(table["f5"] > 0, "north", "south"))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("insects")
    sited(blobs(600, 0, logits=True)).to_csv(folder / "train.csv", index=False)
    oods = {"far": sited(blobs(300, 2, 3, logits=True))}
    test = sited(blobs(900, 1, logits=True))
    return build(train=folder / "train.csv", test=test, ood=oods, out=folder / "s", layouts=False)


@pytest.fixture(scope="module")
def packed(study):
    pack(study, path := study.folder.with_name("best.ood"))
    return path


NEW = sited(pd.concat([blobs(150, 3, logits=True), blobs(50, 4, 2, True)], ignore_index=True))


def assert_alike(ours, theirs):
    pd.testing.assert_frame_equal(ours, theirs[ours.columns], rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize(
    "judge",
    [
        None,
        Judge("together"),
        Judge(alpha=0.2),
        Judge("each", 0.1, ("knn", "gen")),
        Judge("ood_free", per="class"),
        Judge("ensemble", 0.02, ("knn",), "own", "far", per="site"),
        Judge("moe"),
        Judge("best_pair"),
    ],
    ids=str,
)
def test_a_pack_of_tables_gives_the_studys_columns(study, tmp_path, judge):
    pack(study, tmp_path / "d.ood", judge)
    ours, theirs = Scorer(tmp_path / "d.ood").score(NEW), Scorer(study).score(NEW, judge)
    assert 0 < ours["flagged"].sum() < len(NEW)
    pd.testing.assert_frame_equal(ours, theirs[ours.columns], atol=1e-5)


def test_it_holds_and_computes_only_what_its_judge_needs(study, tmp_path):
    card = pack(study, tmp_path / "d.ood", Judge("mahalanobis"))
    table = Scorer(tmp_path / "d.ood").score(NEW)
    assert list(table.columns[5:]) == ["score_mahalanobis", "p_mahalanobis"]
    with np.load(tmp_path / "d.ood", allow_pickle=False) as members:
        assert members["train/features"].size == 0
        assert json.loads(members["pack.json"])["card"] == card
    flagged = study.verdicts(Judge("mahalanobis")).flagged
    assert card["false_alarms"]["rate"] == flagged[study.test_rows("in")].mean()
    assert card["caught"]["far"]["rate"] == flagged[study.test_rows("far")].mean()
    assert str(study.folder.parent).encode() not in (tmp_path / "d.ood").read_bytes()


def test_the_commands_take_a_pack_with_another_rate(study, packed, tmp_path, capsys):
    NEW.to_csv(new := tmp_path / "new.csv", index=False)
    for flags in ("--alpha 0.2 --per class", "--fdr 0.2"):
        assert run(f"score {packed} {new} --out {tmp_path}/ours.csv {flags}") is None
        assert run(f"score {study.folder} {new} --out {tmp_path}/theirs.csv {flags}") is None
        assert_alike(pd.read_csv(tmp_path / "ours.csv"), pd.read_csv(tmp_path / "theirs.csv"))
    assert run(f"monitor {packed} {new}") == 3
    assert monitor(packed, NEW[:150], NEW)["alarm"].tolist() == [False, True]
    assert "is a pack" in run(f"report {packed}")


@pytest.mark.parametrize("logits", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_lone_row_is_read_as_it_is_among_others(tmp_path, logits, dtype):
    def arrays(table):
        own = {"logits": table.filter(like="logit").to_numpy(dtype)} if logits else {}
        return {"features": table.filter(regex="^f").to_numpy(dtype), **own}

    train = blobs(300, 0, logits=True)
    given = {"indicators": ["knn", "gen"], "layouts": False}
    given |= {"test": arrays(blobs(100, 1, logits=True))}
    build(train=arrays(train) | {"labels": train["label"]}, out=tmp_path / "s", **given)
    scorer, new = Scorer(tmp_path / "s"), arrays(NEW[:3])
    lone = {key: array[0] for key, array in new.items()}
    pd.testing.assert_frame_equal(scorer.score(lone), scorer.score(new)[:1], check_exact=True)
    with pytest.raises(ExplorerError, match="row 1"):
        scorer.score(lone | {"features": lone["features"] * np.nan})


def test_a_judge_that_it_does_not_hold_is_refused(study, tmp_path):
    pack(study, tmp_path / "d.ood", Judge("mahalanobis"))
    scorer = Scorer(tmp_path / "d.ood")
    for judge in (Judge("together"), Judge("knn"), Judge("best")):
        with pytest.raises(ExplorerError, match="holds only mahalanobis"):
            scorer.score(NEW, judge)
    with pytest.raises(ExplorerError, match="no thresholds per site"):
        scorer.score(NEW, Judge("mahalanobis", per="site"))


def altered(packed, path, name, change):
    with zipfile.ZipFile(packed) as old, zipfile.ZipFile(path, "w") as new:
        for each in old.namelist():
            new.writestr(each, change(old.read(each)) if each == name else old.read(each))
    return path


def test_a_newer_damaged_or_pickled_file_is_refused(packed, tmp_path):
    def newer(text):
        return text.replace(b'"pack_version": 1', b'"pack_version": 3')

    def pickled(_):
        np.save(file := io.BytesIO(), np.array([{}]), allow_pickle=True)
        return file.getvalue()

    with pytest.raises(ExplorerError, match=r"format 3.*upgrade"):
        Scorer(altered(packed, tmp_path / "a.ood", "pack.json", newer))
    whole = packed.read_bytes()
    at = len(whole) // 2
    (tmp_path / "cut.ood").write_bytes(whole[:at])
    (tmp_path / "bit.ood").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    altered(packed, tmp_path / "pickled.ood", "train/labels.npy", pickled)
    for name in ("cut", "bit", "pickled"):
        with pytest.raises(ExplorerError, match="damaged, or is not a pack"):
            Scorer(tmp_path / f"{name}.ood")


def test_a_pack_that_differs_from_its_study_is_not_written(study, tmp_path, monkeypatch):
    from ood_core.workflows.pack.contents import Contents

    arrays = Contents.arrays
    for name in ("indicators/mahalanobis/means_", "calibration/mahalanobis"):

        def spoilt(contents, at=name, **how):
            return (own := arrays(contents, **how)) | {at: own[at] + 1}

        monkeypatch.setattr(Contents, "arrays", spoilt)
        with pytest.raises(ExplorerError, match="so it is not written"):
            pack(study, tmp_path / "d.ood", Judge("mahalanobis"))
        assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_gradients_stay_behind_and_best_is_offered(tmp_path):
    own = shutil.copytree(STORED / "pictures", tmp_path / "own")
    places = f"--model {own}/net.py:Net --weights {own}/net.safetensors"
    command = f"pack {own}/study --out {tmp_path}/d.ood {places}"
    complaint = run(f"{command} --detector together")
    assert "ODIN needs the network's gradients" in complaint
    assert re.search(r"catches [\d.]+% of the OOD", complaint)
    assert run(f"{command} {re.search('--detector [a-z]+', complaint)[0]}") is None
    scorer = Scorer(tmp_path / "d.ood")
    assert scorer.study.manifest.judge.detector == "best"
    whole = Scorer(own / "study", model=f"{own}/net.py:Net", weights=own / "net.safetensors")
    assert_alike(scorer.score(own / "new"), whole.score(own / "new", scorer.study.manifest.judge))
    content = (tmp_path / "d.ood").read_bytes()
    assert str(tmp_path).encode() not in content and b"site-packages" not in content


@pytest.mark.slow
def test_a_live_model_of_vectors_travels_though_it_counts_its_batch(tmp_path):
    import torch
    from torch import nn

    class Counting(nn.Module):
        def forward(self, rows):
            return rows.view(len(rows), -1).tanh()

    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(6, 8), Counting(), nn.Linear(8, 3))
    given = {"train": blobs(300, 0), "test": blobs(400, 1), "layouts": False, "fgsm": False}
    study = build(model=net, out=tmp_path / "s", indicators=["knn", "mahalanobis"], **given)
    judge = Judge(indicators=tuple(study.manifest.indicators))
    pack(study, tmp_path / "d.ood", judge, model=net)
    new = blobs(30, 2, 1)
    assert_alike(Scorer(tmp_path / "d.ood").score(new), Scorer(study, model=net).score(new, judge))
    watched = monitor(Scorer(study, model=net), new)
    assert watched.equals(monitor(study, new))
    assert watched.equals(monitor(study.folder, new, model=net))


@pytest.mark.slow
def test_many_rows_are_rounded_and_the_thresholds_follow_them(tmp_path, monkeypatch):
    import torch
    from torch import nn

    monkeypatch.setattr(rounding, "FEWEST_ROWS", 1000)
    torch.manual_seed(0)
    net, test = nn.Sequential(nn.Linear(6, 32), nn.ReLU(), nn.Linear(32, 3)), blobs(1000, 1)
    given = {"train": blobs(2000, 0), "test": test, "layouts": False, "fgsm": False}
    study = build(model=net, out=tmp_path / "s", indicators=["knn", "conformance"], **given)
    judge, path = Judge(indicators=("knn", "conformance")), tmp_path / "d.ood"
    card = pack(study, path, judge, model=net)
    scorer = Scorer(path)
    with zipfile.ZipFile(path) as archive:
        held = [it for it in archive.infolist() if it.filename.startswith(("train", "rounded"))]
    assert sum(it.compress_size for it in held) < scorer.bank.train.features.nbytes / 4
    ours = scorer.score(test).set_index("id").loc[study.rows["id"]]
    # The thresholds come from what the pack itself makes of the calibration rows.
    calibrating = ours["score_knn"][study.roles == Role.CALIBRATION]
    np.testing.assert_allclose(calibrating, scorer.study.calibration.table["knn"], rtol=1e-4)
    assert not np.allclose(calibrating, study.calibration.table["knn"], rtol=1e-4)
    assert card["false_alarms"]["count"] == ours["flagged"][study.test_rows("in")].sum()
    assert (ours["flagged"] == study.verdicts(judge).flagged).mean() > 0.98

    coarse = RoundedRows.of
    monkeypatch.setattr(RoundedRows, "of", lambda features: coarse(features.round(-1) + 1))
    assert "rounded" not in pack(study, path, judge, model=net)["holds"]


def test_rounding_keeps_zeros_and_constants_and_errs_by_half_a_step():
    features = np.random.default_rng(0).normal([0, 0, 50, 0, 0], [1, 9, 1, 0, 0], (500, 5))
    features[::3, :2], features[:, 4] = 0, -0.3
    back = RoundedRows.of(features).features
    assert (back[::3, :2] == 0).all()
    assert (np.abs(back - features) <= np.ptp(features, axis=0) / 500).all()


@pytest.mark.slow
def test_the_moons_travel(tmp_path):
    points = pd.DataFrame({"x": [0.0, 1.0, 9.0], "y": [1.0, -0.5, 9.0]})
    pack("moons", tmp_path / "d.ood", Judge("rule_or"))
    theirs = Scorer(open_study("moons")).score(points, Judge("rule_or"))
    assert_alike(Scorer(tmp_path / "d.ood").score(points), theirs)


@pytest.mark.slow
def test_sentences_travel_with_their_tokenizer(tmp_path):
    settings = tiny_model(tmp_path / "model", pooling_mode="mean") / "tokenizer_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"truncation_side": "left"}))
    study, said = text_study(tmp_path, model=settings.parent), sentences(["bank", "sport"], 60, 5)
    long_ones = said.groupby(said.index // 6)["said"].agg(" ".join)  # each has several windows
    new = [*said["said"][:20], *long_ones, "cash", "pay " * (LONGEST - 2), "pay " * 40]
    theirs, features = Scorer(study).score(new), Scorer(study).read(new).outputs.features
    pack(study, tmp_path / "d.ood")
    shutil.rmtree(tmp_path / "model")
    scorer = Scorer(tmp_path / "d.ood")
    assert scorer.read(new).outputs.features == pytest.approx(features, abs=1e-4)
    ours = scorer.score(new)
    assert_alike(ours.filter(regex="^(?!p_)"), theirs)
    one_rank = 1.01 / (study.calibration.scale.rows + 1)  # rounding may swap two near scores
    p_values = ours.filter(regex="^p_")
    np.testing.assert_allclose(p_values, theirs[p_values.columns], atol=one_rank)
    assert str(tmp_path).encode() not in (tmp_path / "d.ood").read_bytes()
