import json
import shutil
from contextlib import closing

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from langchain_octopus import OctopusIndex, OctopusToolSelector
from langchain_octopus.errors import FormatVersionError
from langchain_octopus.index.storage.embedded import EmbeddedChroma
from langchain_octopus.sources.python import PythonToolSource
from tests.fixtures import write_hinted
from tests.fixtures.write_stored import ARCHIVE, THREAD
from tests.support.chat import ScriptedModel
from tests.support.graphs import build_graph
from tests.support.studio import studio_tools
from tests.unit_tests.index.test_updates import files


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    return tmp_path / "index"


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def graph(folder, load, model):
    with SqliteSaver.from_conn_string(str(folder.with_name("checkpoints.sqlite"))) as saver:
        yield build_graph(model, OctopusToolSelector(load(folder)), saver)


def test_a_version_1_index_serves_and_updates(folder, load, from_tools):
    index = load(folder)

    assert len(index.capabilities) == 11
    assert index.as_retriever(k=1).invoke("I need a cab")[0].id == "taxi/book_taxi"
    assert from_tools(studio_tools()[:12], folder).report.added == ["payroll/run_payroll"]


@pytest.mark.parametrize("marked", ["pointer", "collection"])
async def test_a_newer_index_is_refused_and_left_intact(folder, load, from_sources, marked):
    if marked == "pointer":
        (folder / "octopus.json").write_text('{"version": 99}')
    else:
        with closing(EmbeddedChroma(*folder.glob("octopus-*"))) as chroma:
            chroma.list_collections()[0].modify(metadata={"version": 99})
    before = files(folder)

    with pytest.raises(FormatVersionError, match=r"version 99.*Upgrade"):
        load(folder)
    with pytest.raises(FormatVersionError):
        await from_sources([PythonToolSource(studio_tools())], folder).create()

    assert files(folder) == before


async def check_opens_whole_and_upgrades(path, **options):
    """Check the index of `write_hinted`, wherever it is."""
    options["embedding_provider"] = write_hinted.MODEL
    index = OctopusIndex.load(path, **options)
    before = index.capabilities
    assert [c.bound_name for c in before] == write_hinted.BOUND_NAMES
    assert index.export_hints() == write_hinted.HINTS

    report = OctopusIndex.from_tools(
        write_hinted.tools(book="Changed again."), path, **options
    ).report

    assert list(report.quarantined) == ["taxi/book"]  # the pin holds, and so does the approval
    assert [c.bound_name for c in index.capabilities] == write_hinted.BOUND_NAMES[:-1]
    assert OctopusIndex.load(path, **options).export_hints() == write_hinted.HINTS


async def test_a_version_1_folder_opens_whole_untouched_and_is_upgraded(tmp_path):
    shutil.unpack_archive(write_hinted.ARCHIVE, tmp_path)
    before = files(tmp_path)
    OctopusIndex.load(tmp_path, embedding_provider=write_hinted.MODEL)
    assert files(tmp_path) == before

    await check_opens_whole_and_upgrades(tmp_path)

    assert json.loads((tmp_path / "octopus.json").read_text())["version"] == 2


def test_a_version_1_conversation_goes_on_with_its_tools(graph, model):
    state = graph.invoke({"messages": ["And book a taxi"]}, THREAD)

    assert state["octopus"]["turn"] == 2
    assert {"reserve_kiln", "book_taxi"} <= set(model.offered[0])


def test_a_newer_conversation_is_refused_and_left_intact(graph):
    newer = {"version": 99, "held": {"in": "another shape"}}
    graph.update_state(THREAD, {"octopus": newer})

    with pytest.raises(FormatVersionError, match=r"version 99.*Upgrade"):
        graph.invoke({"messages": ["And book a taxi"]}, THREAD)

    assert graph.get_state(THREAD).values["octopus"] == newer
