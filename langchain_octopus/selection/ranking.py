"""Scores every tool in scope against each intent of a request."""

import logging
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.errors import EmbeddingError
from langchain_octopus.index.snapshot import Rows, Snapshot
from langchain_octopus.search.terms import terms
from langchain_octopus.selection.cut import shares
from langchain_octopus.selection.intents import MAX_INTENTS, clip
from langchain_octopus.selection.policy import SelectionPolicy
from langchain_octopus.selection.scope import Scope
from langchain_octopus.selection.selection import Match
from langchain_octopus.selection.small_talk import accepts, is_small_talk

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ranking:
    """The best tools for a request, best first; the first `cut` of them are worth binding."""

    intents: tuple[str, ...] = ()
    matches: tuple[Match, ...] = ()
    cut: int = 0
    keywords_only: bool = False


def rank(
    snapshot: Snapshot,
    policy: SelectionPolicy,
    scope: Scope,
    request: str,
    *,
    assistant: str = "",
    in_use: Collection[str] = (),
    depth: int = 0,
) -> Ranking:
    """Rank the tools in `scope`, down to the cut and `depth` further."""
    request, assistant = clip(request), clip(assistant)
    if is_small_talk(request):
        if not (assistant and accepts(request, assistant)):
            return Ranking()
        request, assistant = assistant, ""
    parts = (p.strip(" ,") for p in policy.analyzer(request))
    intents = list(dict.fromkeys(p for p in parts if not is_small_talk(p)))[:MAX_INTENTS]
    rows = snapshot.rows_allowed(scope)
    if not intents or not len(rows):
        return Ranking(tuple(intents))
    tuning = policy.tuning
    texts = [*intents, assistant] if assistant else intents
    weights = np.ones(len(texts), dtype=np.float32)
    weights[len(intents) :] = tuning.assistant_weight
    keyword = np.stack([snapshot.keywords.scores(terms(text))[rows] for text in texts])
    keyword /= keyword.max(axis=1, keepdims=True) + tuning.keyword_damping
    try:
        queries = snapshot.encoder.encode(texts, queries=True, dimensions=snapshot.vectors.shape[1])
        similarity = (queries @ snapshot.vectors.T)[:, rows]
        keywords_only = False
    except EmbeddingError as error:
        logger.warning("Ranking by keywords alone for this turn. %s", error)
        similarity, keywords_only = keyword * 0.6, True
    scores = similarity + tuning.keyword_weight * keyword
    scores[1 : len(intents)] += tuning.message_weight * (scores[0] - scores[1 : len(intents)])
    groups = snapshot.groups[rows]
    scores += tuning.source_pull * (_best_of_group(scores, groups) - scores)
    used = snapshot.groups[[snapshot.row_of[key] for key in in_use]]
    scores += np.float32(tuning.source_in_use) * np.isin(groups, used)
    each = shares(scores, policy) * weights[:, None]
    total = each.sum(axis=0) / np.sqrt(len(intents))
    cut = int((total > tuning.min_share).sum())
    order = np.argsort(-total, kind="stable")[: cut + depth]
    leaders = {int(row.argmax()) for row in each[: len(intents)] if row.max() > 0.2}
    matches = tuple(
        Match(
            snapshot.capabilities[rows[column]],
            score=min(float(total[column]), 1.0),
            intent=texts[best := int(each[:, column].argmax())],
            similarity=float(similarity[best, column]),
            keyword=float(keyword[best, column]),
            leads=column in leaders,
        )
        for column in order
    )
    return Ranking(tuple(intents), matches, cut, keywords_only)


def _best_of_group(scores: Vectors, groups: Rows) -> Vectors:
    best = np.full((len(scores), groups.max() + 1), -np.inf, dtype=np.float32)
    for row, intent in zip(best, scores, strict=True):
        np.maximum.at(row, groups, intent)
    return best[:, groups]
