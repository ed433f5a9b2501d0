"""The middleware and the node under `langgraph dev`, over three MCP servers.

In this folder:

    pip install "langgraph-cli[inmem]"
    LANGGRAPH_CLI_NO_ANALYTICS=1 langgraph dev --no-browser
"""

import asyncio
from dataclasses import dataclass

from demo import company
from demo.script import ScriptedModel
from langchain.agents import create_agent
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.runtime import Runtime

from langchain_octopus import (
    OctopusIndex,
    OctopusMiddleware,
    OctopusState,
    OctopusToolSelector,
    Scope,
)
from langchain_octopus.sources import LocalMcpCatalogSource


@dataclass
class Context:
    read_only: bool = False  # a client chooses its context, so this is no access control


def scope(runtime: Runtime[Context]) -> Scope:
    return Scope(read_only=runtime.context.read_only)


# The server imports this file off its event loop, so this is the place for what blocks.
source = LocalMcpCatalogSource(company.config("mail", "billing", "hr"))
index = OctopusIndex.from_sources([source], index_path="data/index")
asyncio.run(index.create())

model = ScriptedModel()  # or any chat model that can call tools

# Neither graph has a checkpointer: the server brings its own.
middleware = OctopusMiddleware(index, scope=scope)
agent = create_agent(model, middleware=[middleware], context_schema=Context)

selector = OctopusToolSelector(index, scope=scope)


async def call_model(state: OctopusState) -> dict:
    bound = await selector.abind(model, state)
    return {"messages": [await bound.ainvoke(state["messages"])]}


graph = (
    StateGraph(OctopusState, context_schema=Context)
    .add_sequence([("select", selector), ("model", call_model)])
    .add_node("tools", selector.tool_node())
    .add_edge(START, "select")
    .add_conditional_edges("model", tools_condition)
    .add_edge("tools", "select")
    .compile()
)
