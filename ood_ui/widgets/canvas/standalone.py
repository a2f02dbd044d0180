"""A canvas as HTML that needs no server, drawn by the scripts that draw it on the screen."""

import base64
import json
import math
import posixpath
import re
from pathlib import Path
from string import Template

from ood_ui.widgets.blobs import Parcel
from ood_ui.widgets.canvas.mounting import message
from ood_ui.widgets.canvas.parts import Panel, Threshold

_HERE = Path(__file__).parent
_RELATIVE_IMPORT = re.compile(r'(?<=")\.\.?/[\w./-]+\.js(?=")')


def _module(path: Path) -> tuple[str, str]:
    """Its name, and itself as a data URL, from which only an import map's names can be reached."""
    name = path.relative_to(_HERE.parent.parent).as_posix()
    source = _RELATIVE_IMPORT.sub(
        lambda found: posixpath.normpath(f"{name}/../{found[0]}"), path.read_text(encoding="utf-8")
    )
    return name, f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"


def standalone(panels: list[Panel], columns: int, height: int, threshold: Threshold) -> str:
    """One for a page, which sets Streamlit's `--st-` colours and font. Only its legend is live."""
    data = message(panels, Parcel(inline_bytes=math.inf), columns, height, threshold)
    return Template((_HERE / "standalone.html").read_text(encoding="utf-8")).substitute(
        css=(_HERE / "canvas.css").read_text(encoding="utf-8"),
        modules=json.dumps({"imports": dict(map(_module, sorted(_HERE.parent.rglob("*.js"))))}),
        message=json.dumps(data).replace("<", "\\u003c"),  # so that no label can end the script
    )
