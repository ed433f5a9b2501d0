"""Notices a catalog in a language that its embedding model does not know."""

import re

from langchain_octopus.index.generation import Generation
from langchain_octopus.search.stop_words import stop_words
from langchain_octopus.search.terms import STOP_WORDS

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_ENGLISH_MODEL = re.compile(r"all-MiniLM|all-mpnet|multi-qa-|(^|/)e5-|-en(-|$)")
_OTHER_LATIN = (
    stop_words("DUTCH", "FRENCH", "GERMAN", "ITALIAN", "PORTUGUESE", "SPANISH", "SWEDISH")
    - STOP_WORDS
)
_WORTH_A_WARNING = 1 / 3
_CHARACTERS_READ = 200


def language_advice(generation: Generation) -> str | None:
    """Word a warning, if much of the catalog is foreign to an English-only model."""
    model_name = generation.manifest.model.name
    if not _ENGLISH_MODEL.search(model_name or ""):
        return None
    verdicts = generation.derived["foreign"][generation.derived["embedded"]]
    foreign = verdicts.sum()
    if foreign <= _WORTH_A_WARNING * len(verdicts):
        return None
    return (
        f"{foreign} of {len(verdicts)} tools are not described in English, the only language "
        f"that {model_name} knows, so selection will be poor. Pass "
        f'embedding_provider=LocalEmbeddingProvider(model_name="{MULTILINGUAL_MODEL}").'
    )


def is_foreign(description: str) -> bool:
    """Tell whether `description` seems not to be in English."""
    text = description[:_CHARACTERS_READ]
    letters = list(filter(str.isalpha, text))
    if sum(letter > "\u024f" for letter in letters) > 0.3 * len(letters):
        return True
    words = re.findall(r"\w+", text.lower())
    return sum(word in _OTHER_LATIN for word in words) > sum(word in STOP_WORDS for word in words)
