"""The graph that the docs show, and a way to talk to it or to an agent."""

import asyncio

from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import tools_condition

from langchain_octopus import OctopusState


def build_graph(model, selector, checkpointer=None, *, state=OctopusState, tools=(), store=None):
    """select -> model -> tools -> select, for `invoke` and `ainvoke`."""

    def messages(state):
        return state["messages"] if isinstance(state, dict) else state.messages

    def call_model(state):
        return {"messages": [selector.bind(model, state, tools=tools).invoke(messages(state))]}

    async def acall_model(state):
        bound = selector.bind(model, state, tools=tools)
        return {"messages": [await bound.ainvoke(messages(state))]}

    graph = StateGraph(state)
    graph.add_node("select", selector)
    graph.add_node("model", RunnableLambda(call_model, acall_model))
    graph.add_node("tools", selector.tool_node(tools))
    graph.add_edge(START, "select")
    graph.add_edge("select", "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "select")
    return graph.compile(checkpointer=checkpointer, store=store)


class Conversation:
    """One thread of a graph or an agent that runs on a `ScriptedModel`."""

    def __init__(self, graph, model, *, sync=True, thread="1"):
        self.graph, self.model, self.sync = graph, model, sync
        self.config = {"configurable": {"thread_id": thread}}
        self.output = None

    async def say(self, text, *replies, **options):
        """Run a turn, and give the names of the tools offered on its first model call."""
        first = len(self.model.requests)
        await self.send({"messages": [("user", text)]}, *replies, **options)
        return self.model.offered[first]

    async def send(self, update, *replies, config=None, **options):
        self.model.script.extend(replies)
        arguments = update, config or self.config
        if self.sync:
            self.output = await asyncio.to_thread(self.graph.invoke, *arguments, **options)
        else:
            self.output = await self.graph.ainvoke(*arguments, **options)
        return self.output

    async def state(self):
        return (await asyncio.to_thread(self.graph.get_state, self.config)).values

    @property
    def results(self):
        """The thread's ToolMessages."""
        return [message for message in self.output["messages"] if message.type == "tool"]
