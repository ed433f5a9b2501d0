import json
from pathlib import Path
from types import SimpleNamespace
from weakref import WeakValueDictionary

import pytest

from langchain_octopus import OctopusIndex, Scope, SelectionPolicy
from langchain_octopus.errors import (
    ConfigurationError,
    FormatVersionError,
    IndexNotFoundError,
    StorageError,
)
from langchain_octopus.sessions import InMemorySessionStore, Octopus, in_process
from tests.support.studio import studio_tools

MAIL, TAXI, KILN = (f"https://{source}.example/mcp" for source in ("mail", "taxi", "kiln"))
STORED = (Path(__file__).parents[2] / "fixtures" / "session_v1.json").read_text()


def test_a_conversation_keeps_its_tools_and_shares_none(octopus):
    first = octopus.retrieve_result("Send an email", session_id="a")
    second = octopus.retrieve_result("Book a taxi", session_id="a")
    other = octopus.retrieve_result("Book a taxi")
    assert (first.turn, second.turn, other.turn, other.session_id) == (1, 2, 1, "default")
    assert {"mail/send_email", "taxi/book_taxi"} <= set(second.tool_ids)
    assert "mail/send_email" not in other.tool_ids
    assert [tool["capability_id"] for tool in second.tools] == second.tool_ids
    best = second.retrieved_tools[0]
    assert (best["name"], best["rank"]) == ("book_taxi", 1)
    assert 0 < best["score"] <= 1


def test_results_are_copies(octopus):
    octopus.retrieve("Book a taxi")[0]["input_schema"]["properties"].clear()
    assert "destination" in octopus.retrieve("Book a taxi")[0]["input_schema"]["properties"]


def test_process_is_json_and_the_store_holds_no_message(octopus):
    answer = json.loads(json.dumps(octopus.process("Book a taxi to Zanzibar", assistant="Aloha")))
    assert set(answer) == {"retrieved_tools", "active_tools", "tool_ids", "session", "timing"}
    assert answer["session"] == octopus.get_session()
    assert answer["session"]["active_state"]["taxi/book_taxi"] == 1
    stored = octopus.session_store.get("default")
    assert json.loads(stored).keys() == {*json.loads(STORED), "evidence", "suggested"}
    assert "Zanzibar" not in stored
    assert "Aloha" not in stored


async def test_a_stored_index_opens_with_or_without_initialize(tmp_path, embeddings):
    options = {"index_path": tmp_path / "index", "embedding_provider": embeddings}
    early = Octopus(**options)
    with pytest.raises(IndexNotFoundError):
        await early.initialize()
    OctopusIndex.from_tools(studio_tools()[:5], **options)
    assert len(await early.initialize()) == 5
    assert "mail/send_email" in (await Octopus(**options).aretrieve_result("Send mail")).tool_ids


def test_scope_hides_retained_tools_without_erasing_them(octopus):
    octopus.retrieve("Send an email")
    answer = octopus.process("Book a taxi", allowed_mcp_urls=[TAXI + "/"])
    assert "taxi/book_taxi" in answer["tool_ids"]
    assert "mail/" not in json.dumps([answer, octopus.get_session()])
    assert octopus.retrieve("Book a taxi", allowed_mcp_urls=[]) == []
    assert "mail/send_email" in octopus.retrieve_result("Thanks").tool_ids


@pytest.mark.parametrize(
    ("scope", "sources"),
    [
        (Scope(), {"mail", "taxi"}),
        (Scope(mcp_urls=[TAXI + "/", KILN]), {"taxi"}),
        (Scope(mcp_urls=[KILN]), set()),
        (Scope(sources=["mail", "kiln"]), {"mail"}),
    ],
)
def test_a_tool_must_pass_both_limits(octopus, scope, sources):
    request = "Send an email, book a taxi and reserve the kiln"
    tools = octopus.retrieve(request, allowed_mcp_urls=[MAIL, TAXI], scope=scope)
    assert {tool["source_id"] for tool in tools} == sources


def test_yes_takes_up_the_assistants_offer(octopus):
    result = octopus.retrieve_result("Yes", assistant="Shall I book a taxi?")
    assert "taxi/book_taxi" in result.tool_ids


@pytest.mark.parametrize("called", [[], ["send_email"], ["mail/send_email", "unknown"]])
def test_a_called_tool_stays(index, called):
    octopus = Octopus(index, policy=SelectionPolicy(ttl=1))
    octopus.retrieve("Send an email")
    for _ in range(3):
        result = octopus.retrieve_result("Reserve the kiln", called=called)
    assert ("mail/send_email" in result.tool_ids) == bool(called)


@pytest.mark.parametrize("forget", [Octopus.reset_session, Octopus.delete_session])
def test_forgetting(octopus, forget):
    empty = {"session_id": "a", "turn": 0, "active_state": {}, "active_tool_ids": []}
    forget(octopus, "a")
    assert octopus.get_session("a") == empty
    assert octopus.session_store.get("a") is None
    octopus.retrieve("Send an email", "a")
    octopus.retrieve("Send an email", "b")
    forget(octopus, "a")
    assert octopus.get_session("a") == empty
    assert octopus.get_session("b")["turn"] == 1


def test_a_failed_turn_changes_nothing(index, octopus):
    octopus.retrieve("Send an email")
    store, before = octopus.session_store, octopus.get_session()
    broken = Octopus(index, policy=SelectionPolicy(cut=lambda scores: 1 // 0), session_store=store)
    with pytest.raises(ZeroDivisionError):
        broken.retrieve("Book a taxi", called=["get_fare"])
    assert octopus.get_session() == before
    assert octopus.retrieve_result("Book a taxi").turn == 2


def test_a_stored_conversation_resumes(octopus):
    octopus.session_store.update("default", lambda _: STORED)
    assert octopus.get_session()["active_state"] == {"taxi/book_taxi": 2}
    result = octopus.retrieve_result("Thanks")
    assert (result.turn, result.tool_ids) == (3, ["mail/send_email", "taxi/book_taxi"])


@pytest.mark.parametrize(
    ("stored", "error"),
    [
        ('{"version": 2, "turn": {}}', FormatVersionError),
        (STORED[:40], StorageError),
        (json.dumps(json.loads(STORED) | {"needs": []}), StorageError),
    ],
)
def test_unreadable_state_is_refused_and_left_intact(octopus, stored, error):
    octopus.session_store.update("default", lambda _: stored)
    for use in (lambda: octopus.retrieve("Hi"), octopus.get_session, octopus.reset_session):
        with pytest.raises(error):
            use()
    assert octopus.session_store.get("default") == stored
    octopus.delete_session()
    assert octopus.get_session()["turn"] == 0


@pytest.mark.parametrize(
    "bad",
    [
        *({"session_id": value} for value in ("", " ", None, 7, "x" * 513)),
        {"query": None},
        {"assistant": ["Hello"]},
        {"called": "send_email"},
        {"allowed_mcp_urls": MAIL},
        {"allowed_mcp_urls": ""},
        {"scope": {"read_only": True}},
    ],
)
def test_a_bad_argument_is_named(octopus, bad):
    with pytest.raises(ConfigurationError, match=next(iter(bad))):
        octopus.retrieve(**{"query": "Send an email"} | bad)


def test_mistakes_are_not_ignored(index, octopus, embeddings):
    with pytest.raises(TypeError, match="allowed_mcp_urls"):
        octopus.retrieve("Send an email", allowed_urls=[])
    for mistake in (
        Octopus,
        lambda: Octopus("data/index"),
        lambda: Octopus(index, embedding_provider=embeddings),
        lambda: Octopus(index, session_store={}),
        lambda: InMemorySessionStore(ttl=0),
        lambda: InMemorySessionStore(max_sessions=0),
    ):
        with pytest.raises(ConfigurationError):
            mistake()


class Tracked(str):
    """A text that is in `alive` for as long as anything holds it."""

    def __new__(cls, text, alive):
        tracked = super().__new__(cls, text)
        alive[id(tracked)] = tracked
        return tracked


def test_the_default_store_is_bounded(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(in_process, "monotonic", lambda: clock.now)
    store = InMemorySessionStore(ttl=10, max_sessions=2)
    kept = WeakValueDictionary()
    for name in "abac":
        store.update(Tracked(name, kept), lambda _, name=name: Tracked(f"text of {name}", kept))
        store.get("b")  # looking at a conversation is not a turn
        clock.now += 1
    assert [name for name in "abc" if store.get(name)] == ["a", "c"]
    clock.now = 12.5
    assert [name for name in "abc" if store.get(name)] == ["c"]
    assert set(kept.values()) == {"c", "text of c"}
    store.delete("c")
    assert not kept
