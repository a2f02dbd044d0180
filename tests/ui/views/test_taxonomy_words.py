"""The Taxonomy page's captions and labels."""

import pytest

from ood_core.teaching.taxonomy.readings import take_reading
from ood_core.teaching.taxonomy.shipped import shipped_readings
from ood_core.teaching.taxonomy.training_queue import Survey
from ood_core.teaching.taxonomy.truths import (
    Extent,
    true_maps,
)
from ood_core.toy import Scene, Training
from ood_ui.views.taxonomy import captions

EXTREMES = {
    "no clusters": Scene(clusters=()),
    "one point a class": Scene(Training(size=2)),
    "no noise": Scene(Training(size=100, overlap=0.0)),
    "all overlapping": Scene(Training(size=100, overlap=1.0, label_noise=0.5)),
}


def test_disagreements_are_worked_out_from_the_readings():
    ready = shipped_readings()
    survey = Survey({"odin": ready["odin"], "vae": ready["vae"], "geom": ready["sbp"]})
    count, *lines = filter(None, captions.disagreements(survey, Extent.NEAR).splitlines())
    assert "2 of the 3" in count and "so far" in count
    assert len(lines) == 1
    assert lines[0].startswith("- **GEOM** is filed under EU in Table 2, but follows overlap")


@pytest.mark.parametrize("scene", EXTREMES.values(), ids=EXTREMES)
def test_extreme_scenes_get_sentences_without_nonsense(scene):
    survey = Survey({key: take_reading(scene, key) for key in ("odin", "dknn", "ocsvm")})
    maps = true_maps(scene.training)
    for extent in Extent:
        text = captions.disagreements(survey, extent) + captions.cells_sentence(maps, extent)
        assert "nan" not in text.lower().split()
    flat = scene.training.overlap in (0, 1)  # no overlap near the data, or labels by a coin's toss
    assert ("nothing can follow it" in captions.cells_sentence(maps, Extent.NEAR)) == flat
