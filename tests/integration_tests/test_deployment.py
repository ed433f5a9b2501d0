import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from chromadb.api.models.Collection import Collection
from langgraph.checkpoint.postgres import PostgresSaver

from langchain_octopus import OctopusIndex, OctopusToolSelector
from langchain_octopus.errors import ConcurrentUpdateError, StorageError
from langchain_octopus.index.storage import client_store
from langchain_octopus.index.storage.client_store import ClientStore
from tests.benchmarks import faults
from tests.benchmarks.faults import Depot, editions
from tests.support import databases
from tests.support.chat import ScriptedModel, call
from tests.support.graphs import build_graph
from tests.support.studio import studio_tools

chroma_server, postgres_url = databases.chroma_server, databases.postgres_url


@pytest.fixture
def client(chroma_server):
    client = databases.chroma_client(chroma_server.port)
    for collection in client.list_collections():
        client.delete_collection(collection.name)
    return client


@pytest.fixture
def served(chroma_server, client):
    return lambda *sources, name=None: faults.open_index(name, *sources, port=chroma_server.port)


@pytest.fixture
async def generation():
    index = faults.open_index(None, Depot("main", 0, 3))
    await index.create()
    return index.snapshot().generation


async def test_readers_follow_a_server_and_only_our_old_collections_go(served, client):
    client.create_collection("octopus-notes", embedding_function=None)
    await served(Depot("other", 7, 3), name="other").create()
    await served(Depot("main", 0, 3)).create()
    client.create_collection("octopus-2-draft-ofadeadwriter", embedding_function=None)
    reader = served()
    assert editions(reader, 3) == {"main": 0}

    await served(Depot("main", 1, 3)).update()
    await served(Depot("main", 1, 3)).update()

    assert editions(reader, 3) == {"main": 1}
    assert editions(served(name="other"), 3) == {"other": 7}
    names = sorted(collection.name for collection in client.list_collections())
    assert names[:-1] == ["octopus-2", "octopus-notes"]


def test_of_writers_that_rename_at_once_exactly_one_wins(client, generation, monkeypatch):
    store, together, modify = ClientStore(client, "octopus", "here"), Barrier(4), Collection.modify

    def rename(collection, name):
        together.wait(60)
        modify(collection, name=name)

    monkeypatch.setattr(Collection, "modify", rename)
    for _ in range(3):
        base = store.head()
        with ThreadPoolExecutor(4) as pool:
            tries = [pool.submit(store.publish, generation, replacing=base) for _ in range(4)]

        assert [each.result() for each in tries if not each.exception()] == [store.head()]
        assert sum(isinstance(each.exception(), ConcurrentUpdateError) for each in tries) == 3
        assert len(client.list_collections()) == 1


def test_a_slow_writer_cannot_win_a_name_that_is_free_again(client, generation, monkeypatch):
    store, write = ClientStore(client, "octopus", "here"), client_store.write_collection

    def overtaken(*arguments, **options):
        monkeypatch.undo()
        store.publish(generation, replacing=store.publish(generation, replacing=None))
        return write(*arguments, **options)

    monkeypatch.setattr(client_store, "write_collection", overtaken)
    with pytest.raises(ConcurrentUpdateError, match="again"):
        store.publish(generation, replacing=None)

    assert [collection.name for collection in client.list_collections()] == ["octopus-2"]


def test_processes_racing_on_a_server_lose_nothing(chroma_server, client):
    faults.race(None, port=chroma_server.port, writers=3, readers=1, rounds=2, size=5)

    assert len(client.list_collections()) == 1


async def test_selection_outlasts_a_server_that_is_down(served, chroma_server, caplog):
    writer, reader = served(Depot("main", 0, 1100)), served()
    await writer.create()
    reader.snapshot()

    chroma_server.stop()
    try:
        for _ in range(2):
            assert len(reader.as_retriever(k=2).invoke("count the shelf")) == 2
        with pytest.raises(StorageError, match="Chroma server"):
            await writer.update()
    finally:
        chroma_server.start()

    assert caplog.text.count("Serving the tools already loaded") == 1
    stored, written = (index.snapshot().generation.vectors for index in (served(), writer))
    np.testing.assert_allclose(stored, written, atol=1e-6)
    await served(Depot("main", 1, 3)).update()
    assert editions(reader, 3) == {"main": 1}


async def test_selection_outlasts_a_server_that_hangs(served, chroma_server, caplog, monkeypatch):
    index = served(Depot("main", 0, 3))
    await index.create()
    monkeypatch.setattr(client_store, "_POLL_SECONDS", 0.05)

    chroma_server.process.send_signal(signal.SIGSTOP)
    try:
        for _ in range(2):
            assert len(index.as_retriever(k=2).invoke("count the shelf")) == 2
    finally:
        chroma_server.process.send_signal(signal.SIGCONT)

    assert "does not answer" in caplog.text


async def test_what_a_server_keeps_of_a_generation_does_not_grow_with_it(served, chroma_server):
    async def left_by(size):
        before = set(chroma_server.folder.iterdir())
        await served(Depot("main", 0, size)).create()
        return sum(map(faults.disk_use, set(chroma_server.folder.iterdir()) - before))

    assert await left_by(1100) <= await left_by(3)


async def test_create_replaces_a_damaged_collection(served, client):
    await served(Depot("main", 0, 3)).create()
    client.list_collections()[0].update(ids=["1"], metadatas=[{"json": "{"}])

    with pytest.raises(StorageError, match=r"create\(\)"):
        served().snapshot()
    await served(Depot("main", 0, 3)).create()

    assert editions(served(), 3) == {"main": 0}


worker = {}


def start_worker(folder, port, url):
    client = databases.chroma_client(port) if port else None
    index = OctopusIndex.load(folder, client=client, executor=lambda tool, _: f"{tool.name} ran")
    worker.update(selector=OctopusToolSelector(index), url=url, thread=str(folder))


def serve_turn(text, *replies):
    model = ScriptedModel(script=list(replies))
    with PostgresSaver.from_conn_string(worker["url"]) as saver:
        saver.setup()
        config = {"configurable": {"thread_id": worker["thread"]}}
        state = build_graph(model, worker["selector"], saver).invoke({"messages": [text]}, config)
    results = [message.text for message in state["messages"] if message.type == "tool"]
    return model.offered[0], state["octopus"]["turn"], results


@pytest.mark.parametrize("on_server", [False, True], ids=["folder", "server"])
def test_two_workers_serve_one_thread_while_a_third_process_updates(
    on_server, client, chroma_server, postgres_url, embeddings, tmp_path
):
    options = {"embedding_provider": embeddings, "client": client if on_server else None}
    tools = studio_tools()
    OctopusIndex.from_tools(tools, tmp_path, **options)
    setup = (
        faults.processes(),
        start_worker,
        (tmp_path, on_server and chroma_server.port, postgres_url),
    )

    with ProcessPoolExecutor(1, *setup) as first, ProcessPoolExecutor(1, *setup) as second:
        second.submit(int)  # starts it meanwhile
        first.submit(serve_turn, "Reserve the kiln for Friday", call("reserve_kiln")).result()
        offered, turn, results = second.submit(serve_turn, "Book a taxi to the station").result()
        assert {"reserve_kiln", "book_taxi"} <= set(offered)
        assert (turn, results) == (2, ["reserve_kiln ran"])

        tools = [tool for tool in tools if tool.name != "book_taxi"]
        feed = {"name": "feed_cat", "description": "Feed the studio's cat."}
        during = first.submit(serve_turn, "Thanks")
        OctopusIndex.from_tools([*tools, feed], tmp_path, **options)
        assert "reserve_kiln" in during.result()[0]

        for expected, pool in enumerate((second, first), 4):
            offered, turn, results = pool.submit(
                serve_turn, "Feed the cat", call("feed_cat")
            ).result()
            assert "book_taxi" not in offered
            assert "feed_cat" in offered
            assert (turn, results[-1]) == (expected, "feed_cat ran")
