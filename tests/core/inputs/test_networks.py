"""Every network, from pictures to a study, on a few dozen made-up pictures."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

from ood_core.detectors.indicators.knn import NeighbourDistance
from ood_core.detectors.indicators.odin import Odin
from ood_core.inputs.pictures.networks.torch_model import TorchModel, as_pixels
from ood_core.reproduction.reporting import report
from ood_core.rows.public_sets import ImageSet, save_set
from ood_core.scoring.scorer import Scorer
from ood_core.shipped import networks, recipe_networks
from ood_core.shipped.recipes import RECIPES, trained_weights_path
from ood_core.study.study import open_study
from ood_core.workflows.build import recipe_plans
from ood_ui.cli import app


@pytest.fixture
def make_pictures(tmp_path, monkeypatch):
    """Two classes, dark and light, and noise for the first OOD set."""
    monkeypatch.setenv("OOD_EXPLORER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OOD_EXPLORER_DATA", str(tmp_path))

    def make(name, side, channels):
        recipe = RECIPES[name]
        dataset = replace(recipe.dataset, oods=recipe.dataset.oods[:1])
        if schedule := recipe.schedule:
            schedule = replace(schedule, batch=12, cutout=2, rate=schedule.rate / 10)
        monkeypatch.setitem(RECIPES, name, replace(recipe, dataset=dataset, schedule=schedule))
        random = np.random.default_rng(0)
        for source, rows, noise in (
            (dataset.train, 24, 60),
            (dataset.test, 20, 60),
            (*dataset.oods, 6, 128),
        ):
            labels = np.arange(rows) % 2
            images = random.integers(noise, size=(rows, side, side, channels))
            images = (images + 127 * labels[:, None, None, None]).astype(np.uint8)
            pictures = ImageSet(images, labels, ("dark", "light"))
            save_set(tmp_path / f"{source.image_set}.npz", pictures)
        return RECIPES[name]

    return make


def run(*arguments):
    result = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "side", "channels", "stages"),
    [
        ("mnist", 28, 1, 3),
        ("cifar10", 8, 3, 4),
        ("svhn-resnet34", 8, 3, 5),
        ("cifar10-resnet50", 8, 3, 5),
        ("svhn-densenet", 8, 3, 4),
        ("cifar10-densenet-tuned", 8, 3, 5),
        ("cifar10-wideresnet", 4, 3, 4),
    ],
)
def test_a_network_is_trained_and_rebuilt_into_a_study(
    make_pictures, monkeypatch, tmp_path, name, side, channels, stages
):
    create = timm.create_model

    def shallow(name, pretrained):
        return create(name, **{"block_config" if "densenet" in name else "layers": (1, 1, 1, 1)})

    monkeypatch.setattr(timm, "create_model", shallow)
    if name != "mnist":  # a covariance of thousands of features takes seconds to invert
        monkeypatch.setattr(
            recipe_plans, "default_indicators", lambda: [Odin(), NeighbourDistance(3)]
        )
    recipe = make_pictures(name, side, channels)

    assert "of 20" in run("train", name, "--epochs", 1)
    monkeypatch.delattr(recipe_networks, "train_recipe")  # `rebuild` must use what `train` wrote
    run("rebuild", name, "--no-layouts", "--out", tmp_path / "study")
    trained_weights_path(recipe).unlink()

    study = open_study(tmp_path / "study")
    results = report(study)
    assert study.manifest.provenance["network"] == recipe.network
    assert max(info.stage for info in study.manifest.indicators.values()) == stages
    assert {"odin", "extended", "moe", "ood_free"} <= set(results["detector"])
    assert results["auroc"].between(0, 100).all()
    assert all(np.isfinite(study.scores(key)).all() for key in study.detectors)
    assert results.loc[results["detector"].str.endswith("_stage1"), "auroc"].max() > 70


@pytest.mark.slow
def test_a_frozen_backbone_gets_a_head_and_judges_new_pictures_as_its_own(
    make_pictures, monkeypatch, tmp_path
):
    import transformers

    def tiny(*_, **__):
        torch.manual_seed(0)
        sizes = {"hidden_size": 12, "num_attention_heads": 1, "patch_size": 56}
        return transformers.Dinov2Model(transformers.Dinov2Config(**sizes))

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", tiny)
    recipe = make_pictures("cifar10-dinov2", 8, 3)
    run("rebuild", recipe.name, "--no-layouts", "--out", tmp_path / "study")
    study = open_study(tmp_path / "study")
    shutil.rmtree(study.part("scoring"))  # as when it is shipped

    pictures, _ = recipe_networks.load_source(recipe.dataset.test)
    again = Scorer(study).score(pictures.images)
    assert study.accuracy.share == 1
    np.testing.assert_allclose(again["score_energy"], study.scores("energy")[:20], atol=0.05)


def test_training_resumes_to_the_weights_of_an_unbroken_run(make_pictures, tmp_path):
    recipe = make_pictures("cifar10", 8, 3)
    recipe = replace(recipe, schedule=replace(recipe.schedule, epochs=4))
    unbroken, resumed = tmp_path / "unbroken.safetensors", tmp_path / "resumed.safetensors"
    recipe_networks.train_recipe(recipe, unbroken)

    def interrupt(task, done):
        if done > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recipe_networks.train_recipe(recipe, resumed, progress=interrupt)
    assert not resumed.exists()
    seen = []
    recipe_networks.train_recipe(recipe, resumed, progress=lambda task, done: seen.append(done))

    assert seen == [0.625, 0.75, 0.875, 1]
    torch.testing.assert_close(load_file(resumed), load_file(unbroken), rtol=0, atol=0)
    assert not list(tmp_path.glob("*.checkpoint"))


def test_a_rebuild_does_not_run_the_network_again_on_what_it_has_saved(make_pictures, monkeypatch):
    recipe = make_pictures("mnist", 28, 1)
    weights = trained_weights_path(recipe)
    recipe_networks.train_recipe(recipe, weights)
    first = recipe_plans.recipe_plan(recipe, weights)

    monkeypatch.delattr(networks.StagedNetwork, "forward")
    again = recipe_plans.recipe_plan(recipe, weights)

    np.testing.assert_array_equal(again.train.outputs.features, first.train.outputs.features)


def test_the_last_stage_keeps_only_what_the_features_lack():
    network = networks.small_resnet(3, 2).eval()
    pictures = np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8)
    model = TorchModel(network, network.head, list(network.stages), ends_in_features=True)
    maps = torch.nn.Sequential(*network.stages)(as_pixels(pictures)).detach().numpy()

    outputs = model.outputs(pictures)

    np.testing.assert_allclose(outputs.features, maps.mean(axis=(2, 3)), atol=1e-6)
    np.testing.assert_allclose(outputs.stages[-1], maps.std(axis=(2, 3)), atol=1e-6)
