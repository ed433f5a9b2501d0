"""Finds out how close a missed tool came."""

from collections.abc import Iterable, Mapping
from typing import Any

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation.report import MissedTool
from langchain_octopus.graph.retriever import OctopusRetriever


def check_max_misses(max_misses: int) -> None:
    if max_misses < 0:
        raise ConfigurationError(f"max_misses={max_misses}: pass 0 or more.")


def locate(
    keys: Iterable[str], request: str, event: Mapping[str, Any], retriever: OctopusRetriever
) -> tuple[MissedTool, ...]:
    """Where each tool ranks for `request` alone, and whether `event` lists it as a near miss."""
    # The event lists only the nearest misses, so a rank takes a deeper search. Without a request
    # every tool ties, and a rank would mean nothing.
    documents = retriever.invoke(request) if request.strip() else []
    places = {
        document.metadata["capability_id"]: (rank, document.metadata["score"])
        for rank, document in enumerate(documents, 1)
    }
    near = {match["capability_id"] for match in event.get("near_misses", ())}
    missing = []
    for key in keys:
        rank, score = places.get(key, (None, None))
        missing.append(MissedTool(capability_id=key, rank=rank, score=score, near_miss=key in near))
    return tuple(missing)
