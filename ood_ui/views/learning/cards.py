"""Fashion-MNIST pictures with captions and badges, sent inside the page."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape

import streamlit as st
from PIL import Image

from ood_core.base.arrays import Array
from ood_core.detectors.indicators import INDICATORS, Uncertainty
from ood_core.inputs.pictures.lookup import png_bytes
from ood_core.teaching.lessons.shift import AnsweredPictures
from ood_ui import palette

ACROSS = 6


def badges(keys: Iterable[str]) -> str:
    """For the kinds of the indicators that flag a picture."""
    kinds: set[Uncertainty] = {INDICATORS[key].facts.uncertainty for key in keys}
    return "".join(
        f'<b style="background: {palette.lettering(colour).css}">{kind.short}</b>'
        for kind, colour in palette.OF_UNCERTAINTY.items()
        if kind in kinds
    )


def card(image: Array, alt: str, lines: Sequence[str], flagged_by: Iterable[str] = ()) -> str:
    source = b64encode(png_bytes(Image.fromarray(image[..., 0]))).decode()
    return (
        f'<figure><img src="data:image/png;base64,{source}" alt="{escape(alt)}">'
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


def rows_of_cards(rows: Mapping[str, Sequence[str]]) -> None:
    """Each under its heading, which is HTML."""
    parts = "".join(f"<p>{heading}</p>{''.join(cards)}" for heading, cards in rows.items())
    st.html(f'<div class="hard-pictures small">{parts}</div>')
