"""From features to chances, by the weights that `tests/benchmarks/fit.py` writes.

A text's match with a tool is a logistic regression. The odds that a tool is needed are a sum over
reasons, so one good reason is enough, and each reason's part can be named:

    odds = sum(exp(weight + weighted conditions) * strength ** power for each reason)
"""

from collections.abc import Mapping
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
from pydantic import BaseModel

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.selection.features.need import REASONS, NeedFeatures

FAINTEST_REASON = 1e-4
"""A reason that is weaker than this counts as absent."""


class Reason(BaseModel, frozen=True):
    """What one reason is worth."""

    weight: float
    power: float


class Scorer(BaseModel, frozen=True):
    """The fitted weights."""

    match: dict[str, float]
    reasons: dict[str, Reason]
    conditions: dict[str, dict[str, float]]
    """For each kind of reason, the weight of each condition."""

    def __hash__(self) -> int:
        return hash(tuple(self.match.items()))

    def match_terms(self, features: Mapping[str, Vectors]) -> Vectors:
        """What each feature adds to each tool's log-odds, with a line for each of `match`."""
        return np.array([weight * features[name] for name, weight in self.match.items()])

    def odds(self, features: NeedFeatures) -> Vectors:
        """Each reason's part of each tool's odds, with a line for each of `REASONS`."""
        names, condition_weights = self.condition_weights
        conditions = np.array([features.conditions[name] for name in names])
        strengths = np.array(list(features.reasons.values()))
        weights, powers = self._reason_weights
        logs = weights + powers * np.log(np.maximum(strengths, FAINTEST_REASON))
        logs += np.einsum("rc,ct->rt", condition_weights, conditions)
        odds: Vectors = np.exp(logs) * (strengths > FAINTEST_REASON)
        return odds

    @cached_property
    def condition_weights(self) -> tuple[list[str], Vectors]:
        """The conditions' names, and their weights with a line for each of `REASONS`."""
        names = list(self.conditions["request"])
        kinds = (self.conditions[kind] for kind in REASONS.values())
        return names, np.array([[kind.get(name, 0) for name in names] for kind in kinds])

    @cached_property
    def _reason_weights(self) -> tuple[Vectors, Vectors]:
        reasons = [self.reasons[name] for name in REASONS]
        return np.array([[r.weight] for r in reasons]), np.array([[r.power] for r in reasons])


@cache
def shipped_scorer() -> Scorer:
    """The weights that come with the package."""
    return Scorer.model_validate_json(files(__package__).joinpath("weights.json").read_bytes())
