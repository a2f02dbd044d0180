"""Whether a source's pictures of more than 8 bits are read over the right range."""

import math
import re
from collections.abc import Iterator, Sequence

from ood_core.errors import ExplorerError
from ood_core.readers.pixels import LITTLE, OVERSHOOT, Depth, PixelRange


def checked_range(given: str | Sequence[float]) -> PixelRange:
    """From two numbers, or from `LOW,HIGH`."""
    cells = re.split(r"[\s,]+", given.strip("[](), ")) if isinstance(given, str) else given
    try:
        low, high = map(float, cells)
    except (TypeError, ValueError):
        low = high = 0
    if not -math.inf < low < high < math.inf:
        raise ExplorerError(
            f"--pixel-range {given} cannot be used: give the values of black and white, as 0,4095."
        )
    return low, high


def range_text(ends: PixelRange, between: str = " to ") -> str:
    return between.join(f"{end:.10g}" for end in ends)


def _used(depths: Sequence[Depth]) -> PixelRange:
    lowest, highest = min(d.lowest for d in depths), max(d.highest for d in depths)
    return float(f"{lowest:.6g}"), float(f"{highest:.6g}")


def _ask(depths: Sequence[Depth], source: object) -> ExplorerError:
    lowest, highest = used = _used(depths)
    whole = lowest >= 0 and highest > 1
    likely = (0, 2 ** math.ceil(math.log2(highest + 1)) - 1) if whole else used
    return ExplorerError(
        f"The pictures in {source} hold values from {range_text(used)}: say which are black "
        f"and white, as with --pixel-range={range_text(likely, ',')}."
    )


def common_range(depths: Sequence[Depth], source: object) -> PixelRange | None:
    """One range for all those pictures, if their format leaves it open.

    Pictures that it does not hold, or that would all be nearly black, are refused.
    """
    guessed = [depth for depth in depths if depth.guessed]
    common = max((depth.read_as for depth in guessed), default=None)
    kinds = [(guessed, common[1])] if common else []
    for ends in {depth.read_as for depth in depths if not depth.guessed}:
        kinds.append(([it for it in depths if it.read_as == ends and not it.guessed], ends[1]))
    for alike, white in kinds:
        lowest, highest = _used(alike)
        beyond = lowest < (1 - OVERSHOOT) * min(white, highest) or highest > OVERSHOOT * white
        if beyond or 0 < highest < LITTLE * white:
            raise _ask(alike, source)
    return common


def check_plain_range(depths: Sequence[Depth], source: object) -> None:
    """Without a range from the user or from training, only the usual ones are taken."""
    if common_range(depths, source) not in (None, (0, 1)):
        raise _ask([depth for depth in depths if depth.guessed], source)


def range_warnings(depths: Sequence[Depth], source: object) -> Iterator[str]:
    for ends in sorted({depth.read_as for depth in depths}):
        alike = [depth for depth in depths if depth.read_as == ends]
        lowest, highest = used = _used(alike)
        count = f"{len(alike):,} pictures" if len(alike) > 1 else "A picture"
        which = f"{count} of more than 8 bits in {source}"
        found = f"{which}: values from {range_text(used)} are read with {range_text(ends)} as"
        if lowest < ends[0] or highest > ends[1]:
            yield f"{found} black to white, so some are clipped."
        elif highest - ends[0] < LITTLE * (ends[1] - ends[0]):
            yield f"{found} black to white, so they are nearly black."
        if any(depth.gaps for depth in alike):
            yield f"{which}: NaN is read as black, and infinities are clipped."
