import json
import shutil

import numpy as np
import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from langchain_octopus import CapabilityDiscoveryResult
from langchain_octopus.errors import (
    ConfigurationError,
    DiscoveryError,
    FormatVersionError,
    IndexNotFoundError,
    ModelMismatchError,
    StorageError,
)
from langchain_octopus.index.generation import FORMAT_VERSION
from langchain_octopus.sources.python import PythonToolSource

SEND = {"name": "send_email", "description": "Send an email.", "owner": {"team": None, "tags": []}}
BOOK = {"name": "book_room", "description": "Reserve a meeting room."}


class Office:
    def __init__(self, *tools):
        self.tools = tools
        self.asked = 0
        self.closed = False

    async def discover(self):
        self.asked += 1
        return CapabilityDiscoveryResult(self.tools, ["office"])

    def close(self):
        self.closed = True


def names(index):
    return [capability.name for capability in index.capabilities]


def generations(folder):
    return sorted(path for path in folder.iterdir() if path.is_dir())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(params=["in memory", "on disk"])
def path(request, tmp_path):
    return tmp_path / "data" / "index" if request.param == "on disk" else None


async def test_create_asks_the_sources_and_reports(from_sources, path):
    office = Office(SEND, BOOK)
    index = from_sources([office], path)
    assert office.asked == 0

    report = await index.create()

    assert report.added == ["office/book_room", "office/send_email"]
    assert (report.tool_count, report.embedded_count) == (2, 2)
    assert index.as_retriever(k=1).invoke("write to Ann")[0].id == "office/send_email"


async def test_an_update_leaves_a_snapshot_in_hand_as_it_was(from_sources, path):
    office = Office(SEND)
    index = from_sources([office], path)
    await index.create()
    before = index.snapshot()

    office.tools = [SEND, BOOK]
    report = await index.update()

    assert (report.added, report.embedded_count) == (["office/book_room"], 1)
    assert names(index) == ["book_room", "send_email"]
    assert names(before) == ["send_email"]


async def test_use_before_create_says_to_create(from_sources, path):
    index = from_sources([Office(SEND)], path)

    with pytest.raises(IndexNotFoundError, match=r"create\(\)"):
        index.as_retriever().invoke("send an email")
    with pytest.raises(IndexNotFoundError, match=r"create\(\)"):
        await index.update()


@pytest.mark.parametrize("tools", [[], [{"description": "Nameless."}]], ids=["none", "rejected"])
async def test_create_with_no_usable_tool_leaves_the_index_alone(from_sources, path, tools):
    office = Office(SEND)
    index = from_sources([office], path)
    await index.create()

    office.tools = tools
    with pytest.raises(DiscoveryError, match="left as it was"):
        await index.create()

    assert names(index) == ["send_email"]


async def test_an_update_may_empty_the_index(from_sources, path):
    office = Office(SEND)
    index = from_sources([office], path)
    await index.create()

    office.tools = []

    assert (await index.update()).removed == ["office/send_email"]
    assert index.as_retriever(k=3).invoke("send an email") == []


async def test_load_gives_back_what_was_stored_and_touches_nothing(from_sources, load, tmp_path):
    office = Office(SEND, BOOK)
    built = from_sources([office], tmp_path)
    await built.create()
    before = contents(tmp_path)

    loaded = load(str(tmp_path), sources=[office])

    assert loaded.capabilities == built.capabilities
    assert loaded.capabilities[1].owner == SEND["owner"]
    np.testing.assert_allclose(
        loaded.snapshot().dense.vectors, built.snapshot().dense.vectors, atol=1e-6
    )
    assert office.asked == 1
    assert contents(tmp_path) == before


def test_more_tools_than_a_page_keep_their_vectors(from_tools, load, tmp_path):
    fake = DeterministicFakeEmbedding(size=8)
    tools = [{"name": f"tool_{number}"} for number in range(1100)]
    built = from_tools(tools, tmp_path, embedding_provider=fake)

    loaded = load(tmp_path, embedding_provider=fake)

    assert names(loaded) == names(built)
    np.testing.assert_allclose(
        loaded.snapshot().dense.vectors, built.snapshot().dense.vectors, atol=1e-6
    )


def test_a_moved_index_runs_the_functions_it_is_given_again(from_tools, load, tmp_path):
    def double(number: int) -> int:
        return 2 * number

    from_tools([double], tmp_path / "built")
    shutil.move(tmp_path / "built", tmp_path / "shipped")

    loaded = load(tmp_path / "shipped", sources=[PythonToolSource([double])])

    assert loaded.get_tool("double").invoke({"number": 4}) == 8


def test_the_same_tools_again_embed_and_write_nothing(from_tools, tmp_path):
    from_tools([SEND, BOOK], tmp_path)
    before = contents(tmp_path)

    report = from_tools([BOOK, SEND], tmp_path).report

    assert (report.embedded_count, report.changed) == (0, [])
    assert contents(tmp_path) == before


def test_a_change_is_a_new_generation_that_readers_follow(from_tools, load, tmp_path):
    (tmp_path / "notes.txt").write_text("the host's own")
    from_tools([SEND], tmp_path)
    reader, (first,) = load(tmp_path), generations(tmp_path)

    from_tools([BOOK], tmp_path)

    (second,) = generations(tmp_path)
    assert second != first
    assert names(reader) == ["book_room"]
    assert (tmp_path / "notes.txt").exists()


def test_a_newer_format_is_neither_read_nor_overwritten(from_tools, load, tmp_path):
    from_tools([SEND], tmp_path)
    pointer = json.loads((tmp_path / "octopus.json").read_text())
    assert pointer["version"] == FORMAT_VERSION
    (tmp_path / "octopus.json").write_text(json.dumps(pointer | {"version": FORMAT_VERSION + 1}))

    with pytest.raises(FormatVersionError, match="pip install --upgrade"):
        load(tmp_path)
    with pytest.raises(FormatVersionError):
        from_tools([BOOK], tmp_path)


async def test_a_damaged_index_says_so_and_create_replaces_it(from_sources, load, tmp_path):
    await from_sources([Office(SEND)], tmp_path).create()
    for name in ("chroma.sqlite3", "copy.zip"):
        (generations(tmp_path)[0] / name).write_bytes(b"damaged")

    with pytest.raises(StorageError, match=r"create\(\)"):
        load(tmp_path)
    await from_sources([Office(SEND)], tmp_path).create()

    assert names(load(tmp_path)) == ["send_email"]


def test_another_model_is_refused_even_with_the_same_dimensions(from_tools, load, tmp_path):
    from_tools([SEND], tmp_path)

    with pytest.raises(ModelMismatchError, match="embedding_provider="):
        load(tmp_path, embedding_provider=DeterministicFakeEmbedding(size=384))


def test_loading_a_missing_index_names_the_place_and_makes_nothing(load, tmp_path):
    with pytest.raises(IndexNotFoundError, match="typo"):
        load(tmp_path / "typo")

    assert not any(tmp_path.iterdir())


def test_loading_from_nowhere_asks_for_a_place(load):
    with pytest.raises(ConfigurationError, match="index_path"):
        load()


def test_a_file_is_not_taken_for_the_folder(from_tools, tmp_path):
    (tmp_path / "mcp.json").write_text("{}")

    with pytest.raises(ConfigurationError, match="folder"):
        from_tools([SEND], tmp_path / "mcp.json")


@pytest.mark.parametrize("sources", ["mcp.json", ["mcp.json"], [SEND], None])
def test_what_is_not_a_source_is_refused(from_sources, sources):
    with pytest.raises(ConfigurationError, match="LocalMcpCatalogSource"):
        from_sources(sources)


async def test_a_sync_discover_is_refused(from_sources):
    class Blocking:
        def discover(self):
            return CapabilityDiscoveryResult([SEND])

    with pytest.raises(ConfigurationError, match="async def"):
        await from_sources([Blocking()]).create()


async def test_updating_without_sources_asks_for_them(from_tools, load, tmp_path):
    from_tools([SEND], tmp_path)

    with pytest.raises(ConfigurationError, match="never stored"):
        await load(tmp_path).update()


def test_leaving_the_block_closes_the_sources(from_sources):
    office = Office(SEND)

    with from_sources([office]):
        assert not office.closed

    assert office.closed
