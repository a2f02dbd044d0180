"""Orders, matches and lists the names of columns, classes and files."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase


def natural(name: str) -> list[str | int]:
    """A sort key under which `part.2` comes before `part.10`."""
    pieces = re.split(r"([0-9]{1,30})", name)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def class_name(label: str) -> str:
    """One spelling for a class: pandas writes 3 as 3.0 once its column has a gap."""
    composed = unicodedata.normalize("NFC", label)  # macOS takes the accents of folders apart
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", composed.rstrip("\0").strip())


def plain_number(text: str) -> str | None:
    """`1.1` for `01.10`, as a column of numbers would give it back; None for any other text."""
    if not re.fullmatch(r"[-+]?([0-9]{1,30}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text):
        return None
    return str(int(text)) if text.lstrip("+-").isdigit() else class_name(str(float(text)))


def lookalikes(names: Iterable[str]) -> list[str]:
    """The names that differ from another only in case, width, spacing or a full stop."""
    groups = defaultdict(list)
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold()
        groups["".join(plain.split()).rstrip(".")].append(name)
    # Single letters are left alone: A and a are rightly two classes of handwriting.
    return [name for key, alike in groups.items() if len(alike) > 1 < len(key) for name in alike]


def caseless(name: str) -> str:
    """What `Hull` and `HULL` share. Short codes keep their case: `Aa` and `AA` are two."""
    name = class_name(name)
    return name.casefold() if len(name) > 2 else name


def class_order(names: Iterable[str]) -> list[str]:
    """Numbers by value and text by code point, as NumPy and scikit-learn sort them."""
    ordered = sorted(names)
    if all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", name) for name in ordered):
        ordered.sort(key=float)
    return ordered


def counterparts(wanted: Iterable[str], present: Sequence[str]) -> list[str | None]:
    """Each wanted name as `present` spells it. Letter case counts only where it has to."""
    counts = Counter(name.casefold() for name in present)
    loose = {name.casefold(): name for name in present if counts[name.casefold()] == 1}
    names = list(wanted)
    exact, taken = set(present), set(names)
    others = (loose.get(name.casefold()) for name in names)
    return [
        name if name in exact else None if other in taken else other
        for name, other in zip(names, others, strict=True)
    ]


def fitting(wanted: str, names: Sequence[str]) -> list[str]:
    """That very name, or else those that fit it, with `*` and `?` and in any case."""
    if wanted in names:
        return [wanted]
    pattern = wanted.casefold().replace("[", "[[]")  # brackets are common in names, as units
    return [name for name in names if fnmatchcase(name.casefold(), pattern)]


def listed(names: Sequence[str], most: int = 6) -> str:
    """Such as `a, b, c and 97 more`, on one line."""
    shown = ", ".join(re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", name)[:60] for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
