"""A LoRA adapter's folder, against the sum that its paper defines."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch.nn.functional import normalize

from ood_core import ExplorerError, Scorer
from ood_core.inputs.pictures.networks.own_network import OwnNetwork
from ood_core.inputs.pictures.records import ModelSpec
from ood_core.inputs.text.network import TextNetwork
from tests.text_examples import text_study, tiny_model

pytestmark = pytest.mark.slow
SAID = ["the card pay bill", "my soup"]
QUERY = "encoder.layer.0.attention.self.query"


def adapter(folder, base, layer, width, head=(), **settings):
    """As PEFT writes one. Returns its two matrices, and its head's weight and bias."""
    torch.manual_seed(1)
    weights = {f"{layer}.lora_A.weight": (2, width), f"{layer}.lora_B.weight": (width, 2)}
    weights |= {"classifier.weight": (*head, width), "classifier.bias": head} if head else {}
    weights = {f"base_model.model.{name}": torch.randn(it) / 4 for name, it in weights.items()}
    folder.mkdir()
    save_file(weights, folder / "adapter_model.safetensors")
    usual = {"peft_type": "LORA", "r": 2, "lora_alpha": 6, "base_model_name_or_path": str(base)}
    (folder / "adapter_config.json").write_text(json.dumps(usual | settings))
    return [*weights.values()]


def beside(layer, down, up, scale):
    layer.register_forward_hook(lambda _, given, made: made + scale * given[0] @ down.T @ up.T)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("base"))


@pytest.mark.parametrize(
    ("settings", "scale"),
    [({}, 3), ({"use_rslora": True}, 6 / 2**0.5), ({"alpha_pattern": {"query": 1}}, 0.5)],
)
def test_a_text_classifier_is_its_base_with_the_adapter_and_its_head(
    base, tmp_path, settings, scale
):
    down, up, weight, bias = adapter(tmp_path / "a", base, f"bert.{QUERY}", 24, (3,), **settings)
    model = transformers.BertModel.from_pretrained(base).eval()
    beside(model.get_submodule(QUERY), down, up, scale)
    network = TextNetwork(str(tmp_path / "a"), {})
    wanted = (model(**network.tokens(SAID)).pooler_output @ weight.T + bias).detach()
    np.testing.assert_allclose(network.head(network.features(SAID)), wanted, atol=1e-5)


def test_dora_gives_each_row_of_the_merged_weight_its_length(base, tmp_path):
    down, up = adapter(tmp_path / "a", base, QUERY, 24, use_dora=True)
    weights, lengths = load_file(path := tmp_path / "a/adapter_model.safetensors"), torch.rand(24)
    save_file(weights | {f"base_model.model.{QUERY}.lora_magnitude_vector": lengths}, path)
    summed = load_file(base / "model.safetensors")[f"{QUERY}.weight"] + 3 * up @ down
    found = TextNetwork(str(tmp_path / "a"), {}).model.state_dict()[f"{QUERY}.weight"]
    np.testing.assert_allclose(found, lengths[:, None] * normalize(summed), atol=1e-6)


def test_a_picture_adapter_keeps_the_names_that_its_layers_once_had(tmp_path):
    shape = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.ViTConfig(image_size=16, patch_size=4, num_labels=7, **shape)
    model = transformers.ViTForImageClassification(config).eval()
    model.save_pretrained(tmp_path / "base")
    layer = "vit.encoder.layer.0.attention.attention.value"
    down, up, weight, bias = adapter(tmp_path / "a", tmp_path / "base", layer, 12, (3,))
    transformers.ViTImageProcessor(size=16, do_normalize=False).save_pretrained(tmp_path / "a")
    beside(model.vit.layers[0].attention.v_proj, down, up, 3)
    pictures = np.random.default_rng(0).random((3, 16, 16, 3), "f4")
    tokens = model.vit(torch.tensor(pictures).permute(0, 3, 1, 2)).last_hidden_state
    network = OwnNetwork.load(ModelSpec(model=str(tmp_path / "a")).anchored())
    found = network.classifier().outputs(pictures).logits
    np.testing.assert_allclose(found, (tokens[:, 0] @ weight.T + bias).detach(), atol=1e-4)


def test_a_study_names_a_base_that_has_moved_and_notices_the_want_of_the_adapter(base, tmp_path):
    adapter(tmp_path / "a", "/nowhere/base", QUERY.replace("query", "value"), 24)
    with pytest.raises(ExplorerError, match="is not at /nowhere/base"):
        text_study(tmp_path, model=tmp_path / "a")
    study = text_study(tmp_path, model=tmp_path / "a", model_args={"base": str(base)})
    assert len(Scorer(study).score(SAID)) == 2
    with pytest.raises(ExplorerError, match="is not the model"):
        Scorer(study, model=base)


def test_what_would_be_merged_wrongly_or_unpickled_is_refused(base, tmp_path):
    adapter(tmp_path / "pissa", base, QUERY, 24, init_lora_weights="pissa")
    adapter(tmp_path / "deeper", base, QUERY.replace("0", "5"), 24)
    adapter(tmp_path / "pickled", base, QUERY, 24)
    shutil.move(
        tmp_path / "pickled/adapter_model.safetensors", tmp_path / "pickled/adapter_model.bin"
    )
    said = {"pissa": "not plain LoRA", "deeper": "which its base lacks", "pickled": "never opened"}
    for name, words in said.items():
        with pytest.raises(ExplorerError, match=words):
            TextNetwork(str(tmp_path / name), {})
