"""Hold a conversation over many MCP tools, and show what is bound in each turn and the bill."""

import argparse
import asyncio
import logging
import sys
from collections.abc import Iterable, Iterator

import company
from display import Display, plain
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import tools_condition
from rich.console import Console
from script import CONVERSATION, ScriptedModel

from langchain_octopus import OctopusError, OctopusIndex, OctopusState, OctopusToolSelector
from langchain_octopus.evaluation import BillReport, evaluate_runs, run_from_messages
from langchain_octopus.sources import LocalMcpCatalogSource

SYSTEM = SystemMessage("You are an assistant at work. Use your tools, and answer briefly.")

console = Console(highlight=False)


class ModelError(Exception):
    """The chat model could not be set up, or did not answer."""


def build_graph(selector: OctopusToolSelector, model: BaseChatModel | None) -> CompiledStateGraph:
    """The loop select -> model -> tools -> select. Without a model, nothing can call a tool."""

    def call_model(state: OctopusState) -> dict:
        bound = selector.bind(model, state)
        try:
            return {"messages": [bound.invoke([SYSTEM, *state["messages"]])]}
        except Exception as error:  # providers share no exception class
            raise ModelError(f"The model did not answer: {error}") from error

    graph = StateGraph(OctopusState)
    graph.add_node("select", selector)
    graph.add_edge(START, "select")
    if model is not None:
        graph.add_node("model", call_model)
        graph.add_node("tools", selector.tool_node())
        graph.add_edge("select", "model")
        graph.add_conditional_edges("model", tools_condition)
        graph.add_edge("tools", "select")
    return graph.compile(checkpointer=InMemorySaver())


def converse(index: OctopusIndex, model: BaseChatModel | None, requests: Iterable[str]) -> None:
    selector = OctopusToolSelector(index)
    graph = build_graph(selector, model)
    display = Display(console, index)
    thread = {"configurable": {"thread_id": "demo"}}
    for request in requests:
        display.request(request)
        first = True
        for mode, chunk in graph.stream(
            {"messages": [("user", request)]}, thread, stream_mode=["custom", "updates"]
        ):
            if mode == "updates":
                for update in chunk.values():
                    for message in update.get("messages", ()):
                        display.message(message)
            elif chunk.get("type") == "octopus_selection":
                display.selection(chunk, first=first)
                first = False
        display.tokens(selector.active_tools(graph.get_state(thread).values))
    display.summary()
    bill = simulate_bill(index, graph.get_state(thread).values.get("messages", []))
    if bill:
        display.bill(bill)


def simulate_bill(index: OctopusIndex, messages: list[BaseMessage]) -> BillReport | None:
    """What the conversation would cost, if it called a tool. The replay calls none again."""
    catalog = {capability.bound_name for capability in index.capabilities}
    replies = (message for message in messages if isinstance(message, AIMessage))
    if not any(call["name"] in catalog for reply in replies for call in reply.tool_calls):
        return None
    run = run_from_messages(messages, index)
    return evaluate_runs(index, [run], max_misses=0, curve=False).bill


def load_model(name: str) -> BaseChatModel:
    try:
        return init_chat_model(name)
    except Exception as error:  # a missing key or package is a different class for each provider
        raise ModelError(f"Cannot use the model {name}: {error}") from error


def create(index: OctopusIndex) -> None:
    say("Starting the MCP servers and indexing their tools...")
    report = asyncio.run(index.create())
    servers = sorted({capability.source_id for capability in index.capabilities})
    say(f"Indexed {len(index.capabilities)} tools from: {', '.join(servers)}.", "bold")
    for server, cause in report.failed_sources.items():
        say(f"The server {server} failed: {cause}", "red")
    for tool, reason in report.rejected.items():
        say(f"The tool {tool} was left out: {reason}", "red")
    say("Each message is split into intents: the things that it asks for. Only tools")
    say("that may serve them are bound, which means shown to the model. If one is")
    say("missing, the model searches with find_tools. Token counts are estimates.")


def typed_requests() -> Iterator[str]:
    """The lines of stdin, up to its end or, on a terminal, an empty line."""
    if not sys.stdin.isatty():
        yield from filter(None, map(str.strip, sys.stdin))
        return
    try:
        while request := input("\nYour request (Enter to finish): ").strip():
            yield request
    except EOFError:
        return


def typed_or_sample_requests(index: OctopusIndex) -> Iterator[str]:
    request = None
    for request in typed_requests():
        yield request
    if request is None:
        say("No requests were given. These come from the tools' descriptions, so they are easy.")
        tools = index.capabilities
        for tool in tools[:: max(1, len(tools) // 3)][:3]:
            yield (tool.description or tool.name).strip().split("\n")[0].split(". ")[0]


def run(model_name: str | None, config: str | None) -> None:
    # Before the servers start, so that a missing key is reported at once.
    model = load_model(model_name) if model_name else None
    source = LocalMcpCatalogSource(config or company.config())
    with OctopusIndex.from_sources([source], hints=None if config else company.HINTS) as index:
        create(index)
        if config and model:
            say(f"Model: {model_name}. It can call your tools, and will not ask first.", "yellow")
            converse(index, model, typed_requests())
        elif config:
            say("No model: showing the selection only. None of your tools is called.", "yellow")
            converse(index, None, typed_or_sample_requests(index))
        else:
            say("The index has hints: example requests that a chat model wrote for each tool.")
            scripted = "scripted, not an LLM. Selection and the MCP calls are real"
            say(f"Model: {model_name or scripted}.", "yellow")
            converse(index, model or ScriptedModel(), (turn.request for turn in CONVERSATION))


def say(text: str, style: str = "") -> None:
    console.print(plain(text, style), soft_wrap=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model", metavar="provider:name", help="a real chat model in place of the scripted one"
    )
    parser.add_argument(
        "--config", metavar="mcp.json", help="your own MCP servers; requests are read from stdin"
    )
    options = parser.parse_args()
    # `create` prints the failures that the index would otherwise log as well.
    logging.getLogger("langchain_octopus.index").setLevel(logging.ERROR)
    try:
        run(options.model, options.config)
    except (OctopusError, ModelError) as error:
        sys.exit(f"Error: {plain(error)}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
