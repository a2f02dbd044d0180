"""A sentence's words. One is made ordinary by leaving it out."""

import re
from html import escape
from typing import Any

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.inputs.parts import NAMED, Layers, Parts, badge, tinted

MOST_PARTS = 48  # a longer text is cut into so many runs of words
MOST_NAMED, LONGEST_QUOTE = 3, 60
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # each Chinese or Japanese character stands for a word
_WORD = re.compile(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+")


class Words(Parts):
    noun = "word"
    least_share = 0.1  # a word is less of its sentence than a window is of its picture

    def __init__(self, text: str) -> None:
        words = np.array([found.span() for found in _WORD.finditer(text)])
        runs = np.array_split(words, min(len(words), MOST_PARTS))
        self.text, self.spans = text, [(run[0, 0], run[-1, 1]) for run in runs]
        without = ((text[:start] + text[end:].lstrip()).strip() for start, end in self.spans)
        self.sentences = [text, *(rest or text for rest in without)]  # a lone word must stay
        self.variants = len(self.sentences)

    def columns(self) -> dict[str, Any]:
        return {"word": [self.text[start:end] for start, end in self.spans]}

    def named(self, layer: Floats) -> str:
        words, heaviest = self.columns()["word"], np.argsort(-layer)[:MOST_NAMED]
        chosen = (" ".join(words[at].split()) for at in heaviest if layer[at] >= NAMED)
        return " and ".join(
            f"“{word[:LONGEST_QUOTE]}{'…' * (len(word) > LONGEST_QUOTE)}”" for word in chosen
        )

    def html(self, layers: Layers) -> str:
        text, lines = self.text, []
        befores = [0, *(end for _, end in self.spans[:-1])]
        for kind, layer in layers.items():
            words = "".join(
                escape(text[before:start]) + tinted(text[start:end], kind, strength)
                for before, (start, end), strength in zip(befores, self.spans, layer, strict=True)
            )
            lines += [f'{badge(kind)}<span dir="auto">{words}</span>'] * bool(layer.any())
        return f'<div class="words" tabindex="0">{"".join(lines)}</div>'
