"""The ranker for a host's own `cut`: for each intent, as many tools as the cut says."""

from collections.abc import Collection, Sequence
from numbers import Real
from typing import Any

import numpy as np

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.selection.features.comparison import Comparison, compare, embed_intents
from langchain_octopus.selection.matching import RERANKED, best_intents, reranked
from langchain_octopus.selection.ranker import Ranker
from langchain_octopus.selection.request.reading import Reading
from langchain_octopus.selection.selection import Match, Ranking
from langchain_octopus.selection.turn_input import Task, TurnInput

_SCORES_SHOWN = 128


class CountedRanker(Ranker):
    """Reads requests and tasks. It adds no tool that the cut did not count."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._intents: dict[str, None] = {}

    def observe_request(self, reading: Reading, offer: str) -> None:
        if reading.intents:
            self._intents |= dict.fromkeys(reading.intents)
            self.update(is_asked=True)

    def observe_tasks(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            if task.weight == 1:
                self.observe_request(self.read(task.text), "")

    def observe_step(self, turn_input: TurnInput, called: Sequence[str]) -> None:
        """A cut counts the tools for what was asked, and a step asks nothing."""

    def compare(self, intents: tuple[str, ...]) -> Comparison:
        vectors = embed_intents(self.snapshot, intents)
        return compare(self.snapshot, self.allowed, intents, vectors, self.past_use, self.depth)

    def rank(self, turn: int, held: Collection[str]) -> Ranking | None:
        if not self._intents or self.policy.cut is None:
            return None
        comparison = self.compare(tuple(self._intents))
        values = np.zeros(len(comparison.rows), dtype=np.float32)
        for scores in comparison.in_context:
            order = np.argsort(-scores, kind="stable")[:_SCORES_SHOWN]
            count = _checked_count(self.policy.cut(scores[order].tolist()))
            chosen = order[: min(max(count, 0), self.policy.max_per_intent)]
            values[chosen] = np.maximum(values[chosen], (1 + np.arange(len(chosen))) ** -0.5)
        if self.policy.reranker is not None:
            every = np.arange(len(values))
            values = reranked(self.policy.reranker, self.snapshot, comparison, every, values)
        count = int(np.count_nonzero(values))
        columns = np.lexsort((-comparison.in_context.max(axis=0), -values))
        columns = columns[: count + max(self.depth, RERANKED)]

        lines = best_intents(comparison, columns)
        matches = [
            self._match(comparison, line, column, float(values[column]))
            for line, column in zip(lines, columns, strict=True)
        ]
        return Ranking(
            intents=comparison.intents,
            wanted=tuple(matches[:count]),
            others=tuple(matches[count:]),
            leaders=[match.key for match in matches if match.score == 1],
            keywords_only=comparison.vectors is None,
        )

    def _match(self, comparison: Comparison, line: int, column: int, score: float) -> Match:
        return Match(
            self.snapshot.capabilities[comparison.rows[column]],
            score,
            intent=comparison.intents[line],
            similarity=float(comparison.similarity[line, column]),
            keyword=float(comparison.keyword[line, column]),
            experience=float(comparison.lift[line, column]),
        )


def _checked_count(count: int) -> int:
    if not isinstance(count, Real):
        raise ConfigurationError(
            f"A cut must return how many tools to bind, not a {type(count).__name__}: "
            "cut=lambda scores: 5."
        )
    return count
