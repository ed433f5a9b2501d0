"""Features of one text and one tool: how well the tool matches what the text asks for."""

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.snapshot import Rows, Snapshot
from langchain_octopus.index.traits import REMOVING_VERBS, WRITING_VERBS
from langchain_octopus.selection.features.comparison import NO_TOOL_SCORE, Comparison, damped
from langchain_octopus.selection.past_use import PastUse

_MIN_CANDIDATES = 96
_CANDIDATES_PER_INTENT = 16

# These define the features. What a feature is worth is fitted.
_TEMPERATURE = 0.07
_MEANING_TEMPERATURE = 0.05


def candidates(comparison: Comparison, depth: int = 0) -> Rows:
    """The columns that are worth a closer look: at least `depth`, if there are so many."""
    score = comparison.score
    standing = (score - score.max(axis=1, keepdims=True)).max(axis=0)
    count = max(_MIN_CANDIDATES, _CANDIDATES_PER_INTENT * len(comparison.intents), depth)
    return np.sort(np.argpartition(-standing, min(count, len(standing)) - 1)[:count])


def match_features(
    snapshot: Snapshot, comparison: Comparison, columns: Rows, past_use: PastUse | None
) -> dict[str, Vectors]:
    """Each feature's value for each of `columns`. The manual's page on the scorer explains them."""
    rows, traits = comparison.rows[columns], snapshot.traits
    intents = slice(len(comparison.intents))
    lift = comparison.lift[intents, columns]
    similarity = comparison.similarity[:, columns]
    score = comparison.in_context[:, columns]
    share = _log_share(score, _TEMPERATURE)
    share_by_meaning = _log_share(similarity[intents] + lift, _MEANING_TEMPERATURE)
    lengths = np.log([len(line) + 1 for line in comparison.terms])
    weighted = share + (lengths[intents] - lengths[-1])[:, None]
    best_intent = weighted.argmax(axis=0)
    best_share = share[best_intent, np.arange(len(rows))]

    groups = snapshot.groups[rows]
    best_of_source = np.full(len(snapshot.group_sizes), -np.inf)
    np.maximum.at(best_of_source, groups, best_share)
    asked = comparison.terms[-1]
    covered = np.stack(
        [snapshot.keywords.coverage(line)[rows] for line in comparison.terms[intents]]
    )
    ones = np.ones(len(rows))

    features = {
        "base": ones,
        "share": np.logaddexp.reduce(weighted, axis=0),
        "clear_best": np.exp(best_share),
        "share_by_meaning": share_by_meaning.max(axis=0),
        "meaning": similarity.max(axis=0),
        "words_covered": covered.max(axis=0),
        "words_left_over": _left_over(snapshot, asked, rows[score.argmax(axis=1)])[rows],
        "name_covered": traits.names.scores(asked)[rows] * np.log1p(traits.name_lengths[rows]),
        "subject_named": traits.subjects.scores(asked)[rows] > 0.99,
        "behind_source_best": best_of_source[groups] - best_share,
        "reads": traits.reads[rows],
        "unasked_write": traits.writes[rows] & WRITING_VERBS.isdisjoint(asked),
        "unasked_removal": traits.removes[rows] & REMOVING_VERBS.isdisjoint(asked),
        "intent_length": lengths[best_intent],
        "best_of_intent": score.max(axis=1)[best_intent],
        "best_of_text": score.max() * ones,
        "no_word_matches": (comparison.keyword.max() == 0) * ones,
        "catalog_size": np.log(comparison.scope_size) * ones,
        "past_requests": 0 * ones,
        "past_uses": 0 * ones,
        "never_used": 0 * ones,
    }
    if past_use is not None:
        unaided = _log_share(score - np.maximum(lift, 0), _TEMPERATURE)
        features["past_requests"] = share.max(axis=0) - unaided.max(axis=0)
        features["past_uses"] = np.log1p(past_use.uses[rows])
        features["never_used"] = (past_use.uses[rows] == 0) * _completeness(past_use.uses)
    return features


def _log_share(score: Vectors, temperature: float) -> Vectors:
    """The log of each line's softmax, in which "no tool" competes too."""
    top = np.maximum(score.max(axis=1, keepdims=True), NO_TOOL_SCORE)
    logits = (score - top) / temperature
    no_tool = np.exp((NO_TOOL_SCORE - top) / temperature)
    shares: Vectors = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True) + no_tool)
    return shares


def _left_over(snapshot: Snapshot, asked: list[str], leaders: Rows) -> Vectors:
    """The keyword score for the words that no intent's best tool accounts for."""
    is_leader = np.zeros(len(snapshot.capabilities), dtype=bool)
    is_leader[leaders] = True
    keywords = snapshot.keywords
    left = [term for term in dict.fromkeys(asked) if not is_leader[keywords.rows_with(term)].any()]
    return damped(keywords.scores(left))


def _completeness(uses: Vectors) -> float:
    """The chance that the next request needs a tool with a history: Good-Turing, made cautious."""
    repeated = float(uses[uses > 1.5].sum())
    return repeated / (float(uses.sum()) + 30)
