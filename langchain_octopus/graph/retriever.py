"""`OctopusRetriever`: the ranking alone, as a LangChain retriever."""

import asyncio
from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import ConfigDict, Field, SkipValidation

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.experience import Experience
from langchain_octopus.graph.scoping import ScopeOption, scope_resolver
from langchain_octopus.index import OctopusIndex
from langchain_octopus.selection.engine import Engine
from langchain_octopus.selection.policy import SelectionPolicy
from langchain_octopus.selection.selection import Match


class OctopusRetriever(BaseRetriever):
    """Finds the tools for a request, with no conversation.

    Each Document's metadata has `capability_id`, `name`, `source_id`, `score` and `capability`,
    the whole record. `index.get_tool(document.id)` gives the tool.

    Args:
        index: The catalog.
        k: How many tools to return, however poorly they match. `None`: as many as are needed.
        policy: How tools are chosen.
        scope: What a request may use: a `Scope`, or a function of the LangGraph runtime.
        experience: Ranks by past use too. The retriever records nothing.

    Raises:
        ConfigurationError: If `scope` is of the wrong type or, at a request, `k` is negative.

    Example:
        ```python
        documents = OctopusRetriever(index=index, k=5).invoke("Refund the last payment")
        ```
    """

    model_config = ConfigDict(extra="forbid")

    index: OctopusIndex
    k: int | None = None
    policy: SkipValidation[SelectionPolicy] = Field(default_factory=SelectionPolicy)
    scope: SkipValidation[ScopeOption] = None
    experience: Experience | None = None

    def model_post_init(self, context: Any, /) -> None:
        scope_resolver(self.scope)  # a wrong scope fails here, not on the first request

    def _get_relevant_documents(self, query: str, **options: Any) -> list[Document]:
        # Ignoring `scope=` here would hand out tools that the caller meant to hide.
        unknown = sorted(options.keys() - {"k", "verbose"})
        if unknown:
            raise ConfigurationError(
                f"invoke() takes k=, not {unknown[0]}=. Set scope and policy in as_retriever()."
            )
        k = options.get("k", self.k)
        if k is not None and not (isinstance(k, int) and k >= 0):
            raise ConfigurationError(f"k={k!r}: pass a number of tools, or None to cut adaptively.")
        snapshot, scope = self.index.snapshot(), scope_resolver(self.scope)()
        engine = Engine(snapshot, self.policy, scope, self.experience)
        ranking = engine.rank(query, k or 0, is_query=k is not None)
        count = min(len(ranking.wanted), self.policy.max_active) if k is None else k
        matches = [*ranking.wanted, *ranking.others][:count]
        if not matches:  # an empty query is not ranked, but `k` is a promise: all tie at zero
            rows = snapshot.rows_allowed(scope)[:count]
            matches = [Match(snapshot.capabilities[row], 0.0) for row in rows]
        return [_document(match) for match in matches]

    async def _aget_relevant_documents(self, query: str, **options: Any) -> list[Document]:
        return await asyncio.to_thread(self._get_relevant_documents, query, **options)


def _document(match: Match) -> Document:
    capability = match.capability
    record = {"source_id": capability.source_id, "capability": capability.to_dict()}
    return Document(
        f"{capability.bound_name}: {capability.description}",
        id=capability.capability_id,
        metadata=match.to_dict() | record,
    )
