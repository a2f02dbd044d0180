"""What every command prints alike: its help, tables, and remarks on standard error."""

import gc
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from typer.core import TyperCommand, TyperGroup

from ood_ui.refusals import for_terminal


class LogFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return for_terminal(getattr(record, "template", None) or super().format(record))


@contextmanager
def importing() -> Iterator[None]:
    """Modules are never garbage, and searching them for it is a third of a short command's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def say(text: str) -> None:
    print(for_terminal(text), file=sys.stderr, flush=True)


def say_all(remarks: Iterable[str | None], heading: str = "") -> None:
    for remark in filter(None, remarks):
        say(heading + remark)


def table_text(lines: Sequence[Sequence[str]], last_is_words: bool = False) -> str:
    """Names on the left, and figures aligned on the right."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    widths[-1] *= not last_is_words
    padded = ([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])] for first, *rest in lines)
    return "\n".join("  ".join(cells).rstrip() for cells in padded)


def heading(part: Any) -> str:
    """That of a command or a flag, in the help."""
    panel = getattr(part, "rich_help_panel", None)
    return panel if isinstance(panel, str) else "Options"


def _write_sections(formatter: Any, lines: Iterable[tuple[str, tuple[str, str]]]) -> None:
    """Typer has such sections only in boxes, which would also wrap its error messages."""
    for title, section in groupby(lines, lambda line: line[0]):
        with formatter.section(title):
            formatter.write_dl([record for _, record in section])


class CommandsBySteps(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        named = self.commands.items()
        _write_sections(formatter, ((heading(c), (n, c.get_short_help_str(200))) for n, c in named))


class FlagsBySections(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        records = ((heading(each), each.get_help_record(ctx)) for each in self.get_params(ctx))
        _write_sections(formatter, ((title, record) for title, record in records if record))
