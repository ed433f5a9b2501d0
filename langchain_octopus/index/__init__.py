"""Builds, stores and updates the searchable catalog of tools."""

from typing import TYPE_CHECKING

from langchain_octopus._core.exports import lazy_exports

if TYPE_CHECKING:
    from langchain_octopus.index.hints.enrich import EnrichReport
    from langchain_octopus.index.octopus_index import OctopusIndex
else:
    __getattr__, __dir__ = lazy_exports(
        __name__, {".hints.enrich": ["EnrichReport"], ".octopus_index": ["OctopusIndex"]}
    )

__all__ = ["EnrichReport", "OctopusIndex"]
