"""Reads JSON Lines."""

import re
from collections.abc import Sequence

import pyarrow as pa
from pyarrow import json as arrow_json

from ood_core.errors import ExplorerError
from ood_core.names import listed
from ood_core.readers.headers import TEXT_COLUMNS, matching
from ood_core.readers.limits import Limits
from ood_core.readers.spellings import times_as_written
from ood_core.readers.text_files import BLOCK, Opener, measure

_KEY = re.compile(rb'"([^"\n]{0,200})":')


def read_json_lines(
    opener: Opener, shown: str, limits: Limits, as_text: Sequence[str] = ()
) -> pa.Table:
    """Keys in `as_text` keep their spelling, even if it looks like a time."""
    lines, commas = measure(opener, shown, limits, b",")
    limits.check(shown, rows=lines, values=lines + commas)
    with opener() as file:
        keys = set(_KEY.findall(file.read(BLOCK)))
    limits.check(shown, values=lines * len(keys))  # every row gets every key's column
    table = _parsed(opener, shown, arrow_json.ParseOptions())
    if times := [each.name for each in table.schema if pa.types.is_timestamp(each.type)]:
        schema = pa.schema(dict.fromkeys(times, pa.string()))
        only = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
        written = _parsed(opener, shown, only)
        text = {name for wanted in (*TEXT_COLUMNS, *as_text) for name in matching(wanted, times)}
        for name in times:
            own = written[name] if name in text else times_as_written(table[name], written[name])
            table = table.set_column(table.column_names.index(name), name, own)
    return table


def _parsed(opener: Opener, shown: str, parsing: arrow_json.ParseOptions) -> pa.Table:
    try:
        with opener() as file:
            return arrow_json.read_json(file, arrow_json.ReadOptions(block_size=BLOCK), parsing)
    except pa.ArrowException as error:
        cause = re.sub(r"^JSON parse error: |\.? in row \d+$", "", str(error))  # of a block only
        raise ExplorerError(
            f"{shown} is not JSON Lines ({listed([cause])}): "
            "write an object a line, with one type for each key."
        ) from error
