"""A verdict is traced to the patch, the word or the cell that was planted in the row."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ood_core
from ood_core import ExplorerError, Judge, Scorer
from ood_core.analysis.parts import row_reasons, shared_scorer
from ood_core.detectors.indicators import Uncertainty
from ood_core.inputs.pictures.lookup import picture
from ood_core.inputs.pictures.parts import filled_in
from ood_core.inputs.text.parts import MOST_PARTS, Words
from ood_core.judging.verdicts import Verdict
from ood_ui.uploads.example import parcels
from tests.live_examples import Net, loader, noise
from tests.own_examples import blobs, built, run
from tests.text_examples import text_study

FEES = {"basic": 20, "family": 45, "<b>gold</b>": 90}
QUIET = {"layouts": False, "fgsm": False, "on_summary": lambda *_: None}


def members(rows, seed):
    random = np.random.default_rng(seed)
    plan, visits = random.choice([*FEES], rows), random.normal(8, 2, rows).round(1)
    return pd.DataFrame(
        {
            "plan": plan,
            "branch": random.choice(["north", "south"], rows),
            "fee": (pd.Series(plan).map(FEES) + random.normal(0, 1, rows)).round(),
            "age": random.normal(40, 8, rows).round(),
            "visits": visits,
            "paid": random.integers(2, size=rows),
            "label": np.where(visits + random.normal(size=rows) > 8, "stayed", "left"),
        }
    )


def member(**changes):
    usual = {"plan": "family", "branch": "north", "fee": 45, "age": 40, "visits": 11, "paid": 1}
    return pd.DataFrame([usual | changes])


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    gaps = members(30, 2).assign(fee=np.nan, branch="Moon")
    study = built(tmp_path_factory.mktemp("club"), members(900, 0), members(600, 1), gaps=gaps)
    return Scorer(study)


@pytest.fixture(scope="module")
def packed(club, tmp_path_factory):
    ood_core.pack(club.study, path := tmp_path_factory.mktemp("pack") / "club.ood")
    return Scorer(path)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"fee": 450}, "fee is 450, where about 45 is usual for plan = family."),
        ({"fee": np.nan}, "fee is empty, where about 45 is usual for plan = family."),
        ({"branch": "Moon"}, "branch is Moon, which no training row has."),
        ({"age": 400}, "age is 400, where about 41 is usual."),
    ],
)
def test_a_broken_cell_is_named_by_a_study_and_by_its_pack(club, packed, changes, said):
    for scorer in (club, packed):
        reason = scorer.explain(member(**changes))
        assert reason.flagged and reason.sentence == said
        assert [reason.parts.set_index("column")["epistemic"].idxmax()] == [*changes]


def test_an_odd_cell_is_the_reason_even_where_the_class_is_in_greater_doubt(club):
    found = club.explain(member(fee=450))
    ordinary, at = found.evidence[Uncertainty.EPISTEMIC], found.cut.usual.names.index("fee")
    doubt = np.where(np.arange(len(ordinary)), 0, ordinary[0] + 1)  # which no column stands out for
    evidence = {Uncertainty.EPISTEMIC: ordinary, Uncertainty.ALEATORIC: doubt}
    doubted = replace(found, evidence=evidence, verdict=Verdict.ALEATORIC)
    assert doubted.layers[Uncertainty.EPISTEMIC][at] and doubted.sentence.startswith("fee is 450")


def test_a_wrong_price_is_named_in_a_rare_category_and_an_idle_category_is_not(tmp_path):
    scorer = Scorer(built(tmp_path, parcels(1500, 0), parcels(900, 1)))
    letters = parcels(1500, 2).query("service == 'letter'")
    said = scorer.score(letters.assign(price=3 * letters["price"]), explain=True)["reason"]
    assert said.str.contains("price is").mean() > 0.9
    heavy = parcels(100, 3).assign(weight_kg=lambda rows: 3 * rows["weight_kg"])
    said = scorer.score(heavy, explain=True)["reason"]
    assert said.str.contains("depot is").sum() <= 2  # a few are odd by chance
    uninsured = parcels(200, 4).query("insured_for.isna() and not fragile").assign(depot="Moon")
    assert "insured_for is" not in " ".join(scorer.score(uninsured, explain=True)["reason"])


def test_a_word_among_new_numbers_is_judged_as_a_gap_and_yes_is_true(club, caplog):
    rows = members(9, 5)
    typed = rows.astype({"age": object}).assign(paid=rows["paid"].map({0: "no", 1: "Yes"}))
    typed.loc[3, "age"], rows.loc[3, "age"] = "unknown", np.nan
    pd.testing.assert_frame_equal(table := club.score(typed), club.score(rows))
    assert table["flagged"][3] and "judged as gaps: unknown" in caplog.text
    for wrong in (typed.replace("unknown", "4O"), typed.assign(age="old")):
        with pytest.raises(ExplorerError, match="column age holds"):
            club.score(wrong)


def test_one_odd_cell_does_not_hide_another(club):
    said = club.explain(member(fee=np.nan, age=np.nan)).sentence
    assert "fee is empty" in said and "age is empty" in said


def test_a_weight_is_what_mending_that_cell_does_to_the_judges_indicator(club):
    judge, row = Judge("mahalanobis"), member(age=58)
    reason = club.explain(row, judge).parts.set_index("column")
    assert list(reason) == ["value", "expected", "epistemic"]
    mended = member(age=float(reason["expected"]["age"]))
    before, after = -np.log(club.score(pd.concat([row, mended]), judge)["p_mahalanobis"])
    # Among iD rows, -log p has a standard deviation of 1.
    assert reason["epistemic"]["age"] == pytest.approx(before - after, rel=0.25)


def test_a_row_passes_by_the_column_that_gives_it_its_class(club):
    reason = club.explain(member(visits=12), Judge("energy"))
    assert not reason.flagged
    assert reason.sentence == "It passes for “stayed” thanks to visits = 12."
    # A fee that suits its plan says nothing of the class.
    said = club.explain(member(plan="basic", fee=20), Judge("cells")).sentence
    assert said.startswith("It passes for “stayed”, and looks familiar in") and "fee = 20" in said


def test_a_row_that_is_odd_everywhere_is_strange_as_a_whole(tmp_path):
    scorer = Scorer(built(tmp_path, blobs(300, 0), blobs(300, 1)))
    reason = scorer.explain(blobs(1, 2, shift=9))
    assert reason.sentence.startswith("It is strange as a whole") and "<mark" not in reason.html
    assert scorer.explain(blobs(1, 2).assign(f4=9)).sentence.startswith("f4 is 9, where about")


def test_only_flagged_rows_get_a_reason_and_the_command_gives_the_same(packed, tmp_path):
    rows = pd.concat([members(150, 3), *[member(fee=450 + at) for at in range(70)]])
    rows.to_csv(tmp_path / "new.csv", index=False)
    for flag, rate in (("", {}), ("--fdr 0.1", {"fdr": 0.1})):
        table, out = packed.score(rows, explain=True, **rate), tmp_path / "out.parquet"
        assert (table["reason"] != "").tolist() == table["flagged"].tolist()
        assert table["reason"].iat[-1].startswith("fee is 519,")
        pd.testing.assert_frame_equal(table.drop(columns="reason"), packed.score(rows, **rate))
        command = f"score {packed.study.folder} {tmp_path}/new.csv --out {out} --explain {flag}"
        assert run(command) is None
        assert pd.read_parquet(out)["reason"].tolist() == table["reason"].tolist()


def test_a_studys_rows_come_back_with_their_gaps_and_score_as_they_did(club):
    study, rows = club.study, np.arange(len(club.study))
    again = club.read(club.inputs_again(rows))
    for key, scores in study.ranked.table.items():
        assert again.table[key] == pytest.approx(scores, rel=1e-3, abs=1e-3)
    [last] = row_reasons(club, Judge(), rows[-1:])
    assert "fee is empty" in last.sentence and "branch is Moon" in last.sentence


def test_a_cells_text_stays_text_and_several_rows_are_refused(club):
    drawn = club.explain(member(plan="<i>new</i>"))._repr_html_()
    assert "&lt;i&gt;new" in drawn and "<i>new" not in drawn and "<b>gold" not in drawn
    with pytest.raises(ExplorerError, match="2 rows to explain"):
        club.explain(members(2, 0))


def test_a_list_of_features_is_traced_to_its_entry(tmp_path):
    def listed(table):
        return pd.DataFrame({"features": [*table.iloc[:, :6].to_numpy()], "label": table["label"]})

    scorer = Scorer(built(tmp_path, listed(blobs(200, 0)), listed(blobs(200, 1))))
    said = scorer.explain(listed(blobs(1, 2).assign(f4=9))).sentence
    assert said.startswith("features[4] is 9, where about")


def test_a_box_is_filled_with_the_mirror_of_each_side_and_the_nearer_counts_more():
    line = np.array([10, 20, 99, 99, 70, 60], np.float32).reshape(1, 6, 1)
    mirrored = [10, 20, (4 * 20 + 60) / 5, (10 + 4 * 70) / 5, 70, 60]
    assert filled_in(line, 0, 1, 2, 4).ravel() == pytest.approx(mirrored)
    assert filled_in(line.swapaxes(0, 1), 2, 4, 0, 1).ravel() == pytest.approx(mirrored)


def test_a_scribble_on_a_shipped_picture_is_found_wherever_it_is():
    scorer = shared_scorer(study := ood_core.open_study("fashion"))
    row = np.flatnonzero(study.test_rows("in") & (study.verdicts().p > 0.8))[0]
    for top, left, place in ((1, 1, "top left"), (18, 18, "bottom right")):
        pixels = np.array(picture(study, row))
        pixels[top : top + 9, left : left + 9] = 255 * (np.indices((9, 9)).sum(axis=0) // 3 % 2)
        reason = scorer.explain(Image.fromarray(pixels), Judge(alpha=0.9))
        assert reason.flagged
        heaviest = reason.parts.loc[reason.parts["epistemic"].idxmax()]
        assert abs(heaviest.top - top - 4) < 6 and abs(heaviest.left - left - 4) < 6
        assert f'alt="EU: the {place}"' in reason.html and reason.html.count("<img") == 3
    static = np.random.default_rng(0).integers(256, size=(28, 28), dtype=np.uint8)
    reason = scorer.explain(Image.fromarray(static))
    assert "strange as a whole" in reason.sentence and "<img" not in reason.html


@pytest.mark.slow
def test_tensors_are_traced_alike_by_their_study_its_thumbnails_and_its_pack(tmp_path):
    given = {"train": loader(90, 0), "test": loader(150, 1), "ood": {"noise": noise(9)}}
    study = ood_core.build(model=Net(), **given, out=tmp_path / "study", **QUIET)
    ood_core.pack(study, tmp_path / "net.ood", model=Net())
    own = Scorer(study, model=Net()).explain(noise(9)[-1:]).parts
    assert own["epistemic"].abs().max() > 0.05
    [stored] = row_reasons(shared_scorer(study), Judge(), [len(study) - 1])
    for other in (Scorer(tmp_path / "net.ood").explain(noise(9)[-1:].numpy()), stored):
        pd.testing.assert_frame_equal(other.parts, own, atol=0.1)
    with pytest.raises(ExplorerError, match=r"study\.show\(model="):
        shared_scorer(ood_core.open_study(tmp_path / "study").add_score("a", study.scores("knn")))


def test_words_are_left_out_in_turn_and_a_long_text_in_runs():
    assert Words("pay  my 账单").sentences[1:] == [
        "my 账单",
        "pay  账单",
        "pay  my 单",
        "pay  my 账",
    ]
    assert Words("alone").sentences == ["alone", "alone"]
    runs = Words(text := " ".join(map(str, range(1000)))).columns()["word"]
    assert len(runs) == MOST_PARTS and " ".join(runs) == text


@pytest.mark.slow
def test_a_foreign_word_is_quoted_and_tinted(tmp_path):
    scorer = Scorer(text_study(tmp_path, on_summary=QUIET["on_summary"]))
    reason = scorer.explain("my card money pay <goal> bill", Judge("mahalanobis"))
    assert reason.sentence == "It looks unfamiliar because of “<goal>” (EU)."
    assert '--strength:1.00">&lt;goal&gt;</mark>' in reason.html
