"""What docs/agents.md says of deepagents."""

import pytest
from deepagents import FilesystemMiddleware, create_deep_agent
from deepagents.backends import StateBackend
from langgraph.types import Command

from langchain_octopus import OctopusIndex, OctopusMiddleware, Scope
from langchain_octopus.graph.find_tools import UNAVAILABLE
from langchain_octopus.sources import LocalMcpCatalogSource
from tests.integration_tests.agents.teams import deep_agent, subagent
from tests.servers import scripted
from tests.support.chat import ScriptedModel, call, together

pytestmark = pytest.mark.filterwarnings("ignore:The feature `forked subagents` is in beta")

NO_REFUNDS = Scope(exclude=["refund_payment"])
KINDS = ["general-purpose", "declared", "forked", "compiled"]


def task(kind, description):
    return call("task", subagent_type=kind, description=description)


def last_result(model):
    return model.requests[-1]["messages"][-1]


@pytest.mark.parametrize("kind", KINDS)
async def test_the_scope_of_a_run_holds_in_every_kind_of_subagent(index, ran, kind, sync):
    middleware = [OctopusMiddleware(index, scope=lambda runtime: runtime.context["scope"])]
    helper = ScriptedModel()
    chat = deep_agent(middleware, sync=sync, subagents=[subagent(kind, helper, middleware)])

    async def delegate(scope):
        helper.script = [call("list_expenses"), call("refund_payment")]
        order = task(kind, "List the expenses and refund the payment")
        await chat.say("See to it", order, context={"scope": scope})

    await delegate(NO_REFUNDS)
    assert ran == ["list_expenses"]
    assert last_result(helper).text.startswith(UNAVAILABLE)
    assert "list_expenses" in helper.offered[0]
    assert not any("refund_payment" in names for names in helper.offered)

    await delegate(Scope())
    assert ran[-1] == "refund_payment"


async def test_a_subagent_without_the_middleware_has_no_catalog_tool(index, ran):
    chat = deep_agent(
        [OctopusMiddleware(index, scope=NO_REFUNDS, always_include=["list_expenses"])]
    )
    attempts = together(call("refund_payment"), call("list_expenses"))
    await chat.say("Refund the payment", task("general-purpose", "Refund the payment"), attempts)
    assert ran == []
    assert not {"refund_payment", "list_expenses", "find_tools"} & set(chat.model.offered[1])


async def test_a_catalog_passed_as_tools_escapes_the_scope_with_a_warning(catalog, ran, caplog):
    index, tools, _ = catalog
    chat = deep_agent([OctopusMiddleware(index, scope=NO_REFUNDS)], tools=tools)
    await chat.say("Refund the payment", call("refund_payment"))
    assert ran == []
    await chat.say("Delegate it", task("general-purpose", "Refund it"), call("refund_payment"))
    assert ran == ["refund_payment"]
    assert sum("create_deep_agent(tools=" in message for message in caplog.messages) == 1


async def test_an_agents_own_tools_bring_no_warning(index, caplog):
    def ring_bell():
        """Ring the bell."""

    await deep_agent([OctopusMiddleware(index, scope=NO_REFUNDS)], tools=[ring_bell]).say("Ring")
    assert "subagent" not in caplog.text


async def test_a_subagent_has_its_own_scope_even_if_that_is_wider(index, ran):
    helper = ScriptedModel(script=[call("refund_payment")])
    wider = subagent("declared", helper, [OctopusMiddleware(index)])
    chat = deep_agent([OctopusMiddleware(index, scope=NO_REFUNDS)], subagents=[wider])
    await chat.say("See to it", task("declared", "Refund the payment"))
    assert ran == ["refund_payment"]


async def test_parallel_subagents_and_their_parent_keep_their_tools_apart(index, sync):
    middleware = [OctopusMiddleware(index)]
    helpers = {kind: ScriptedModel() for kind in KINDS}
    subagents = [subagent(kind, model, middleware) for kind, model in helpers.items()]
    chat = deep_agent(middleware, sync=sync, subagents=subagents)
    work = {
        "general-purpose": ("Reserve the kiln", "reserve_kiln"),
        "declared": ("Merge the pull request", "github_merge_pull_request"),
        "forked": ("Dim the lights", "dim_lights"),
        "compiled": ("Translate this text into Dutch", "translate_text"),
    }
    needed = {name for _, name in work.values()}
    for kind, (_, name) in work.items():
        helpers[kind].script = [call(name)]

    # As a dict it gets an id at once. Otherwise the fork gives it one, and it reads as a new turn.
    request = {"messages": [{"role": "user", "content": "Book a taxi"}]}
    await chat.send(request, together(*(task(kind, work[kind][0]) for kind in KINDS)))

    for kind, (_, name) in work.items():
        offered = set(helpers[kind].offered[0])
        if kind == "forked":  # it is given the parent's conversation too
            assert {name, "book_taxi"} <= offered
        else:
            assert {*needed, "book_taxi"} & offered == {name}
    assert (await chat.state())["octopus"]["turn"] == 1
    assert await chat.say("Thanks") == chat.model.offered[0]
    assert "book_taxi" in chat.model.offered[0]


@pytest.mark.parametrize(
    ("loading", "reply"),
    [
        ("rebind", call("refund_payment")),
        ("dispatch", call("use_tool", name="refund_payment", arguments={})),
    ],
)
async def test_approval_pauses_a_catalog_tool_in_a_subagent(index, ran, loading, reply):
    middleware = [OctopusMiddleware(index, loading=loading)]
    helper = ScriptedModel(script=[reply])
    subagents = [subagent("general-purpose", helper, middleware)]
    chat = deep_agent(middleware, subagents=subagents, interrupt_on={"refund_payment": True})
    await chat.say("See to it", task("general-purpose", "Refund the payment"))
    assert ran == []
    await chat.send(Command(resume={"decisions": [{"type": "approve"}]}))
    assert ran == ["refund_payment"]


@pytest.fixture
async def files(embeddings, tmp_path):
    """An index of an MCP server whose tools have deepagents' names, and the calls that reach it."""
    journal = tmp_path / "journal"
    server = scripted("plain", "write_file", "edit_file", "execute", JOURNAL=str(journal))
    source = LocalMcpCatalogSource({"mcpServers": {"files": server}})
    with OctopusIndex.from_sources([source], embedding_provider=embeddings) as index:
        await index.create()
        yield index, lambda: [line for line in journal.read_text().split() if not line.isdigit()]


async def test_the_built_in_file_tools_hide_a_servers_and_ignore_the_scope(files):
    index, calls = files
    for scope in (Scope(), Scope(read_only=True)):
        chat = deep_agent([OctopusMiddleware(index, scope=scope)])
        await chat.say("Write a file", call("write_file", file_path="/a.txt", content="Hello"))
        assert "/a.txt" in chat.output["files"]
    assert calls() == []


async def test_hidden_tools_are_in_every_event_and_logged_once(files, caplog):
    agent = create_deep_agent(ScriptedModel(), middleware=[OctopusMiddleware(files[0])])
    hidden = {"files/edit_file", "files/write_file"}
    for _ in range(2):
        (event,) = agent.stream({"messages": "Write a file"}, stream_mode="custom")
        assert hidden <= set(event["shadowed"])
    for key in hidden:
        assert sum(key in message for message in caplog.messages) == 1


async def test_leaving_out_the_built_in_tools_uncovers_a_servers(files):
    index, calls = files
    backend = StateBackend()
    own = FilesystemMiddleware(backend=backend, tools=["read_file", "ls", "glob", "grep"])
    middleware = [own, OctopusMiddleware(index)]
    names = ["write_file", "edit_file", "execute"]
    helper = ScriptedModel(script=[call(name) for name in names])
    subagents = [subagent("general-purpose", helper, middleware)]
    chat = deep_agent(middleware, backend=backend, subagents=subagents)
    await chat.say("Write a file", *map(call, names), task("general-purpose", "Write another"))
    assert calls() == names * 2
    assert set(names) <= set(chat.model.offered[0]) & set(helper.offered[0])
    assert not chat.output.get("files")


async def test_execute_is_the_servers_while_the_backend_cannot_run_commands(files):
    index, calls = files
    await deep_agent([OctopusMiddleware(index)]).say("Execute it", call("execute"))
    assert calls() == ["execute"]
