"""Sentences are found as people type their words."""

from unittest.mock import Mock

import pytest

from ood_core.maps.places import rows_with_words

SENTENCES = ["What's my balance?", "what’s the time, please", "whats up", "yes, 1,000 dollars"]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("what’s", [0, 1, 2]),
        ("what's", [0, 1, 2]),
        ("balance, my", [0]),
        ("“time please.”", [1]),
        ("1,000", [3]),
        ("?", [0]),
        (".*", []),
        ("hat’s", []),
    ],
)
def test_punctuation_hides_no_sentence(typed, found):
    study = Mock(sentences=lambda: SENTENCES, caches={})
    assert rows_with_words(study, typed).tolist() == found
