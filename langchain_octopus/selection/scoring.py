"""Scores the tools in scope against each text of a request, and keeps the plausible ones."""

import logging
from dataclasses import dataclass

import numpy as np

from langchain_octopus.embeddings.base import Vectors, unit
from langchain_octopus.errors import EmbeddingError
from langchain_octopus.index.snapshot import Rows, Snapshot
from langchain_octopus.search.terms import terms
from langchain_octopus.selection.message import without_values
from langchain_octopus.selection.reading import Reading
from langchain_octopus.selection.recall import Recall
from langchain_octopus.selection.tuning import Tuning

logger = logging.getLogger(__name__)

_ASKING = frozenset(terms("please need want like would could help get"))
"""How people ask for anything. "Get me a cab" has nothing to do with get_payslip."""

_MIN_CANDIDATES = 128
_CANDIDATES_PER_TEXT = 24
_KEYWORDS_AS_MEANING = 0.6


@dataclass(frozen=True)
class Scores:
    """A matrix has a line for each of `texts`, and a column for each of the snapshot's `rows`."""

    texts: tuple[str, ...]
    weights: Vectors
    """How much each text counts."""
    intents: slice
    """The lines of the user's stated intents."""
    implied: int
    """How many lines of implied steps follow those."""
    rows: Rows
    similarity: Vectors
    keyword: Vectors
    lift: Vectors
    """What similar requests in the past add to the score."""
    familiarity: Vectors
    """For each column, the factor by which frequent use raises its share."""
    alone: Vectors
    """The score for a text by itself."""
    score: Vectors
    """The score in the light of the whole message and the conversation."""
    keywords_only: bool
    term_count: int


def score(
    snapshot: Snapshot,
    tuning: Tuning,
    reading: Reading,
    allowed: Rows,
    in_use: Vectors,
    depth: int,
    recall: Recall | None,
) -> Scores:
    """Score the `allowed` rows, and keep at least `depth`. `in_use` has a weight per source."""
    whole = [" ".join(reading.asked)] if len(reading.asked) > 1 and tuning.context_weight else []
    reply = [reading.reply] if reading.reply else []
    texts = (*whole, *reading.asked, *reading.implied, *reply)
    intents = slice(len(whole), len(whole) + len(reading.asked))
    text_terms = [[term for term in terms(text) if term not in _ASKING] for text in texts]
    weights = np.array([len(t) + 1 for t in text_terms], dtype=np.float32) ** tuning.length_power
    weights /= weights[0]
    weights[intents.stop :] = tuning.implied_weight
    weights[len(texts) - len(reply) :] = tuning.reply_weight

    columns = slice(None) if len(allowed) == len(snapshot.capabilities) else allowed
    keyword = np.stack([snapshot.keywords.scores(query)[columns] for query in text_terms])
    keyword /= keyword.max(axis=1, keepdims=True) + tuning.keyword_damping
    lift = np.zeros_like(keyword)
    try:
        queries = _embed(snapshot, tuning, texts, intents, weights)
        similarity = snapshot.dense.scores(queries, standardise=tuning.standardise)
        if recall is not None:
            scaled = similarity if tuning.standardise else snapshot.dense.scores(queries)
            lift = recall.lift(queries, scaled, tuning)[:, columns]
        similarity, keywords_only = similarity[:, columns], False
    except EmbeddingError as error:
        logger.warning("Ranking by keywords alone for this turn. %s", error)
        similarity, keywords_only = keyword * _KEYWORDS_AS_MEANING, True

    alone = similarity + lift + tuning.keyword_weight * keyword
    bonus = tuning.source_in_use * in_use[snapshot.groups[columns]]
    # Sources in use get a wide berth, since their tools may be bound ahead of any match.
    standing = (alone - alone.max(axis=1, keepdims=True)).max(axis=0) + 3 * bonus
    count = max(_MIN_CANDIDATES, _CANDIDATES_PER_TEXT * len(texts), depth)
    kept = np.sort(np.argpartition(-standing, min(count, len(standing)) - 1)[:count])
    similarity, keyword, alone = similarity[:, kept], keyword[:, kept], alone[:, kept]

    combined = alone + bonus[kept]
    if whole:
        combined[intents] += tuning.context_weight * (alone[0] - alone[intents])
    return Scores(
        texts=texts,
        weights=weights,
        intents=intents,
        implied=len(reading.implied),
        rows=allowed[kept],
        similarity=similarity,
        keyword=keyword,
        lift=lift[:, kept],
        familiarity=_familiarity(recall, allowed[kept], lift[:, kept], tuning),
        alone=alone,
        score=combined,
        keywords_only=keywords_only,
        term_count=len(text_terms[0]),
    )


def _familiarity(recall: Recall | None, rows: Rows, lift: Vectors, tuning: Tuning) -> Vectors:
    """It lowers the bar for a much-used tool, so it takes nothing from one with no history."""
    if recall is None:
        return np.ones(len(rows), dtype=np.float32)
    uses = np.square(recall.uses[rows]) * (lift.min(axis=0) >= 0)
    factor: Vectors = 1 + tuning.familiarity * uses / (uses + tuning.familiar_uses**2)
    return factor


def _embed(
    snapshot: Snapshot, tuning: Tuning, texts: tuple[str, ...], intents: slice, weights: Vectors
) -> Vectors:
    spoken = list(texts)
    if tuning.clean:
        spoken[intents] = map(without_values, texts[intents])
    dimensions = snapshot.dense.vectors.shape[1]
    vectors = snapshot.encoder.encode(spoken[intents.start :], queries=True, dimensions=dimensions)
    if not intents.start:
        return vectors
    # The mean of its clauses stands for the whole message as well as its own vector would.
    return np.vstack([unit(weights[intents] @ vectors[: intents.stop - 1]), vectors])
