"""The default analyzer: a message's sentences and clauses, each with all its words."""

import re
from collections.abc import Iterator

from langchain_octopus.search.terms import STOP_WORDS

_COORDINATORS = frozenset({"and", "then", "but", "also", "plus", ";"})
_OBJECTS = frozenset({"it", "them", "him", "her"})
_ABBREVIATIONS = ("mr", "ms", "mrs", "dr", "st", "vs", "inc", "ltd", r"[a-z]\.[a-z]")
_SENTENCE_END = re.compile(
    r"(?<=[.!?؟।])"
    + "".join(rf"(?<!\b{abbreviation}\.)" for abbreviation in _ABBREVIATIONS)
    + r"\s+|[\n\r。！？；]+",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"\w+(?:[.@/:,]\w+)*|[,;]")
_MIN_CLAUSE_WORDS = 2


def split_clauses(text: str) -> list[str]:
    """Split `text` by punctuation and conjunctions. No model is needed."""
    return [clause for sentence in split_sentences(text) for clause in _clauses(sentence)]


def split_sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def _clauses(sentence: str) -> Iterator[str]:
    """Cut at each conjunction, and each comma of a series, that has enough words on both sides."""
    tokens = list(_TOKEN.finditer(sentence))
    words = [token[0].lower() for token in tokens]
    last = max((at for at, word in enumerate(words) if word in _COORDINATORS), default=0)
    breaks = [
        at for at, word in enumerate(words) if word in _COORDINATORS or (word == "," and at < last)
    ]
    content = [word.isalpha() and word not in STOP_WORDS for word in words]
    for at in range(1, len(words)):  # "email it" is a clause, and "pepper" is none
        content[at] |= words[at] in _OBJECTS and content[at - 1]
    first_token = first_character = 0
    for at, following in zip(breaks, [*breaks[1:], len(tokens)], strict=False):
        if min(sum(content[first_token:at]), sum(content[at:following])) >= _MIN_CLAUSE_WORDS:
            yield sentence[first_character : tokens[at].start()].strip()
            first_token, first_character = at + 1, tokens[at].end()
    yield sentence[first_character:].strip()
