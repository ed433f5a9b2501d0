"""From a definition as it really is to one that every provider accepts."""

from langchain_octopus.schema.views import count_tokens

__all__ = ["count_tokens"]
