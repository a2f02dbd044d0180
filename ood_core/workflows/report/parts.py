"""What every page of HTML is made of: the frame, and a row as an example."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from ood_core.analysis.parts import ready_scorer, row_reasons
from ood_core.analysis.reasons import explain_row
from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent
from ood_core.inputs.parts import STYLE
from ood_core.inputs.pictures.lookup import inline_picture, picture
from ood_core.inputs.registry import has_parts
from ood_core.judging.judge import Judge
from ood_core.scoring.explaining import Reason
from ood_core.study.study import Study
from ood_core.version import VERSION

PICTURE_SIDE = 128
LONGEST_QUOTE = 600  # characters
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
    return _PAGES.from_string(template).render(
        version=VERSION, parts_style=STYLE, longest=LONGEST_QUOTE, **facts
    )


def embedded(image: Image.Image | None) -> str:
    return "" if image is None else inline_picture(image, PICTURE_SIDE)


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
    def of(cls, study: Study, judge: Judge, row: int, brief: bool = False) -> "Example":
        explained = explain_row(study, judge, row)
        names = study.set_of(row).title, str(study.rows["label"].iat[row])
        return cls(
            ": ".join(filter(None, names)),
            study.rows["id"].iat[row],
            explained.gist if brief else explained.sentence,
            [embedded(picture(study, row))],
            [study.sentence(row)],
        )

    def traced(self, reason: Reason) -> "Example":
        """A drawing of its parts shows the row itself too."""
        if reason.is_whole or any(len(quote) > LONGEST_QUOTE for quote in self.quotes):
            return replace(self, words=f"{self.words} {reason.sentence}")
        return replace(self, pictures=(), quotes=(), parts=reason.html)


def with_parts(
    study: Study,
    judge: Judge,
    rows: Sequence[int],
    examples: Sequence[Example],
    progress: Progress = silent,
) -> list[Example]:
    """The first examples are of those `rows`. They stay as they are if no network is at hand."""
    try:
        scorer = ready_scorer(study, judge) if len(rows) and has_parts(study) else None
        reasons = row_reasons(scorer, judge, np.array(rows), progress) if scorer else []
    except ExplorerError:  # such as for pictures that have been moved
        reasons = []
    return [*map(Example.traced, examples, reasons), *examples[len(reasons) :]]
