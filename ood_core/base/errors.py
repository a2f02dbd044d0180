"""The one exception that callers are meant to catch."""

from collections.abc import Iterator
from contextlib import contextmanager

# What a light install leaves out, by the name under which it is imported.
_IN_FULL = {
    *("annoy", "contourpy", "filelock", "huggingface_hub", "onnx", "onnxruntime", "onnxscript"),
    *("openpyxl", "plotly", "safetensors", "sklearn", "starlette", "streamlit"),
    *("openTSNE", "timm", "tokenizers", "torch", "torchvision", "transformers", "umap"),
}
_ALONE = {"scipy": "scipy", "ray": '"ray[data]"'}  # these need nothing else of the full install
FULL_INSTALL = "install OOD Explorer in full, as its README shows"


class ExplorerError(Exception):
    """A problem that the user can fix. The message is one sentence that names the fix."""


@contextmanager
def naming_what_is_missing() -> Iterator[None]:
    """Turn the want of one of our own libraries into a sentence. It also decorates functions."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        if library not in (*_IN_FULL, *_ALONE):
            raise
        name = {"sklearn": "scikit-learn", "umap": "umap-learn"}.get(library, library)
        fix = f"run `pip install {_ALONE[library]}`" if library in _ALONE else FULL_INSTALL
        raise ExplorerError(f"This needs {name}, which this install lacks: {fix}.") from error
