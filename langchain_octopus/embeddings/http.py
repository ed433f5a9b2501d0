"""Embeddings from a service that speaks Ollama's or OpenAI's format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from langchain_octopus._http import Endpoint, HttpError, Limits, Reply, RequestHeaders
from langchain_octopus.embeddings.base import ArrayEmbeddings, Vectors
from langchain_octopus.embeddings.encoder import vector_problem
from langchain_octopus.errors import ConfigurationError, EmbeddingError

# OpenAI takes 2,048 inputs and 300,000 tokens a request, and 8,192 tokens an input. No token is
# shorter than a byte.
_MAX_BATCH_SIZE = 2048
_MAX_BATCH_BYTES = 300_000
_MAX_TEXT_BYTES = 8000
_MAX_ANSWER_BYTES = 256 * 2**20
_BAD_INPUT = (400, 404, 413, 422)


class HttpEmbeddingProvider(ArrayEmbeddings):
    """Embeds through Ollama's `/api/embed`, or any `/v1/embeddings` in OpenAI's format.

    Args:
        url: The endpoint's full URL.
        model: The model's name at that service.
        api_key: Sent as a bearer token.
        headers: A mapping, or a sync or async function that is asked before each request.
        batch_size: The most texts in one request.
        timeout: Seconds for a request that embeds tools.
        retries: How often to repeat it after a 429, a 5xx or a broken connection.
        query_timeout: Seconds for a request during a turn, which is repeated at most once:
            someone is waiting, and selection can fall back to keywords.
        query_prompt: Goes before each request, for a model that was trained with a prefix.
        document_prompt: The same for each tool's text.
    """

    def __init__(
        self,
        url: str,
        model: str,
        api_key: str | None = None,
        *,
        headers: RequestHeaders = None,
        batch_size: int = 32,
        timeout: float = 120.0,
        retries: int = 3,
        query_timeout: float = 5.0,
        query_prompt: str = "",
        document_prompt: str = "",
    ) -> None:
        if not (isinstance(model, str) and model.strip()):
            raise ConfigurationError("model must be the model's name at the service.")
        if not (isinstance(batch_size, int) and 0 < batch_size <= _MAX_BATCH_SIZE):
            raise ConfigurationError(f"batch_size must be from 1 to {_MAX_BATCH_SIZE}.")
        if not isinstance(api_key, str | None):
            raise ConfigurationError("api_key must be a string. To refresh one, use headers=.")
        self.model = model
        self._endpoint = Endpoint(url, headers, bearer=api_key)
        self._batch_size = batch_size
        self._limits = Limits(timeout, retries, max_bytes=_MAX_ANSWER_BYTES)
        self._query_limits = Limits(min(timeout, query_timeout), min(retries, 1), max_wait=1)
        self._prompts = {True: query_prompt, False: document_prompt}
        self._dimensions: int | None = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}(url={self._endpoint.shown!r}, model={self.model!r})"

    def encode(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        endpoint, limits = self._endpoint, self._query_limits if queries else self._limits
        parts = []
        for body in self._bodies(texts, queries):
            with self._reporting_failure():
                parts.append(self._vectors(body, endpoint.request(endpoint.url, limits, body)))
        return np.vstack(parts)

    async def aencode(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        """`encode` for an event loop."""
        endpoint, limits = self._endpoint, self._query_limits if queries else self._limits
        parts = []
        for body in self._bodies(texts, queries):
            with self._reporting_failure():
                reply = await endpoint.arequest(endpoint.url, limits, body)
            parts.append(self._vectors(body, reply))
        return np.vstack(parts)

    async def aembed_documents(self, texts: list[str]) -> list[list[float]]:
        return list((await self.aencode(texts, queries=False)).tolist()) if texts else []

    async def aembed_query(self, text: str) -> list[float]:
        return list((await self.aencode([text], queries=True))[0].tolist())

    def close(self) -> None:
        """Close the kept connections. A later request connects again."""
        self._endpoint.close()

    def _bodies(self, texts: Sequence[str], queries: bool) -> Iterator[dict[str, Any]]:
        batch: list[str] = []
        size = 0
        for text in texts:
            data = (self._prompts[queries] + text).encode(errors="replace")[:_MAX_TEXT_BYTES]
            data = data if data.strip() else b"."  # Services refuse an empty input.
            if len(batch) == self._batch_size or size + len(data) > _MAX_BATCH_BYTES:
                yield {"model": self.model, "input": batch}
                batch, size = [], 0
            batch.append(data.decode(errors="ignore"))
            size += len(data)
        yield {"model": self.model, "input": batch}

    def _vectors(self, body: dict[str, Any], reply: Reply) -> Vectors:
        if (rows := _rows(reply.value)) is None:
            raise EmbeddingError(
                f'{self!r} returned neither Ollama\'s "embeddings" nor OpenAI\'s "data" with each '
                "index once. Check that the URL ends in /api/embed or /v1/embeddings."
            )
        try:
            with np.errstate(over="ignore"):
                vectors = np.asarray(rows, dtype=np.float32)
            problem = vector_problem(vectors, len(body["input"]), self._dimensions)
        except (TypeError, ValueError, OverflowError):
            problem = "rows that are not lists of numbers of equal dimensions"
        if problem:
            raise EmbeddingError(f"{self!r} returned {problem}. Check the service's model.")
        self._dimensions = vectors.shape[1]
        return vectors

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except HttpError as error:
            hint = ". Check the model's name, and batch_size" if error.status in _BAD_INPUT else ""
            raise EmbeddingError(f"{self!r} failed: {error}{hint}.") from None


def _rows(answer: Any) -> Any:
    """The vectors of an answer in either format, in the order of the inputs."""
    with suppress(AttributeError, KeyError, TypeError):
        if "embeddings" in answer:
            return answer["embeddings"]
        data = answer["data"]
        by_index = {item.get("index", at): item["embedding"] for at, item in enumerate(data)}
        return [by_index[at] for at in range(len(data))]
    return None
