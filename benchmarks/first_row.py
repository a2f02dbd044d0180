"""`ood-explorer score` on one row, from start to exit.

`ood-explorer score` on one row, from start to exit, with a pack of format 1 from
`tests/compatibility`. One baseline only imports the libraries that it cannot do without: NumPy,
pandas, Arrow's CSV reader, pydantic and Typer, and for a picture ONNX Runtime and Pillow too. The
other is version 0.1.0's same command, taken from git. They take turns; medians of five, after one
round that compiles them.
"""

import io
import os
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

from benchmarks.measuring import Result, Settings, as_long

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests" / "compatibility" / "stored"
RELEASE = "2f9f6c8"
PROGRAM = "from ood_ui.cli import main; main()"
LIBRARIES = "import numpy, pandas, pyarrow.csv, pydantic.main, typer"


def run(tree: Path, *arguments: str | Path, **variables: str) -> None:
    """Python's `-c`, in a process that imports from `tree`."""
    settings = os.environ | {"PYTHONPATH": str(tree), "ORT_DISABLE_TELEMETRY": "1"} | variables
    command = [sys.executable, "-c", *arguments]
    subprocess.run(command, cwd=tree, env=settings, capture_output=True, check=True)


def measure(settings: Settings) -> list[Result]:
    results = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = "git", "archive", "--format=zip", RELEASE, "ood_core", "ood_ui"
        zipfile.ZipFile(io.BytesIO(subprocess.check_output(archive, cwd=ROOT))).extractall(folder)
        lines = (STORED / "table" / "new.csv").read_bytes().splitlines(keepends=True)
        (row := folder / "row.csv").write_bytes(b"".join(lines[:2]))
        picture = min((STORED / "pictures" / "new").rglob("*.png"))
        for what, pack, source, libraries in (
            ("a table's row", "table.ood", row, LIBRARIES),
            ("a picture", "pictures.ood", picture, f"{LIBRARIES}, onnxruntime, PIL.Image"),
        ):
            given = STORED / "packs" / pack, source, "--alpha", "0.2", "--out", folder / "out.csv"
            works = [partial(run, tree, PROGRAM, "score", *given) for tree in (ROOT, folder)]
            works.append(partial(run, ROOT, libraries))
            settings.race(*works, rounds=1)
            ours, released, bare = settings.race(*works)
            results.append(as_long(f"{what}, against the imports alone", ours, bare, at_most=1.3))
            results.append(as_long(f"{what}, against 0.1.0", ours, released, at_most=0.6))
    return results
