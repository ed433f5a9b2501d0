import asyncio
import copy
from functools import partial
from typing import Annotated

import pytest
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, BaseToolkit, InjectedToolArg, Tool, tool
from pydantic import BaseModel

from langchain_octopus import Capability
from langchain_octopus.errors import ConfigurationError
from tests.servers import call

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "weather", "description": "Get the forecast."}


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


async def shout(text: str) -> str:
    """Put a text in capitals."""
    await asyncio.sleep(0)
    return text.upper()


class Ping(BaseTool):
    name: str = "ping"
    description: str = "Check that the service is up."

    def _run(self) -> str:
        return "pong"


def searcher(description, answer, **metadata):
    made = tool("search", description=description)(lambda query: answer)
    made.metadata = metadata
    return made


@pytest.mark.parametrize(
    ("given", "name", "arguments", "result"),
    [
        (add, "add", {"a": 1, "b": 2}, 3),
        (tool(add), "add", {"a": 1, "b": 2}, 3),
        (shout, "shout", {"text": "hi"}, "HI"),
        (Ping(), "ping", {}, "pong"),
        (Tool("echo", lambda text: text, "Repeat a text."), "echo", {"__arg1": "hi"}, "hi"),
    ],
    ids=["function", "decorated", "async function", "subclass", "single input"],
)
async def test_a_tool_runs_sync_and_async(from_tools, given, name, arguments, result):
    descriptor = from_tools([given]).get_tool(name)

    assert descriptor.name == name
    assert descriptor.metadata["capability_id"] == name
    assert descriptor.args.keys() == arguments.keys()
    assert await descriptor.ainvoke(arguments) == result
    assert descriptor.invoke(arguments) == result
    assert await asyncio.to_thread(descriptor.invoke, arguments) == result


def test_an_async_function_gets_the_config_under_invoke(from_tools):
    async def whoami(config: RunnableConfig) -> str:
        return config["configurable"]["user"]

    descriptor = from_tools([whoami]).get_tool("whoami")

    assert descriptor.invoke({}, {"configurable": {"user": "ann"}}) == "ann"


async def test_it_is_ready_at_once_inside_a_running_loop(from_tools, tmp_path):
    index = from_tools((each for each in [add, shout]), tmp_path)

    assert [d.id for d in index.as_retriever(k=1).invoke("sum these numbers")] == ["add"]
    assert index.report.added == ["add", "shout"]


def test_a_method_with_no_docstring_is_described_by_its_name(from_tools):
    class Till:
        def count_cash(self) -> int:
            return 7

    descriptor = from_tools([Till().count_cash]).get_tool("count_cash")

    assert (descriptor.description, descriptor.invoke({})) == ("count cash", 7)


def test_injected_arguments_are_not_in_the_schema(from_tools):
    def orders(status: str, user: Annotated[str, InjectedToolArg]) -> str:
        """List orders."""

    assert list(from_tools([orders]).get_tool("orders").args) == ["status"]


def test_a_recursive_model_keeps_its_fields(from_tools):
    class Node(BaseModel):
        title: str
        children: list["Node"] = []

    def save_outline(root: Node) -> str:
        """Save an outline."""
        return root.children[0].title

    descriptor = from_tools([save_outline]).get_tool("save_outline")

    assert descriptor.args["root"]["properties"].keys() == {"title", "children"}
    assert descriptor.invoke({"root": {"title": "a", "children": [{"title": "b"}]}}) == "b"


@pytest.mark.parametrize(
    "record",
    [
        WEATHER | {"input_schema": CITY},
        WEATHER | {"inputSchema": CITY},
        {"type": "function", "function": WEATHER | {"parameters": CITY}},
        Capability(capability_id="weather", input_schema=CITY, **WEATHER),
    ],
    ids=["anthropic", "mcp", "openai", "capability"],
)
def test_records_are_read_in_every_common_form_and_left_unchanged(from_tools, record):
    before = copy.deepcopy(record)

    (capability,) = from_tools([record]).capabilities

    assert (capability.name, capability.description) == ("weather", "Get the forecast.")
    assert capability.input_schema == CITY
    assert record == before


def test_a_record_keeps_its_other_keys_but_not_its_credentials(from_tools):
    extra = {"team": "ops", "headers": {"X": "s3cret"}, "mcp_url": "https://a.test/mcp?key=s3cret"}

    (capability,) = from_tools([WEATHER | extra]).capabilities

    assert (capability.team, capability.mcp_url) == ("ops", "https://a.test/mcp")
    assert "s3cret" not in capability.model_dump_json()


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_record_runs_through_the_executor(from_tools, is_async):
    def execute(capability, arguments):
        return f"{capability.name} in {arguments['city']}"

    async def aexecute(capability, arguments):
        return execute(capability, arguments)

    index = from_tools([WEATHER | {"input_schema": CITY}], executor=[execute, aexecute][is_async])

    assert index.get_tool("weather").invoke({"city": "Oslo"}) == "weather in Oslo"
    assert await index.get_tool("weather").ainvoke({"city": "Rome"}) == "weather in Rome"


def test_a_record_with_no_executor_gives_an_error_message(from_tools):
    message = from_tools([WEATHER]).get_tool("weather").invoke(call())

    assert message.status == "error"
    assert "executor=" in message.text


@pytest.mark.parametrize(
    "tools",
    [
        [searcher("Search.", "a", source_id="mail"), searcher("Search.", "b", source_id="web")],
        [searcher("Search the mail.", "a"), searcher("Search the web.", "b")],
        [searcher("Search.", "a"), searcher("Search.", "b")],
    ],
    ids=["by source", "by definition", "by order"],
)
def test_namesakes_each_get_a_name_and_run_their_own_code(from_tools, tools):
    index = from_tools(tools)

    descriptors = [index.get_tool(c.capability_id) for c in index.capabilities]

    assert len({descriptor.name for descriptor in descriptors}) == 2
    assert {descriptor.invoke({"query": "x"}) for descriptor in descriptors} == {"a", "b"}


def test_namesakes_keep_their_names_in_any_order(from_tools):
    tools = [searcher("Search the mail.", "a"), searcher("Search the web.", "b")]

    assert from_tools(tools).capabilities == from_tools(tools[::-1]).capabilities


@pytest.mark.parametrize("given", [add, tool(add), WEATHER], ids=["function", "tool", "record"])
def test_a_tool_listed_twice_is_one_tool(from_tools, given):
    (capability,) = from_tools([given, given]).capabilities

    assert capability.bound_name == capability.name


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"description": "Nameless."}, '"name"'),
        ({"name": "bad", "input_schema": ["city"]}, '"input_schema"'),
        ({"name": "bad", "parameters": "a city"}, '"input_schema"'),
        ({"name": "bad", "annotations": "read only"}, '"annotations"'),
        ({"name": "bad", "mcp_url": "http://[oops"}, '"mcp_url"'),
    ],
)
def test_a_bad_record_is_rejected_and_costs_the_others_nothing(from_tools, record, reason, caplog):
    index = from_tools([add, record])

    assert [capability.name for capability in index.capabilities] == ["add"]
    (cause,) = index.report.rejected.values()
    assert reason in cause
    assert "rejected" in caplog.text


def test_a_description_that_is_not_text_is_repaired(from_tools):
    (capability,) = from_tools([{"name": "fire", "description": ["two", "lines"]}]).capabilities

    assert capability.description == '["two", "lines"]'
    assert [repair.code for repair in capability.repairs] == ["description.form"]


class Kit(BaseToolkit):
    def get_tools(self):
        return [Ping()]


def query(connection: asyncio.Lock) -> str:
    """Take an argument that no model can write."""


@pytest.mark.parametrize(
    ("tools", "advice"),
    [
        ([], "at least one"),
        (None, "list of tools"),
        (add, r"\[tool\]"),
        (Ping(), r"\[tool\]"),
        (WEATHER, r"\[tool\]"),
        (["add"], "not str"),
        ([[add]], "not list"),
        (Kit(), r"get_tools\(\)"),
        ([Kit()], r"get_tools\(\)"),
        ([Ping], r"Ping\(\)"),
        ([partial(add, 1)], "named function"),
        ([lambda text: text], "named function"),
        ([query], "'query'.*InjectedToolArg"),
        ([{"description": "Nameless."}], 'no "name"'),
    ],
)
def test_bad_tools_get_an_error_that_says_the_fix(from_tools, tools, advice):
    with pytest.raises(ConfigurationError, match=advice):
        from_tools(tools)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"embedding_provider": "all-MiniLM-L6-v2"}, "LangChain Embeddings"),
        ({"executor": {"add": add}}, r"executor\(capability, arguments\)"),
        ({"client": "localhost:8000"}, "Chroma client"),
        ({"index_path": ["data"]}, "index_path"),
    ],
)
def test_bad_options_get_an_error_that_says_the_fix(from_tools, options, advice):
    with pytest.raises(ConfigurationError, match=advice):
        from_tools([add], **options)


def test_an_unknown_id_says_where_to_look(from_tools):
    with pytest.raises(ConfigurationError, match=r"'subtract'.*index\.capabilities"):
        from_tools([add]).get_tool("subtract")
