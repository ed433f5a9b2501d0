"""Real MCP servers, through an index and a graph."""

import re

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from langchain_octopus import OctopusToolSelector
from langchain_octopus.sources import LocalMcpCatalogSource
from tests.servers import scripted
from tests.support.chat import ScriptedModel, call
from tests.support.graphs import Conversation, build_graph

ODD_NAMES = ["shelf.list", "shelf_list", "shelf list", "棚一覧", "9lives", "x" * 90]


@pytest.mark.parametrize("sync", [True, False])
async def test_each_call_reaches_its_server_as_it_was_made(index_of, sync):
    offers = {"east": ["count_stock"], "west": ["count_stock"], "a_b": ["c"], "a": ["b_c"]}
    offers["odd"] = ODD_NAMES
    config = {name: scripted("plain", *tools, WHO=name) for name, tools in offers.items()}
    order = config if sync else dict(reversed(config.items()))
    index = index_of(LocalMcpCatalogSource(order))
    await index.create()
    names = [capability.bound_name for capability in index.capabilities]
    assert len(set(names)) == 10
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)

    model = ScriptedModel()
    graph = build_graph(model, OctopusToolSelector(index), InMemorySaver())
    talk = Conversation(graph, model, sync=sync)
    arguments = {"config": 1, "runtime": 2, "run_manager": 3, "self": 4}
    await talk.say("Count the stock", *(call(name, **arguments) for name in names))
    seen = [result.artifact["structured_content"] for result in talk.results]
    assert [(each["env"]["WHO"], each["tool"], each["arguments"]) for each in seen] == [
        (capability.mcp_name, capability.name, arguments) for capability in index.capabilities
    ]
    assert len({each["pid"] for each in seen}) == len(offers)


async def test_failing_servers_keep_their_tools(index_of):
    config = {name: scripted("pages") for name in ("absent", "silent", "loop", "half", "healthy")}
    index = index_of(LocalMcpCatalogSource(config, timeout=3))
    assert (await index.create()).tool_count == 15
    config.update(
        absent={"command": "no-such-program"},
        silent=scripted("silent"),
        loop=scripted("repeats"),
        half=scripted("second-page-fails"),
        healthy=scripted("plain", "one", "two", "four"),
    )
    report = await index.update()
    assert (report.added, report.removed) == (["healthy/four"], ["healthy/three"])
    causes = {"absent": "not found", "silent": "timed out", "loop": "repeats", "half": "fell over"}
    assert all(cause in report.failed_sources[name] for name, cause in causes.items())
