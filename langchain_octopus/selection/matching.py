"""Matches texts with tools: compare, compute the features, and apply the fitted weights."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.snapshot import Rows, Snapshot
from langchain_octopus.selection.arithmetic import ARITHMETIC
from langchain_octopus.selection.features.comparison import (
    NO_TOOL_SCORE,
    Comparison,
    compare,
    embed_intents,
)
from langchain_octopus.selection.features.match import candidates, match_features
from langchain_octopus.selection.past_use import PastUse
from langchain_octopus.selection.scorer import Scorer

Reranker = Callable[[str, Sequence[str]], Sequence[float]]
Intents = tuple[str, ...]

RERANKED = 20


@dataclass(frozen=True)
class TextMatch:
    """How well the likely tools match one text."""

    comparison: Comparison
    chances: dict[str, float]
    """By capability id, in the order of the columns of `terms`."""
    terms: Vectors
    """What each feature added to each tool's log-odds."""


@dataclass(frozen=True)
class Matcher:
    """Matches within one scope."""

    snapshot: Snapshot
    allowed: Rows
    scorer: Scorer
    past_use: PastUse | None = None
    reranker: Reranker | None = None
    depth: int = 0
    """The least number of tools to look at closely."""

    def match(self, texts: Sequence[Intents]) -> list[TextMatch]:
        """Match each of `texts`, given as its intents, with one call of the embedding model."""
        flat = list(dict.fromkeys(intent for intents in texts for intent in intents))
        vectors = embed_intents(self.snapshot, flat) if flat else None
        if vectors is None:
            return [self.match_words(intents) for intents in texts]
        return [self._match(intents, vectors[list(map(flat.index, intents))]) for intents in texts]

    def match_words(self, intents: Intents) -> TextMatch:
        """Match a text by its keywords alone."""
        return self._match(intents, None)

    def _match(self, intents: Intents, vectors: Vectors | None) -> TextMatch:
        comparison = compare(
            self.snapshot, self.allowed, intents, vectors, self.past_use, self.depth
        )
        with ARITHMETIC:
            columns = candidates(comparison, self.depth)
            features = match_features(self.snapshot, comparison, columns, self.past_use)
            terms = self.scorer.match_terms(features)
            chances = np.exp(-np.logaddexp(0, -terms.sum(axis=0)))
        if self.reranker is not None and vectors is not None:
            chances = reranked(self.reranker, self.snapshot, comparison, columns, chances)
        tools = (self.snapshot.capabilities[row] for row in comparison.rows[columns].tolist())
        ids = (tool.capability_id for tool in tools)
        return TextMatch(comparison, dict(zip(ids, chances.tolist(), strict=True)), terms)


def best_intents(comparison: Comparison, columns: Rows) -> Rows:
    """For each column, the intent whose best tool it comes closest to."""
    score = comparison.in_context
    best = np.maximum(score.max(axis=1, keepdims=True), NO_TOOL_SCORE)
    # Just short of the whole, so that a tool that leads two intents goes to the closer one.
    lines: Rows = (score[:, columns] - 0.99 * best).argmax(axis=0)
    return lines


def reranked(
    reranker: Reranker, snapshot: Snapshot, comparison: Comparison, columns: Rows, values: Vectors
) -> Vectors:
    """Each intent's best `values`, dealt out again in the reranker's order, whatever its scale."""
    best = np.argsort(-values, kind="stable")[:RERANKED]
    by_intent = defaultdict(list)
    for at, line in zip(best, best_intents(comparison, columns[best]), strict=True):
        by_intent[comparison.intents[line]].append(at)
    dealt = values.copy()
    for intent, places in by_intent.items():
        tools = (snapshot.capabilities[row] for row in comparison.rows[columns[places]])
        verdicts = reranker(intent, [f"{tool.name}: {tool.description}" for tool in tools])
        order = sorted(zip(verdicts, places, strict=True), key=lambda verdict: -verdict[0])
        dealt[[at for _, at in order]] = values[places]
    return dealt
