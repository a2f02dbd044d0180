"""What `score` imports for a pack is most of its time, so it may import only what it uses."""

import subprocess
import sys
from pathlib import Path

import pytest

STORED = Path(__file__).parents[2] / "compatibility" / "stored"
PROGRAM = "import sys; from ood_ui.cli import main\ntry: main()\nfinally: print(*sys.modules)"
NEVER = (
    *("torch", "sklearn", "scipy", "streamlit", "plotly", "rich", "contourpy", "tokenizers"),
    *("ood_core.workflows", "ood_core.shipped", "ood_core.reproduction", "ood_core.teaching"),
    *(
        "ood_core.toy",
        "ood_core.maps",
        "ood_core.inputs.text",
        "ood_core.detectors.indicators.trained",
    ),
    *("ood_core.scoring.plugins", "ood_core.scoring.backbone", "ood_ui.views", "ood_ui.study"),
)
FOR_PICTURES = ("PIL", "onnxruntime", "ood_core.inputs.pictures", "ood_core.inputs.batches")


@pytest.mark.parametrize(
    ("kind", "source", "unused", "most"),
    [("table", "new.csv", NEVER + FOR_PICTURES, 160), ("pictures", "new", NEVER, 190)],
)
def test_a_pack_imports_no_more_than_it_needs(kind, source, unused, most, tmp_path):
    given = STORED / "packs" / f"{kind}.ood", STORED / kind / source, "--out", tmp_path / "o.csv"
    command = [sys.executable, "-c", PROGRAM, "score", *given, "--alpha", "0.2"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "ood_core.scoring.scorer" in loaded
    assert [name for name in unused if name in loaded] == []
    assert sum(name.startswith("ood_") for name in loaded) <= most
