import pytest

from ood_core import ExplorerError
from ood_core.inputs.models.classes import own_classes, text_classes

UNNAMED = [f"LABEL_{at}" for at in range(12)]


def picture_classes(present, given, names, outputs=None):
    return own_classes(present, given, names, outputs or len(names))


@pytest.mark.parametrize("classes", [picture_classes, text_classes])
def test_names_that_agree_in_part_are_not_sorted_into_place(classes):
    mine, names = ["ant", "cat", "dogs"], ["Dog", "Cat", "Ant"]
    with pytest.raises(ExplorerError, match=r"Dog, Cat, Ant, and have no dogs: .* `classes=`"):
        classes(mine, [], names)
    assert classes(mine, mine[::-1], names) == ["dogs", "cat", "ant"]
    assert classes(["ant", "cat", "dog"], [], names) == ["dog", "cat", "ant"]
    assert classes(mine, [], [*names, "Bee"]) is None  # another task's, so a head is fitted


@pytest.mark.parametrize("classes", [picture_classes, text_classes])
@pytest.mark.parametrize("names", [UNNAMED, list("abcdefghijkl")])
def test_labels_that_name_a_logit_go_by_its_number(classes, names):
    assert classes(sorted(UNNAMED), [], names) == UNNAMED


@pytest.mark.parametrize("classes", [picture_classes, text_classes])
def test_an_unnamed_model_is_refused_only_where_there_are_two_ways_to_sort(classes):
    rooms = [f"room{at}" for at in range(12)]
    with pytest.raises(ExplorerError, match="LABEL_2 may be room2 or room10"):
        classes(rooms, [], UNNAMED)
    assert classes(rooms, rooms, UNNAMED) == rooms
    assert classes(rooms[9::-1], [], UNNAMED[:10]) == rooms[:10]


def test_numbers_are_a_text_models_logits_but_folders_are_sorted_as_imagefolder_does():
    numbers = [*map(str, range(12))]
    assert text_classes(numbers, [], UNNAMED) == numbers
    assert picture_classes(numbers, [], [], 12)[:4] == ["0", "1", "10", "11"]
    assert picture_classes(sorted(UNNAMED), [], [], 12) == UNNAMED
