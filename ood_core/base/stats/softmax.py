"""Softmax arithmetic in float64, arranged so that confident rows do not saturate into ties."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats, Scores, blocks

CACHED_VALUES = 2**15
UNDERFLOW = 1e-290


def per_row(work: Callable[[Floats, Floats], Scores], logits: Floats) -> Scores:
    """Call `work` on blocks, with each row's largest logit and the gaps (classes, n) below it.

    NumPy reduces over a few long rows far faster than over many short ones.
    """
    results = np.empty(len(logits))
    for part in blocks(len(logits), logits.shape[1], max(CACHED_VALUES, 64 * logits.shape[1])):
        gaps = np.array(logits[part].T, np.float64, order="C")
        top = gaps.max(axis=0)
        gaps -= top
        results[part] = work(top, gaps)
    return results


def rivals(gaps: Floats) -> tuple[Floats, Scores]:
    """Each class's odds against the winner, 0 for the winners; and (1 - p) / p for a winner."""
    winners = gaps == 0
    odds = np.exp(gaps)
    odds -= winners
    return odds, odds.sum(axis=0) + (winners.sum(axis=0, dtype=np.int32) - 1)


def log_sum_exp(logits: Floats) -> Scores:
    return per_row(lambda top, gaps: top + np.log(np.exp(gaps, out=gaps).sum(axis=0)), logits)


def log_odds_against(logits: Floats) -> Scores:
    """log((1 - p) / p) for the largest softmax probability p."""

    def log_odds(_: Floats, gaps: Floats) -> Scores:
        against = rivals(gaps)[1]
        logs = np.log(np.maximum(against, UNDERFLOW))
        if (sure := against < UNDERFLOW).any():
            logs[sure] = log_sum_exp(np.where(gaps < 0, gaps, -np.inf).T[sure])
        return logs

    return per_row(log_odds, logits)


def log_softmax(logits: Floats) -> Floats:
    shifted = np.asarray(logits, np.float64) - logits.max(axis=1, keepdims=True)
    logs: Floats = shifted - np.logaddexp(0, log_odds_against(logits))[:, None]
    return logs


def softmax(logits: Floats) -> Floats:
    powers: Floats = np.exp(np.asarray(logits, np.float64) - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def softmax_entropy(logits: Floats) -> Scores:
    def entropy(_: Floats, gaps: Floats) -> Scores:
        odds, against = rivals(gaps)
        nats: Scores = np.log1p(against) - np.einsum("cn,cn->n", odds, gaps) / (1 + against)
        return nats

    return per_row(entropy, logits)


class Split(NamedTuple):
    """In nats, shape (n,)."""

    expected_entropy: Floats  # each model is unsure
    mutual_information: Floats  # the models disagree


def _entropy(shares: Floats) -> Floats:
    """Over the first axis. The winner's logarithm comes from the rest, so sure rows do not tie."""
    losing = np.where(shares > 0.5, 0, shares)
    rest = losing.sum(axis=0)
    winner = np.where((shares > 0.5).any(axis=0), rest, 0)
    losers = np.einsum("c...,c...->...", losing, np.log(np.maximum(losing, 1e-300)))
    return -losers - (1 - winner) * np.log1p(-winner)


def split_entropy(logits: Floats) -> Split:
    """From each model's logits, shape (models, n, classes)."""
    # With the classes first, every reduction runs over long rows.
    gaps = np.array(logits.transpose(2, 0, 1), np.float64, order="C")
    gaps -= gaps.max(axis=0)
    odds, against = rivals(np.maximum(gaps, -600))  # lower still, exp is slow
    each = np.log1p(against) - np.einsum("cmn,cmn->mn", odds, gaps) / (1 + against)
    odds += gaps == 0
    pooled = np.einsum("cmn,mn->cn", odds, 1 / (1 + against)) / len(logits)
    expected = each.mean(axis=0)
    return Split(expected, np.maximum(_entropy(pooled) - expected, 0))
