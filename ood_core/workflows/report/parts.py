"""What every page of HTML is made of: the frame, and a row as an example."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from ood_core.analysis.reasons import explain_row
from ood_core.inputs.pictures.lookup import picture, png_bytes
from ood_core.judging.judge import Judge
from ood_core.study.study import Study
from ood_core.version import VERSION

PICTURE_SIDE = 128
_PAGES = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,  # so that users' text stays text
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters |= {"count": "{:,}".format, "share": "{:.1%}".format}


def rendered(template: str, **facts: Any) -> str:
    """`template` is the text of one that extends `frame.html`."""
    return _PAGES.from_string(template).render(version=VERSION, **facts)


def embedded(image: Image.Image | None) -> str:
    """As a data URL, or nothing."""
    if image is None:
        return ""
    return f"data:image/png;base64,{base64.b64encode(png_bytes(image, PICTURE_SIDE)).decode()}"


@dataclass(frozen=True)
class Example:
    title: str
    id: str
    words: str
    pictures: Sequence[str]  # as data URLs; a damaged row's comes after its original's
    quotes: Sequence[str]  # likewise
    cells: Mapping[str, str] = field(default_factory=dict)  # of the user's own columns
    parts: str = ""  # behind its verdict, as HTML

    @classmethod
    def of(cls, study: Study, judge: Judge, row: int) -> "Example":
        names = study.set_of(row).title, str(study.rows["label"].iat[row])
        return cls(
            ": ".join(filter(None, names)),
            study.rows["id"].iat[row],
            explain_row(study, judge, row).sentence,
            [embedded(picture(study, row))],
            [study.sentence(row)],
        )
