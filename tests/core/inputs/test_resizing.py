"""A transform's twin in Pillow, against the libraries' own."""

import numpy as np
import pytest
from PIL import Image

from ood_core.inputs.pictures.resizing import matching_resizing

pytestmark = pytest.mark.slow


def noise(width, height):
    return Image.fromarray(
        np.random.default_rng(1).integers(256, size=(height, width, 3), dtype="u1")
    )


def prepared(steps):
    return lambda picture: steps(picture).permute(1, 2, 0).numpy()


def test_the_usual_transforms_are_matched_on_pictures_of_other_sizes():
    from timm.data.transforms_factory import create_transform
    from torchvision import transforms as t

    lanczos = t.InterpolationMode.LANCZOS
    for steps in (
        [t.Resize((24, 32)), t.ToTensor()],
        [t.Resize(37, lanczos), t.CenterCrop(32), t.ToTensor()],
        [t.Resize((40, 40)), t.CenterCrop(33), t.ToTensor(), lambda x: 2 * x - 1],
        [t.CenterCrop(20), t.ToTensor()],
        [t.Grayscale(), t.Resize((28, 28)), t.ToTensor()],
        [create_transform(32, interpolation="bicubic", crop_pct=0.9)],
    ):
        prepare = prepared(t.Compose(steps))
        twin = matching_resizing(prepare, noise(50, 50))
        for size in ((31, 90), (200, 77), (33, 33), (15, 17)):
            np.testing.assert_allclose(twin(noise(*size)), prepare(noise(*size)), atol=1e-5)


def test_one_that_resizes_nothing_keeps_to_its_size_and_a_stranger_one_has_no_twin():
    from torchvision import transforms as t

    from ood_core import ExplorerError

    twin = matching_resizing(prepared(t.ToTensor()), noise(20, 16))
    np.testing.assert_allclose(twin(noise(20, 16)), np.asarray(noise(20, 16)) / 255, atol=1e-6)
    with pytest.raises(ExplorerError, match="20 x 16"):
        twin(noise(30, 30))
    scale = prepared(t.Compose([t.Resize(16), t.ToTensor()]))
    twin = matching_resizing(scale, noise(20, 16))
    np.testing.assert_allclose(twin(noise(75, 60)), scale(noise(75, 60)), atol=1e-6)
    with pytest.raises(ExplorerError, match="20 x 16"):
        twin(noise(30, 30))
    for strange in (t.GaussianBlur(3, 1), lambda x: x.flip(0), lambda x: x**2):
        steps = t.Compose([t.Resize((16, 16)), t.ToTensor(), strange])
        assert matching_resizing(prepared(steps), noise(20, 20)) is None
