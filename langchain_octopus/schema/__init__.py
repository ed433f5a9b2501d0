"""Repairs tool definitions so that every provider accepts them, and shortens them."""

from typing import TYPE_CHECKING

from langchain_octopus._core.exports import lazy_exports

if TYPE_CHECKING:
    from langchain_octopus.schema.canonical import canonicalise
    from langchain_octopus.schema.views import View, count_tokens, render
else:
    __getattr__, __dir__ = lazy_exports(
        __name__, {".canonical": ["canonicalise"], ".views": ["View", "count_tokens", "render"]}
    )

__all__ = ["View", "canonicalise", "count_tokens", "render"]
