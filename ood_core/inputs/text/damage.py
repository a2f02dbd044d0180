"""Ways to damage a sentence. None needs to know its language, but for the chatter's English."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from ood_core.base.arrays import Integers
from ood_core.inputs.damage import Damage, Damaging, Random, by_chance

CHATTER = (
    "hello there",
    "sorry to bother you",
    "hope all is well",
    "um, so yeah",
    "thanks a lot",
    "one more thing",
    "if that makes sense",
    "it has been a long day",
    "anyway, where was I",
    "no rush at all",
    "sent from my phone",
    "you know what I mean",
)


def _words(sentence: str) -> tuple[list[str], str]:
    """With what joins them. In a script without spaces, each character stands for a word."""
    words = sentence.split()
    is_unspaced = len(words) == 1 and re.search(
        r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]", sentence
    )
    return (list(words[0]), "") if is_unspaced else (words, " ")


def _some(count: int, percent: int, random: Random, least: int = 1) -> Integers:
    """A larger share holds each smaller one."""
    return random.permutation(count)[: max(least, round(count * percent / 100))]


def _typos(sentence: str, percent: int, random: Random) -> str:
    letters = list(sentence)
    places = [at for at, letter in enumerate(letters) if letter.isalpha()]
    for at in (places[each] for each in _some(len(places), percent, random)):
        slip = random.integers(4)  # left out, doubled, mistaken for another, or out of turn
        if slip < 3 or at + 1 == len(letters):
            letters[at] = ("", 2 * sentence[at], sentence[random.choice(places)])[slip % 3]
        else:
            letters[at], letters[at + 1] = letters[at + 1], letters[at]
    return "".join(letters).strip() or sentence


def _case(sentence: str, percent: int, random: Random) -> str:
    words, space = _words(sentence)
    for at in _some(len(words), percent, random):
        words[at] = words[at].lower() if words[at].isupper() else words[at].upper()
    return space.join(words)


def _cut(sentence: str, percent: int, random: Random) -> str:
    words, space = _words(sentence)
    return space.join(words[: max(1, len(words) - math.ceil(len(words) * percent / 100))])


def _shuffled(sentence: str, percent: int, random: Random) -> str:
    words, space = _words(sentence)
    places = _some(len(words), percent, random, least=2).tolist()
    moved = dict(zip(places, places[1:] + places[:1], strict=True))
    return space.join(words[moved.get(at, at)] for at in range(len(words)))


def _chatter(sentence: str, phrases: int, random: Random) -> str:
    added = [CHATTER[at] for at in random.permutation(len(CHATTER))[:phrases]]
    return ", ".join([*added[::2], sentence, *added[1::2]])


def _kind(
    key: str,
    title: str,
    meaning: str,
    change: Callable[[str, int, Random], str],
    amounts: tuple[int, int, int],
    unit: str = "%",
) -> Damage:
    def apply(sentence: str, strength: int, random: Random) -> str:
        return change(sentence, amounts[strength - 1], random)

    return Damage(key, title, meaning, [f"{amount}{unit}" for amount in amounts], by_chance(apply))


class SentenceDamaging(Damaging):
    kinds = (
        _kind("typos", "Typos", "The share of the letters that slip.", _typos, (3, 10, 25)),
        _kind(
            "case", "Letter case", "The share of words whose case changes.", _case, (20, 50, 100)
        ),
        _kind("cut", "Cut short", "The share of the words lost at its end.", _cut, (15, 35, 60)),
        _kind("shuffle", "Shuffled", "The share of the words that move.", _shuffled, (25, 50, 100)),
        _kind("chatter", "Chatter", "Small talk around it.", _chatter, (2, 4, 8), " phrases"),
    )

    def __init__(self, rows: Integers, sentences: Sequence[str]) -> None:
        self.rows, self.originals = rows, sentences

    def taken(self, made: Any) -> str:
        if not (isinstance(made, str) and made.strip()):
            raise ValueError("a sentence that is not empty")
        return made

    def kept(self, damaged: Sequence[str], is_own: bool) -> dict[str, Any]:
        return {"text": damaged}
