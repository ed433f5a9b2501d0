"""Analyzers that find intents in the dependency parse of a trained spaCy pipeline."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from langchain_octopus._core.forking import ForkSafeLock
from langchain_octopus.errors import ConfigurationError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Span, Token

_SMALL, _TRANSFORMER = "en_core_web_sm", "en_core_web_trf"
_UNUSED = ["ner", "lemmatizer"]
# English pipelines have labels of their own; the others mostly use Universal Dependencies.
_OBJECTS = frozenset({"dobj", "obj"})
_COORDINATED = frozenset({"conj", "parataxis", "dep"})
_MODIFIERS = frozenset({"compound", "amod", "nmod"})
_MIN_CLAUSE_WORDS = 2


class SpacyAnalyzer:
    """Splits a message into its sentences and coordinated clauses, each with all its words.

    Args:
        pipeline: The name or folder of a spaCy pipeline with a parser, or a loaded one,
            which is copied on first use.

    Raises:
        ConfigurationError: On first use, if the pipeline is missing or has no parser.

    Example:
        ```python
        policy = SelectionPolicy(analyzer=SpacyAnalyzer("de_core_news_sm"))
        ```
    """

    def __init__(self, pipeline: "str | os.PathLike[str] | Language" = _SMALL) -> None:
        self._parser = _Parser(pipeline)

    def __call__(self, text: str) -> list[str]:
        return self._parser.read(text, _clauses)


class VerbObjectAnalyzer:
    """Reduces a message to verbs with their objects, or leaves it whole if it has none.

    Args:
        pipeline: As for `SpacyAnalyzer`. By default en_core_web_trf if it is installed,
            and otherwise en_core_web_sm.

    Raises:
        ConfigurationError: On first use, if the pipeline is missing or has no parser.

    Example:
        ```python
        policy = SelectionPolicy(analyzer=VerbObjectAnalyzer())
        ```
    """

    def __init__(self, pipeline: "str | os.PathLike[str] | Language | None" = None) -> None:
        self._parser = _Parser(pipeline)

    def __call__(self, text: str) -> list[str]:
        return self._parser.read(text, _verbs_with_objects) or [text]


class _Parser:
    """A private pipeline, loaded on first use and run by one thread at a time."""

    def __init__(self, pipeline: "str | os.PathLike[str] | Language | None") -> None:
        self._pipeline = pipeline
        self._lock = ForkSafeLock()
        self._nlp: Language | None = None

    def read(self, text: str, intents: "Callable[[Span], Iterable[str]]") -> list[str]:
        with self._lock:
            if self._nlp is None:
                self._nlp = _load(self._pipeline)
            # Outside a memory zone, spaCy keeps every word that any user ever typed.
            with self._nlp.memory_zone():
                sentences = self._nlp(text, disable=_UNUSED).sents
                found = [intent.strip() for sentence in sentences for intent in intents(sentence)]
        return list(dict.fromkeys(filter(None, found)))


def _load(pipeline: "str | os.PathLike[str] | Language | None") -> "Language":
    import spacy
    from spacy.language import Language

    if pipeline is None:
        pipeline = _TRANSFORMER if spacy.util.is_package(_TRANSFORMER) else _SMALL
    if isinstance(pipeline, Language):
        # Leaving a memory zone frees words, also under a Doc that the host made meanwhile.
        nlp = copy.deepcopy(pipeline)
    else:
        name = os.fspath(pipeline)
        try:
            nlp = spacy.load(name, exclude=_UNUSED)
        except OSError as error:
            fix = "Pass a pipeline's name, or a folder that nlp.to_disk() wrote."
            if name.isidentifier():
                fix = f"Install it: python -m spacy download {name}"
            raise ConfigurationError(f"There is no spaCy pipeline {name!r}. {fix}") from error
    if not any("token.dep" in nlp.get_pipe_meta(pipe).assigns for pipe in nlp.pipe_names):
        raise ConfigurationError(
            f"The spaCy pipeline has no dependency parser. Pass a trained one, such as {_SMALL}."
        )
    return nlp


def _is_verb(token: "Token") -> bool:
    # An imperative such as "book" or "email" is often tagged as a noun, yet given its object.
    return token.pos_ in {"VERB", "AUX"} or any(child.dep_ in _OBJECTS for child in token.children)


def _clauses(sentence: "Span") -> Iterator[str]:
    doc, start = sentence.doc, sentence.start
    cuts = {t.left_edge.i for t in sentence if t.dep_ in _COORDINATED and _is_verb(t)}
    cuts.update(token.i + 1 for token in sentence if token.text in {";", "；"})
    for cut in sorted(cuts):
        end = cut
        while end > start and _joins(doc[end - 1]):
            end -= 1
        # "Find and delete old files" stays whole: its first verb has no words of its own.
        sides = doc[start:end], doc[cut : sentence.end]
        if all(sum(not word.is_punct for word in side) >= _MIN_CLAUSE_WORDS for side in sides):
            yield doc[start:end].text
            start = cut
    yield doc[start : sentence.end].text


def _joins(token: "Token") -> bool:
    return token.dep_ == "cc" or token.lower_ in {",", ";", "，", "；", "then"}


def _verbs_with_objects(sentence: "Span") -> Iterator[str]:
    for verb in sentence:
        if verb.pos_ == "AUX" or not _is_verb(verb):
            continue
        particles = [child for child in verb.children if _is_particle(child)]
        for noun in _objects(verb):
            yield " ".join(word.text for word in (verb, *particles, *_noun_phrase(noun)))


def _is_particle(token: "Token") -> bool:
    # The parser often takes the "up" of "look up" for a preposition.
    return token.dep_ == "prt" or (token.dep_ == "prep" and token.i == token.head.i + 1)


def _objects(verb: "Token") -> "list[Token]":
    """The verb's direct objects, or else those of its prepositions or of the verb joined to it."""
    nouns = [child for child in verb.children if child.dep_ in _OBJECTS]
    nouns = nouns or [
        noun for child in verb.children for noun in child.children if noun.dep_ == "pobj"
    ]
    if not nouns:
        joined = (child for child in verb.rights if child.dep_ == "conj")
        return next((_objects(other) for other in joined), [])
    return [each for noun in nouns for each in (noun, *noun.conjuncts) if not _is_verb(each)]


def _noun_phrase(noun: "Token") -> "Iterator[Token]":
    for child in noun.lefts:
        if child.dep_ in _MODIFIERS:
            yield from _noun_phrase(child)
    yield noun
