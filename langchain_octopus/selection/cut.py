"""From scores to each tool's share of a request."""

import math

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.selection.policy import Cut
from langchain_octopus.selection.scoring import Scores
from langchain_octopus.selection.tuning import Tuning

_PLAIN_MATCH = 0.6
_FULL_FIELD = 100


def adaptive_shares(scores: Scores, tuning: Tuning) -> Vectors:
    """Each text's belief in each tool: a softmax against "no tool", times what the text counts.

    A clear request puts nearly all of it on one tool, and a vague one spreads it over many, so a
    fixed floor on the share binds few tools for the first and more for the second.
    """
    shares = _softmax_shares(scores.score, scores, tuning)
    if scores.lift.any():
        unaided = _softmax_shares(scores.score - np.maximum(scores.lift, 0), scores, tuning)
        shares = np.maximum(shares, tuning.rival_share * unaided)
    return shares


def _softmax_shares(score: Vectors, scores: Scores, tuning: Tuning) -> Vectors:
    best = score.max(axis=1, keepdims=True)
    # Among a few tools, a chance match lacks the rivals that would show it up; this stands in.
    absent = max(_FULL_FIELD - len(scores.rows), 0)
    nothing = tuning.nothing + tuning.temperature * math.log1p(absent * tuning.absent_rival)
    top = np.maximum(best, nothing)
    odds = np.exp((score - top) / tuning.temperature)
    odds /= odds.sum(axis=1, keepdims=True) + np.exp((nothing - top) / tuning.temperature)
    confidence = np.exp(tuning.confidence * np.minimum(best - _PLAIN_MATCH, 0))
    dilution = (scores.intents.stop - scores.intents.start) ** tuning.dilution
    shares: Vectors = odds * confidence * scores.weights[:, None] / dilution
    return shares


def counted_shares(scores: Scores, cut: Cut, limit: int) -> Vectors:
    """For each stated intent, as many tools as `cut` says, with shares that fall by rank."""
    shares = np.zeros_like(scores.score)
    for line in range(scores.intents.start, scores.intents.stop):
        order = np.argsort(-scores.score[line], kind="stable")
        count = cut(scores.score[line, order].tolist())
        chosen = order[: min(max(count, 0), limit)]
        shares[line, chosen] = 1 / (1 + np.arange(len(chosen))) ** 0.5
    return shares
