"""Reads dates and times as people and programs write them."""

import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

MONTHS = "january february march april may june july august september october november december"
_FILLERS = re.compile(
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?<=\d)(st|nd|rd|th)\b|\b(of|at)\b|[年月日']"
)
_CLOCK = re.compile(
    r"(?:(?<=\d)t|\s)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\b\.?)?"
    r"\s*(?:z|utc|gmt|[a-z]{1,3}t)?\s*(?:[-+]\d\d(?::?\d\d)?(?!\d))?"
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(?:(\d\d)(?:t?(\d\d)(\d\d)(\d\d)?z?)?)?")
SPREADSHEET_DAYS = 20_000, 80_000  # since 1899: from 1954 to 2119
UNIX_SECONDS = 10**8, 10**10
CENTURY_FROM = 69  # two-digit years, as POSIX reads them


class Readings(NamedTuple):
    """What a text means if its day comes before its month, and if after. None if it cannot."""

    day_first: datetime | None
    month_first: datetime | None

    @property
    def either(self) -> datetime | None:
        return self.day_first or self.month_first


def _date(year: str, month: str, day: str) -> datetime | None:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) >= CENTURY_FROM else 2000
    try:
        return datetime(century + int(year), int(month), int(day))
    except ValueError:
        return None


def _with_month_named(word: str, numbers: list[str]) -> datetime | None:
    months = [at for at, name in enumerate(MONTHS.split(), 1) if name.startswith(word)]
    if len(word) < 3 or not months or len(numbers) not in (1, 2):
        return None
    year, *day = numbers if len(numbers[0]) == 4 else numbers[::-1]
    if not day and len(year) < 4:  # Mar 24 is a day, or a month
        return None
    return _date(year, str(months[0]), day[0] if day else "1")


@lru_cache(4096)
def _days(text: str) -> Readings:
    text = _FILLERS.sub(" ", text)
    words, numbers = re.findall(r"[^\W\d]+", text), re.findall(r"\d+", text)
    found = None
    if len(words) == 1:
        found = _with_month_named(words[0], numbers)
    elif words or not re.fullmatch(r"[\d\s,./-]+", text):
        pass
    elif len(numbers) == 3 and len(numbers[0]) == 4:
        found = _date(*numbers)
    elif len(numbers) == 3:
        first, second, year = numbers
        return Readings(_date(year, second, first), _date(year, first, second))
    elif len(numbers) == 2 and "." not in text:
        month, year = sorted(numbers, key=len)
        found = _date(year, month, "1") if len(year) == 4 else None
    return Readings(found, found)


def _counted(number: float) -> datetime | None:
    """A spreadsheet's day, or a Unix time in seconds or any thousandth of them."""
    if SPREADSHEET_DAYS[0] < number < SPREADSHEET_DAYS[1]:
        return datetime(1899, 12, 30) + timedelta(number)
    for seconds in (number / 1000**power for power in range(4)):
        if UNIX_SECONDS[0] < seconds < UNIX_SECONDS[1]:
            return datetime(1970, 1, 1) + timedelta(seconds=seconds)
    return None


def readings(written: str) -> Readings:
    """By the clock that it was written in: a time zone is passed over."""
    text = " ".join(written.casefold().split())
    if compact := _COMPACT.fullmatch(text):
        year, month, day, *time = compact.groups()
        text = f"{year}-{month}-{day or 1} {':'.join(filter(None, time))}"
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return Readings(counted := _counted(float(text)), counted)
    if not (clock := _CLOCK.search(text)):
        return _days(text)
    hours, minutes, seconds, half = clock.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half == "p")
    since = timedelta(hours=hour, minutes=int(minutes), seconds=float(seconds.replace(",", ".")))
    days = _days(f"{text[: clock.start()]} {text[clock.end() :]}")
    return Readings(*(day and day + since for day in days))
