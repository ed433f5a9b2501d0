import shutil
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import numpy as np
import pytest
from langgraph.checkpoint.postgres import PostgresSaver

from langchain_octopus import OctopusIndex, OctopusToolSelector
from langchain_octopus.errors import ConcurrentUpdateError, StorageError
from langchain_octopus.index.storage import client_store, connection, journal
from langchain_octopus.index.storage.client_store import ClientStore
from langchain_octopus.index.storage.embedded import EmbeddedChroma
from langchain_octopus.index.storage.journal import Journal
from tests.benchmarks import faults
from tests.benchmarks.faults import Depot, editions
from tests.fixtures import write_hinted
from tests.support import databases
from tests.support.chat import ScriptedModel, call
from tests.support.graphs import build_graph
from tests.support.processes import worker_processes
from tests.support.studio import studio_tools
from tests.unit_tests.index.test_stored_formats import check_opens_whole_and_upgrades

COLLECTIONS_PER_INDEX = 2  # the journal, and the tools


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
    client.create_collection("octopus-2-dead00000000", embedding_function=None)
    reader = served()
    assert editions(reader, 3) == {"main": 0}

    await served(Depot("main", 1, 3)).update()
    await served(Depot("main", 1, 3)).update()

    assert editions(reader, 3) == {"main": 1}
    assert editions(served(name="other"), 3) == {"other": 7}
    names = {collection.name for collection in client.list_collections()}
    assert "octopus-notes" in names
    assert len(names) == 1 + 2 * COLLECTIONS_PER_INDEX


def test_of_writers_that_publish_at_once_exactly_one_wins(client, generation, monkeypatch):
    store, together, claim = ClientStore(client, "octopus", "here"), Barrier(4), Journal.claim

    def claim_together(*arguments):
        together.wait(60)
        return claim(*arguments)

    monkeypatch.setattr(Journal, "claim", claim_together)
    for _ in range(3):
        base = store.head()
        with ThreadPoolExecutor(4) as pool:
            tries = [pool.submit(store.publish, generation, replacing=base) for _ in range(4)]

        assert [each.result() for each in tries if not each.exception()] == [store.head()]
        assert sum(isinstance(each.exception(), ConcurrentUpdateError) for each in tries) == 3
        assert len(client.list_collections()) == COLLECTIONS_PER_INDEX


@pytest.mark.parametrize("overtaken_by", [1, 6])
def test_a_slow_writer_cannot_win_a_number_that_was_used(
    client, generation, monkeypatch, overtaken_by
):
    store, claim = ClientStore(client, "octopus", "here"), Journal.claim

    def overtaken(*arguments):
        monkeypatch.undo()
        for _ in range(overtaken_by):
            store.publish(generation, replacing=store.head())
        return claim(*arguments)

    monkeypatch.setattr(Journal, "claim", overtaken)
    with pytest.raises(ConcurrentUpdateError, match="again"):
        store.publish(generation, replacing=None)

    published = ClientStore(client, "octopus", "here").read(verify=True)
    assert (published.head.number, published.sound) == (overtaken_by, True)
    assert len(client.list_collections()) == COLLECTIONS_PER_INDEX


def test_processes_racing_on_a_server_lose_nothing(chroma_server, client):
    faults.race(None, port=chroma_server.port, writers=3, readers=1, rounds=2, size=5)

    assert len(client.list_collections()) == COLLECTIONS_PER_INDEX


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


async def test_a_server_that_hangs_times_out(served, client, chroma_server, caplog, monkeypatch):
    options = {"client": client, "embedding_provider": faults.MODEL}
    await served(Depot("main", 0, 3)).create()
    monkeypatch.setattr(connection, "TIMEOUT_SECONDS", 1.5)
    index = OctopusIndex.load(sources=[Depot("main", 1, 3)], **options)
    monkeypatch.setattr(client_store, "_POLL_SECONDS", 0.05)

    chroma_server.process.send_signal(signal.SIGSTOP)
    try:
        for _ in range(2):
            assert len(index.as_retriever(k=2).invoke("count the shelf")) == 2
        with pytest.raises(StorageError, match="did not answer"):
            OctopusIndex.load(**options)
        with pytest.raises(StorageError, match="did not answer"):
            await index.update()
    finally:
        chroma_server.process.send_signal(signal.SIGCONT)

    assert "does not answer" in caplog.text
    assert client._server._session.timeout.read is None


async def test_updates_leave_nothing_behind_on_a_server(served, client, chroma_server):
    depot = Depot("main", 0, 3)
    index = served(depot)
    await index.create()

    async def after_updates():
        for _ in range(5):
            depot.edition += 1
            await index.update()
        directories = {path for path in chroma_server.folder.iterdir() if path.is_dir()}
        return directories, sum(collection.count() for collection in client.list_collections())

    assert await after_updates() == await after_updates()
    assert editions(served(), 3) == {"main": 10}


async def test_a_large_change_replaces_the_collection_of_tools(served, client, monkeypatch):
    monkeypatch.setattr(client_store, "_DELTA_ALLOWANCE", 2)
    monkeypatch.setattr(journal, "_ROW_CHARACTERS", 500)
    await served(Depot("main", 0, 3)).create()
    reader = served()
    reader.snapshot()

    await served(Depot("main", 1, 5)).update()

    assert editions(reader, 5) == {"main": 1}
    assert tools_collection(client).count() == 5


def tools_collection(client):
    (tools,) = [each for each in client.list_collections() if each.name.count("-") == 2]
    return tools


async def test_a_server_that_has_lost_rows_is_read_from_the_rest_or_salvaged(
    served, client, caplog
):
    options = {"client": client, "embedding_provider": faults.MODEL}
    await OctopusIndex([Depot("main", 0, 3)], pin=True, **options).create()
    (rows,) = [each for each in client.list_collections() if each.name.count("-") == 1]

    rows.delete([row for row in rows.get()["ids"] if row.endswith(" vectors")])
    assert editions(served(), 3) == {"main": 0}
    assert "nothing is lost" in caplog.text

    tools_collection(client).update(ids=["1"], metadatas=[{"json": "{"}])
    with pytest.raises(StorageError, match=r"damaged.*create\(\)"):
        served().snapshot()
    report = await served(Depot("main", 1, 3)).create()
    assert len(report.quarantined) == 3


async def test_a_version_1_index_on_a_server_opens_whole_and_is_upgraded(client, tmp_path):
    shutil.unpack_archive(write_hinted.ARCHIVE, tmp_path)
    with closing(EmbeddedChroma(*tmp_path.glob("octopus-*"))) as chroma:
        (stored,) = chroma.list_collections()
        rows = stored.get(include=["metadatas", "embeddings"])
        sent = client.create_collection(
            "octopus-7", metadata=stored.metadata, embedding_function=None
        )
        sent.add(rows["ids"], rows["embeddings"], rows["metadatas"])

    await check_opens_whole_and_upgrades(None, client=client)

    assert "octopus-7" not in [collection.name for collection in client.list_collections()]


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
        worker_processes(),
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
