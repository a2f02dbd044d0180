"""Gives a picture that cannot be read its line among the verdicts."""

import numpy as np
import pandas as pd

from ood_core.inputs.pictures.files import Unread

UNREADABLE = "unreadable"


def with_unread(table: pd.DataFrame, unread: Unread) -> pd.DataFrame:
    """Such a line is flagged, so that nothing passes unjudged, and has no class and no scores."""
    if not unread:
        return table
    places, names = zip(*unread, strict=True)
    said = {"predicted": "", "detector": table["detector"].iat[0], "verdict": UNREADABLE}
    lines = pd.DataFrame({"id": names, "flagged": True, **said}).reindex(columns=table.columns)
    order = np.insert(np.arange(len(table)), places, len(table) + np.arange(len(lines)))
    return pd.concat([table, lines.astype(table.dtypes)]).iloc[order].reset_index(drop=True)
