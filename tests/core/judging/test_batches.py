"""Dates are read in any usual spelling, and never by a guess."""

import pandas as pd
import pytest

from ood_core import ExplorerError
from ood_core.judging.batches import Batching, batches_of

TIMES = pd.date_range("2023-12-25 13:05", periods=45, freq="2D")[::-1]
SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日", "%Y-%m-%dT%H:%M:%S.%f+11:00"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%m-%Y %H:%M", "%m/%d/%y %I:%M:%S %p", "%d %b %Y"),
    *("%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y %H:%M:%S GMT", "%A %dth of %B %Y", "%Y%m%dT%H%M%SZ"),
    "%a %b %d %H:%M:%S %Y",
]
SECONDS = (TIMES - pd.Timestamp(0)).total_seconds()


def cut(values, every=None, usually=None):
    batching = Batching("day", every, usually)
    return batches_of(pd.Series(values), batching), batching.doubt


@pytest.mark.parametrize(
    "written",
    [
        *map(TIMES.strftime, SPELLINGS),
        *(TIMES, TIMES.tz_localize("Pacific/Auckland")),
        *(SECONDS, (1000 * SECONDS).astype(int), SECONDS / 86400 + 25569),
    ],
)
def test_any_spelling_gives_pandas_order_and_periods(written):
    batches, doubt = cut(written)
    assert list(batches.codes) == list(range(45))[::-1] and not doubt
    for every, code in {"day": "D", "week": "W", "month": "M", "year": "Y"}.items():
        starts, batches = (
            TIMES.to_period(code).start_time.strftime("%Y-%m-%d"),
            cut(written, every)[0],
        )
        assert list(batches) == list(starts) and list(batches.categories) == sorted(set(starts))


def test_ambiguous_dates_are_said_to_be():
    dates = ["03/02/2024", "01/03/2024", "02/01/2024"]
    for every in (None, "day"):
        batches, doubt = cut(dates, every)
        assert list(batches.categories) == dates and "are ambiguous" in doubt
    with pytest.raises(ExplorerError, match=r"ambiguous, as in 0./0./2024: write them year first"):
        cut(dates, "month")
    assert list(cut(dates, "month", usually=True)[0]) == ["2024-02-01", "2024-03-01", "2024-01-01"]
    assert list(cut(dates, "month", usually=False)[0]) == ["2024-03-01", "2024-01-01", "2024-02-01"]
    assert list(cut(["03.02.2024"], "day")[0]) == ["2024-02-03"]
    with pytest.raises(ExplorerError, match="first in 13/01/2024, and second in 01/14/2024"):
        cut(["13/01/2024", "01/14/2024"], "day")


def test_a_later_chunk_settles_the_earlier_ones():
    batching = Batching("day", "month")
    names = [*batching.names(pd.Series(["01/02/2024"])), *batching.names(pd.Series(["13/02/2024"]))]
    assert set(batching.settled(names).values()) == {"2024-02-01"}


def test_other_values_keep_their_order_and_make_no_periods():
    values = ["site 10", None, "10", "site 9", "9", "May"]
    assert list(cut(values)[0].categories) == ["9", "10", "May", "site 9", "site 10", ""]
    assert list(cut(["Mar 2024", "2023-12", "01/2024"])[0].codes) == [2, 0, 1]
    assert list(cut(["2024-01-05", "NA"], "month")[0]) == ["2024-01-01", ""]
    for value in ("north", "7", "31/02/2024"):
        with pytest.raises(ExplorerError, match=f"holds {value}, which is no date"):
            cut(["2024-01-05", value], "week")
