"""Other selectors, through their documented APIs. Each gives a function from request to ids."""

import asyncio

from langchain.agents.middleware.tool_search import BM25ToolRetriever, EmbeddingToolRetriever
from langchain_core.tools import StructuredTool

from langchain_octopus.embeddings.base import ArrayEmbeddings
from langchain_octopus.evaluation.protocol import Binding


class SentenceTransformersMiniLM(ArrayEmbeddings):
    """Our default model as others run it: unquantised, on torch, with no code of ours between."""

    model_name = "sentence-transformers/all-MiniLM-L6-v2"

    def __init__(self):
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(self.model_name, device="cpu")

    def encode(self, texts, *, queries):
        return self._model.encode(list(texts), show_progress_bar=False)


class TopK:
    """The contestant that binds the first `k` of a ranking of the user's message."""

    def __init__(self, rank, k):
        self._rank, self._k = rank, k

    def reset(self):
        pass

    def select(self, messages):
        return Binding({key: key for key in self._rank(messages[-1].text)[: self._k]})


def langchain_bm25(records, embeddings, k):
    return _langchain(BM25ToolRetriever(k=k), records)


def langchain_embedding(records, embeddings, k):
    return _langchain(EmbeddingToolRetriever(embeddings, k=k), records)


def _langchain(retriever, records):
    tools = [
        StructuredTool(
            name=record["name"],
            description=record["description"],
            args_schema={"properties": {}} | record["input_schema"],
            # The source goes where `langchain.mcp` puts a server's name, which BM25 reads.
            metadata={
                "id": record["capability_id"],
                "mcp": {"server": {"name": record["source_id"]}},
            },
        )
        for record in records
    ]
    return lambda text: [hit.tool.metadata["id"] for hit in retriever.retrieve(text, tools, None)]


def toolpicker_hybrid(records, embeddings, k):
    from toolpicker import Tool, ToolPicker

    class Source:
        def tools(self):
            return [Tool(**_identity(r), parameters_schema=r["input_schema"]) for r in records]

    class Embedder:
        dimensions = len(embeddings.embed_query("dimensions"))
        embed = staticmethod(embeddings.embed_documents)

    picker = ToolPicker(Source(), embedder=Embedder())
    return lambda text: [tool.id for tool in picker.select(text, k=k)]


def ratel_bm25(records, embeddings, k):
    from ratel_ai import ExecutableTool, ToolCatalog

    catalog = ToolCatalog()
    tools = [
        ExecutableTool(**_identity(r), input_schema=r["input_schema"], execute=lambda _: None)
        for r in records
    ]

    async def register():
        await catalog.register(tools)

    asyncio.run(register())
    return lambda text: [hit.tool_id for hit in catalog.search(text, k)]


def _identity(record):
    return {
        "id": record["capability_id"],
        "name": record["name"],
        "description": record["description"],
    }


PEERS = {
    "LangChain BM25ToolRetriever": langchain_bm25,
    "LangChain EmbeddingToolRetriever": langchain_embedding,
    "toolpicker, hybrid": toolpicker_hybrid,
    "ratel-ai, BM25": ratel_bm25,
}
PACKAGES = ("sentence-transformers", "toolpicker", "ratel-ai")
