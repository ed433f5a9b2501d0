"""The catalog: what changed, where it is stored, and the snapshot that selection reads."""

from langchain_octopus.index.hints.enrich import EnrichReport
from langchain_octopus.index.octopus_index import OctopusIndex

__all__ = ["EnrichReport", "OctopusIndex"]
