"""How each intent's belief is divided among the tools."""

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.selection.policy import SelectionPolicy


def shares(scores: Vectors, policy: SelectionPolicy) -> Vectors:
    """A softmax for each intent, against a "no tool" entry."""
    tuning = policy.tuning
    odds: Vectors = np.exp((scores - tuning.nothing) / tuning.temperature)
    odds /= odds.sum(axis=1, keepdims=True) + 1
    beyond = np.argsort(-odds, axis=1, kind="stable")[:, policy.max_per_intent :]
    np.put_along_axis(odds, beyond, odds[np.arange(len(odds))[:, None], beyond] * 1e-6, axis=1)
    return odds
