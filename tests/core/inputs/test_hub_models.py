"""Hugging Face's models are loaded as their makers meant, and stay the same."""

import json

import numpy as np
import pytest
import torch

from ood_core import ExplorerError, Scorer
from ood_core.inputs.models.hub import usual_prompt
from ood_core.inputs.pictures.networks.own_network import OwnNetwork
from ood_core.inputs.pictures.records import ModelSpec
from tests.text_examples import text_study, tiny_model

pytestmark = pytest.mark.slow
FIRST, SECOND = "a" * 40, "b" * 40
PICTURES = np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Gives a new commit's folder in the hub's cache, and moves `main` to it."""
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def commit(name, revision):
        repository = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs" / "main").write_text(revision)
        (folder := repository / "snapshots" / revision).mkdir(parents=True)
        return folder

    return commit


def picture_model(folder, kind="ViTModel"):
    import transformers

    maker = getattr(transformers, kind)
    shape = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = maker(maker.config_class(image_size=16, patch_size=4, initializer_range=0.5, **shape))
    model.save_pretrained(folder)
    transformers.ViTImageProcessor(size=16, do_normalize=False).save_pretrained(folder)


def timm_model(folder):
    import timm

    timm.models.save_for_hf(timm.create_model("test_resnet"), folder, safe_serialization=True)


def timm_weights(folder):
    """All that timm fetches of a model that it knows."""
    timm_model(folder)
    (folder / "config.json").unlink()


def test_a_study_keeps_the_revision_that_it_was_built_with(publish, tmp_path):
    folder = tiny_model(publish("acme/talk", FIRST))
    study = text_study(tmp_path, model="acme/talk", indicators=["knn"])
    tiny_model(publish("acme/talk", SECOND), seed=1)
    assert study.manifest.provenance["text"]["spec"]["arguments"] == {"revision": FIRST}
    ours, moved = (Scorer(study, model=it).read(["the soup"]).outputs for it in (None, folder))
    np.testing.assert_array_equal(ours.features, moved.features)


@pytest.mark.parametrize(
    ("name", "repository", "save"),
    [
        ("acme/sight", "acme/sight", picture_model),
        ("acme/sight", "acme/sight", timm_model),
        ("test_resnet", "timm/test_resnet.r160_in1k", timm_weights),
    ],
)
def test_a_picture_model_stays_at_its_revision(publish, name, repository, save):
    save(publish(repository, FIRST))
    spec = ModelSpec(model=name).anchored()
    built = OwnNetwork.load(spec).digest
    save(publish(repository, SECOND))
    assert OwnNetwork.load(spec.moved(None, None)).digest == built
    assert OwnNetwork.load(ModelSpec(model=name).anchored()).digest != built
    assert ModelSpec(model=name, arguments={"revision": FIRST}).anchored() == spec


def test_a_masked_autoencoder_sees_every_patch(tmp_path):
    from transformers import ViTMAEModel

    picture_model(tmp_path, "ViTMAEModel")
    peer = ViTMAEModel.from_pretrained(tmp_path, mask_ratio=0.0).requires_grad_(False)
    whole = peer(torch.tensor(PICTURES).permute(0, 3, 1, 2) / 255).last_hidden_state[:, 0]
    live, spec = ViTMAEModel.from_pretrained(tmp_path), ModelSpec(model=str(tmp_path))
    sized = ModelSpec(model="live", live=True, size=(16, 16), mean=[0], std=[1])
    for network in OwnNetwork.load(spec), OwnNetwork.load(sized, live=live):
        first, again = (network.backbone().outputs(PICTURES).features for _ in range(2))
        np.testing.assert_array_equal(first, again)
        np.testing.assert_allclose(first, whole, atol=1e-4)
    assert live.config.mask_ratio == 0.75


def test_a_model_with_code_of_its_own_is_not_taken_for_the_one_that_it_resembles(tmp_path):
    path = tiny_model(tmp_path / "model") / "config.json"
    own = {"auto_map": {"AutoModel": "layers.BertModel"}}
    path.write_text(json.dumps(json.loads(path.read_text()) | own))
    given = {"model": path.parent, "indicators": ["knn"]}
    with pytest.raises(ExplorerError, match=r"code of its own.*auto_map=null"):
        text_study(tmp_path, **given)
    assert text_study(tmp_path, **given, model_args={"auto_map": None}).accuracy.share > 0.9


def test_e5_is_given_its_prefix(tmp_path):
    from ood_core.inputs.text.network import TextNetwork

    model = tiny_model(tmp_path / "e5-small-v2")
    prefixed, bare = TextNetwork(str(model), {}).features(["query: the soup", "the soup"])
    scorer = Scorer(text_study(tmp_path, model=model, indicators=["knn"]))
    ours = scorer.read(["the soup"]).outputs.features[0]
    assert ours == pytest.approx(prefixed, abs=1e-5) and ours != pytest.approx(bare, abs=1e-2)


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("intfloat/multilingual-e5-base", "query: "),
        ("/hub/models--intfloat--e5-large-v2/snapshots/0a1b", "query: "),
        ("intfloat/multilingual-e5-large-instruct", ""),
        ("/e5-small/phase5-base", ""),
    ],
)
def test_a_prefix_goes_by_the_models_own_name(name, prompt):
    assert usual_prompt(name) == prompt
