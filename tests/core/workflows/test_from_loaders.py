"""A live model, with loaders, Datasets, DataFrames and arrays."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from pytorch_ood.detector.odin import odin_preprocessing
from torch import nn
from torch.utils import data
from torchvision import datasets, models, transforms

import ood_core
from ood_core import ExplorerError, Scorer, export
from ood_core.inputs.pictures import streamed as spool
from ood_core.inputs.pictures.lookup import picture
from ood_core.inputs.registry import takes_pictures
from ood_core.workflows.build.calibrating import replace_inside
from tests.live_examples import Net, colours, loader, noise
from tests.own_examples import blobs, colour_folder, run

pytestmark = pytest.mark.slow
STEPS = transforms.Compose(
    [transforms.Resize((8, 8)), transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)]
)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build(**changes):
    usual = {"model": Net(), "train": loader(60, 0), "test": loader(30, 1), "out": "mine"}
    quick = {"indicators": ["mahalanobis", "odin", "max_logit"], "layouts": False, "fgsm": False}
    return ood_core.build(**usual | quick | changes)


def scores(table):
    return table.filter(regex="score_(mahalanobis|odin|max_logit)").to_numpy()


def same_scores(one, other):
    np.testing.assert_allclose(scores(one), scores(other), rtol=2e-3, atol=2e-3)


def test_the_three_lines_leave_the_model_as_it_was():
    net, calls = Net(), []
    net.early.eval()
    net.early.weight.requires_grad_(False)
    net(noise(4)).sum().backward()
    net.head.register_forward_hook(lambda *_: calls.append(1))

    def state():
        tensors = [*net.state_dict().values(), net.head.weight.grad]
        modules = [(each.training, list(each._forward_hooks)) for each in net.modules()]
        wanted = [(each.requires_grad, each.data_ptr()) for each in net.parameters()]
        return [each.tolist() for each in tensors], modules, wanted

    before, night = state(), data.DataLoader(noise(200), 50)
    train, test = loader(90, 0, shuffle=True, drop_last=True), loader(300, 1, shuffle=True)
    study = build(
        model=net, train=train, test=test, ood={"night": night}, indicators=None, fgsm=True
    )
    scorer = Scorer("mine", model=net)
    again, own = scorer.score(night), export(study).query("set == 'night'")
    assert state() == before
    assert study.manifest.judge.detector == "best" and len(study.train_rows) == 90
    assert study.accuracy.share == 1 and again["flagged"].mean() > 0.9
    assert {"vim", "mahalanobis_stage1"} <= set(study.detectors)
    assert "fgsm" in {fit.fitted_on for fit in study.manifest.fits}
    assert again["verdict"].tolist() == own["verdict"].tolist()
    same_scores(scorer.score(noise(200)[7]), again[7:8])
    same_scores(scorer.score(noise(200).double().numpy()), again)

    judged = deepcopy(net).eval()
    np.testing.assert_allclose(-again["score_max_logit"], judged(noise(200)).amax(1).detach(), 1e-4)
    nudged = odin_preprocessing(judged, noise(200), eps=0.005, temperature=10)
    top = (judged(nudged).detach().double() / 10).softmax(1).amax(1)
    np.testing.assert_allclose(again["score_odin"], ((1 - top) / top).log(), atol=1e-3)


class Rows(data.Dataset):
    def __init__(self, rows, seed, as_sample):
        self.samples = [as_sample(*row) for row in zip(*colours(rows, seed), strict=True)]

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, at):
        return self.samples[at]


class Endless(data.IterableDataset):
    def __init__(self, rows, seed):
        self.once = zip(*colours(rows, seed), strict=True)

    def __iter__(self):
        return self.once


def one_hot(rows, seed):
    pixels, labels = colours(rows, seed)
    return pixels.numpy(), np.eye(3)[labels]


SOURCES = {
    "shuffled": lambda *of: loader(*of, shuffle=True),
    "dataset": lambda *of: Rows(*of, lambda x, y: (x, int(y))),
    "dicts": lambda *of: data.DataLoader(Rows(*of, lambda x, y: {"y": y, "scan": x}), 7),
    "one pass": lambda *of: data.DataLoader(Endless(*of), 7),
    "generator": lambda *of: iter(loader(*of)),
    "list of samples": lambda *of: list(Endless(*of)),
    "tensors": colours,
    "arrays": one_hot,
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_kind_of_source_gives_the_same_study(kind, caplog):
    plain = export(build(out="plain"))
    study = build(train=SOURCES[kind](60, 0), test=SOURCES[kind](30, 1))
    same_scores(export(study), plain)
    assert export(study)[["id", "label"]].equals(plain[["id", "label"]])
    assert "change between passes" not in caplog.text


def test_only_training_rows_may_change_between_passes(caplog):
    def jittered(rows, seed):
        pixels, labels = colours(rows, seed)
        return data.DataLoader(
            range(rows), 8, collate_fn=lambda at: (pixels[at] + torch.rand(()) / 99, labels[at])
        )

    class Fresh(data.IterableDataset):
        def __iter__(self):
            return iter(torch.rand(2, 9, 3, 8, 8))

    for given in (
        {"test": jittered(30, 1)},
        {"ood": jittered(30, 1)},
        {"ood": Fresh()},
        {"train": jittered(60, 0), "test": None},
    ):
        with pytest.raises(ExplorerError, match=r"change between passes.*evaluation transform"):
            build(**given)
    study = build(train=jittered(60, 0), test=list(jittered(30, 1)))
    assert "rows of train (DataLoader) change" in caplog.text and "rows of test" not in caplog.text
    with pytest.raises(ExplorerError, match="change between passes"):
        replace_inside(Scorer(study, model=Net()), jittered(30, 2))


def test_a_dict_brings_ids_groups_and_metadata():
    def rows(count, seed):
        pixels, labels = colours(count, seed)
        names = np.array(["red", "green", "blue"])[labels].tolist()
        return data.DataLoader(
            [
                {
                    "image": x,
                    "colour": y,
                    "id": f"{seed}.{at}",
                    "eye": f"{seed}{at // 2}",
                    "iso": at,
                }
                for at, (x, y) in enumerate(zip(pixels, names, strict=True))
            ],
            8,
        )

    choices = {"label": "colour", "group": "eye", "classes": "red,green,blue"}
    study = build(train=rows(60, 0), test=rows(30, 1), **choices)
    table = export(study).set_index("id")
    assert study.accuracy.share == 1 and study.manifest.grouped and table["iso"]["1.7"] == 7
    with pytest.raises(ExplorerError, match="has no kind: beside its inputs, it gives colour, id"):
        build(train=rows(60, 0), label="kind")


def test_numbered_labels_follow_the_logits_past_ten():
    net, labels = nn.Linear(12, 12), torch.arange(96) % 12
    net.weight.data = 9 * torch.eye(12)
    rows = torch.eye(12)[labels] + torch.rand(96, 12) / 9
    study = build(model=net, train=(rows[:60], labels[:60]), test=(rows[60:], labels[60:]))
    assert study.classes == tuple(map(str, range(12))) and study.accuracy.share == 1


def test_an_image_folder_gives_what_its_files_give_and_true_thumbnails():
    colour_folder("train", 8, 0)
    colour_folder("test", 4, 1)
    files = build(train="train", test="test", size=8, mean=0.5, std=0.25, out="files")
    train, test = (datasets.ImageFolder(name, STEPS) for name in ("train", "test"))
    study = build(train=data.DataLoader(train, 5, shuffle=True), test=test, out="tensors")
    assert study.classes == files.classes == ("ant", "bee", "cat")
    same_scores(export(study), export(files))
    same_scores(Scorer("files", model=Net()).score(test), export(files))
    for row, is_train, source in ((5, False, test), (20, True, train)):
        with Image.open(source.samples[row][0]) as file:
            assert picture(study, row, is_train).tobytes() == STEPS.transforms[0](file).tobytes()
    same_scores(Scorer(study, model=Net()).score("test"), export(files))
    same_scores(Scorer(study, model=Net(), transform=STEPS).score("test"), export(files))

    unprepared = build(train=datasets.ImageFolder("train"), test="test", transform=STEPS)
    same_scores(export(unprepared), export(files))
    same_scores(Scorer(unprepared, model=Net()).score(test), export(files))
    for each in (study, unprepared):
        with pytest.raises(ExplorerError, match="another transform"):
            Scorer(each, model=Net(), transform=transforms.Compose(STEPS.transforms[:2]))


def test_thumbnails_undo_an_unknown_normalisation_and_outlast_calibration():
    def scaled(rows, seed):
        pixels, labels = colours(rows, seed)
        pixels[0, :, 0, :2] = torch.tensor([0.0, 1.0])
        return (pixels - torch.tensor([0.2, 0.4, 0.6]).view(3, 1, 1)) / 0.3, labels

    study = build(train=scaled(60, 0), test=None, ood=scaled(9, 1)[0])
    study, _ = replace_inside(Scorer(study, model=Net()), scaled(30, 2))
    for row, original in ((4, colours(30, 2)[0][4]), (33, colours(9, 1)[0][3])):
        assert np.array_equal(picture(study, row), (255 * original).round().permute(1, 2, 0))
    assert picture(study, 0, train=True).size == (8, 8) and takes_pictures(study)


def test_mean_and_std_are_applied_to_pixels_but_never_twice():
    def normalised(rows, seed):
        pixels, labels = colours(rows, seed)
        return (pixels - 0.5) / 0.25, labels

    here = build(mean=0.5, std=0.25, out="here")
    done = build(train=normalised(60, 0), test=normalised(30, 1), mean=0.5, std=0.25)
    same_scores(export(here), export(done))
    with pytest.raises(ExplorerError, match=r"outside \[0, 1\]"):
        Scorer(here, model=Net()).score(normalised(3, 0))


def test_a_named_model_takes_loaders_and_gets_a_head(caplog):
    torch.save(models.shufflenet_v2_x0_5(num_classes=5).state_dict(), "tuned.pt")
    given = {"model": "shufflenet_v2_x0_5", "weights": "tuned.pt", "stages": False}
    with pytest.raises(ExplorerError, match="was trained on normalised pixels"):
        build(**given)
    study = build(**given, indicators="odin", mean=0, std=1)
    assert "linear head" in caplog.text
    assert list(study.manifest.indicators) == ["odin"]
    same_scores(Scorer("mine").score(loader(30, 1)), export(study))


def test_a_data_frame_reaches_a_live_model_by_its_columns_names():
    net = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 3)).double()
    train, test = blobs(60, 0).assign(camera="a"), blobs(30, 1).assign(camera="b")
    test.to_csv("test.csv", index=False)
    study = build(model=net, train=train, test="test.csv")
    verdicts = Scorer(study, model=net).score(test.iloc[::-1, ::-1])
    logits = net(torch.tensor(test.filter(like="f").to_numpy())).detach()
    np.testing.assert_allclose(-verdicts["score_max_logit"].sort_index(), logits.amax(1), 1e-3)
    assert set(export(study)["camera"]) == {"b"} and picture(study, 0) is None


def test_a_loader_without_a_model_gives_features():
    table = blobs(90, 0)
    pair = torch.tensor(table.filter(like="f").to_numpy()), pd.factorize(table["label"], True)[0]
    rows = data.DataLoader(data.TensorDataset(*map(torch.as_tensor, pair)), 9, shuffle=True)
    study = build(model=None, train=rows, test=None)
    same_scores(export(study), export(build(model=None, train=pair, test=None, out="pair")))
    assert len(Scorer(study).score(pair[0])) == 90
    with pytest.raises(ExplorerError, match="add a model"):
        build(model=None)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_callers_mode_without_gradients_changes_nothing(mode):
    plain, net = export(build(out="plain")), Net()
    with mode():
        study = build(model=net)
        verdicts = Scorer(study, model=net).score(next(iter(loader(30, 1))))
    same_scores(export(study), plain)
    same_scores(verdicts, plain[:16])


def test_a_live_hugging_face_backbone_gives_its_class_token():
    from transformers import Dinov2Config, Dinov2Model

    shape = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2}
    net = Dinov2Model(Dinov2Config(image_size=8, patch_size=4, **shape)).eval()
    new = Scorer(build(model=net), model=net).read(noise(3))
    np.testing.assert_allclose(new.outputs.features, net(noise(3))[0][:, 0].detach(), atol=1e-4)


def test_new_rows_are_measured_as_the_studys_were_but_only_when_asked():
    study = build()
    scorer, tensors = Scorer(study, model=Net()), noise(9)
    assert "brightness" not in scorer.read(tensors).rows.metadata
    measured = scorer.read(tensors, columns=["Brightness"]).rows.metadata["brightness"]
    assert measured.tolist() == pytest.approx([0.5] * 9, abs=0.1)


def test_large_tensors_get_small_thumbnails():
    pixels, labels = colours(30, 0)
    large = nn.functional.interpolate(pixels, (160, 80))
    shown = picture(build(train=(large, labels), test=None, ood=large[:1]), 10)
    assert shown.size == (64, 128)
    np.testing.assert_allclose(np.mean(shown, (0, 1)), 255 * pixels[0].mean((1, 2)), atol=3)


def test_tokens_go_in_as_whole_numbers():
    net = nn.Sequential(nn.EmbeddingBag(50, 6), nn.Linear(6, 3))
    tokens = torch.randint(50, (90, 5))
    labels = net(tokens).argmax(1)
    study = build(model=net, train=(tokens, labels), test=torch.randint(50, (60, 5)))
    assert study.manifest.indicators["odin"].title == "ODIN (temperature only)"
    found = -Scorer(study, model=net).score(tokens)["score_max_logit"]
    np.testing.assert_allclose(found, net(tokens).amax(1).detach(), atol=1e-5)


def test_a_model_that_passes_values_through_its_own_hook_is_copied_whole():
    class Hooked(Net):
        def __init__(self):
            super().__init__()
            self.late.register_forward_hook(lambda _, __, made: setattr(self, "maps", made))

        def forward(self, pixels):
            self.late(self.early(pixels))
            return self.head(self.maps.mean((2, 3)))

    net = Hooked().eval()
    net(noise(2))
    left = net.maps
    same_scores(export(build(model=nn.DataParallel(net))), export(build(out="plain")))
    assert net.maps is left


def test_training_rows_need_not_fit_on_disk(monkeypatch):
    monkeypatch.setattr(spool, "UNNEEDED", 0)
    monkeypatch.setattr(spool, "IN_MEMORY", 1)
    study = build(ood=noise(9), fgsm=True)
    assert "ODIN" in study.manifest.indicators["odin"].title and len(study) == 39


def test_the_command_leaves_out_what_it_is_told_to(capsys):
    colour_folder("train", 12, 0)
    Path("net.py").write_text("from tests.live_examples import Net\n")
    flags = "--model net.py:Net --size 8 --mean 0 --std 1 --train train --out mine --no-layouts"
    assert run(f"build {flags} --indicators paper knn --no-stages --no-fgsm") is None
    manifest = ood_core.open_study("mine").manifest
    assert list(manifest.indicators) == ["mahalanobis", "pca", "odin", "conformance", "knn"]
    assert "FGSM" not in capsys.readouterr().err and not manifest.fgsm
    assert "choose from paper, mahalanobis" in run(f"build {flags} --indicators vae")


def test_only_the_same_live_model_may_score():
    build()
    with pytest.raises(ExplorerError, match=r"Scorer\(study, model=net\)"):
        Scorer("mine")
    with pytest.raises(ExplorerError, match="not those that the study was built with"):
        Scorer("mine", model=Net().half())
    with pytest.raises(ExplorerError, match="rows of 3 x 9 x 9, and this study's are 3 x 8 x 8"):
        Scorer("mine", model=Net()).score(torch.rand(2, 3, 9, 9))


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"model": Net}, "give a torch.nn.Module"),
        ({"train": (noise(9), torch.zeros(8))}, "9 rows and labels of shape"),
        ({"test": data.DataLoader([])}, "gives no rows"),
        ({"transform": STEPS}, "not normalised as it does: give its mean and std"),
        ({"test": 7}, "cannot be read"),
        ({"ood": noise(3) / 0}, "NaN or infinite"),
        ({"ood": {"x": {"left": noise(3), "right": noise(3)}}}, "hold left, right: name the one"),
        ({"train": (torch.rand(9, 5), torch.arange(9) % 3)}, "fails on a 5 row"),
    ],
)
def test_a_mistake_names_its_fix(changes, complaint):
    with pytest.raises(ExplorerError, match=complaint):
        build(**changes)
    assert not Path("mine").exists()
