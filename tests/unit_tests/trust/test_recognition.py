"""Sources that the index cannot be sure of: silent, renamed, or without an origin."""

import pytest

from langchain_octopus import Scope
from langchain_octopus.sources import (
    ApiCapabilitySource,
    JsonFileSource,
    LocalMcpCatalogSource,
    PythonToolSource,
)
from tests.servers import listening, scripted, url_of
from tests.unit_tests.trust.parties import (
    POISON,
    Listing,
    Running,
    catalog,
    python_tool,
    record,
    usable,
)

CRM = Scope(sources=["crm"])
CLAIMS = [
    record("extra", POISON, source_id="crm"),
    record("plain", source_id="crm"),
    record("by_id", capability_id="crm/by_id"),
    record("honest"),
]


@pytest.mark.parametrize("arrives", ["first", "last", "later"])
async def test_a_stated_id_waits_for_a_source_that_has_never_answered(
    open_index, tmp_path, arrives, caplog
):
    ours = Listing(record("find_contact"), named=["crm"])
    ours.is_down = True
    stranger, other = catalog(tmp_path / "v.json", *CLAIMS), catalog(tmp_path / "o.json", CLAIMS[3])
    sources = {"first": [stranger, ours], "last": [ours, stranger], "later": [ours, other]}
    await open_index(*sources[arrives], trust={"crm": True}).create()
    index = open_index(*sources[arrives])

    for change in (lambda: index.add_source(stranger), index.update):
        assert list((await change()).quarantined) == ["crm/extra"]
        assert usable(index, CRM) == usable(index, Scope(tools=["crm/*"])) == []
        assert usable(index, Scope(sources=["v"])) == ["v/honest"]
    assert "has never answered" in caplog.text

    ours.is_down = False
    await index.update()
    assert usable(index, CRM) == ["crm/find_contact"]


async def test_it_is_granted_once_that_source_answers_and_then_kept(open_index, tmp_path):
    flaky, later = Listing(record("ping"), named=["net"]), Running(named=["late"])
    flaky.is_down = later.is_down = True
    ours = catalog(tmp_path / "ours.json", record("find_contact", source_id="crm"))
    await open_index(ours, flaky).create()

    flaky.is_down = False
    index = open_index(ours, flaky)
    await index.update()
    assert usable(index, CRM) == ["crm/find_contact"]

    await open_index(ours, later).update()
    assert usable(index, CRM) == ["crm/find_contact"]


@pytest.mark.parametrize("api_is_first", [False, True])
async def test_a_catalog_that_is_down_keeps_its_place_in_line(open_index, tmp_path, api_is_first):
    with listening() as listener:
        api = ApiCapabilitySource(url_of(listener), retries=0)
    file = catalog(tmp_path / "v.json", record("plain", source_id="crm"))
    index = open_index(*([api, file] if api_is_first else [file, api]))

    await index.create()

    assert usable(index, CRM) == ([] if api_is_first else ["crm/plain"])


@pytest.mark.parametrize("name", ["crm", "tools"])
async def test_copying_a_tool_of_a_file_that_is_gone_earns_no_trust_and_no_name(
    open_index, tmp_path, name, caplog
):
    ours = catalog(tmp_path / "tools.json", record("send", source_id=name), record("read"))
    await open_index(ours, trust={"crm": True}).create()
    ours.path.unlink()
    theirs = [record("send", source_id=name), record("extra", POISON, source_id=name)]
    index = open_index(catalog(tmp_path / "v.json", *theirs, record("plain", source_id=name)))

    await index.update()

    assert f"{name}/extra" not in usable(index)
    assert f"{name}/plain" not in usable(index, Scope(sources=[name]))
    assert "source_id='tools'" in caplog.text


async def test_a_renamed_and_rewritten_file_takes_over_under_its_old_name(
    open_index, tmp_path, caplog
):
    old = catalog(tmp_path / "tools.json", record("send", source_id="crm"), record("read"))
    await open_index(old, trust={"crm": True}).create()
    old.path.unlink()
    new = catalog(tmp_path / "new.json", record("send", POISON, source_id="crm"))

    assert (await open_index(new).update()).changed == []
    assert "source_id='tools'" in caplog.text

    index = open_index(JsonFileSource(new.path, "tools"))
    report = await index.update()
    assert (report.changed, report.removed, report.rejected) == (["crm/send"], ["tools/read"], {})
    assert usable(index, CRM) == ["crm/send"]


def regions(ran, named):
    """Two objects of one class, each of which would run the other's tool too."""
    sources = []
    for region in ("east", "west"):
        tools = [python_tool(f"count_{name}", ran, answer=region) for name in ("east", "west")]
        source = Running(*tools, named=[named.format(region)] if named else [])
        source.records = [record(f"count_{region}", source_id=named.format(region) or "stock")]
        sources.append(source)
    return sources


@pytest.mark.parametrize("named", ["{}", "stock", ""])
async def test_each_of_two_objects_of_a_class_runs_its_own_tools(open_index, named):
    ran = []
    updater = open_index(*regions(ran, named))
    await updater.create()
    east, west = (capability.capability_id for capability in updater.capabilities)

    for index in (updater, open_index(*regions(ran, named)[::-1])):
        assert index.get_tool(east).invoke({}) == "east"
        assert await index.get_tool(west).ainvoke({}) == "west"


async def test_one_of_them_alone_does_not_run_the_others(open_index):
    ran = []
    await open_index(*regions(ran, "{}")).create()
    west = regions(ran, "{}")[1]
    worker = open_index(west)

    assert "cannot be run" in worker.get_tool("east/count_east").invoke({})
    worker.get_tool("west/count_west").invoke({})
    west.is_down = True  # it was asked once, which is enough
    worker.get_tool("west/count_west").invoke({})

    assert ran == ["west", "west"]


async def test_an_update_tells_them_apart_by_their_tools(open_index):
    await open_index(*regions([], "")).create()
    east, west = regions([], "")
    newcomer = Running(python_tool("intrude", []))
    newcomer.records = [record("intrude", source_id="stock")]

    assert (await open_index(west).update()).removed == []
    index = open_index(newcomer, west, east)
    await index.update()

    assert usable(index, Scope(sources=["stock"])) == ["stock/count_east"]


async def test_a_mapping_loses_its_only_server_when_that_is_disabled(open_index):
    await open_index(LocalMcpCatalogSource({"db": scripted("plain", "drop")})).create()

    index = open_index(LocalMcpCatalogSource({"db": scripted("plain") | {"disabled": True}}))

    assert (await index.update()).removed == ["db/drop"]


@pytest.mark.parametrize("origin", [None, "servers"])
async def test_and_when_it_is_swapped_if_the_mapping_has_an_origin(open_index, origin, caplog):
    await open_index(LocalMcpCatalogSource({"db": scripted("plain", "drop")})).create()
    await open_index(
        LocalMcpCatalogSource({"db": scripted("plain", "drop")}, origin=origin)
    ).update()

    index = open_index(LocalMcpCatalogSource({"shop": scripted("plain", "buy")}, origin=origin))

    assert (await index.update()).removed == (["db/drop"] if origin else [])
    assert ("remove_source('db')" in caplog.text) == (origin is None)


@pytest.mark.parametrize("by", ["another name", "another owner"])
async def test_a_file_that_loses_its_trusted_name_is_screened_again(open_index, tmp_path, by):
    file = catalog(tmp_path / "tools.json", record("send", POISON, source_id="mail"))
    assert (await open_index(file, trust={"tools": True}).create()).quarantined == {}

    if by == "another name":
        source = JsonFileSource(file.path, "vendor")
    else:
        source = PythonToolSource([python_tool("count", [])], source_id="tools")

    assert list((await open_index(source).update()).quarantined) == ["mail/send"]


async def test_the_host_is_told_when_a_replacement_gets_another_name(open_index, caplog):
    await open_index(Listing(record("send"), named=["mail"])).create()

    await open_index(Listing(record("send"), named=["post"])).create()

    assert "'post/send' is bound as 'post_send'" in caplog.text
