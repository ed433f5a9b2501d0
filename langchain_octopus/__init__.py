"""Bind the few tools a conversation needs, out of thousands, with no extra LLM call."""

from typing import TYPE_CHECKING

from langchain_octopus._core.exports import lazy_exports

if TYPE_CHECKING:
    from langchain_octopus.capability import (
        Capability,
        CapabilityDiscoveryResult,
        CapabilityUpdateReport,
    )
    from langchain_octopus.embeddings import (
        DefaultEmbeddings,
        HttpEmbeddingProvider,
        LocalEmbeddingProvider,
    )
    from langchain_octopus.errors import OctopusError
    from langchain_octopus.experience import Experience
    from langchain_octopus.graph.middleware import OctopusMiddleware
    from langchain_octopus.graph.retriever import OctopusRetriever
    from langchain_octopus.graph.selector import OctopusToolSelector
    from langchain_octopus.graph.state import OctopusState, merge_state
    from langchain_octopus.graph.tool_search import OctopusToolRetriever
    from langchain_octopus.index import OctopusIndex
    from langchain_octopus.selection.max_gap import MaxGapCut
    from langchain_octopus.selection.policy import SelectionPolicy
    from langchain_octopus.selection.request.parsers import SpacyAnalyzer, VerbObjectAnalyzer
    from langchain_octopus.selection.reranker import CrossEncoderReranker
    from langchain_octopus.selection.scope import Scope
    from langchain_octopus.selection.startup import awarm_up, warm_up
    from langchain_octopus.sessions import (
        InMemorySessionStore,
        Octopus,
        RedisSessionStore,
        RetrievalResult,
        SessionStore,
    )
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            ".capability": ["Capability", "CapabilityDiscoveryResult", "CapabilityUpdateReport"],
            ".embeddings": ["DefaultEmbeddings", "HttpEmbeddingProvider", "LocalEmbeddingProvider"],
            ".errors": ["OctopusError"],
            ".experience": ["Experience"],
            ".graph.middleware": ["OctopusMiddleware"],
            ".graph.retriever": ["OctopusRetriever"],
            ".graph.selector": ["OctopusToolSelector"],
            ".graph.state": ["OctopusState", "merge_state"],
            ".graph.tool_search": ["OctopusToolRetriever"],
            ".index": ["OctopusIndex"],
            ".selection.max_gap": ["MaxGapCut"],
            ".selection.policy": ["SelectionPolicy"],
            ".selection.request.parsers": ["SpacyAnalyzer", "VerbObjectAnalyzer"],
            ".selection.reranker": ["CrossEncoderReranker"],
            ".selection.scope": ["Scope"],
            ".selection.startup": ["awarm_up", "warm_up"],
            ".sessions": [
                "InMemorySessionStore",
                "Octopus",
                "RedisSessionStore",
                "RetrievalResult",
                "SessionStore",
            ],
        },
    )

__all__ = [
    "Capability",
    "CapabilityDiscoveryResult",
    "CapabilityUpdateReport",
    "CrossEncoderReranker",
    "DefaultEmbeddings",
    "Experience",
    "HttpEmbeddingProvider",
    "InMemorySessionStore",
    "LocalEmbeddingProvider",
    "MaxGapCut",
    "Octopus",
    "OctopusError",
    "OctopusIndex",
    "OctopusMiddleware",
    "OctopusRetriever",
    "OctopusState",
    "OctopusToolRetriever",
    "OctopusToolSelector",
    "RedisSessionStore",
    "RetrievalResult",
    "Scope",
    "SelectionPolicy",
    "SessionStore",
    "SpacyAnalyzer",
    "VerbObjectAnalyzer",
    "awarm_up",
    "merge_state",
    "warm_up",
]
