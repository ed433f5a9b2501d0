"""Compares the intents of a text with every tool in scope, by meaning and by words."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from langchain_octopus.embeddings.base import Vectors, unit
from langchain_octopus.errors import EmbeddingError
from langchain_octopus.index.snapshot import Rows, Snapshot
from langchain_octopus.search.terms import terms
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
) -> Comparison:
    """Compare `intents`, whose `vectors` may be missing, with the `allowed` rows."""
    lines = [query_terms(snapshot, intent) for intent in intents]
    if len(intents) > 1:
        if vectors is not None:
            # The mean of its clauses stands for the whole text as well as its own vector would.
            lengths = np.array([len(line) + 1 for line in lines], dtype=np.float32)
            vectors = np.vstack([vectors, unit(lengths @ vectors)])
        lines.append([term for line in lines for term in line])

    columns = slice(None) if len(allowed) == len(snapshot.capabilities) else allowed
    keyword = damped(np.stack([snapshot.keywords.scores(line)[columns] for line in lines]))
    lift = np.zeros_like(keyword)
    if vectors is None:
        similarity = keyword * _KEYWORDS_AS_MEANING
    else:
        similarity = snapshot.dense.scores(vectors)
        if past_use is not None:
            lift = past_use.lift(vectors, similarity)[:, columns]
        similarity = similarity[:, columns]
    score = similarity + lift + KEYWORD_PART * keyword
    own = score[: len(intents)]
    in_context = own + _CONTEXT_PART * (score[-1] - own)
    return Comparison(
        intents, lines, vectors, allowed, similarity, keyword, lift, score, in_context
    )
