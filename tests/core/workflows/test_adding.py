"""Sets that join a finished study, against a build that had them from the start."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ood_core
from ood_core import ExplorerError, Scorer, add, export, open_study
from ood_core.inputs.pictures.lookup import picture
from ood_core.maps import projections
from ood_core.rows.roles import Role
from ood_core.study import view_part
from ood_core.study.layouts import Layout, write_layout
from ood_core.study.marks import MARKS_FILE, Mark, read_marks, write_marks
from tests.own_examples import blobs, run


def table(rows, seed, shift=0.0):
    return blobs(rows, seed, shift).assign(camera=np.resize(["east", "west"], rows))


USUAL = {"train": table(400, 0), "test": table(600, 1), "meta": ["camera"], "layouts": False}
USUAL["indicators"] = "mahalanobis,relative_mahalanobis,energy,max_logit"
FAR, NEAR, LATER = table(1200, 2, 1.0), table(600, 3, -1.0), table(50, 4)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return ood_core.build(**USUAL, ood={"far": FAR}, out=tmp_path_factory.mktemp("add") / "mine")


@pytest.fixture
def study(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return open_study(shutil.copytree(original.folder, "mine"))


def test_it_is_the_study_that_build_makes_but_for_its_judge(study):
    before, marks = export(study), {study.rows["id"].iat[700]: Mark.OUTLIER}
    assert study.manifest.resolved_judge.detector == "tuned"
    write_marks(study.folder / MARKS_FILE, marks)
    added = add(study, ood={"near": NEAR}, unlabelled=LATER, layouts=False)
    whole = ood_core.build(**USUAL, ood={"far": FAR, "near": NEAR}, unlabelled=LATER, out="whole")
    ours, theirs = export(added), export(whole)
    of_judge = ["verdict", "score_tuned", "p_tuned", "p_best"]
    pd.testing.assert_frame_equal(ours.drop(columns=of_judge), theirs.drop(columns=of_judge))
    pd.testing.assert_frame_equal(ours[of_judge].head(len(before)), before[of_judge])
    for name, part in vars(whole.neighbourhoods).items():
        np.testing.assert_allclose(getattr(added.neighbourhoods, name), part, rtol=2e-3)
    assert read_marks(study.folder / MARKS_FILE) == marks
    assert "tuned before near came" in added.caveats[-1]

    assert not ood_core.choose("mine", save=True).is_in_use
    pd.testing.assert_frame_equal(export("mine"), theirs)
    assert open_study("mine").caveats == whole.caveats


def test_the_command_adds_to_a_study_that_had_no_outliers(study, capsys):
    ood_core.build(**USUAL, out="bare")
    for name, rows in {"far": FAR, "near": NEAR, "june": LATER, "july": table(20, 5)}.items():
        rows.to_csv(f"{name}.csv", index=False)
    assert not run("add bare --ood far.csv dusk=near.csv --unlabelled june.csv --no-layouts")
    assert not run("add bare --unlabelled july.csv --no-layouts")
    rows, told = export("bare"), capsys.readouterr()
    assert rows["set"].unique().tolist() == ["in", "far", "dusk", "unlabelled", "unlabelled-2"]
    caught = rows.query("set == 'dusk' and role == 'test'").verdict.ne("none").sum()
    assert f"catches {caught} of 480 test rows" in told.out
    assert len(ood_core.report("bare"))
    assert "which is taken" in run("add bare --ood far=june.csv")
    assert "already, as unlabelled." in run("add bare --unlabelled june.csv")
    assert "nothing to add" in run("add bare")


def test_a_row_that_tuned_the_judge_is_never_a_test_row(study):
    tuning = export(study).query("set == 'far'").role.eq("fit").to_numpy()
    again = pd.concat([FAR[tuning].head(30), NEAR.head(40)])
    rows = export(add(study, ood={"again": again}, layouts=False))
    assert rows.query("set == 'again'").role.tolist() == ["fit"] * 30 + ["test"] * 40
    assert rows["id"].is_unique


def test_nor_is_one_that_improve_learnt_from(study):
    ood_core.improve(study, NEAR.head(20), out="taught", remedy="examples")
    added = add("taught", ood={"near": NEAR.head(100)}, layouts=False)
    assert added.roles[-100:].tolist() == [Role.MARKED] * 20 + [Role.TEST] * 80


def test_an_interruption_leaves_the_study_whole(study, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    files = sorted(Path("mine").rglob("*"))
    monkeypatch.setattr(view_part, "write_metadata", interrupted)
    with pytest.raises(KeyboardInterrupt):
        add(study, unlabelled=LATER)
    assert sorted(Path("mine").rglob("*")) == files
    assert export("mine").equals(export(study))


def test_new_rows_stand_on_the_maps_until_those_are_fitted_again(study, monkeypatch):
    xy = np.eye(3, 2)[study.predicted]
    write_layout(study.part("layouts"), Layout("tsne", xy, np.ones(len(xy)), len(xy)))
    added = add(study, unlabelled=LATER, layouts=False)
    placed = added.layout("tsne").xy
    assert (placed[:-50] == xy).all()
    assert (placed[-50:] == np.eye(3, 2)[added.predicted[-50:]]).all(axis=1).mean() > 0.9
    monkeypatch.setattr(projections, "fit_tsne", lambda features, _: features[:, :2])
    monkeypatch.setattr(projections, "find_spec", lambda _: None)
    monkeypatch.setattr("os.nice", lambda _: 0, raising=False)
    projections.complete_layouts(added.part("layouts"))
    assert added.layout("tsne").fitted_rows == len(added)


def test_a_shipped_study_is_copied(tmp_path):
    points = pd.DataFrame({"x": np.linspace(4, 5, 20), "y": 4.0})
    with pytest.raises(ExplorerError, match="name a folder"):
        add("moons", ood=points)
    added = add("moons", ood={"corner": points}, out=tmp_path / "copy", layouts=False)
    np.testing.assert_allclose(added.layout("input").xy[-20:], points, rtol=1e-6)
    assert export(added).verdict[:-20].equals(export("moons").verdict)
    assert export(added).verdict[-20:].tolist() == Scorer(added).score(points).verdict.tolist()


@pytest.mark.slow
def test_only_the_new_pictures_are_run_and_they_can_be_shown(tmp_path):
    from torchvision.transforms import ToTensor

    from tests.live_examples import Net, loader, noise

    quick = {"indicators": ["mahalanobis", "odin", "max_logit"], "layouts": False}
    quick["transform"] = steps = ToTensor()
    sets = {"train": loader(300, 0), "test": loader(100, 1), "ood": {"dark": noise(30) / 9}}
    study = ood_core.build(model=Net(), **sets, **quick, out=tmp_path / "mine")
    net, seen, blank = Net(), [], [Image.new("RGB", (8, 8), (at, at, at)) for at in range(5)]
    net.head.register_forward_hook(lambda _, given, __: seen.append(len(given[0])))
    oods = {"noise": noise(20), "blank": blank}
    added = add(study, ood=oods, model=net, transform=steps, layouts=False)
    assert 25 <= sum(seen) < 100
    assert picture(added, len(added) - 1).getpixel((0, 0)) == (4, 4, 4)
    assert picture(added, len(study)) and picture(added, 0)
    assert (
        [f.info for f in added.fits if f.info.fitted_on == "fgsm"]
        == [f.info for f in study.fits if f.info.fitted_on == "fgsm"]
        != []
    )
