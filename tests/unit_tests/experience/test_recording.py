import threading

import pytest
from langchain_core.tools import ToolException, tool
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

from langchain_octopus import Experience, Scope
from langchain_octopus.errors import ConfigurationError, StorageError
from langchain_octopus.experience.record import FOUND, RAN, REPORTED
from tests.support.chat import call
from tests.support.studio import studio_tools
from tests.unit_tests.experience.conftest import CLAY, DOOR, PARAPHRASE, SLANG, TAXI, weights


@tool
def fire_kiln(how: str) -> str:
    """Fire the kiln."""
    if how == "ask":
        interrupt("Really?")
    raise ToolException("It is cold") if how == "report" else RuntimeError("It broke")


fire_kiln.handle_tool_error = True


class FaultyStore(InMemoryStore):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def batch(self, operations):
        self.fault()
        return super().batch(operations)


async def test_tools_that_ran_are_recorded_and_linked(start, experience, store):
    chat = start(experience=experience)
    await chat.say("Unlock the door and book a taxi", call("unlock_door"), call("book_taxi"))
    experience.flush()
    assert weights(store) == [(DOOR, RAN), (TAXI, RAN)]
    assert (list(experience.linked(DOOR)), list(experience.linked(TAXI))) == ([TAXI], [DOOR])


@pytest.mark.parametrize(("how", "expected"), [("report", [-RAN]), ("raise", [-RAN]), ("ask", [])])
async def test_an_error_is_a_failure_and_an_interrupt_is_not(start, index_of, store, how, expected):
    index = index_of([fire_kiln])
    with Experience(index, store) as experience:
        turn = start(index, experience=experience).say("Fire the kiln", call("fire_kiln", how=how))
        if how == "raise":
            with pytest.raises(RuntimeError, match="It broke"):
                await turn
        else:
            await turn
    assert [weight for _, weight in weights(store)] == expected


async def test_a_refused_call_and_small_talk_teach_nothing(start, experience):
    chat = start(experience=experience, scope=Scope(sources=["taxi"]))
    await chat.say("Order clay", call("order_clay"), call("invented"))
    experience.record("Thanks!", [TAXI])
    assert experience.stats().records == 0


async def test_a_turn_records_for_the_tenant_of_its_scope(start, experience):
    await start(experience=experience, scope=Scope(tenant="a")).say(SLANG, call("order_clay"))
    assert [experience.stats(tenant=name).records for name in ("a", "b", None)] == [1, 0, 0]


async def test_a_found_tool_weighs_more_and_the_host_most(start, experience, store):
    search = call("find_tools", query="order clay")
    await start(experience=experience).say(SLANG, search, call("order_clay"))
    experience.flush()
    assert weights(store) == [(CLAY, FOUND)]

    experience.record(SLANG, [CLAY], success=False)
    await start(experience=experience).say(SLANG, search, call("order_clay"))
    experience.flush()
    assert weights(store) == [(CLAY, -REPORTED)]


async def test_what_needed_find_tools_is_bound_at_once_after_a_restart(start, index_of, tmp_path):
    index = index_of(studio_tools(), index_path=tmp_path)
    assert "order_clay" not in await start(index).say(PARAPHRASE)
    with Experience(index) as experience:
        chat = start(index, experience=experience)
        first = await chat.say(SLANG, call("find_tools", query="order clay"), call("order_clay"))
    assert "order_clay" not in first
    assert chat.results[-1].text == "order_clay done"

    index = index_of(studio_tools(), index_path=tmp_path)
    with Experience(index) as experience:
        assert "order_clay" in await start(index, experience=experience, thread="2").say(PARAPHRASE)


async def test_a_failing_store_fails_no_turn_and_is_not_quoted(start, index, caplog):
    def fail():
        raise ConnectionError("postgresql://me:hunter2@db")

    with Experience(index, FaultyStore(fail)) as experience:
        chat = start(experience=experience)
        assert "book_taxi" in await chat.say("Book a taxi", call("book_taxi"))
        experience.record("Book a taxi", [TAXI])
        with pytest.raises(StorageError, match="ConnectionError"):
            experience.stats()
    assert chat.results[0].text == "book_taxi done"
    assert caplog.text.count("ConnectionError") == 1
    assert "hunter2" not in caplog.text


async def test_a_blocked_store_holds_up_no_turn_and_loses_nothing(start, index, monkeypatch):
    monkeypatch.setattr("langchain_octopus.experience.tenant_cache._FIRST_LOAD_SECONDS", 0.01)
    released, outcomes = threading.Event(), []
    store = FaultyStore(lambda: outcomes.append(released.wait(60)))
    with Experience(index, store) as experience:
        chat = start(experience=experience)
        await chat.say("Book a taxi", call("book_taxi"))
        await chat.say("Order clay", call("order_clay"))
        answered = list(outcomes)
        released.set()
    assert not answered
    assert weights(store) == [(CLAY, RAN), (TAXI, RAN)]


def test_a_name_stands_for_an_id_and_an_unknown_tool_is_logged(experience, caplog):
    experience.record(SLANG, ["order_clay", "gone"])
    assert experience.stats().tools == {CLAY: 1}
    assert "'gone'" in caplog.text


@pytest.mark.parametrize(
    "mistake",
    [
        lambda e: e.record(SLANG, CLAY),
        lambda e: e.record(SLANG, [CLAY], tenant=7),
        lambda e: e.forget(),
        lambda e: e.forget(older_than=30),
        lambda e: e.linked("gone"),
        lambda e: Experience(e.index, "experience.sqlite"),
        lambda e: Experience(e.index, half_life=30),
    ],
)
def test_mistakes_are_refused(experience, mistake):
    with pytest.raises(ConfigurationError):
        mistake(experience)
