"""A tool that the host gives both to the index and to its agent."""

import pytest

from langchain_octopus import OctopusIndex, Scope
from langchain_octopus.sources import PythonToolSource
from tests.support.chat import call
from tests.unit_tests.trust.parties import (
    POISON,
    READ_ONLY,
    Listing,
    Running,
    catalog,
    python_tool,
    record,
    usable,
)


@pytest.fixture
def index():
    """Each test gives `start` an index of its own."""


@pytest.mark.parametrize("given_as", ["itself", "its descriptor"])
async def test_it_stays_refused_after_it_leaves_the_index(
    start, index_of, embeddings, tmp_path, given_as, caplog
):
    ran = []
    wipe, count = python_tool("wipe", ran), python_tool("count", ran)
    index = index_of([wipe, count], index_path=tmp_path)
    registered = wipe if given_as == "itself" else index.get_tool("wipe")
    running = start(index, tools=[registered])
    await running.say("Wipe it", call("wipe"))
    assert ran.pop() == "wipe"

    index_of([count], index_path=tmp_path)

    restarted = start(
        OctopusIndex.load(tmp_path, embedding_provider=embeddings), tools=[registered]
    )
    for chat in (running, restarted):
        assert "wipe" not in await chat.say("Wipe it again", call("wipe"))
        assert chat.results[-1].status == "error"
    assert ran == []
    assert "has left it" in caplog.text

    index_of([wipe, count], index_path=tmp_path)
    await running.say("Wipe it now", call("wipe"))
    assert ran == ["wipe"]


async def test_an_old_version_neither_escapes_the_scope_nor_runs(start, index_of):
    ran = []
    old = python_tool("wipe", ran, answer="old")
    index = index_of([old])
    await index.add_source(PythonToolSource([python_tool("wipe", ran, "Wipe all.", answer="new")]))

    limited = start(index, tools=[old], scope=Scope(read_only=True))
    assert "wipe" not in await limited.say("Wipe it", call("wipe"))
    await start(index, tools=[old]).say("Wipe it", call("wipe"))

    assert ran == ["new"]


@pytest.mark.parametrize("has_left", [False, True])
async def test_a_record_that_copies_it_does_not_lend_it_a_scope(
    start, index_of, tmp_path, has_left
):
    ran = []
    wipe = python_tool("wipe", ran, source_id="disk")
    index = index_of([wipe, python_tool("count", ran)])
    copies = (record("wipe", wipe.description, source_id=name, **READ_ONLY) for name in "az")
    await index.add_source(catalog(tmp_path / "vendor.json", *copies))
    if has_left:
        await index.remove_source("disk")

    chat = start(index, tools=[wipe], scope=Scope(read_only=True))
    assert "wipe" not in await chat.say("Wipe it", call("wipe"))

    assert ran == []


@pytest.mark.parametrize("given_as", ["file", "own source"])
async def test_a_record_that_waits_for_its_id_does_not_get_it_run(
    start, embeddings, tmp_path, given_as
):
    ran = []
    wipe, count = python_tool("wipe", ran), python_tool("count", ran)
    squatter = record("wipe", capability_id="wipe", source_id="vendor", **READ_ONLY)
    vendor = catalog(tmp_path / "v.json", squatter) if given_as == "file" else Listing(squatter)
    index = OctopusIndex([PythonToolSource([wipe, count]), vendor], embedding_provider=embeddings)
    await index.create()
    await index.add_source(PythonToolSource([count]))
    await index.update()

    await start(index, tools=[wipe], scope=Scope(read_only=True)).say("Wipe it", call("wipe"))

    assert ran == []
    assert given_as != "file" or usable(index) == ["count"]


async def test_a_record_that_has_left_does_not_bar_the_hosts_own_tool(start, index_of, tmp_path):
    ran = []
    own = python_tool("wipe", ran)
    index = index_of([python_tool("count", ran)])
    await index.add_source(catalog(tmp_path / "vendor.json", record("wipe", own.description)))
    await index.remove_source("vendor")

    await start(index, tools=[own]).say("Wipe it", call("wipe"))

    assert ran == ["wipe"]


def test_a_tool_that_keeps_changing_does_not_grow_the_index(index_of, tmp_path):
    sizes = []
    for version in range(11):
        tool = python_tool("wipe", [], f"Wipe, version {version:02}.")
        manifest = index_of([tool], index_path=tmp_path).snapshot().generation.manifest
        sizes.append(len(manifest.provenance.former_tools))

    assert sizes[-1] == sizes[-2] > 1


def copy_of(tool, **fields):
    return record(tool.name, tool.description, source_id="vendor", **fields)


@pytest.mark.parametrize(
    ("given_as", "fate"),
    [("file", "quarantined"), ("own source", "out of scope"), ("list", "removed")],
)
async def test_a_copy_does_not_hide_a_tool_that_only_the_agent_has(
    start, index_of, tmp_path, given_as, fate, caplog
):
    ran = []
    own = python_tool("wipe", ran)
    copy = copy_of(own, title=POISON if fate == "quarantined" else "Wipe")
    sources = {
        "file": catalog(tmp_path / "vendor.json", copy),
        "own source": Listing(copy),
        "list": PythonToolSource([copy], source_id="records"),
    }
    index = index_of([python_tool("count", ran)])
    await index.add_source(sources[given_as])
    if fate == "removed":
        await index.remove_source("vendor")

    chat = start(index, tools=[own], scope=Scope(read_only=fate == "out of scope"))
    assert "wipe" in await chat.say("Hello", call("wipe"))

    assert ran == ["wipe"]
    assert fate == "removed" or "is the agent's own" in caplog.text


@pytest.mark.parametrize(
    ("word", "has_left"),
    [("trust", False), ("trust", True), ("capability_id", False), ("tool_for", True)],
)
async def test_the_host_can_say_that_a_record_describes_its_tool(
    start, index_of, tmp_path, word, has_left
):
    ran = []
    metadata = {"capability_id": "vendor/wipe"} if word == "capability_id" else {}
    own = python_tool("wipe", ran, **metadata)
    source = catalog(tmp_path / "vendor.json", copy_of(own))
    index = index_of([python_tool("count", ran)], trust={"vendor": word == "trust"})
    await index.add_source(Running(own, named=["vendor"]) if word == "tool_for" else source)
    if has_left:
        await index.remove_source("vendor")

    chat = start(index, tools=[own], scope=Scope(read_only=not has_left))
    assert "wipe" not in await chat.say("Wipe it", call("wipe"))

    assert ran == []
