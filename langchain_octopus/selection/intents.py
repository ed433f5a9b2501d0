"""What a message asks for: the message itself, and each sentence and clause of it."""

import re
import threading
from collections.abc import Iterator
from typing import Any

MAX_CHARACTERS = 2000
MAX_INTENTS = 12

_COORDINATORS = frozenset({"and", "then", "but", "also", "plus", ";"})
_MIN_CLAUSE_WORDS = 2
_SURROGATE = re.compile("[\ud800-\udfff]")


def clip(text: str) -> str:
    """Bound the work that a message costs. A request comes before a paste or after it."""
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    return _SURROGATE.sub(" ", text).strip()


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
                parts = [part for sentence in self._nlp(text).sents for part in _clauses(sentence)]
        return [text, *parts]


def _clauses(sentence: Any) -> Iterator[str]:
    start = 0
    for position, token in enumerate(sentence):
        if token.lower_ in _COORDINATORS and all(
            sum(word.is_alpha for word in side) >= _MIN_CLAUSE_WORDS
            for side in (sentence[start:position], sentence[position + 1 :])
        ):
            yield sentence[start:position].text
            start = position + 1
    yield sentence[start:].text
