import asyncio
import gc
import json
import logging
import math
import os
import shutil
import weakref
from pathlib import Path

import pytest
from filelock import FileLock
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings
from langgraph.checkpoint.memory import InMemorySaver

from langchain_octopus import CapabilityDiscoveryResult, OctopusToolSelector
from langchain_octopus._core import progress
from langchain_octopus.errors import (
    ConcurrentUpdateError,
    ConfigurationError,
    DiscoveryError,
    EmbeddingError,
    IndexNotFoundError,
    ModelMismatchError,
    StorageError,
)
from langchain_octopus.index.storage import chroma, folder_store
from langchain_octopus.index.storage.folder_store import FolderStore
from tests.support.chat import ScriptedModel, call
from tests.support.graphs import Conversation, build_graph
from tests.support.studio import studio_tools


class Config:
    """Like a config file: each server has a list of tool names, or the cause of its failure."""

    def __init__(self, origin="config", **servers):
        self.origin, self.servers = origin, servers
        self.descriptions, self.authoritative, self.error, self.asked = {}, True, None, 0

    async def discover(self):
        self.asked += 1
        if self.error:
            raise self.error
        failed = {key: cause for key, cause in self.servers.items() if isinstance(cause, str)}
        up = [key for key in self.servers if key not in failed]
        tools = [
            {"source_id": key, "name": name, "description": self.descriptions.get(name, name)}
            for key in up
            for name in self.servers[key]
        ]
        return CapabilityDiscoveryResult(tools, up, failed, self.authoritative)


class Watched(Embeddings):
    """A real model, whose documents are recorded and whose vectors for them can be spoiled."""

    def __init__(self, model):
        self.model, self.texts, self.spoil = model, [], list

    def embed_query(self, text):
        return self.model.embed_query(text)

    def embed_documents(self, texts):
        self.texts += texts
        return self.spoil(self.model.embed_documents(texts))


def ids(index):
    return [capability.capability_id for capability in index.capabilities]


def files(folder):
    paths = [folder, *folder.rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


ALL = ["mail/read", "mail/send", "taxi/book"]


@pytest.fixture
def config():
    return Config(mail=["read", "send"], taxi=["book"])


@pytest.fixture
async def index(from_sources, config, tmp_path):
    index = from_sources([config], tmp_path)
    await index.create()
    return index


async def test_only_what_changed_is_embedded_and_no_change_writes_nothing(
    from_sources, load, embeddings, tmp_path
):
    config, model = Config(shop=[f"count_shelf_{n}" for n in range(50)]), Watched(embeddings)
    await from_sources([config], tmp_path).create()
    before = files(tmp_path)
    index = load(tmp_path, [config], embedding_provider=model)

    report = await index.update()
    assert (report.tool_count, report.embedded_count, model.texts) == (50, 0, [])
    assert report.added == report.changed == report.removed == []
    assert files(tmp_path) == before

    config.descriptions["count_shelf_7"] = "Count the teapots."
    report = await index.update()
    assert (report.embedded_count, report.changed) == (1, ["shop/count_shelf_7"])
    assert all("7" in text for text in model.texts)


async def test_a_failed_server_keeps_its_tools_while_the_others_change(index, config):
    config.servers = {"mail": ["send", "forward"], "taxi": "timed out"}

    report = await index.update()

    assert (report.added, report.removed) == (["mail/forward"], ["mail/read"])
    assert (report.failed_sources, report.tool_count) == ({"taxi": "timed out"}, 3)
    assert "taxi/book" in ids(index)


async def test_a_source_that_raises_keeps_its_tools(index, config, from_sources, tmp_path):
    config.error = OSError("no route")

    report = await from_sources([config, Config("other", pay=["run"])], tmp_path).update()

    assert list(report.failed_sources.values()) == ["OSError: no route"]
    assert ids(index) == sorted([*ALL, "pay/run"])


async def test_a_source_that_is_not_authoritative_removes_nothing(index, config):
    config.servers, config.authoritative = {"mail": ["forward"]}, False

    await index.update()

    assert ids(index) == ["mail/forward", *ALL]


async def test_a_server_dropped_from_a_config_goes_and_others_stay(index, from_sources, tmp_path):
    await from_sources([Config("other", pay=["run"])], tmp_path).update()

    report = await from_sources([Config(mail=["read", "send"])], tmp_path).update()

    assert report.removed == ["taxi/book"]
    assert ids(index) == ["mail/read", "mail/send", "pay/run"]


async def test_one_source_is_added_and_removed_without_asking_the_rest(index, config):
    added = await index.add_source(Config("other", pay=["run"]))
    removed = await index.remove_source("taxi")

    assert (added.added, added.embedded_count) == (["pay/run"], 1)
    assert (removed.removed, removed.embedded_count, config.asked) == (["taxi/book"], 0, 1)
    await index.update()
    assert ids(index) == ["mail/read", "mail/send", "pay/run"]
    assert (await index.add_source(config)).added == ["taxi/book"]
    with pytest.raises(ConfigurationError, match=r"'txai'.*taxi"):
        await index.remove_source("txai")


async def test_mistakes_never_leave_an_empty_index(index, config, from_sources, tmp_path):
    before = files(tmp_path)

    with pytest.raises(ConfigurationError, match="no sources"):
        await from_sources([], tmp_path).update()
    with pytest.raises(IndexNotFoundError, match="typo"):
        await from_sources([config], tmp_path / "typo").update()
    for folder in (tmp_path, tmp_path / "new"):
        with pytest.raises(DiscoveryError, match="mail: refused"):
            await from_sources([Config(mail="refused", taxi="refused")], folder).create()

    assert files(tmp_path) == before


@pytest.mark.parametrize("size", [384, 16])
async def test_another_model_is_refused_until_the_index_is_rebuilt(
    index, config, from_sources, load, tmp_path, size, caplog
):
    (tmp_path / "octopus-notes").mkdir()
    (tmp_path / "octopus-notes" / "todo.txt").write_text("mine")
    model, before = DeterministicFakeEmbedding(size=size), files(tmp_path)
    other = from_sources([config], tmp_path, embedding_provider=model)

    with pytest.raises(ModelMismatchError, match=r"rebuild\(\)"):
        other.snapshot()
    with pytest.raises(ModelMismatchError):
        await other.update()
    assert files(tmp_path) == before

    assert ((await other.rebuild()).embedded_count, config.asked) == (3, 1)
    assert ids(load(tmp_path, embedding_provider=model)) == ALL
    assert (tmp_path / "octopus-notes" / "todo.txt").read_text() == "mine"
    assert len(list(tmp_path.glob("octopus-[0-9]*"))) == 1

    # A reader with the old model serves what it has, says so once, and may not write.
    for _ in range(3):
        assert index.as_retriever(k=1).invoke("get me a cab")[0].id == "taxi/book"
    assert caplog.text.count("Serving the tools already loaded") == 1
    with pytest.raises(ModelMismatchError):
        await index.update()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows[1:], "vectors for"),
        (lambda rows: [*rows, rows[0]], "vectors for"),
        (lambda rows: [row[1:] for row in rows], "383 dimensions"),
        (lambda rows: [rows[0][1:], *rows[1:]], "unequal"),
        (lambda rows: [[math.nan, *row[1:]] for row in rows], "NaN"),
    ],
)
async def test_bad_vectors_are_refused(index, config, load, embeddings, tmp_path, spoil, cause):
    model, before = Watched(embeddings), files(tmp_path)
    writer = load(tmp_path, [config], embedding_provider=model)
    model.spoil, config.servers["taxi"] = spoil, ["book", "cancel"]

    with pytest.raises(EmbeddingError, match=cause):
        await writer.update()

    assert files(tmp_path) == before
    assert ids(writer) == ALL


async def test_a_removed_tool_is_no_longer_bound_and_a_new_one_is_found(from_tools, tmp_path):
    tools, model = studio_tools(), ScriptedModel()
    selector = OctopusToolSelector(from_tools(tools, tmp_path))
    chat = Conversation(build_graph(model, selector, InMemorySaver()), model)
    assert "book_taxi" in await chat.say("Book a taxi", call("book_taxi"))

    kept = [tool for tool in tools if tool.name != "book_taxi"]
    from_tools([*kept, {"name": "feed_cat", "description": "Feed the cat."}], tmp_path)

    offered = await chat.say("Book another taxi, and feed the cat")
    assert "book_taxi" not in offered
    assert "feed_cat" in offered


async def test_writers_in_one_process_lose_nothing(index, from_sources, tmp_path):
    writers = [from_sources([Config(key, **{key: ["go"]})], tmp_path) for key in "abc"]

    await asyncio.gather(*(writer.update() for writer in writers))

    assert ids(index) == ["a/go", "b/go", "c/go", *ALL]


def test_a_writer_kept_waiting_too_long_is_told_to_retry(index, tmp_path, monkeypatch):
    monkeypatch.setattr(folder_store, "_LOCK_SECONDS", 0.01)
    store = FolderStore(tmp_path)

    with FileLock(tmp_path / "octopus.lock"), pytest.raises(ConcurrentUpdateError, match="again"):
        store.publish(index.snapshot().generation, replacing=store.head())


def test_a_generation_replaced_in_mid_read_gives_way_to_the_next(index, tmp_path, monkeypatch):
    store, generation = FolderStore(tmp_path), index.snapshot().generation

    def overtaken(directory):
        monkeypatch.undo()
        store.publish(generation, replacing=store.head())
        return folder_store.read_copy(directory)

    monkeypatch.setattr(folder_store, "read_copy", overtaken)

    assert store.read()[0].number == 2


def test_a_read_only_folder_loads(index, load, tmp_path):
    paths = [tmp_path, *tmp_path.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    before = files(tmp_path)
    try:
        assert ids(load(tmp_path)) == ALL
        assert files(tmp_path) == before  # modes do not bind root, so this is the proof there
    finally:
        for path in paths:
            path.chmod(0o755)


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        lambda directory: (directory / "chroma.sqlite3").unlink(),
        lambda directory: os.truncate(directory / "chroma.sqlite3", 20_000),
    ],
    ids=["no directory", "no database", "cut short"],
)
async def test_damage_is_named_and_a_running_index_serves_and_repairs(
    index, load, tmp_path, damage
):
    (directory,) = tmp_path.glob("octopus-*")
    (directory / "copy.zip").unlink()
    damage(directory)

    with pytest.raises(StorageError, match=r"create\(\)"):
        load(tmp_path)
    assert ids(index) == ALL
    await index.create()

    assert ids(load(tmp_path)) == ALL


def test_none_of_the_writers_memory_is_stored(index, tmp_path):
    unused = [*tmp_path.rglob("data_level0.bin"), *tmp_path.rglob("length.bin")]

    assert [any(path.read_bytes()) for path in unused] == [False, False]


def test_lost_vectors_are_noticed(from_tools, load, tmp_path):
    model = DeterministicFakeEmbedding(size=8)
    from_tools([{"name": f"tool_{n}"} for n in range(1100)], tmp_path, embedding_provider=model)
    (vectors,) = tmp_path.rglob("data_level0.bin")
    data = bytearray(vectors.read_bytes())
    stride = 4 + 8 * 4 + 8 * 4 + 8  # a row is its links, its vector and its label
    data[5 * stride + 36 : 5 * stride + 68] = bytes(32)
    vectors.write_bytes(data)
    next(tmp_path.rglob("copy.zip")).unlink()

    with pytest.raises(StorageError, match="lost vectors"):
        load(tmp_path, embedding_provider=model)


async def test_a_write_that_fails_silently_is_not_published(index, config, tmp_path, monkeypatch):
    write = chroma.write_tools

    def lossy(*arguments, **options):
        collection = write(*arguments, **options)
        collection.delete(ids=["0"])
        return collection

    monkeypatch.setattr(chroma, "write_tools", lossy)
    before, config.servers["taxi"] = FolderStore(tmp_path).head(), []

    with pytest.raises(StorageError, match="is as it was"):
        await index.update()

    assert tuple(path.name for path in tmp_path.glob("octopus-*")) == before.segments


def test_a_damaged_successor_is_not_read_on_every_turn(index, tmp_path, monkeypatch):
    pointer = {"version": 2, "generation": "octopus-2-0123456789ab"}
    Path(tmp_path, "octopus.json").write_text(json.dumps(pointer))
    copies, copy = [], folder_store.read_copy
    monkeypatch.setattr(folder_store, "read_copy", lambda path: copies.append(path) or copy(path))

    assert ids(index) == ids(index) == ALL
    assert len(copies) == 1


def test_long_work_is_logged_where_there_is_no_terminal(from_tools, monkeypatch, caplog):
    monkeypatch.setattr(progress, "_LOG_EVERY_SECONDS", -1)
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    caplog.set_level(logging.INFO, "langchain_octopus")

    from_tools([{"name": f"tool_{n}"} for n in range(130)])

    assert "Embedding 130 tools: 50%" in caplog.text
    assert "Writing the index" in caplog.text


def test_a_terminal_gets_a_bar_and_the_host_keeps_its_stdout(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")

    for step in progress.track("ab", "Embedding"):
        print(step)

    out, err = capsys.readouterr()
    assert out == "a\nb\n"
    assert "Embedding" in err


async def test_a_replaced_snapshot_does_not_wait_for_the_collector(index, config):
    replaced = weakref.ref(index.snapshot())
    config.servers["mail"] = ["forward"]

    gc.disable()
    try:
        await index.update()
        assert replaced() is None
    finally:
        gc.enable()
