import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from ood_core import ExplorerError, Indicator, Judge, Scorer, build, export, open_study, report
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.sources import Sources
from ood_core.rows.roles import Role
from ood_core.study.amending import save_judge
from ood_core.study.study import Study
from ood_core.workflows.build.calibrating import replace_inside
from ood_core.workflows.build.drafting import draft
from tests.own_examples import run

LENGTH = """
import numpy as np, ood_core
class Length(ood_core.Indicator):
    key, kind = "length", "aleatoric"
    def fit(self, train):
        self.centre, self.power = train.features.mean(0), 2
    def score(self, rows):
        return (np.abs(rows.features - self.centre) ** self.power).sum(1)
"""


def table(count, seed, shift=0, scored=False):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=count)
    rows = pd.DataFrame(random.normal(size=(count, 4)) + 3 * np.eye(4)[labels] + shift / 2)
    rows = rows.add_prefix("x").assign(label=labels)
    return rows.assign(score_mine=random.normal(3 * shift, size=count)) if scored else rows


def built(out, scored=False, **more):
    test, far = table(500, 1, 0, scored), table(300, 2, 1, scored)
    return build(train=table(200, 0), test=test, ood={"far": far}, out=out, layouts=False, **more)


@pytest.fixture
def study(tmp_path):
    return built(tmp_path / "plain")


def telling(study):
    return export(study)["is_ood"].to_numpy(float) + np.random.default_rng(0).random(len(study)) * 2


def test_an_added_score_is_saved_and_measured_like_any_other(study):
    before, values = export(study), telling(study)
    assert "mine" in study.add_score("Mine", values, "aleatoric").detectors
    again = open_study(study.folder)
    rows = export(again, Judge("mine"))
    test = (rows["role"] == "test").to_numpy()
    auroc = report(again).set_index("detector")["auroc"]["mine"]
    assert auroc == pytest.approx(100 * roc_auc_score(rows["is_ood"][test], values[test]))
    assert set(rows["verdict"]) == {"none", "aleatoric"}
    assert all("mine" in again.ranked.fit(key).info.members for key in ("extended", "moe"))
    assert rows["score_ensemble"].equals(before["score_ensemble"])
    assert len(again.layout("pca").xy) == len(again) and len(list(again.folder.iterdir())) == 4


def test_test_rows_scores_reach_no_weight_and_a_second_call_replaces_the_first(study):
    values = telling(study)
    first = study.add_score("mine", values).ranked.fit("extended").combiner.weights_
    values[study.roles == Role.TEST] = 0
    study = study.add_score("mine", values)
    assert np.array_equal(study.ranked.fit("extended").combiner.weights_, first)
    assert study.scores("mine") == pytest.approx(values)


def test_a_column_gives_what_add_score_gives(study, tmp_path):
    named = built(tmp_path / "named", scored=True, score="mine=aleatoric")
    values = pd.concat([table(500, 1, 0, True), table(300, 2, 1, True)])["score_mine"]
    added = study.add_score("mine", values, "aleatoric")
    pd.testing.assert_frame_equal(
        export(named, Judge("extended")), export(added, Judge("extended"))
    )
    with pytest.raises(ExplorerError, match="no column score_mine"):
        built(tmp_path / "lacking", score="score_mine")


def test_new_rows_bring_a_given_score_or_are_told_what_to_use(study, tmp_path):
    study = save_judge(study, Judge("best"), Judge("extended"))
    study.add_score("mine", telling(study))
    scorer, new = Scorer(study.folder), table(400, 3, scored=True)
    bare = new.drop(columns="score_mine")
    assert set(scorer.score(bare)["detector"]) == {"best"}
    with pytest.raises(ExplorerError, match=r"extended needs your score mine.*such as guarded"):
        scorer.score(bare, Judge("extended"))
    passed = scorer.score(bare, Judge("extended"), scores={"mine": new["score_mine"]})
    pd.testing.assert_frame_equal(passed, scorer.score(new, Judge("extended")))
    bare.to_csv(tmp_path / "bare.csv", index=False)
    with pytest.raises(ExplorerError, match="no column score_mine"):
        replace_inside(scorer, tmp_path / "bare.csv")
    new.to_csv(tmp_path / "new.csv", index=False)
    fresh, _ = replace_inside(scorer, tmp_path / "new.csv")
    assert fresh.scores("mine")[:400] == pytest.approx(new["score_mine"].to_numpy(), abs=1e-6)


def test_a_bad_score_changes_nothing(study):
    good, build_before = telling(study), study.manifest.build
    for arguments, cause in [
        (("mine", good[1:]), "shape"),
        (("mine", np.where(np.arange(len(good)) == 4, np.nan, good)), "row 5"),
        (("mine", ["high"] * len(good)), "not all numbers"),
        (("energy", good), "my_energy"),
        (("../x", good), "cannot be called"),
        (("mine", good, "both"), "no kind"),
    ]:
        with pytest.raises(ExplorerError, match=cause):
            study.add_score(*arguments)
    assert open_study(study.folder).manifest.build == build_before


@pytest.mark.slow
def test_a_shipped_study_is_copied():
    shipped = open_study("moons")
    shipped.add_score("mine", shipped.scores("knn"))
    assert "mine" not in {*shipped.detectors, *open_study("moons").detectors}
    copy = open_study("moons-with-mine")
    assert np.array_equal(copy.p_values("mine"), shipped.p_values("knn"))
    assert copy.projections == shipped.projections


def test_a_plugin_judges_new_rows_and_its_study_does_without_it(tmp_path):
    (file := tmp_path / "length.py").write_text(LENGTH)
    study, new = built(tmp_path / "own", plugin=f"{file}:Length"), table(20, 3)
    by_hand = ((new - table(200, 0).mean()).filter(like="x") ** 2).sum(axis=1).to_numpy()
    scored = Scorer(study.folder).score(new, Judge("extended"))
    assert scored["score_length"].to_numpy() == pytest.approx(by_hand, rel=1e-4)
    with pytest.raises(ExplorerError, match="never run"):
        Scorer(Study(study.folder, trusted=False)).score(new, Judge("length"))

    moved = file.rename(tmp_path / "moved.py")
    assert "length" in set(report(open_study(study.folder))["detector"])
    assert "score_length" not in Scorer(study.folder).score(new, Judge("knn"))
    new.to_csv(tmp_path / "new.csv", index=False)
    command = f"score {study.folder} {tmp_path}/new.csv --detector extended --out {tmp_path}/v.csv"
    assert "name its class with --plugin" in run(command)
    assert run(f"{command} --plugin {moved}:Length") is None
    moved.write_text(LENGTH.replace(".sum(1)", ".mean(axis=1)"))
    assert "same scores" in run(f"{command} --plugin {moved}:Length")


@pytest.mark.slow
def test_a_live_networks_study_keeps_its_pictures_and_its_fgsm_fits(tmp_path):
    from ood_core.inputs.pictures.lookup import picture
    from tests.live_examples import Net, loader, noise

    sources = {"train": loader(90, 0), "test": loader(400, 1), "ood": {"noise": noise(250)}}
    study = build(model=Net(), **sources, plugin=Forest, out=tmp_path / "live", layouts=False)
    before = picture(study, 3).tobytes()
    study.add_score("mine", telling(study))
    members = study.ranked.fit("extended", "fgsm").info.members
    assert "forest" in members and "mine" not in members
    assert picture(study, 3).tobytes() == before
    scorer = Scorer(study, model=Net(), plugin=Forest)
    assert len(scorer.score(noise(3))) == 3
    assert len(scorer.score(noise(3), Judge("moe"), scores={"mine": [0, 1, 2]})) == 3


class Forest(Indicator):
    key, seed = "forest", 0

    def fit(self, train):
        self.forest = IsolationForest(n_estimators=5, random_state=self.seed).fit(train.logits)

    def score(self, rows):
        return -self.forest.score_samples(rows.logits)


def test_a_plugin_that_learns_an_object_is_fitted_again_so_must_be_seeded(tmp_path):
    study = built(tmp_path / "own", plugin=Forest)
    again = Scorer(study.folder, plugin=Forest).score(table(500, 1), Judge("forest"))
    assert again["score_forest"].to_numpy() == pytest.approx(study.scores("forest")[:500])
    with pytest.raises(ExplorerError, match="seed whatever is random"):
        built(tmp_path / "unseeded", plugin=type("Loose", (Forest,), {"seed": None}))


def test_an_entry_point_joins_every_build_but_an_uploads(tmp_path, monkeypatch, caplog):
    (tmp_path / "installed_length.py").write_text(LENGTH)
    (record := tmp_path / "lengths-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: lengths\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[ood_explorer.indicators]\nlength = installed_length:Length\nbad = installed_length:Gone\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    upload = draft(Sources(table(200, 0)), BuildOptions(name="up", uploaded=True))
    assert "length" not in {each.facts.key for each in upload.plan.indicators}
    study = built(tmp_path / "own")
    assert "score_length" in Scorer(study.folder).score(table(5, 3))
    assert "plugin bad is left out" in caplog.text
