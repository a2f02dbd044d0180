"""A page of rows as pictures, each framed by its verdict."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ood_core.base.arrays import Integers
from ood_core.inputs.pictures.lookup import pictured_sets
from ood_core.study.marks import Mark, Marks
from ood_core.study.study import Study
from ood_ui import url
from ood_ui.text import shortened
from ood_ui.widgets.canvas import Style
from ood_ui.widgets.components import mount
from ood_ui.widgets.served import study_address


class Page(NamedTuple):
    """The part of a longer list that is on show."""

    start: int
    size: int
    total: int

    @classmethod
    def of(cls, rows: Integers, size: int) -> "Page":
        """The one that the URL asks for."""
        start = min(url.integer("start", 0, 10**9, 0), len(rows) - 1)
        return cls(start // size * size, size, len(rows))

    def take(self, rows: Integers) -> Integers:
        return rows[self.start : self.start + self.size]


def _turn(start: int) -> None:
    url.write(start=start or None, copy=None)  # a damaged copy is open only on its own page


class Marking(NamedTuple):
    """Lets a gallery's rows be marked."""

    marks: Marks
    on_mark: Callable[[list[int] | None, str], None]  # None is the whole list, and "" no mark
    on_undo: Callable[[], None] | None
    listed: int | None  # the length of the whole list; None leaves out the bar of buttons
    on_click: Mark | None  # what a plain click says, in place of opening the row


class Tile(NamedTuple):
    """It shows its picture, or else its sentence, or else its caption."""

    row: int
    id: str
    caption: str
    style: Style
    picture: str = ""  # an address
    sentence: str = ""
    original: str = ""  # the picture or the sentence of which it is a damaged copy


class Table(NamedTuple):
    """Cells that go beside the tiles, which then stand one below the other."""

    names: Sequence[str]
    lines: Sequence[Sequence[dict[str, Any]]]  # as `Cell` in gallery_table.js
    sorted: str
    down: bool
    omitted: int  # columns
    on_sort: Callable[[str], None]


def tiles(
    key: str,
    shown: Sequence[Tile],
    *,
    columns: int = 7,
    worded: bool = False,
    page: Page | None = None,
    opened: int | None = None,
    on_row: Callable[[int], None] | None = None,
    marking: Marking | None = None,
    table: Table | None = None,
) -> None:
    """`worded` tiles are shaped for captions."""
    data = {
        "tiles": [
            tile._asdict() | {"style": tile.style._asdict(), "opened": bool(tile.row == opened)}
            for tile in shown
        ],
        "columns": columns,
        "worded": worded,
        "table": table and table._asdict() | {"on_sort": None},
        "page": page and page._asdict(),
        "marking": marking
        and {
            "marks": {str(tile.row): marking.marks.get(tile.id, "") for tile in shown},
            "listed": marking.listed,
            "onClick": marking.on_click,
        },
    }
    handlers: dict[str, Callable[..., None] | None] = {"row": on_row, "page": _turn}
    handlers["sort"] = table and table.on_sort
    if marking:
        handlers |= {"mark": marking.on_mark, "undo": marking.on_undo}
    mount("widgets/gallery", key, data, handlers)


def gallery(
    key: str,
    study: Study,
    rows: Integers,
    styles: Sequence[Style],
    captions: Sequence[str],
    **settings: Any,
) -> None:
    """Of a study's own rows, with which `styles` and `captions` go. `settings` are for `tiles`."""
    pictured, address = pictured_sets(study), study_address(study)
    ids = study.rows["id"].take(np.asarray(rows)).tolist()
    shown = [
        Tile(
            int(row),
            row_id,
            caption,
            style,
            f"{address}/pictures/{row}" if study.set_of(row).name in pictured else "",
            shortened(study.sentence(row), 400),
        )
        for row, row_id, style, caption in zip(rows, ids, styles, captions, strict=True)
    ]
    tiles(key, shown, **settings)
