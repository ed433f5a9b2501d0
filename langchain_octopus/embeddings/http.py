"""Embeddings from a service that speaks Ollama's or OpenAI's format."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from langchain_octopus._core.headers import RequestHeaders
from langchain_octopus._core.http import Endpoint, HttpError, Limits, Reply, TransientError
from langchain_octopus.embeddings.base import ArrayEmbeddings, Vectors
from langchain_octopus.embeddings.encoder import vector_problem
from langchain_octopus.embeddings.refusals import BAD_INPUT, TOO_LONG, embed_around_refusals
from langchain_octopus.errors import ConfigurationError, EmbeddingError

# OpenAI takes 2,048 inputs and 300,000 tokens a request, and 8,192 tokens an input. No token is
# shorter than a byte.
_MAX_BATCH_SIZE = 2048
_MAX_BATCH_BYTES = 300_000
_MAX_TEXT_BYTES = 8000
_MAX_ANSWER_BYTES = 256 * 2**20
_NOT_FOUND = 404
_SERVER_ERROR = 500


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

    Raises:
        ConfigurationError: If the URL, the model's name or a limit is not valid. Nothing connects
            until first use.

    Example:
        ```python
        provider = HttpEmbeddingProvider("http://localhost:11434/api/embed", "nomic-embed-text")
        index = OctopusIndex(index_path="data/index", embedding_provider=provider)
        ```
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
        limits = partial(Limits, permanent_error=TOO_LONG)
        # Both tables go by whether the texts are queries.
        self._limits = {
            False: limits(timeout, retries, max_bytes=_MAX_ANSWER_BYTES),
            True: limits(min(timeout, query_timeout), min(retries, 1), max_wait=1),
        }
        self._prompts = {True: query_prompt, False: document_prompt}
        self._dimensions: int | None = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}(url={self._endpoint.shown!r}, model={self.model!r})"

    def encode(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        """Embed `texts`, in batches.

        Args:
            texts: At least one. Each is cut to 8,000 bytes.
            queries: Whether they are users' requests, and not tools' texts.

        Returns:
            A row for each text.

        Raises:
            EmbeddingError: If the service fails, or its answer holds no usable vectors.
        """
        with self._reporting_failure():
            return np.vstack([self._embed(batch, queries) for batch in self._batches(texts)])

    async def aencode(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        """Like `encode`, without blocking the event loop.

        Args:
            texts: At least one text.
            queries: Whether they are requests, and not the texts of tools.
        """
        with self._reporting_failure():
            return np.vstack([await self._aembed(batch, queries) for batch in self._batches(texts)])

    async def aembed_documents(self, texts: list[str]) -> list[list[float]]:
        """Embed tools' texts. Raises `EmbeddingError` like `encode`."""
        if not texts:
            return []
        vectors = await self.aencode(texts, queries=False)
        return list(vectors.tolist())

    async def aembed_query(self, text: str) -> list[float]:
        """Embed one request. Raises `EmbeddingError` like `encode`."""
        vectors = await self.aencode([text], queries=True)
        return list(vectors[0].tolist())

    def close(self) -> None:
        """Close the kept connections. A later request connects again."""
        self._endpoint.close()

    def _embed(self, batch: Sequence[str], queries: bool) -> Vectors:
        def request(texts: Sequence[str]) -> Vectors:
            body, limits = self._body(texts, queries), self._limits[queries]
            return self._vectors(body, self._endpoint.request(self._endpoint.url, limits, body))

        is_refusal = partial(_is_refusal, queries=queries)
        return np.array(embed_around_refusals(request, batch, is_refusal, queries=queries))

    async def _aembed(self, batch: Sequence[str], queries: bool) -> Vectors:
        body, limits = self._body(batch, queries), self._limits[queries]
        try:
            reply = await self._endpoint.arequest(self._endpoint.url, limits, body)
        except HttpError as error:
            if not _is_refusal(error, queries):
                raise
            return await asyncio.to_thread(self._embed, batch, queries)
        return self._vectors(body, reply)

    def _batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        batch: list[str] = []
        size = 0
        prompt_size = max(len(_bytes(prompt)) for prompt in self._prompts.values())
        for text in texts:
            data = _bytes(text)
            size += prompt_size + len(data)
            if len(batch) == self._batch_size or size > _MAX_BATCH_BYTES:
                yield batch
                batch, size = [], prompt_size + len(data)
            batch.append(data.decode(errors="ignore"))
        yield batch

    def _body(self, texts: Sequence[str], queries: bool) -> dict[str, Any]:
        cut = (_bytes(self._prompts[queries] + text) for text in texts)
        # Services refuse an empty input.
        inputs = [data.decode(errors="ignore") if data.strip() else "." for data in cut]
        return {"model": self.model, "input": inputs}

    def _vectors(self, body: dict[str, Any], reply: Reply) -> Vectors:
        rows = _rows(reply.value)
        if rows is None:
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
            # Even one short text was refused, so the texts are not the cause.
            hint = ". Check the model's name" if error.status in (*BAD_INPUT, _NOT_FOUND) else ""
            raise EmbeddingError(f"{self!r} failed: {error}{hint}.") from None


def _is_refusal(error: Exception, queries: bool) -> bool:
    """Tell whether the texts may be the cause. No user waits to find out about a 500."""
    if not isinstance(error, HttpError):
        return False
    if error.status == _SERVER_ERROR:
        return not (queries and isinstance(error, TransientError))
    return error.status in BAD_INPUT


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")[:_MAX_TEXT_BYTES]


def _rows(answer: Any) -> Any:
    """Take the vectors of an answer in either format, in the order of the inputs."""
    with suppress(AttributeError, KeyError, TypeError):
        if "embeddings" in answer:
            return answer["embeddings"]
        data = answer["data"]
        by_index = {item.get("index", at): item["embedding"] for at, item in enumerate(data)}
        return [by_index[at] for at in range(len(data))]
    return None
