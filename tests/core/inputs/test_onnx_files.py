import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from ood_core import ExplorerError, Scorer
from ood_core.inputs.models.onnx_networks import OnnxModel, names_files

PACKS = Path(__file__).parents[2] / "compatibility" / "stored" / "packs"


def ways_to_a_tensor(message, way=()):
    """By onnx's own schema, through each field once."""
    if message.name == "TensorProto":
        yield way
    for field in message.fields:
        if field.message_type and field not in way and len(way) < 7:
            yield from ways_to_a_tensor(field.message_type, (*way, field))


def test_a_tensor_that_names_a_file_is_found_wherever_it_can_be():
    ways = list(ways_to_a_tensor(onnx.ModelProto.DESCRIPTOR))
    assert len(ways) > 50
    for way in ways:
        part = model = onnx.ModelProto(ir_version=10, doc_string="location")
        for field in way:
            part = getattr(part, field.name)
            part = part.add() if hasattr(part, "add") else part
        part.raw_data = b"\x6a\x00"
        assert not names_files(model.SerializeToString())
        part.external_data.add(key="location", value="beside.bin")
        assert names_files(model.SerializeToString()), [field.name for field in way]


@pytest.mark.parametrize("name", ["pictures", "text"])
def test_a_pack_whose_weights_are_beside_it_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(PACKS / f"{name}.ood") as old, zipfile.ZipFile("new.ood", "w") as new:
        model = onnx.load_from_string(old.read("network.onnx"))
        onnx.save(model, "network.onnx", save_as_external_data=True, size_threshold=128)
        new.write("network.onnx")
        for member in set(old.namelist()) - {"network.onnx"}:
            new.writestr(member, old.read(member))
    with pytest.raises(ExplorerError, match="reads other files"):
        Scorer("new.ood")


@pytest.mark.parametrize(
    "damaged", [b"", b"\x3b\x3c", b"\xba\x80\x80\x80\x10\x00", np.random.default_rng(0).bytes(99)]
)
def test_what_is_not_onnx_gets_a_sentence(damaged):
    with pytest.raises(ExplorerError, match="cannot load the pack's network"):
        OnnxModel(damaged)
