"""The default analyzer: a message's sentences and clauses, each with all its words."""

import threading
from collections.abc import Iterator
from typing import Any

from langchain_octopus.search.terms import STOP_WORDS

_COORDINATORS = frozenset({"and", "then", "but", "also", "plus", ";"})
_FULL_WIDTH_BREAKS = str.maketrans(dict.fromkeys("。！？；", "\n"))
_MIN_CLAUSE_WORDS = 2


class RuleAnalyzer:
    """Splits by punctuation and conjunctions, on a blank spaCy pipeline: no model is needed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._nlp: Any = None

    def __call__(self, text: str) -> list[str]:
        with self._lock:
            if self._nlp is None:
                import spacy

                self._nlp = spacy.blank("en")
                self._nlp.add_pipe("sentencizer")
            # Outside a memory zone, spaCy keeps every word that any user ever typed.
            with self._nlp.memory_zone():
                return [
                    clause
                    for line in text.translate(_FULL_WIDTH_BREAKS).splitlines()
                    for sentence in self._nlp(line).sents
                    for clause in _clauses(sentence)
                ]


def _clauses(sentence: Any) -> Iterator[str]:
    """Cut at each conjunction, and each comma of a series, that has enough words on both sides."""
    tokens = [(token.lower_, token.is_alpha) for token in sentence]
    last = max((at for at, (word, _) in enumerate(tokens) if word in _COORDINATORS), default=0)
    breaks = [
        at
        for at, (word, _) in enumerate(tokens)
        if word in _COORDINATORS or (word == "," and at < last)
    ]
    content = [is_word and word not in STOP_WORDS for word, is_word in tokens]
    start = 0
    for at, following in zip(breaks, [*breaks[1:], len(tokens)], strict=False):
        if min(sum(content[start:at]), sum(content[at:following])) >= _MIN_CLAUSE_WORDS:
            yield sentence[start:at].text
            start = at + 1
    yield sentence[start:].text
