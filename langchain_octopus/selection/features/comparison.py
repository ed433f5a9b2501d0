"""Compares the intents of a text with the tools in scope, by meaning and by words."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from langchain_octopus.embeddings.base import Vectors, unit
from langchain_octopus.errors import EmbeddingError
from langchain_octopus.index.snapshot import Rows, Snapshot
from langchain_octopus.search.dense import DenseIndex
from langchain_octopus.search.terms import terms
from langchain_octopus.selection.features import shortlist
from langchain_octopus.selection.features.shortlist import columns_of
from langchain_octopus.selection.past_use import PastUse
from langchain_octopus.selection.request.cleaning import without_values

logger = logging.getLogger(__name__)

_ASKING = frozenset(terms("please need want like would could help get"))
"""How people ask for anything. "Get me a cab" has nothing to do with get_payslip."""

NO_TOOL_SCORE = 0.25
"""The score of the choice "no tool", which unrelated tools seldom reach."""
KEYWORD_PART = 0.55
_CONTEXT_PART = 0.3
_KEYWORD_DAMPING = 2.9
_KEYWORDS_AS_MEANING = 0.6


@dataclass(frozen=True)
class Comparison:
    """Each matrix has a line for each intent, and a column for each of `rows`.

    Where there are several intents, one more line, the last, stands for the whole text.
    """

    intents: tuple[str, ...]
    terms: list[list[str]]
    vectors: Vectors | None
    """`None` if only words were compared."""
    rows: Rows
    """Ascending. All that are in scope, or in a very large catalog a shortlist of them."""
    scope_size: int
    similarity: Vectors
    """The standardised cosine: unrelated tools lie near 0, and a plain match near 0.6."""
    keyword: Vectors
    """BM25, from 0 to 1."""
    lift: Vectors
    """What similar requests in the past add to the similarity."""
    score: Vectors
    """The three together."""
    in_context: Vectors
    """The intents' lines of `score`, each drawn a little toward the whole text's."""
    compare_with: "Callable[[Rows], Comparison] | None" = None
    """Compares the same text with other rows."""

    def covering(self, rows: Rows) -> "Comparison":
        """A comparison that has `rows` and each intent's best, even if the shortlist lacks some."""
        if self.compare_with is None or len(self.rows) == self.scope_size:
            return self
        if np.array_equal(self.rows.take(self.rows.searchsorted(rows), mode="clip"), rows):
            return self
        leaders = self.rows[self.in_context.argmax(axis=1)]
        return self.compare_with(np.union1d(rows, leaders))


def embed(snapshot: Snapshot, texts: Sequence[str]) -> Vectors | None:
    """A vector for each of `texts`, or `None` if the model fails."""
    try:
        dimensions = snapshot.dense.vectors.shape[1]
        return snapshot.encoder.encode(texts, queries=True, dimensions=dimensions)
    except EmbeddingError as error:
        logger.warning("Ranking by keywords alone for this turn. %s", error)
        return None


def embed_intents(snapshot: Snapshot, intents: Sequence[str]) -> Vectors | None:
    """`embed`, without the values that would be a tool's arguments."""
    spelled_out = (" ".join([text, *snapshot.traits.spell_out(text)]) for text in intents)
    return embed(snapshot, [without_values(text) for text in spelled_out])


def query_terms(snapshot: Snapshot, text: str) -> list[str]:
    """The terms of `text` that can point to a tool."""
    found = terms(" ".join([text, *snapshot.traits.spell_out(text)]))
    return [term for term in found if term not in _ASKING]


def damped(keyword: Vectors) -> Vectors:
    """BM25 scores from 0 to 1. The best of several weak matches does not count as a strong one."""
    scaled: Vectors = keyword / (keyword.max(axis=-1, keepdims=True) + _KEYWORD_DAMPING)
    return scaled


def compare(
    snapshot: Snapshot,
    allowed: Rows,
    intents: tuple[str, ...],
    vectors: Vectors | None,
    past_use: PastUse | None,
    depth: int = 0,
) -> Comparison:
    """Compare `intents`, whose `vectors` may be missing, with the `allowed` rows.

    A shortlist is made long enough for the best `depth` of them.
    """
    lines = [query_terms(snapshot, intent) for intent in intents]
    if len(intents) > 1:
        if vectors is not None:
            # The mean of its clauses stands for the whole text as well as its own vector would.
            lengths = np.array([len(line) + 1 for line in lines], dtype=np.float32)
            vectors = np.vstack([vectors, unit(lengths @ vectors)])
        lines.append([term for line in lines for term in line])

    keyword = np.stack([snapshot.keywords.scores(line) for line in lines])
    keyword /= columns_of(keyword, allowed).max(axis=1, keepdims=True) + _KEYWORD_DAMPING
    query = _Query(snapshot.dense, len(allowed), intents, lines, vectors, keyword)
    if len(snapshot.capabilities) <= shortlist.EXACT_CATALOG:
        return _compare_all(query, allowed, past_use)
    return _compare_shortlist(query, allowed, past_use, depth)


@dataclass(frozen=True)
class _Query:
    """A text, ready to be compared. Its matrices have a column for each tool of the catalog."""

    dense: DenseIndex
    scope_size: int
    intents: tuple[str, ...]
    terms: list[list[str]]
    vectors: Vectors | None
    keyword: Vectors
    lift: Vectors | None = None

    def compare(self, rows: Rows, similarity: Vectors | None = None) -> Comparison:
        """The comparison with `rows`, whose `similarity` may be known already."""
        keyword = columns_of(self.keyword, rows)
        lift = np.zeros_like(keyword) if self.lift is None else columns_of(self.lift, rows)
        if self.vectors is None:
            similarity = keyword * _KEYWORDS_AS_MEANING
        elif similarity is None:
            similarity = self.dense.scores_at(self.vectors, rows)
        score = similarity + lift + KEYWORD_PART * keyword
        own = score[: len(self.intents)]
        return Comparison(
            intents=self.intents,
            terms=self.terms,
            vectors=self.vectors,
            rows=rows,
            scope_size=self.scope_size,
            similarity=similarity,
            keyword=keyword,
            lift=lift,
            score=score,
            in_context=own + _CONTEXT_PART * (score[-1] - own),
            compare_with=self.compare,
        )


def _compare_all(query: _Query, allowed: Rows, past_use: PastUse | None) -> Comparison:
    if query.vectors is None:
        return query.compare(allowed)
    similarity = query.dense.scores(query.vectors)
    if past_use is not None:
        query = replace(query, lift=past_use.lift(query.vectors, similarity))
    return query.compare(allowed, columns_of(similarity, allowed))


def _compare_shortlist(
    query: _Query, allowed: Rows, past_use: PastUse | None, depth: int
) -> Comparison:
    """Only similarity is estimated. Keywords and experience count in full for every tool."""
    if query.vectors is not None and past_use is not None:
        # The lift of a tool that has been used depends on its similarity, and no other's does.
        used = np.flatnonzero(past_use.uses > 0)
        similarity = np.zeros_like(query.keyword)
        similarity[:, used] = query.dense.scores_at(query.vectors, used)
        query = replace(query, lift=past_use.lift(query.vectors, similarity))
    if len(allowed) <= shortlist.EXACT_SCOPE:
        return query.compare(allowed)

    # What suits the whole text suits one of its intents well enough to be on their lists.
    intents = slice(len(query.intents))
    estimate = KEYWORD_PART * query.keyword[intents]
    if query.vectors is not None:
        estimate += query.dense.rough_scores(query.vectors[intents])
    if query.lift is not None:
        estimate += query.lift[intents]
    return query.compare(shortlist.best_rows(estimate, allowed, depth))
