import pytest

from ood_core import open_study
from ood_ui.study.judged_sets import judged_sets_from
from ood_ui.study.judges import strictly
from ood_ui.study.view import view_from


def view(**parameters):
    read = strictly(parameters)
    return view_from(judged_sets_from("moons", open_study("moons"), read), read)


def hidden(shown):
    return [shown.layer.styles[at].label for at in shown.hidden]


def test_a_hidden_entry_stays_itself_when_the_legend_shifts():
    first = view(colour="set")
    shifted = view(colour="set", hide=first.hide_text([2]), sets="B,C")
    assert hidden(shifted) == [first.layer.styles[2].label] and shifted.hidden != [2]


@pytest.mark.parametrize("colour", ["catch", "score"])
def test_an_entry_stays_hidden_under_another_detector(colour):
    first = view(colour=colour, by="knn")
    other = view(colour=colour, by="energy", hide=first.hide_text([1]))
    assert other.hidden == [1] and hidden(other) != [first.layer.styles[1].label]


def test_an_entry_is_not_known_by_its_place():
    with pytest.raises(ValueError, match="1_2"):
        view(hide="1_2")
