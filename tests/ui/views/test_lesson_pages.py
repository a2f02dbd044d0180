"""The pages' logic, without a browser: every link of the guide, and the path through a lesson."""

import json
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from streamlit.testing.v1 import AppTest

from ood_core.shipped.recipes import DATASETS
from ood_ui.navigation import PAGES
from ood_ui.views.learning import asking, base, glossary
from ood_ui.views.learning.course import LESSONS

ROOT = Path(__file__).parents[3]
GUIDE = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
LINKS = sorted(set(re.findall(r"\(http://localhost:8501(/\S*?)\)", GUIDE)))
OWN_PAGES = ("lessons", "exercises", "glossary")


def show(name):
    import runpy

    from ood_ui import url
    from ood_ui.hosting import SITE

    url.begin(name, name)
    runpy.run_path(str(SITE / "pages" / f"{name}.py"))


def opened(link):
    parts = urlsplit(link)
    app = AppTest.from_function(show, args=(parts.path[1:],), default_timeout=600)
    app.query_params.update(parse_qsl(parts.query))
    return checked(app)


def checked(step):
    app = step.run()
    assert not app.exception
    return app


def press(app, label):
    return checked(next(button for button in app.button if button.label == label).click())


def words(app):
    shown = (*app.markdown, *app.success, *app.warning, *app.info, *app.caption)
    return " ".join(" ".join(each.value for each in shown).split())


def predict(app, option):
    app.radio[0].set_value(app.radio[0].options[option])
    return press(app, "Lock in my prediction")


@pytest.mark.parametrize("heading", ["The first class", "The second class"])
def test_a_class_takes_fifty_minutes_without_a_break(heading):
    plan = GUIDE.split(f"## {heading}")[1].partition("\n## ")[0]
    slots = [tuple(map(int, slot)) for slot in re.findall(r"^\| (\d+)–(\d+) ", plan, re.MULTILINE)]
    assert [start for start, _ in slots] == [0, *(end for _, end in slots[:-1])]
    assert slots[-1][1] == 50


def test_every_link_in_the_guide_and_the_prose_names_a_page():
    text = " ".join(
        path.read_text(encoding="utf-8") for path in Path(base.__file__).parent.glob("text/*.md")
    )
    paths = {urlsplit(link).path for link in [*LINKS, *re.findall(r"\]\(\.(/\S*?)\)", text)]}
    assert {"/lessons", "/moons"} <= paths <= {f"/{entry.path}" for entry in PAGES.values()}


@pytest.mark.parametrize("link", [link for link in LINKS if link[1:].startswith(OWN_PAGES)])
def test_the_guides_links_open(link):
    app = opened(link)
    assert app.title[0].value.endswith("?")
    assert not app.warning
    assert ("✓" in words(app)) == ("answer=1" in link)


@pytest.mark.parametrize(
    ("number", "right"), list(enumerate([2, 2, 1, 1, 2, 0, 1, 1, 2, 1], start=1))
)
def test_a_lesson_asks_then_lets_you_try_then_explains(number, right):
    app = opened(f"/lessons?lesson={number}")
    assert not app.slider and not app.select_slider and not app.success
    predict(app, right)
    assert "Now try it" in words(app) and not app.success
    press(app, "Do it for me")
    assert "You were right" in app.success[0].value
    assert "{" not in re.sub(r"\$\$.*?\$\$|\$.*?\$", "", words(app))
    assert "$$" in words(app.expander[-1])

    (answer,) = app.session_state["answers"].work.answers.values()
    assert answer.question in words(app).replace("*", "")
    assert answer.is_right and answer.evidence in words(app).replace("*", "")
    assert f"**{answer.result}** ✓" in words(opened(answer.link))


def test_a_wrong_prediction_stands_and_is_shown_beside_the_result():
    app = press(predict(opened("/lessons?lesson=1"), 0), "Do it for me")
    assert "You said “Less sure”. **The result: surer.**" in words(app)
    press(press(app, "Next"), "Previous")
    assert not app.radio and "You said “Less sure”" in words(app)


@pytest.mark.parametrize(
    "query", ["lesson=1&distance=6&direction=0", "lesson=4&x=1.6&y=2.03&network=wide"]
)
def test_a_task_is_not_done_on_a_scene_that_the_result_is_not_about(query):
    app = predict(opened(f"/lessons?{query}"), 0)
    assert "Now try it" in words(app)
    assert "The result" in words(press(app, "Do it for me"))


def test_a_finished_lesson_opens_on_the_scene_of_its_result():
    app = press(predict(opened("/lessons?lesson=1"), 0), "Do it for me")
    assert [slider.value for slider in press(press(app, "Next"), "Previous").slider] == [5, 90]


def chart(app):
    return json.loads(app.get("plotly_chart")[0].proto.spec)


@pytest.mark.parametrize("number", [2, 3])
def test_a_chart_shows_the_truth_only_after_the_prediction(number):
    app = opened(f"/lessons?lesson={number}")
    assert not chart(app)["layout"].get("shapes")
    assert len(chart(predict(app, 0))["layout"]["shapes"]) == 2


def test_lesson_6_shows_every_bar_that_its_result_rests_on():
    assert chart(predict(opened("/lessons?lesson=6&on=knn"), 1))["data"][0]["text"].count("?") == 9
    app = predict(opened("/lessons?lesson=6&on=conformance~knn"), 1)
    bars = chart(app)["data"][0]
    shown = dict(zip(bars["y"], map(int, bars["text"]), strict=True))
    best = {name: auroc for name, auroc in shown.items() if "Best" in name}
    assert [each == 1 for each in bars["marker"]["opacity"]] == [name in best for name in shown]
    for kind, (name, auroc) in zip(("AU", "EU"), best.items(), strict=True):
        assert kind in name and auroc == max(shown[each] for each in shown if f"· {kind}" in each)
        assert f"{auroc}%" in app.warning[0].value


def test_a_link_to_the_result_still_asks_first():
    app = opened("/lessons?lesson=2&size=1500")
    assert app.radio and "With 1,500 points, the entropy" not in words(app)
    assert not press(app, "Lock in my prediction").session_state["answers"].work.answers
    assert "With 1,500 points, the entropy" in words(predict(app, 0))


@pytest.mark.parametrize(
    "query",
    [
        f"lesson={len(LESSONS) + 1}",
        "lesson=1&distance=nan",
        "lesson=2&size=17",
        "lesson=3&seed=99",
        "lesson=4&x=1e9",
        "lesson=5&on=pca~what",
        "lesson=5&clusters=none",
        "lesson=7&experiment=size&step=5",
        "lesson=8&remedy=odin",
        "lesson=9&spoil=noise&amount=12",
        "lesson=10&coverage=0",
    ],
)
def test_a_mangled_link_opens_the_default_with_a_notice(query):
    assert "stale or mangled" in opened(f"/lessons?{query}&present=1&try=1").warning[0].value


def test_lesson_5_with_nothing_switched_on_says_what_to_do():
    assert "Switch on an indicator" in words(predict(opened("/lessons?lesson=5&on=none"), 0))


def test_lesson_6_credits_the_votes_or_falls_back_to_fashion(needs_data, monkeypatch, tmp_path):
    with monkeypatch.context() as bare:
        bare.setenv("OOD_EXPLORER_DATA", str(tmp_path))
        assert "two Fashion-MNIST classes" in words(opened("/lessons?lesson=6"))
    needs_data("cifar10_test")
    assert "Peterson, Battleday, Griffiths and Russakovsky" in words(opened("/lessons?lesson=6"))


def test_an_exercise_shows_its_solution_only_after_a_prediction_for_that_seed():
    app = opened("/exercises?seed=2&exercise=12")
    assert "The ECE is" not in words(app)
    assert "The ECE is" in words(predict(app, 0))
    assert "The ECE is" not in words(checked(app.number_input[0].set_value(5)))


def test_no_prediction_is_taken_for_a_seed_that_the_student_did_not_choose():
    app = opened("/exercises?exercise=12")
    assert not app.radio
    checked(app.number_input[0].set_value(3)).number_input[0].set_value(17)  # and no Enter
    work = predict(app, 0).session_state["answers"].work
    assert not work.answers and app.number_input[0].value == 17
    assert list(predict(app, 0).session_state["answers"].work.answers) == ["Exercise 12, seed 17"]


def test_a_link_with_another_seed_says_so_and_leads_back():
    app = checked(opened("/exercises?exercise=12").number_input[0].set_value(4))
    assert not app.warning
    app.query_params["seed"] = "17"
    assert "for seed 17, but yours has been 4" in words(checked(app))
    assert press(app, "Go back to seed 4").number_input[0].value == 4 and not app.warning


def test_a_room_is_asked_about_the_boot_before_it_is_shown_where():
    app = opened("/lessons?lesson=6&present=1&answer=1&why=1&plot=postscript")
    assert "Where on the boot" in words(app) and "raised arch" not in words(app)
    assert "on average" not in words(app)
    assert "raised arch" in words(press(app, "Show where"))


def test_a_link_to_a_retired_exercise_opens_the_first_with_a_notice():
    app = opened("/exercises?seed=17&exercise=3")
    assert "stale or mangled (exercise)" in words(app) and "if anyone" in app.title[0].value


def test_lesson_8_ends_with_the_cure_whichever_clue_is_up():
    assert "Now try it" in words(predict(opened("/lessons?lesson=8&clue=length"), 0))
    assert "The result" in words(predict(opened("/lessons?lesson=8&remedy=mahalanobis_unit"), 0))


@pytest.mark.parametrize(
    ("link", "why"),
    [("/lessons?lesson=8", "excites the features"), ("/exercises?exercise=12", "Dots under")],
)
def test_a_presenter_explains_after_the_answer_unless_it_is_hidden(link, why, monkeypatch):
    app = press(opened(f"{link}&present=1"), "Show the answer")
    assert why not in words(app) and why in words(press(app, "Explain"))
    monkeypatch.setattr(asking, "answers_are_hidden", lambda: True)
    assert why not in words(opened(f"{link}&present=1&answer=1&why=1"))


def test_the_glossary_has_every_abbreviation_of_the_lessons_indicators_and_sets():
    said = [path.read_text("utf-8") for path in Path(base.__file__).parent.glob("text/*.md")]
    said = [re.sub(r"\{[^}]*\}", "", text) for text in said]
    said += [" ".join(entry) for entry in glossary.INDICATOR_ENTRIES.items()]
    said += [source.title for each in DATASETS.values() for source in (each.train, *each.oods)]
    used = set(re.findall(r"\b[A-Z]{2,}\d*\b", " ".join(said))) - {"CC", "BY", "NC", "SA"}
    assert {"SCIFAR100", "SVDD"} <= used
    assert not used - set(re.findall(r"\w+", " ".join(glossary.TEXT.sections)))


def test_the_glossary_finds_terms_and_indicators():
    assert words(opened("/glossary?q=COLLAPSE")).startswith("**Feature collapse**")
    assert "**ODIN · AU**" in words(opened("/glossary?q=odin"))
    assert words(opened("/glossary?q=temperature")).startswith("**Temperature**")
    assert "No entry" in opened("/glossary?q=zzz").info[0].value
