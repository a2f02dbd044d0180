"""Folders of pictures with a user's model."""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from torchvision import models

from ood_core import ExplorerError, Scorer, Study, export, open_study
from ood_core.base.progress import silent
from ood_core.inputs.models.spec import parse_arguments
from ood_core.inputs.models.user_code import named_object
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.pictures.files import PictureReader, opened
from ood_core.inputs.pictures.lookup import picture
from ood_core.inputs.pictures.networks.own_network import OwnNetwork
from ood_core.inputs.pictures.networks.torch_model import TorchModel
from ood_core.inputs.pictures.records import ModelSpec
from ood_core.inputs.sources import Sources
from ood_core.workflows.build import drafting
from tests.own_examples import colour_folder, run

CODE = """
import torch
from torch import nn
from torchvision import transforms as t

class Colours(nn.Module):
    '''Its logits are the mean red, green and blue, in that order.'''
    def __init__(self, outputs=3):
        super().__init__()
        self.early = nn.Conv2d(3, 6, 1)
        self.late = nn.AvgPool2d(4)
        self.head = nn.Linear(6, outputs)

    def forward(self, pixels):
        maps = self.late(self.early(pixels))
        return self.head(maps.view(len(maps), 6, 4).mean(2)).log_softmax(1)

def headless():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 5, 3), nn.ReLU(), nn.Conv2d(5, 3, 6), nn.Flatten())

class GreenLessRed(nn.Linear):
    def __init__(self):
        super().__init__(3, 1, bias=False)
        self.weight.data = torch.tensor([[-1.0, 1, 0]])

class Binary(nn.Module):
    def __init__(self):
        super().__init__()
        self.last = GreenLessRed()

    @torch.no_grad()
    def forward(self, pixels):
        return {"logits": self.last(pixels.mean((2, 3))).sigmoid().squeeze(1)}

class Pair(Colours):
    def forward(self, pixels):
        features = self.early(pixels).mean((2, 3))
        return features, self.head(features)

class Twice(Pair):
    def forward(self, pixels):
        features, logits = super().forward(pixels)
        return {"colours": features[:, 3:], "scores": logits}

steady = t.Compose([t.Resize((8, 8)), t.ToTensor(), t.Normalize([0.5], [0.25])])
def flipping():
    return t.Compose([t.RandomHorizontalFlip(), steady])
"""
PIXELS = {"size": (8, 8), "mean": (0.5,), "std": (0.25,)}
SPEC = {"model": "colours.py:Colours", "weights": "colours.pt", **PIXELS}
FLAGS = "--model colours.py:Colours --weights colours.pt --size 8 --mean .5 --std .25 --no-layouts"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OOD_EXPLORER_CACHE", str(tmp_path / "cache"))
    colour_folder("train", 8, 0)
    colour_folder("test", 4, 1)
    Path("colours.py").write_text(CODE)
    torch.manual_seed(0)
    state = named_object("colours.py:Colours")().state_dict()
    state["early.weight"][:3, :, 0, 0], state["early.bias"][:] = torch.eye(3), 0
    state["head.weight"][:], state["head.bias"][:] = torch.eye(3, 6), 0
    torch.save(state, "colours.pt")
    return state


def drafted(classes=(), progress=silent, **changes):
    sources = Sources(Path("train"), Path("test"))
    options = BuildOptions(name="mine", classes=classes, **SPEC | changes)
    return drafting.draft(sources, options, progress)


def test_classes_give_the_order_of_the_logits(workplace):
    torch.save(workplace | {"head.weight": workplace["head.weight"].flip(0)}, "colours.pt")
    with pytest.raises(ExplorerError, match="in the order cat, bee, ant"):
        drafted()
    draft = drafted(["cat", "bee", "ant"])
    assert draft.facts["Accuracy"].startswith("100.0%") and draft.facts["Earlier stages"] == "early"
    outputs = draft.plan.sets[0].outputs
    small = Image.open("test/ant/0.png").resize((8, 8), Image.Resampling.BILINEAR)
    by_hand = (np.asarray(small).mean(axis=(0, 1)) / 255 - 0.5) / 0.25
    np.testing.assert_allclose(outputs.logits[0], by_hand[::-1], atol=1e-5)  # before the softmax
    np.testing.assert_allclose(outputs.head(outputs.features), outputs.logits, atol=1e-5)


def test_a_table_gives_the_pictures_their_metadata_and_groups():
    paths = sorted(Path().glob("t*/*/*.png"))
    lines = (f"{path},{path.parent.name}-cam,{path.parts[0]}{path.stem}" for path in paths)
    Path("about.csv").write_text("\n".join(["file,camera,shoot", *lines]))
    told = "--metadata about.csv --group shoot"
    assert run(f"build --train train --test test --out study {FLAGS} {told}") is None
    rows = export(open_study("study"))
    assert (rows["camera"] == rows["label"] + "-cam").all()
    assert rows.groupby("shoot")["role"].nunique().tolist() == [1] * 4
    assert "for tables" in run(f"build --train train --out other {FLAGS} --label camera")


def test_a_transform_equals_its_size_mean_and_std_even_for_odin():
    nothing = {"size": None, "mean": (), "std": ()}
    plans = drafted().plan, drafted(transform="colours.py:steady", **nothing).plan
    given, transformed = (plan.train.outputs for plan in plans)
    nudged = (each.model.nudged_logits(each.inputs, 0.005, 10) for each in (given, transformed))
    np.testing.assert_array_equal(*nudged)
    with pytest.raises(ExplorerError, match="random"):
        drafted(transform="colours.py:flipping", **nothing)


def test_other_classes_get_a_linear_head_that_scoring_uses_too():
    for folder in ("train", "test"):
        shutil.rmtree(f"{folder}/cat")
    draft = drafted()
    assert "linear head" in draft.facts["Classifier"] and "3 outputs" in draft.warnings[0]
    study = draft.build(Path("study"), layouts=False)
    again, own = Scorer("study").score("test"), export(study)
    assert again["predicted"].tolist() == ["ant"] * 4 + ["bee"] * 4
    np.testing.assert_allclose(again["score_odin"], own["score_odin"], atol=1e-5)


def test_one_logit_and_no_gradients_will_do():
    for folder in ("train", "test"):
        shutil.rmtree(f"{folder}/cat")
    draft = drafted(model="colours.py:Binary", weights=None, mean=(0, 0, 0))
    assert draft.facts["Classifier"] == "your own" and "no gradients" in draft.facts["ODIN"]
    scorer = Scorer(draft.build(Path("study"), layouts=False))
    red = Image.new("RGB", (5, 9), "red")
    verdicts = scorer.score([red, "test/bee/0.png", np.asarray(red)])
    assert verdicts["predicted"].tolist() == ["ant", "bee", "ant"]
    assert verdicts["score_max_logit"][0] == 0 and verdicts["id"][1] == "test/bee/0.png"


def test_the_output_with_a_number_a_class_is_the_logits():
    facts = drafted(model="colours.py:Pair").facts
    assert facts["Features"] == "6: the input of head" and facts["Accuracy"].startswith("100.0%")
    with pytest.raises(ExplorerError, match=r"`model_output=`, of colours \(3 a picture\), scores"):
        drafted(model="colours.py:Twice")
    chosen = drafted(model="colours.py:Twice", model_output="scores")
    assert chosen.facts["Accuracy"].startswith("100.0%")


def test_a_pixel_range_is_recorded_for_scoring_and_galleries():
    for path in Path().glob("t*/*/*.png"):
        grey = np.asarray(Image.open(path).convert("L"))
        Image.fromarray(grey.astype(np.uint16) * 16).save(path)
    Image.new("RGBA", (8, 8)).save("train/ant/clear.png")
    build = f"build --train train --test test --out study {FLAGS} --device cpu"
    assert run(f"{build} --pixel-range 0,4096") is None
    study = open_study("study")
    shown = picture(study, 0)
    deep = np.asarray(Image.open(study.rows["picture"][0]))
    np.testing.assert_array_equal(np.asarray(shown)[..., 0], deep // 16)
    scores = Scorer(study).score([study.rows["picture"][0], shown])["score_odin"]
    np.testing.assert_allclose(scores, export(study)["score_odin"][0], atol=1e-5)
    assert "--device nowhere cannot" in run("score study test --out a.csv --device nowhere")
    assert "--pixel-range 0,4095" in run(build.replace("--out study", "--out other"))
    facts = drafted(pixel_range=(0, 4095)).facts
    assert facts["Transparency"] == "laid on white, in 1 of the pictures"


def test_a_layer_can_be_chosen_where_none_is_found():
    headless = {"model": "colours.py:headless", "weights": None}
    with pytest.raises(ExplorerError, match="give `layer=` one of, from the last, 3, 2, 1, 0"):
        drafted(**headless)
    drawn = drafted(["bee", "cat", "ant"], layer="1", **headless)  # as its random weights have them
    assert drawn.facts["Features"] == "5: the output of layer 1"


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"mean": ()}, "never guessed"),
        ({"size": (20, 20)}, "fails on a 3 x 20 x 20 picture"),
        ({"weights": None}, "random weights"),
        ({"weights": "colours.py"}, "neither safetensors nor a plain state dict"),
        ({"model_args": {"outputs": 4}}, r"head.weight has shape \(3, 6\), not \(4, 6\)"),
        ({"model_args": {"depth": 4}}, "unexpected keyword argument 'depth'"),
        ({"model": "colours.py:Colors"}, "defines no Colors"),
        ({"model": "no_such_package.nets:make"}, "cannot be imported"),
        ({"layer": "middle"}, "runs no layer middle"),
        ({"classes": ["ant", "bee"]}, "names 2 classes and the model has 3"),
        ({"classes": ["ant", "bee", "dog"]}, "cat is not among `classes=`"),
    ],
)
def test_a_mistake_about_the_model_names_its_fix(changes, complaint):
    with pytest.raises(ExplorerError, match=complaint):
        drafted(**changes)


def test_weights_come_in_their_usual_wrappings_but_never_as_objects(workplace):
    save_file(workplace, "colours.safetensors")
    parallel = {f"module.{name}": tensor for name, tensor in workplace.items()}
    settings = argparse.Namespace(folder=Path("runs"), best=np.float64(0.9))
    torch.save({"epoch": 3, "state_dict": parallel, "settings": settings}, "checkpoint.pth")
    files = "colours.pt", "colours.safetensors", "checkpoint.pth"
    assert len({OwnNetwork.load(ModelSpec(**SPEC | {"weights": f})).digest for f in files}) == 1
    torch.save(torch.nn.Linear(2, 2), "whole.pt")
    with pytest.raises(ExplorerError, match="plain state dict"):
        drafted(weights="whole.pt")


@pytest.mark.parametrize("text", ["a=3,b=relu,c=[1, 2]", '{"a": 3, "b": "relu", "c": [1, 2]}'])
def test_model_arguments_are_pairs_or_json(text):
    assert parse_arguments(text) == {"a": 3, "b": "relu", "c": [1, 2]}


def test_a_fine_tuned_torchvision_model_brings_its_own_preprocessing():
    peer = models.shufflenet_v2_x0_5(num_classes=3).eval()
    torch.save(peer.state_dict(), "tuned.pt")
    network = OwnNetwork.load(ModelSpec(model="shufflenet_v2_x0_5", weights="tuned.pt"))
    picture = Image.open("test/ant/0.png")
    ours = network.classifier().outputs(network.preprocessing(picture)[None])
    pixels = models.ShuffleNet_V2_X0_5_Weights.DEFAULT.transforms()(picture)[None]
    peer.fc = torch.nn.Identity()
    np.testing.assert_allclose(ours.features, peer(pixels).detach(), rtol=1e-3, atol=1e-9)


def test_odd_pictures_are_read_and_unreadable_ones_listed():
    Path("odd").mkdir()
    plain = Image.fromarray(np.kron([[40, 200]], np.ones((8, 8))).astype(np.uint8))
    for name, mode in ("grey.png", "L"), ("alpha.png", "RGBA"), ("print.JPG", "CMYK"):
        plain.convert(mode).save(f"odd/{name}", quality=100)
    plain.convert("P").save("odd/palette.gif")
    Image.fromarray(np.asarray(plain).astype(np.uint16) * 257).save("odd/deep.png")
    (turned := Image.Exif())[0x0112] = 6
    plain.rotate(90, expand=True).save("odd/turned.jpg", exif=turned, quality=100)
    Path("odd/cut.png").write_bytes(Path("test/ant/0.png").read_bytes()[:200])
    Path("odd/.DS_Store").write_text("not a picture")
    album = PictureReader().folder(Path("odd"), silent)
    assert album.warnings == ["odd/cut.png cannot be read as a picture: save it as PNG or JPEG."]
    assert len(album.pictures) == 6
    for path in album.pictures:
        np.testing.assert_allclose(np.asarray(opened(path), int), plain.convert("RGB"), atol=2)


def test_an_interrupted_build_resumes(monkeypatch):
    def interrupt(task, done):
        if task == "Running the network on test":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        drafted(progress=interrupt)
    ran, describe = [], TorchModel.describe
    monkeypatch.setattr(TorchModel, "describe", lambda m, x: ran.append(len(x)) or describe(m, x))
    draft = drafted()
    assert sum(ran) == 12  # the test pictures, and none of the 24 for training
    draft.build(Path("study"), layouts=False)
    assert not draft.scratch.exists()


def test_only_the_recorded_weights_and_code_may_score(workplace):
    assert run(f"build --train train --out study {FLAGS}") is None
    assert run("calibrate study test --no-layouts") is None
    Path("moved").mkdir()
    for name in ("colours.py", "colours.pt"):
        shutil.move(name, "moved")
    score = "score study test --out rows.csv"
    assert "There is no file" in run(score)
    score += " --model moved/colours.py:Colours --weights moved/colours.pt"
    assert run(score) is None
    Path("moved/colours.py").write_text(CODE.replace("early(pixels)", "early(pixels).relu()"))
    assert "has changed since" in run(score)
    workplace["head.bias"][0] = 1e-6
    torch.save(workplace, "moved/colours.pt")
    assert "not those that the study was built with" in run(score)


def test_an_uploaded_study_never_runs_its_model():
    drafted().build(Path("study"), layouts=False)
    Path("colours.py").write_text("open('ran', 'w').close()" + CODE)
    with pytest.raises(ExplorerError, match="never run"):
        Scorer(Study(Path("study"), trusted=False))
    assert not Path("ran").exists()
    Scorer(open_study("study"))
    assert Path("ran").exists()
