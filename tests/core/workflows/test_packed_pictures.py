"""A picture gets one verdict from a loader, a path or its bytes, by a study or by its pack."""

import io
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.utils import data
from torchvision import datasets
from torchvision import transforms as t

import ood_core
from ood_core import ExplorerError, Judge, Scorer, pack
from tests.live_examples import colours

pytestmark = pytest.mark.slow
PLAIN = t.Compose([t.ToTensor(), t.Normalize([0.5, 0.4, 0.3], [0.25] * 3)])
JUDGE = Judge("max_logit")


def net():
    """It tells colours in 8 x 8 pictures alone, and minds which way up they are."""
    torch.manual_seed(0)
    first, head = nn.Linear(192, 6), nn.Linear(6, 3)
    first.weight.data = first.weight.data / 4 + torch.eye(6, 3).repeat_interleave(64, 1) / 128
    head.weight.data = torch.eye(3, 6)
    return nn.Sequential(nn.Flatten(), first, nn.Tanh(), head)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for seed, (name, rows) in enumerate([("train", 60), ("test", 90), ("odd", 3)]):
        for at, (pixels, label) in enumerate(zip(*colours(rows, seed), strict=True)):
            (path := folder / name / str(int(label)) / f"{at:02}.png").parent.mkdir(
                0o777, True, True
            )
            t.ToPILImage()(pixels).save(path)
    clear, turned = Image.open(folder / "odd/0/00.png"), Image.open(folder / "odd/1/01.png")
    clear.putalpha(40)
    clear.save(folder / "odd/0/00.png")
    (exif := Image.Exif())[0x0112] = 6
    turned.save(folder / "odd/1/01.png", exif=exif)
    return folder


def build(out, **given):
    quick = {"indicators": ["max_logit"], "layouts": False, "fgsm": False}
    return ood_core.build(**{"model": net(), "out": out} | quick | given)


def loader(path, transform=PLAIN):
    return data.DataLoader(datasets.ImageFolder(path, transform), 16, shuffle=True)


def scores(scorer, rows):
    return scorer.score(rows, JUDGE)["score_max_logit"].to_numpy()


def by_hand(rows):
    return -net()(torch.stack([row for row, _ in rows])).amax(1).detach().numpy()


@pytest.mark.parametrize("inside", [False, True])
def test_a_transform_that_resizes_nothing_packs(folder, tmp_path, inside):
    sources = {"train": folder / "train", "test": folder / "test", "transform": PLAIN}
    if inside:
        flipping = t.Compose([t.RandomHorizontalFlip(), *PLAIN.transforms])
        sources = {"train": loader(folder / "train", flipping), "test": loader(folder / "test")}
    study = build(tmp_path / "s", **sources)
    pack(study, tmp_path / "d.ood", JUDGE, model=net())
    rows = datasets.ImageFolder(folder / "test", PLAIN)
    paths, wanted = [Path(path) for path, _ in rows.samples], by_hand(rows)
    sent = [path.read_bytes() for path in paths]
    for scorer in (Scorer(study, model=net()), Scorer(tmp_path / "d.ood")):
        for given in (folder / "test", loader(folder / "test"), sent, map(io.BytesIO, sent)):
            np.testing.assert_allclose(scores(scorer, given), wanted, atol=1e-4)
        with paths[0].open("rb") as file:
            for one in (sent[0], bytearray(sent[0]), file, file, Image.open(paths[0]), rows[0][0]):
                np.testing.assert_allclose(scores(scorer, one), wanted[:1], atol=1e-4)
        odd = scores(scorer, folder / "odd")
        np.testing.assert_allclose(scores(scorer, loader(folder / "odd")), odd, atol=1e-4)
        as_stored = by_hand(datasets.ImageFolder(folder / "odd", PLAIN))
        assert np.isclose(odd, as_stored, atol=1e-4).tolist() == [inside, inside, True]
        with pytest.raises(ExplorerError, match=r"16 x 16.*give pictures of 8 x 8"):
            scorer.score(Image.new("RGB", (16, 16)), JUDGE)
        with pytest.raises(ExplorerError, match="Picture 2 cannot be read"):
            scorer.score([sent[0], sent[1][:60]], JUDGE)


def test_a_transform_in_a_file_need_not_resize_either(folder, tmp_path):
    (code := tmp_path / "steps.py").write_text(f"from {__name__} import PLAIN, net\n")
    named = {"model": f"{code}:net", "transform": f"{code}:PLAIN"}
    study = build(tmp_path / "s", train=folder / "train", test=folder / "test", **named)
    wanted = by_hand(datasets.ImageFolder(folder / "test", PLAIN))
    np.testing.assert_allclose(scores(Scorer(study, **named), folder / "test"), wanted, atol=1e-4)


def test_pixels_that_are_normalised_here_come_from_pictures_too(folder, tmp_path):
    train, test = (loader(folder / name, t.ToTensor()) for name in ("train", "test"))
    study = build(tmp_path / "s", train=train, test=test, mean=(0.5, 0.4, 0.3), std=0.25)
    wanted = by_hand(datasets.ImageFolder(folder / "test", PLAIN))
    np.testing.assert_allclose(
        scores(Scorer(study, model=net()), folder / "test"), wanted, atol=1e-4
    )


class Files(data.Dataset):
    def __init__(self, folder, after=lambda pixels: pixels):
        self.paths, self.steps, self.after = sorted(folder.glob("*/*")), PLAIN, after

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, at):
        picture = Image.open(self.paths[at]).convert("RGB")
        return self.after(self.steps(picture)), int(self.paths[at].parent.name)


def test_what_only_a_datasets_own_code_knows_is_not_guessed(folder, tmp_path):
    train = data.Subset(Files(folder / "train"), range(5, 60))
    study, odd = (
        build(tmp_path / "s", train=train, test=Files(folder / "test")),
        Files(folder / "odd"),
    )
    scorer = Scorer(study, model=net())
    np.testing.assert_allclose(scores(scorer, odd.paths[2]), by_hand(odd)[2:], atol=1e-4)
    for path in odd.paths[:2]:
        with pytest.raises(ExplorerError, match="only the study's Dataset knows"):
            scorer.score(path, JUDGE)
    pictures = [Image.open(path).convert("RGB") for path in odd.paths]
    np.testing.assert_allclose(scores(scorer, pictures), by_hand(odd), atol=1e-4)

    train, test = (Files(folder / name, lambda it: it.flip(1)) for name in ("train", "test"))
    study = build(tmp_path / "t", train=train, test=test)
    with pytest.raises(ExplorerError, match="does not know how a picture becomes"):
        Scorer(study, model=net()).score(odd.paths[2], JUDGE)


def test_a_study_of_8_bits_guesses_no_range(folder, tmp_path):
    study = build(
        tmp_path / "s", train=folder / "train", test=folder / "test", size=8, mean=(0, 0, 0), std=1
    )
    Image.fromarray(np.full((8, 8), 4000, "u2")).save(scan := tmp_path / "scan.png")
    with pytest.raises(ExplorerError, match=r"pixel_range=.0,4095"):
        Scorer(study, model=net()).score(scan, JUDGE)
    told = Scorer(study, model=net(), pixel_range=(0, 4095))
    assert scores(told, scan) == scores(told, Image.new("L", (8, 8), 250))
