"""From a definition as it really is to one that every provider accepts."""

from langchain_octopus.schema.canonical import canonicalise
from langchain_octopus.schema.views import View, count_tokens, render

__all__ = ["View", "canonicalise", "count_tokens", "render"]
