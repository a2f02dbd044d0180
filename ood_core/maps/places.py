"""Where rows and classes stand on a map, and which rows an outline or a search selects."""

import re
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.rows.sets import IN_SET
from ood_core.study.cache import per_study
from ood_core.study.cuts import Where
from ood_core.study.study import Study


@per_study
def shown_rows(study: Study, sets: tuple[str, ...], where: Where | None = None) -> Integers:
    """The test rows of the iD set and of `sets`: the only rows that figures may come from."""
    rows = np.flatnonzero(study.test_rows(IN_SET, *sets))
    return where.among(study, rows) if where else rows


def inside(xy: Floats, outline: Floats) -> Mask:
    """By the even-odd rule. With points sorted by height, an edge meets only its own band."""
    (left, bottom), (right, top) = outline.min(axis=0), outline.max(axis=0)
    x, y = xy.T.copy()
    near = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
    near = near.take(np.argsort(y.take(near)))
    x, y = (each.take(near).astype(np.float64) for each in (x, y))
    odd = np.zeros(len(near), bool)
    for (x1, y1), (x2, y2) in zip(outline, np.roll(outline, 1, axis=0), strict=True):
        if y1 != y2:
            band = slice(*np.searchsorted(y, sorted((y1, y2))))
            odd[band] ^= x[band] < x1 + (y[band] - y1) / (y2 - y1) * (x2 - x1)
    found = np.zeros(len(xy), bool)
    found[near[odd]] = True
    return found


def central(xy: Floats) -> Floats:
    """The point nearest to the median, which may itself lie between two clusters."""
    point: Floats = xy[np.square(xy - np.median(xy, axis=0)).sum(axis=1).argmin()]
    return point


@per_study
def extent(study: Study, projection: str) -> tuple[Floats, Floats]:
    """A layout's lower left and upper right corners."""
    xy = study.layout(projection).xy.astype(np.float64)
    return xy.min(axis=0), xy.max(axis=0)


MOST_NAMES = 80
MOST_OUTLINED = 20  # with more classes, contours are only a tangle
FEWEST_ROWS = 20  # of a class, for a contour
ENCLOSED = 0.85  # the share of a class's rows that its contours go around, at most
FAINTEST = 0.15  # of its peak density, so that a class's strays claim no ground
SMALLEST_ISLAND = 0.1  # of a class's rows
CELLS = 72  # across the map
BLUR = 1.2  # in cells, for a class of a thousand rows


class Territory(NamedTuple):
    name: str
    centres: list[Floats]  # where to write it: in each contour, the fullest first
    outlines: list[Floats]


def _density(cells: Floats, grid: Floats, blur: float) -> Floats:
    """A Gaussian estimate, by x and then y. `blur` is in cells, for a thousand rows."""
    blur *= (1000 / len(cells)) ** (1 / 6)  # as in Scott's rule
    across, up = (np.exp(-0.5 * ((grid - each[:, None]) / blur) ** 2) for each in cells.T)
    return across.T @ up


def _claim(cells: Floats, grid: Floats) -> Floats:
    """A class's density, by y and then x, as a multiple of the level that encloses most rows."""
    cells = cells[:: 1 + len(cells) // 2000]
    density = _density(cells, grid, BLUR).T
    across, up = np.abs(grid - cells.T[..., None]).argmin(axis=2)
    at_rows = density[up, across]
    scaled: Floats = density / max(np.quantile(at_rows, 1 - ENCLOSED), FAINTEST * density.max())
    return scaled


def outlines(classes: list[Floats], low: Floats, high: Floats) -> list[list[Floats]]:
    """For each class's places, on a map with those corners. No two classes' contours cross."""
    from contourpy import contour_generator

    found: list[list[Floats]] = [[] for _ in classes]
    if len(classes) > MOST_OUTLINED or (low == high).any():
        return found
    grid, cell = np.arange(-10, CELLS + 10, 0.8), (high - low) / CELLS
    densities = {
        at: _claim((xy - low) / cell, grid)
        for at, xy in enumerate(classes)
        if len(xy) >= FEWEST_ROWS
    }
    for at, own in densities.items():
        rivals = sum(other for each, other in densities.items() if each != at)
        for line in contour_generator(grid, grid, own - rivals).lines(1):
            ring = low + cell * np.asarray(line)
            if inside(classes[at], ring).mean() >= SMALLEST_ISLAND:
                found[at].append(ring)
    return found


@per_study
def territories(study: Study, projection: str) -> list[Territory]:
    """Of the largest iD classes, largest first."""
    if not study.has_classes:
        return []
    rows = shown_rows(study, ())
    known = study.true_classes[rows]
    classes = np.where(known >= 0, known, study.predicted[rows])
    sizes, xy = np.bincount(classes), study.layout(projection).xy[rows]
    largest = np.argsort(-sizes, kind="stable")[: min(MOST_NAMES, np.count_nonzero(sizes))]
    places, found = [xy[classes == each] for each in largest], []
    contours = outlines(places, *extent(study, projection))
    for each, own, rings in zip(largest, places, contours, strict=True):
        parts = sorted((own[inside(own, ring)] for ring in rings), key=len, reverse=True)
        found.append(Territory(study.classes[each], list(map(central, parts or [own])), rings))
    return found


FEWEST_GROUPED = 8  # rows


def dense_groups(xy: Floats, blur: float) -> list[Integers]:
    """The rows that lie on each hill of their density, the largest group first."""
    if len(xy) < FEWEST_GROUPED:
        return []
    low, high = np.quantile(xy, [0.005, 0.995], axis=0)
    cells = (CELLS * (xy - low) / np.where(high > low, high - low, 1)).clip(0, CELLS - 1)
    density = _density(cells, np.arange(CELLS, dtype=float), blur)
    around = sliding_window_view(np.pad(density, 1, constant_values=-1), (3, 3))
    right, above = np.divmod(around.reshape(CELLS**2, 9).argmax(axis=1), 3)
    peaks = np.arange(CELLS**2) + (right - 1) * CELLS + above - 1  # at first, one step uphill
    for _ in range(CELLS.bit_length() + 1):
        peaks = peaks[peaks]
    own = peaks[cells.round().astype(int) @ [CELLS, 1]]
    groups = (np.flatnonzero(own == peak) for peak in np.unique(own))
    return sorted((rows for rows in groups if len(rows) >= FEWEST_GROUPED), key=len, reverse=True)


# Not after a letter, unless that is of a script written without spaces, such as Thai or Chinese.
_WORD_START = r"(?<![^\W\u0e00-\u109f\u1780-\u17ff\u2e80-\uffff])"
_APOSTROPHE = "['‘’ʼ´`]"  # phones and word processors curl it
_BETWEEN_WORDS = re.compile(r'[\s,;:!?…"“”„«»()，。、！？]|\.+(?![^\s"”»)])')


@per_study
def rows_with_words(study: Study, words: str) -> Integers:
    """Each must begin a word of the sentence, in any order and any case: card finds Cards.

    Punctuation only parts the words, unless it is all that was asked for.
    """
    sentences = np.array(study.sentences(), object)
    rows = np.arange(len(sentences))
    for word in [*filter(None, _BETWEEN_WORDS.split(words))] or words.split():
        start = _WORD_START if word[0].isalnum() else ""
        spelt = f"{_APOSTROPHE}?".join(map(re.escape, re.split(_APOSTROPHE, word)))
        pattern = re.compile(start + spelt, re.IGNORECASE)
        rows = rows[np.array([bool(pattern.search(each)) for each in sentences[rows]], bool)]
    return rows
