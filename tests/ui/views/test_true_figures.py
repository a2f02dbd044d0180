"""Where two features meet, a page still says what the core says."""

import io
import json
import re
from unittest.mock import patch

import pandas as pd
import pytest

from ood_core import Judge, compare, export, open_study
from ood_core.study.amending import save_judge
from ood_ui.study import exports
from ood_ui.study.cards import hover_card
from tests.own_examples import blobs, built
from tests.ui.views.pages import message, shown, words


@pytest.fixture(scope="module")
def rows():
    return export(open_study("fashion")).query("role == 'test' and is_ood")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Two studies of the same rows, of which the first has kept an older judge."""
    tables = blobs(150, 0), blobs(300, 1)
    old, new = (built(tmp_path_factory.mktemp(n), *tables, near=blobs(300, 2, 1)) for n in "ab")
    old = save_judge(old, Judge("energy"))
    with patch("ood_ui.study.studies.uploads", lambda: {"old": old.folder, "new": new.folder}):
        yield old, new


def exported(page, **link):
    """What the buttons under Export would save, by their labels."""
    with patch.object(exports, "st") as st:
        st.session_state = {"export": True}
        shown(page, **link)
    return {call.args[0]: call.args[1] for call in st.download_button.call_args_list}


def test_who_catches_what_sets_the_best_judge_beside_its_indicators(rows):
    app, ranked = shown("missed", study="fashion", tab="upset"), open_study("fashion").ranked
    plot, keys = message(app, "upset"), {ranked.title_and_kind(k): k for k in ranked.indicators}
    judge, *others, _ = plot["headers"]
    alone = (rows[[f"p_{keys[title]}" for title in others]] <= 0.05).any(axis=1)
    missed = rows["verdict"] == "none"
    assert judge == "Best judge"
    assert f"{(alone & missed).sum():,} of the {missed.sum():,} misses would be" in words(app)
    assert f"{(~alone & missed).sum():,} of {len(rows):,} OODs caught by none" in words(app)


def test_no_part_of_the_best_judge_is_said_to_fire_on_a_row_that_it_missed(rows):
    row = rows.query("verdict == 'none' and p_mahalanobis < 0.01").iloc[0]
    told = words(shown("missed", study="fashion", row=row["id"]))
    assert "Missed by the best judge" in told and "% fires" not in told
    assert "Fired" not in str(hover_card(open_study("fashion"), row.name, {}))
    assert "% fires" in words(shown("missed", study="fashion", row=row["id"], judge="each"))


def test_no_slider_offers_a_rate_that_cannot_be_met(pair):
    study = pair[1]
    lowest = 1 / (study.calibration.scale.rows + 1)
    offered = shown("missed", study="new").select_slider[0].options
    assert float(offered[0].rstrip("%")) / 100 - 0.01 < lowest <= float(offered[0][:-1]) / 100
    threshold = message(shown("feature_map", study="new"), "map-canvas")["threshold"]
    assert lowest <= threshold["lowest"] < lowest + 0.001


def test_the_recommendation_promises_no_catch_but_that_of_the_test_rows():
    app = shown("threshold", study="fashion", alpha=0.01)
    (advice,) = (each.value for each in app.markdown if "Recommended" in each.value)
    assert "the best judge" in advice and re.findall(r"[\d.]+%", advice) == ["1%"]


def test_compare_says_when_the_judges_differ_and_can_make_them_alike(pair):
    def caught(judge=None):
        change = compare(*pair, judge).caught
        return f"{change.before.share:.1%} → {change.after.share:.1%}"

    link = {"study": "old", "step": "compare", "against": "new"}
    app = shown("improve", **link)
    assert "The judges differ:** Energy before, and the best judge after" in words(app)
    assert app.metric[-1].value == caught()
    next(each for each in app.button if each.label == "Judge both by Energy").click().run()
    assert "Both are judged by Energy" in words(app)
    assert app.metric[-1].value == caught(Judge("energy")) != caught()
    assert shown("improve", **link, judge="knn").metric[-1].value == caught(Judge("knn"))


def test_compares_exports_hold_both_verdicts(pair):
    files = exported("improve", study="old", step="compare", against="new")
    table = pd.read_parquet(io.BytesIO(files["Parquet"]())).set_index("id")
    assert len(table) and (table["verdict"] == "none").all()
    assert table["verdict_after"].equals(export(pair[1]).set_index("id")["verdict"][table.index])
    assert "After: flagged." in files["HTML report"]().decode()


def test_compares_tiles_and_exports_give_the_new_models_answer(pair, tmp_path):
    worse = built(tmp_path, blobs(150, 0, 1.5), blobs(300, 1), near=blobs(300, 2, 1))
    link = {"study": "old", "step": "compare", "against": "worse", "turn": "newly_wrong"}
    with patch(
        "ood_ui.study.studies.uploads", lambda: {"old": pair[0].folder, "worse": worse.folder}
    ):
        tiles = message(shown("improve", **link), "gallery")["tiles"]
        table = pd.read_parquet(io.BytesIO(exported("improve", **link)["Parquet"]()))
    was, now = (export(each).set_index("id")["predicted"] for each in (pair[0], worse))
    assert tiles and all(
        t["caption"].endswith(f"→ {now[t['id']]}, was {was[t['id']]}") for t in tiles
    )
    assert table["predicted_after"].tolist() == now[table["id"]].tolist()


def test_both_pages_say_why_their_counts_by_kind_differ():
    for page, view in (("feature_map", {}), ("missed", {"tab": "upset"})):
        assert "has one score" in words(shown(page, study="moons", judge="ensemble", **view))
        assert "has one score" not in words(shown(page, study="moons", judge="each", **view))


def test_the_start_pages_links_stay_with_the_study_that_is_served(pair, monkeypatch):
    monkeypatch.setenv("OOD_EXPLORER_STUDIES", str(pair[1].folder))
    monkeypatch.setattr("ood_ui.study.sharing.is_host", lambda: True)
    with patch("ood_ui.views.start.welcome.navigation") as navigation:
        shown("start")
    led = {call.args[0]: call.kwargs.get("study") for call in navigation.link.call_args_list}
    assert {led[page] for page in ("missed", "improve", "threshold")} == {pair[1].folder.name}


def test_the_timeline_opens_on_the_strangest_batch_unless_its_link_names_another(tmp_path):
    days = [blobs(100, day, 3 * (day == 3)).assign(date=f"2024-05-0{day}") for day in (2, 3, 4)]
    known = (blobs(rows, rows).assign(date="2024-01-01") for rows in (150, 300))
    study = built(tmp_path, *known, pd.concat(days))
    with patch("ood_ui.study.studies.uploads", lambda: {"dated": study.folder}):
        for asked, day in (("of another study", "2024-05-03"), ("2024-05-02", "2024-05-02")):
            app = shown("missed", study="dated", tab="timeline", batch=asked)
            assert f"**{day}.**" in words(app) and not app.warning


def test_blind_spots_give_one_figure_for_undamaged_rows():
    app = shown("missed", study="fashion", tab="blind")
    text, value, *_ = message(app, "damage-ranking")["lines"][0][0]
    assert f"from {text.removeprefix('Undamaged: ')})" in words(app) and value == "clean"


def test_the_report_has_a_map_for_each_indicator_as_the_page_has():
    link = {"study": "moons", "judge": "each", "colour": "apart"}
    on_page = message(shown("feature_map", **link), "map-canvas")["panels"]
    report = exported("feature_map", **link)["HTML report"]().decode()
    saved = json.loads(re.search(r'id="canvas-message">(.*?)</script>', report)[1])["panels"]
    assert len(saved) == 4 and [p["title"] for p in saved] == [p["title"] for p in on_page]


def test_each_sentence_that_is_found_gets_a_ring(needs_data):
    needs_data("clinc150")
    app = shown("feature_map", study="clinc150", words="what’s, weather")
    _, rings = message(app, "map-canvas")["panels"][0]["layers"]
    assert rings["styles"][0]["shape"] == "ring" and message(app, "gallery")["tiles"]


def test_another_study_opens_on_its_first_page_with_no_row_or_search():
    row = open_study("clinc150").rows["id"].iat[0]
    app = shown("feature_map", study="clinc150", words="card", start=7, row=row)
    app.selectbox("study").set_value("moons").run()
    assert list(app.query_params) == ["study"]
