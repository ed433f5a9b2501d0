"""Workers that share one store."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from langgraph.store.memory import InMemoryStore
from langgraph.store.postgres import PostgresStore

from langchain_octopus import Experience, OctopusIndex
from tests.support.processes import worker_processes
from tests.support.studio import studio_tools
from tests.unit_tests.experience.conftest import CLAY, DOOR, PARAPHRASE, SLANG, TAXI, select

REQUESTS = ("Fetch the blue one", "It is raining frogs")


@contextmanager
def opened(index, place):
    """`place` is a store, a Postgres URL, or `None` for SQLite beside the index."""
    if isinstance(place, str):
        with PostgresStore.from_conn_string(place) as store:
            store.setup()
            with opened(index, store) as experience:
                yield experience
    else:
        with Experience(index, place, keep_text=True) as experience:
            yield experience


@pytest.fixture(scope="module")
def index(embeddings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    return OctopusIndex.from_tools(studio_tools(), folder, embedding_provider=embeddings)


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def place(request, index):
    place = InMemoryStore() if request.param == "memory" else None
    if request.param == "postgres":
        place = request.getfixturevalue("postgres_url")
    with opened(index, place) as experience:
        experience.forget(older_than=timedelta(0))
    return place


def test_each_sees_what_the_other_records_and_forgets(index, place):
    with opened(index, place) as one, opened(index, place) as other:
        assert CLAY not in select(other, PARAPHRASE).tools
        one.record(SLANG, [CLAY])
        one.record("Open\x00 up and call a cab \ud83d", [DOOR, TAXI], tenant="a.b%")
        assert CLAY in select(other, PARAPHRASE).tools
        assert (other.stats().records, other.stats().tenants) == (3, 2)
        assert one.forget(tenant=None) == 1
        assert CLAY not in select(other, PARAPHRASE).tools
        assert list(other.linked(DOOR, tenant="a.b%")) == [TAXI]


def test_a_worker_that_missed_several_merges_keeps_no_stale_record(index, place):
    with opened(index, place) as one, opened(index, place) as other:
        one.record(SLANG, [CLAY])
        assert other.stats().records == 1
        for success in (True, True, False):
            one.record(SLANG, [CLAY], success=success)
        assert (other.stats().records, other.stats().failures) == (1, 1)


def work(folder, place, number, barrier):
    index = OctopusIndex.load(folder)
    with opened(index, place) as experience:
        experience.stats()
        barrier.wait(120)
        for capability in index.capabilities:
            experience.record(REQUESTS[number], [capability.capability_id])
        barrier.wait(120)
        assert experience.stats().records == len(REQUESTS) * len(index.capabilities)


@pytest.mark.parametrize("place", ["sqlite", "postgres"], indirect=True)
def test_concurrent_processes_lose_no_record(index, place):
    context = worker_processes()
    barrier = context.Barrier(len(REQUESTS))
    workers = [
        context.Process(target=work, args=(index.folder, place, number, barrier))
        for number in range(len(REQUESTS))
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * len(REQUESTS)
    with opened(index, place) as experience:
        assert experience.stats().tools == dict.fromkeys(index.snapshot().by_id, len(REQUESTS))
