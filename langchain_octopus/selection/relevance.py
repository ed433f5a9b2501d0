"""Whether a tool answers a search at all. Some tool is always the best, even where none fits."""

import re

from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.index.traits import READING_VERBS, WRITING_VERBS
from langchain_octopus.search.terms import terms
from langchain_octopus.selection.explanation import share_of_habit
from langchain_octopus.selection.features.comparison import KEYWORD_PART, NO_TOOL_SCORE, query_terms
from langchain_octopus.selection.selection import Match

_VERB_BEFORE_ARTICLE = re.compile(r"\W*(\w+) (?:an?|the|my|some)\b", re.IGNORECASE)
_SHARED_VERB = 0.1
"""About what a verb in common adds to the similarity of two short texts."""


def is_relevant(snapshot: Snapshot, match: Match) -> bool:
    """Whether `match` beats "no tool". A verb does not count: "book a hotel" is not book_taxi."""
    asked = query_terms(snapshot, match.intent)
    verbs = READING_VERBS | WRITING_VERBS
    opening = _VERB_BEFORE_ARTICLE.match(match.intent)
    if opening:
        verbs |= set(terms(opening[1]))
    subject = [term for term in asked if term not in verbs] or asked
    row = snapshot.row_of[match.key]
    score = match.similarity + match.experience - share_of_habit(match.reasons)
    if any(row in snapshot.keywords.rows_with(term) for term in subject):
        score += KEYWORD_PART * match.keyword
    elif match.keyword:
        score -= _SHARED_VERB
    return score > NO_TOOL_SCORE
