"""`OctopusRetriever`: the ranking alone, as a LangChain retriever."""

import asyncio
from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import ConfigDict, Field, SkipValidation

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.graph.scoping import ScopeOption, scope_resolver
from langchain_octopus.index import OctopusIndex
from langchain_octopus.selection.policy import SelectionPolicy
from langchain_octopus.selection.ranking import rank


class OctopusRetriever(BaseRetriever):
    """Finds the tools for a request, with no conversation.

    Each Document's metadata has `capability_id`, `name`, `source_id`, `score` and `capability`,
    the whole record. `index.get_tool(document.id)` gives the tool.
    """

    model_config = ConfigDict(extra="forbid")

    index: OctopusIndex
    k: int | None = None
    """How many tools to return. `None` returns as many as the request needs."""
    policy: SkipValidation[SelectionPolicy] = Field(default_factory=SelectionPolicy)
    scope: SkipValidation[ScopeOption] = None

    def _get_relevant_documents(self, query: str, **options: Any) -> list[Document]:
        k = options.get("k", self.k)
        if k is not None and k < 0:
            raise ConfigurationError(f"k={k}: pass a number of tools, or None to cut adaptively.")
        scope = scope_resolver(self.scope)()
        ranking = rank(self.index.snapshot(), self.policy, scope, query, depth=k or 0)
        count = min(ranking.cut, self.policy.max_active) if k is None else k
        return [
            Document(
                f"{match.capability.bound_name}: {match.capability.description}",
                id=match.capability.capability_id,
                metadata=match.to_dict()
                | {
                    "source_id": match.capability.source_id,
                    "capability": match.capability.to_dict(),
                },
            )
            for match in ranking.matches[:count]
        ]

    async def _aget_relevant_documents(self, query: str, **options: Any) -> list[Document]:
        return await asyncio.to_thread(self._get_relevant_documents, query, **options)
