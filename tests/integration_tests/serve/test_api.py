import threading
from contextlib import ExitStack

import httpx
import pytest
from fastapi import FastAPI

from langchain_octopus import InMemorySessionStore, Octopus, OctopusIndex, RedisSessionStore
from langchain_octopus.errors import StorageError
from langchain_octopus.serve import create_app
from langchain_octopus.serve.api import MAX_BODY
from tests.servers import wait_until
from tests.support.redis import PASSWORD, redis_server
from tests.support.studio import studio_tools

TAXI, KILN = "Book a taxi to the station", "Reserve the kiln for Friday"


@pytest.fixture
def connect(start, index):
    with ExitStack() as stack:

        def connect(octopus=None, *, ready=True, **options):
            url = start(create_app(octopus or Octopus(index), **options))
            client = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
            wait_until(lambda: not ready or client.get("/ready").is_success)
            return client

        yield connect


def ask(client, query=TAXI, **fields):
    return client.post("/v1/capabilities", json={"query": query, **fields})


def test_a_conversation_answers_as_octopus_does(connect, index):
    client, local = connect(), Octopus(index)
    options = {"assistant": "Which day?", "called": ["book_taxi"]}

    for query, fields in (TAXI, {}), (KILN, options):
        answer = ask(client, query, session_id="a/1", **fields).json()
        assert answer == vars(local.retrieve_result(query, "a/1", **fields))
    assert {"taxi/book_taxi", "kiln/reserve_kiln"} <= set(answer["tool_ids"])
    assert client.get("/v1/sessions/a%2F1").json() == local.get_session("a/1")


def test_reset_and_delete(connect, index):
    client = connect(octopus := Octopus(index))
    ask(client, session_id="a")
    ask(client, session_id="b")

    assert client.post("/v1/sessions/a/reset").json()["active_tool_ids"] == []
    assert client.get("/v1/sessions/b").json()["turn"] == 1
    assert client.delete("/v1/sessions/b").status_code == 204
    assert octopus.session_store.get("b") is None


def test_a_request_without_a_session_shares_and_displaces_none(connect, index):
    client = connect(Octopus(index, session_store=InMemorySessionStore(max_sessions=1)))
    ask(client, session_id="default")
    ask(client)
    alone = ask(client, KILN).json()

    assert (alone["session_id"], alone["turn"]) == (None, 1)
    assert "taxi/book_taxi" not in alone["tool_ids"]
    assert client.get("/v1/sessions/default").json()["turn"] == 1


def test_allowed_urls_limit_the_tools(connect):
    client = connect()
    limited = ask(client, f"{TAXI}. {KILN}", allowed_mcp_urls=["https://kiln.example/mcp"])

    assert {tool["source_id"] for tool in limited.json()["tools"]} == {"kiln"}
    assert ask(client, allowed_mcp_urls=[]).json()["tools"] == []


def test_bad_input_gets_its_cause_and_no_echo(connect):
    client, url = connect(), "https://kiln.example/mcp?key=hunter2"
    surrogate = b'{"query": "a", "session_id": "\\ud800"}'

    def post(content):
        headers = {"content-type": "application/json"}
        return client.post("/v1/capabilities", content=content, headers=headers)

    for response, cause in [
        (ask(client, allowed_mcp_url=[url]), "Unknown field 'allowed_mcp_url'"),
        (ask(client, allowed_mcp_urls=url), "'allowed_mcp_urls': Input should be a valid list"),
        (ask(client, allowed_mcp_urls=["http://[hunter2"]), "malformed URL"),
        (ask(client, allowed_mcp_urls=[f"http://h/{n}" for n in range(45_000)]), "at most 10000"),
        (ask(client, None), "'query'"),
        (ask(client, session_id=""), "blank"),
        (client.get("/v1/sessions/" + "a" * 600), "over 512"),
        (client.post("/v1/capabilities?limit=hunter2", json={"query": TAXI}), "query string"),
        (post(b'{"query": "hunter2'), "JSON object"),
        (post(b'["hunter2"]'), "JSON object"),
        (post(surrogate), "'session_id'"),
    ]:
        assert response.status_code == 422
        assert cause in response.json()["detail"]
        assert "hunter2" not in response.text
    assert post(b"[" * 100_000).is_client_error
    assert post(b'{"query": "a taxi \\ud800"}').status_code < 500


def test_deep_json_is_refused(connect):
    client, headers = connect(), {"content-type": "application/json"}

    for depth in 200, 900, 100_000:
        body = b'{"query": "a", "called": ' + b"[" * depth + b"]" * depth + b"}"
        response = client.post("/v1/capabilities", content=body, headers=headers)
        assert (response.status_code, "128 levels" in response.text) == (400, True)
    assert ask(client, '"[{' * 1000).is_success


def test_bodies_are_bounded_even_when_chunked(connect):
    client, body = connect(), b" " * (MAX_BODY + 1)

    for content in body, iter([body[:100], body[100:]]):
        assert client.post("/v1/capabilities", content=content).status_code == 413


def test_a_token_guards_all_but_the_probes_and_docs(connect):
    client = connect(token="glaze\n")

    for header in b"", b"Bearer", b"Bearer glaz", b"Basic glaze", b"Bearer gl\xe4ze":
        assert client.get("/v1/sessions/a", headers={"authorization": header}).status_code == 401
    assert all(client.get(path).is_success for path in ("/health", "/docs", "/openapi.json"))
    client.headers.update({"authorization": "Bearer glaze", "host": "tools.example"})
    assert ask(client).is_success


def test_without_a_token_only_local_requests_are_answered(connect):
    client = connect()

    def status(**headers):
        return client.post("/v1/sessions/a/reset", headers=headers).status_code

    assert {status(host=host) for host in ("localhost:1", "[::1]:1", "127.0.0.1")} == {200}
    assert {status(host=host) for host in ("a.example", "127.0.0.1.example", "[")} == {403}
    assert {status(origin=origin) for origin in ("https://a.example", "null")} == {403}


def test_it_becomes_ready_when_the_index_appears(connect, embeddings, tmp_path):
    client = connect(Octopus(index_path=tmp_path, embedding_provider=embeddings), ready=False)

    assert client.get("/health").is_success
    assert ask(client).status_code == client.get("/ready").status_code == 503
    wait_until(lambda: "IndexNotFoundError" in client.get("/ready").text)
    assert str(tmp_path) not in client.get("/ready").text

    OctopusIndex.from_tools(studio_tools()[8:11], tmp_path, embedding_provider=embeddings)
    wait_until(lambda: client.get("/ready").is_success)
    assert "taxi/book_taxi" in ask(client).json()["tool_ids"]


def test_a_mounted_app_loads_too(start, index):
    outer = FastAPI()
    outer.mount("/tools", create_app(Octopus(index), token="glaze"))

    with httpx.Client(base_url=start(outer) + "/tools", trust_env=False) as client:
        wait_until(lambda: client.get("/ready").is_success)
        assert ask(client).status_code == 401


def test_a_failing_store_is_logged_and_not_quoted(connect, index, caplog):
    class Down(InMemorySessionStore):
        def get(self, session_id):
            raise StorageError("db.internal is down")

    response = ask(connect(Octopus(index, session_store=Down()), ready=False), session_id="a")

    assert response.status_code == 503
    assert "db.internal" not in response.text
    assert "db.internal" in caplog.text


def test_it_is_not_ready_while_redis_is_down(connect, index, tmp_path, caplog):
    with redis_server(tmp_path) as url:
        store = RedisSessionStore(url)
        client = connect(Octopus(index, session_store=store))
    response = client.get("/ready")
    store.close()

    assert (response.status_code, client.get("/health").status_code) == (503, 200)
    assert "session store" in response.text
    assert "Redis failed" in caplog.text
    assert PASSWORD not in response.text + caplog.text


def test_readiness_follows_a_hosts_own_store(connect, index, caplog, monkeypatch):
    class Own:
        def get(self, session_id):
            reads.append(session_id)
            answering.wait()
            if broken:
                raise OSError("cannot reach db://ann:hunter2@db")

        update = delete = get

    reads, broken, answering = [], False, threading.Event()
    answering.set()
    client = connect(Octopus(index, session_store=Own()))

    broken = True
    assert "OSError" in client.get("/ready").text
    assert "hunter2" not in caplog.text

    broken, reads[:] = False, []
    answering.clear()
    with monkeypatch.context() as patch:
        patch.setattr("langchain_octopus.serve.store_probe._WAIT_SECONDS", 0.05)
        assert [client.get("/ready").status_code for _ in range(3)] == [503] * 3
    assert len(reads) == 1
    answering.set()
    assert client.get("/ready").is_success


def test_openapi_describes_the_answers(index):
    spec = create_app(Octopus(index), token="glaze").openapi()
    turn = spec["paths"]["/v1/capabilities"]["post"]

    assert "TurnResponse" in str(turn["responses"]["200"])
    assert "Problem" in str(turn["responses"]["422"])
    assert turn["security"]
    assert "input_schema" in spec["components"]["schemas"]["Capability"]["properties"]
