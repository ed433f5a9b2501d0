"""Embed around the texts that a service refuses, so that one of them does not cost the rest."""

import logging
import re
from collections.abc import Callable, Sequence
from typing import Any

from langchain_octopus.errors import EmbeddingError

logger = logging.getLogger(__name__)

TOO_LONG = re.compile(
    r"context (?:length|window|size)|too (?:long|large|many tokens)|token limit"
    r"|(?:maximum|max|less than|fewer than)\b.{0,40}\b(?:tokens|length)",
    re.IGNORECASE,
)
"""How services say that an input is more than their model takes."""

BAD_INPUT = (400, 413, 422)

_HARMLESS = "A tool."
_KEPT_SHARE = 0.6
_MIN_LENGTH = 16
_MAX_STAND_INS = 4
"""Enough for the texts of a tool or two. More would be a fault of the service."""

Embed = Callable[[Sequence[str]], Any]


def is_clients_refusal(error: Exception) -> bool:
    """Whether the texts may be why another library's client failed."""
    return getattr(error, "status_code", None) in BAD_INPUT or bool(TOO_LONG.search(str(error)))


def embed_around_refusals(
    embed: Embed,
    texts: Sequence[str],
    is_refusal: Callable[[Exception], bool],
    *,
    queries: bool = False,
) -> Any:
    """A vector for each text, or for as much of its start as the service takes.

    Args:
        embed: Gives a vector for each of some texts.
        texts: What to embed.
        is_refusal: Whether an error of `embed` may be due to the texts.
        queries: Whether they are requests, which are better ranked by keywords than by a stand-in.
    """
    attempt = _Attempt(embed, is_refusal, spare=0 if queries else _MAX_STAND_INS)
    vectors = attempt.vectors(texts)
    if attempt.shortened and not queries:
        logger.warning(
            "The embedding service refused %d text(s), which were shortened until it took them. "
            "A model with a longer context would read them whole.",
            attempt.shortened,
        )
    return vectors


class _Attempt:
    def __init__(self, embed: Embed, is_refusal: Callable[[Exception], bool], spare: int) -> None:
        self.shortened = 0
        self._embed = embed
        self._is_refusal = is_refusal
        self._spare = spare
        self._stand_in: Any = None

    def vectors(self, texts: Sequence[str]) -> Any:
        vectors = self._unless_refused(texts)
        if vectors is not None:
            return vectors
        if self._stand_in is None:
            # If this is refused too, the fault is not in the texts, and its error says where.
            (self._stand_in,) = self._embed([_HARMLESS])
        if len(texts) == 1:
            return [self._vector_of_start(texts[0])]
        half = len(texts) // 2
        return [*self.vectors(texts[:half]), *self.vectors(texts[half:])]

    def _vector_of_start(self, text: str) -> Any:
        while len(text) > _MIN_LENGTH:
            text = text[: int(len(text) * _KEPT_SHARE)]
            vectors = self._unless_refused([text])
            if vectors is not None:
                self.shortened += 1
                return vectors[0]
        if not self._spare:
            raise EmbeddingError(
                "The embedding service refuses some texts however short they are cut, though it "
                "takes others. See its log."
            )
        self._spare -= 1
        logger.warning(
            "The embedding service refuses the text that starts with %r, however short it is cut. "
            "Only keywords will find that tool.",
            text,
        )
        return self._stand_in

    def _unless_refused(self, texts: Sequence[str]) -> Any:
        try:
            return self._embed(texts)
        except Exception as error:
            if not self._is_refusal(error):
                raise
        return None
