"""LangChain `Embeddings` for the index."""

from typing import TYPE_CHECKING

from langchain_octopus._core.exports import lazy_exports

if TYPE_CHECKING:
    from langchain_octopus.embeddings.http import HttpEmbeddingProvider
    from langchain_octopus.embeddings.local import LocalEmbeddingProvider
    from langchain_octopus.embeddings.onnx import DefaultEmbeddings
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            ".http": ["HttpEmbeddingProvider"],
            ".local": ["LocalEmbeddingProvider"],
            ".onnx": ["DefaultEmbeddings"],
        },
    )

__all__ = ["DefaultEmbeddings", "HttpEmbeddingProvider", "LocalEmbeddingProvider"]
