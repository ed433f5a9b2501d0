import sys
import threading
import time
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

import pytest
import redis

from langchain_octopus import OctopusIndex
from langchain_octopus.errors import ConfigurationError, MissingExtraError, StorageError
from langchain_octopus.sessions import Octopus, RedisSessionStore
from tests.support.processes import worker_processes
from tests.support.redis import PASSWORD, redis_server
from tests.support.studio import studio_tools


@pytest.fixture
def url(tmp_path):
    with redis_server(tmp_path) as url:
        yield url


@pytest.fixture
def client(url):
    with redis.Redis.from_url(url, decode_responses=True) as client:
        yield client


@pytest.fixture
def store(url):
    with closing(RedisSessionStore(url)) as store:
        yield store


def work(url, index_path, start):
    octopus = Octopus(index_path=index_path, session_store=RedisSessionStore(url))
    octopus.retrieve("Book a taxi", "warm-up")
    start.wait(120)
    with ThreadPoolExecutor(4) as threads:
        return [result.turn for result in threads.map(octopus.retrieve_result, ["Send mail"] * 20)]


def test_processes_share_a_conversation_and_lose_no_turn(url, store, tmp_path, embeddings):
    path = tmp_path / "index"
    index = OctopusIndex.from_tools(studio_tools(), path, embedding_provider=embeddings)
    context = worker_processes()
    with context.Manager() as manager, ProcessPoolExecutor(2, context) as workers:
        first, second = workers.map(work, [url] * 2, [path] * 2, [manager.Barrier(2)] * 2)
    assert sorted(first + second) == list(range(1, 41))
    session = Octopus(index, session_store=store).get_session()
    assert (session["turn"], session["active_state"]["mail/send_email"]) == (40, 40)


def test_writers_go_in_order_of_arrival_and_others_do_not_wait(client):
    store, released = RedisSessionStore(client, lease=60), threading.Event()

    def append(letter):
        store.update("a", lambda text: released.wait(30) and (text or "") + letter)

    with ThreadPoolExecutor(6) as threads:
        for place, letter in enumerate("abcdef", 1):
            writer = threads.submit(append, letter)
            while client.llen("octopus:session:{a}:queue") < place and not writer.done():
                time.sleep(0.005)
        store.update("b", lambda _: "other")
        assert (store.get("a"), store.get("b")) == (None, "other")
        released.set()
    assert store.get("a") == "abcdef"


def test_a_stalled_writer_is_passed_and_overwrites_nothing(client, store):
    def stall(text):
        if text is None:
            store.update("a", lambda _: "quick")
        return f"{text}, slow"

    RedisSessionStore(client=client, lease=0.05).update("a", stall)
    assert store.get("a") == "quick, slow"


def test_a_failed_change_leaves_the_state_and_no_lock(client, store):
    store.update("a", lambda _: "before")
    with pytest.raises(ZeroDivisionError):
        store.update("a", lambda _: 1 / 0)
    assert store.get("a") == "before"
    assert client.keys() == ["octopus:session:{a}:state"]


def test_ids_are_only_text(client, store):
    names = ["a", "a}:queue", "a:state", "*", "%2A", "x\r\ny", "陶器", "\ud800"]
    for name in names:
        store.update(name, lambda _, name=name: ascii(name))
    assert [store.get(name) for name in names] == list(map(ascii, names))
    store.delete("*")
    assert store.get("*") is None
    assert client.dbsize() == len(names) - 1


def test_ttl_and_prefix(client):
    RedisSessionStore(client, ttl=600, prefix="idle:").update("a", lambda _: "1")
    RedisSessionStore(client, ttl=None, prefix="kept:").update("a", lambda _: "2")
    assert 0 < client.ttl("idle:{a}:state") <= 600
    assert client.ttl("kept:{a}:state") == -1


@pytest.mark.parametrize(
    ("suffix", "error"), [("-wrong", StorageError), ("/x", ConfigurationError)]
)
def test_the_password_is_in_no_error(url, store, suffix, error):
    wrong = url.replace(PASSWORD, PASSWORD + suffix)
    with pytest.raises(error) as caught:
        RedisSessionStore(wrong).update("a", str)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value)) + repr(store)


def test_an_async_client_is_refused(url):
    with pytest.raises(ConfigurationError, match="synchronous"):
        RedisSessionStore(redis.asyncio.Redis.from_url(url))


def test_the_missing_extra_is_named(url, monkeypatch):
    monkeypatch.setitem(sys.modules, "redis", None)
    with pytest.raises(MissingExtraError, match=r"langchain-octopus\[redis\]"):
        RedisSessionStore(url)
