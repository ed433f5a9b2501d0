"""`OctopusToolRetriever`: the ranking, for LangChain's `ToolSearchMiddleware`."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from cachetools import LRUCache
from langchain.agents.middleware.tool_search import SearchHit
from langchain_core.embeddings import Embeddings
from langchain_core.tools import BaseTool

from langchain_octopus.capability import Capability, digest
from langchain_octopus.embeddings import DefaultEmbeddings
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.experience.experience import Experience, checked_experience
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.engine import Engine
from langchain_octopus.selection.policy import SelectionPolicy, checked_policy
from langchain_octopus.selection.scope import Scope
from langchain_octopus.sources.python import fingerprint

logger = logging.getLogger(__name__)

_INDEXES_KEPT = 8


class OctopusToolRetriever:
    """Ranks tools for LangChain's `ToolSearchMiddleware`.

    It returns only tools that it was given, and none in quarantine.

    Args:
        index: An index that holds the searchable tools. Without it, each new set of tools is
            indexed on its first search.
        k: The most tools that a search returns.
        policy: How tools are ranked.
        embedding_provider: The model, when there is no `index`.
        experience: Ranks by the records of requests without a tenant. It needs `index`.

    Raises:
        ConfigurationError: If `k` is below 1, `index` comes with `embedding_provider`, or
            `experience` comes without `index`.

    Example:
        ```python
        search = ToolSearchMiddleware(retriever=OctopusToolRetriever(), searchable_tools=tools)
        agent = create_agent(model, tools, middleware=[search])
        ```
    """

    def __init__(
        self,
        index: OctopusIndex | None = None,
        *,
        k: int = 5,
        policy: SelectionPolicy | None = None,
        embedding_provider: Embeddings | None = None,
        experience: Experience | None = None,
    ) -> None:
        if not isinstance(index, OctopusIndex | None):
            raise ConfigurationError("Pass an OctopusIndex, or nothing. A search brings its tools.")
        if index is not None and embedding_provider is not None:
            raise ConfigurationError("An index has its own model. Leave out embedding_provider=.")
        if not isinstance(k, int) or k < 1:
            raise ConfigurationError(f"k={k!r}: pass a number of tools, 1 or more.")
        self._index, self._k, self._policy = index, k, checked_policy(policy)
        if index is None and experience is not None:
            raise ConfigurationError("experience= needs its index: pass experience.index first.")
        self._experience = checked_experience(experience)
        self._embeddings = embedding_provider
        self._built: LRUCache[str, OctopusIndex] = LRUCache(_INDEXES_KEPT)
        self._lock = threading.Lock()

    def retrieve(
        self, query: str, tools: Sequence[BaseTool], runtime: object = None
    ) -> list[SearchHit]:
        """Search `tools`.

        Args:
            query: What the model is looking for.
            tools: The tools to choose from. One that `index` lacks is skipped with a warning.
            runtime: Unused. The middleware passes it.

        Returns:
            Up to `k` hits, best first. None, if no tool fits.

        Example:
            ```python
            hits = OctopusToolRetriever().retrieve("send an email", tools)
            ```
        """
        if not tools:
            return []
        snapshot = (self._index or self._index_of(tools)).snapshot()
        offered = _usable(snapshot, tools)
        engine = Engine(snapshot, self._policy, _IdScope(ids=frozenset(offered)), self._experience)
        return [
            SearchHit(offered[match.capability.capability_id], match.score)
            for match in engine.search(query, self._k)
        ]

    async def aretrieve(
        self, query: str, tools: Sequence[BaseTool], runtime: object = None
    ) -> list[SearchHit]:
        """Run `retrieve` in a worker thread.

        Args:
            query: What the model is looking for.
            tools: The tools to choose from.
            runtime: Unused. The middleware passes it.
        """
        return await asyncio.to_thread(self.retrieve, query, tools, runtime)

    def _index_of(self, tools: Sequence[BaseTool]) -> OctopusIndex:
        # By content, since a host may make its tools afresh for each run.
        key = digest(sorted(map(fingerprint, tools)))
        with self._lock:
            if key not in self._built:
                if self._embeddings is None:
                    self._embeddings = DefaultEmbeddings()
                index = OctopusIndex.from_tools(tools, embedding_provider=self._embeddings)
                self._built[key] = index
            return self._built[key]


@dataclass(frozen=True, repr=False)
class _IdScope(Scope):
    """Allows only `ids`. As a scope it acts before ranking, so others cannot crowd them out."""

    ids: frozenset[str] = frozenset()

    def allows(self, capability: Capability) -> bool:
        return capability.capability_id in self.ids


def _usable(snapshot: Snapshot, tools: Sequence[BaseTool]) -> dict[str, BaseTool]:
    """Map capability ids to those `tools` that the index has and does not hold back."""
    usable, unknown = {}, []
    for tool in tools:
        capability = snapshot.identities.find_description(tool)
        if capability is None:
            unknown.append(tool.name)
        elif not capability.reasons:
            usable[capability.capability_id] = tool
    if unknown:
        logger.warning(
            "%d searchable tools cannot be found until the index is updated with them: %r",
            len(unknown),
            unknown[:5],
        )
    return usable
