"""Finds the rows whose sentences hold some words."""

import re

import numpy as np

from ood_core.base.arrays import Integers
from ood_core.study.cache import per_study
from ood_core.study.study import Study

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
