"""Notices a catalog in a language that its embedding model does not know."""

import re
from collections.abc import Sequence

from bm25s import stopwords

from langchain_octopus.capability import Capability

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_ENGLISH_MODEL = re.compile(r"all-MiniLM|all-mpnet|multi-qa-|(^|/)e5-|-en(-|$)")
_ENGLISH = frozenset(stopwords.STOPWORDS_EN_PLUS)
_OTHER_LATIN = (
    frozenset().union(
        stopwords.STOPWORDS_DUTCH,
        stopwords.STOPWORDS_FRENCH,
        stopwords.STOPWORDS_GERMAN,
        stopwords.STOPWORDS_ITALIAN,
        stopwords.STOPWORDS_PORTUGUESE,
        stopwords.STOPWORDS_SPANISH,
        stopwords.STOPWORDS_SWEDISH,
    )
    - _ENGLISH
)
_WORTH_A_WARNING = 1 / 3


def language_advice(capabilities: Sequence[Capability], model_name: str | None) -> str | None:
    """What to tell the host, if much of the catalog is foreign to an English-only model."""
    if not _ENGLISH_MODEL.search(model_name or ""):
        return None
    foreign = sum(_is_foreign(capability.description[:200]) for capability in capabilities)
    if foreign <= _WORTH_A_WARNING * len(capabilities):
        return None
    return (
        f"{foreign} of {len(capabilities)} tools are not described in English, the only language "
        f"that {model_name} knows, so selection will be poor. Pass "
        f'embedding_provider=LocalEmbeddingProvider(model_name="{MULTILINGUAL_MODEL}").'
    )


def _is_foreign(text: str) -> bool:
    letters = list(filter(str.isalpha, text))
    if sum(letter > "\u024f" for letter in letters) > 0.3 * len(letters):
        return True
    words = re.findall(r"\w+", text.lower())
    return sum(word in _OTHER_LATIN for word in words) > sum(word in _ENGLISH for word in words)
