"""LangChain `Embeddings` for the index."""

from langchain_octopus.embeddings.http import HttpEmbeddingProvider
from langchain_octopus.embeddings.local import LocalEmbeddingProvider
from langchain_octopus.embeddings.onnx import DefaultEmbeddings

__all__ = ["DefaultEmbeddings", "HttpEmbeddingProvider", "LocalEmbeddingProvider"]
