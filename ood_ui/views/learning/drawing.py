"""What several lessons draw: parts of the canvas, and Fashion-MNIST pictures on cards."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from html import escape

import numpy as np
import streamlit as st
from PIL import Image

from ood_core.base.arrays import Array, Floats, Integers
from ood_core.detectors.indicators import INDICATORS, Uncertainty
from ood_core.inputs.pictures.lookup import inline_picture
from ood_core.teaching.lessons.shift import AnsweredPictures
from ood_core.toy.shapes import FRAME, Frame
from ood_ui import palette
from ood_ui.scene.panels import SHADE, class_name
from ood_ui.widgets.canvas import Backdrop, Bounds, Layer, Panel, Pin, Region, Style

CLOSE = Bounds(-1.5, 2.5, -1.5, 2.0)  # inside FRAME, so that shading fills a squarer panel


def training_layer(points: Floats, labels: Integers, size: float = 2.6) -> Layer:
    styles = [
        Style(class_name(label), palette.CLASSES[label], palette.shape(label), size, 1.0, level=0)
        for label in range(2)
    ]
    return Layer(points, styles, labels, link="training", legend=True)


def feature_panel(usual: Floats, labels: Integers, clusters: Mapping[str, Floats]) -> Panel:
    """The training points' features, and each cluster's under its letter."""
    layers = [replace(training_layer(usual, labels), legend=False)]
    layers += [Layer(xy, [cluster_style(name)], link=name) for name, xy in clusters.items()]
    centres = {name: xy.mean(axis=0) for name, xy in clusters.items()}
    return Panel(
        layers,
        title="Feature space",
        alt="The features of the training points and of the clusters.",
        bounds=Bounds.around(np.concatenate([usual, *clusters.values()]), 0.1),
        to_scale=False,
        pins=[Pin(x, y, name, palette.cluster(name)) for name, (x, y) in centres.items()],
    )


def cluster_style(name: str) -> Style:
    return Style(f"Cluster {name}", palette.cluster(name), size=1.6, opacity=0.7)


def class_shading(lean: Floats, frame: Frame = FRAME) -> Backdrop:
    """`lean` is an image, from -1 for sure of the first class to 1 for sure of the second."""
    colours = np.array([colour.rgb for colour in palette.CLASSES])[(lean > 0).astype(int)]
    return Backdrop(np.dstack([colours, SHADE * np.abs(lean)]).astype(np.uint8), Bounds(*frame[:4]))


def boundary(lean: Floats) -> Region:
    return Region(lean, Bounds(*FRAME[:4]), palette.FALSE_ALARM, level=0.0, opacity=0.0)


def goal(name: str, place: Floats, mover: Floats, room: float) -> list[Pin]:
    """Where to drag something. Its name gives way to the mover's when they are close."""
    return [Pin(place[0], place[1], name * (math.dist(place, mover) > room), palette.ACCENT)]


ACROSS = 6


def badges(keys: Iterable[str]) -> str:
    """For the kinds of the indicators that flag a picture."""
    kinds: set[Uncertainty] = {INDICATORS[key].facts.uncertainty for key in keys}
    return "".join(
        f'<b style="background: {palette.lettering(colour).css}">{kind.short}</b>'
        for kind, colour in palette.OF_UNCERTAINTY.items()
        if kind in kinds
    )


def card(image: Array | str, alt: str, lines: Sequence[str], flagged_by: Iterable[str] = ()) -> str:
    """Of a grey picture, or of the one at an address."""
    source = image if isinstance(image, str) else inline_picture(Image.fromarray(image[..., 0]))
    return (
        f'<figure><img src="{source}" alt="{escape(alt)}">'
        f"<span>{badges(flagged_by)}</span>"
        f"<figcaption>{'<br>'.join(map(escape, lines))}</figcaption></figure>"
    )


def answered_card(batch: AnsweredPictures, row: int, keys: Sequence[str] = ()) -> str:
    """With what the network says of it, and which of those indicators flag it."""
    lines = [
        f"{'✔' if batch.right[row] else '✘'} {batch.predicted[row]}",
        f"{batch.confidence[row]:.0%} sure",
    ]
    return card(
        batch.image(row), batch.names[row], lines, (k for k in keys if batch.flagged[k][row])
    )


def rows_of_cards(rows: Mapping[str, Sequence[str]], size: str = "small") -> None:
    """Each under its heading, which is HTML."""
    parts = "".join(f"<p>{heading}</p>{''.join(cards)}" for heading, cards in rows.items())
    st.html(f'<div class="hard-pictures {size}">{parts}</div>')
