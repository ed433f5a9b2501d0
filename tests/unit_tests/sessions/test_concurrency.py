import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from langchain_core.messages import HumanMessage

from langchain_octopus import OctopusIndex, OctopusToolSelector, SelectionPolicy
from langchain_octopus.sessions import Octopus
from tests.support.studio import studio_tools

REQUESTS = [tool.description for tool in studio_tools()]


class Sessions:
    def __init__(self, index):
        self.octopus = Octopus(index)

    def talk(self, texts):
        return [self.octopus.retrieve_result(text, str(texts)).tool_ids for text in texts]

    async def atalk(self, texts):
        return [(await self.octopus.aretrieve_result(text, str(texts))).tool_ids for text in texts]


class Node:
    def __init__(self, index):
        self.selector = OctopusToolSelector(index)

    def talk(self, texts):
        state = {"messages": []}
        for text in texts:
            state["messages"].append(HumanMessage(text))
            state |= self.selector.invoke(state)
        return state["octopus"]["held"], state["octopus"]["needs"]

    async def atalk(self, texts):
        state = {"messages": []}
        for text in texts:
            state["messages"].append(HumanMessage(text))
            state |= await self.selector.ainvoke(state)
        return state["octopus"]["held"], state["octopus"]["needs"]


@pytest.mark.parametrize("host", [Sessions, Node])
@pytest.mark.parametrize(("count", "cached"), [(1000, True), (30, False)])
async def test_concurrent_conversations_select_as_one_by_one(
    host, count, cached, index, uncached_embeddings
):
    if not cached:
        index = OctopusIndex.from_tools(studio_tools(), embedding_provider=uncached_embeddings)
    conversations = list(product(REQUESTS, repeat=2))[:count]
    expected = list(map(host(index).talk, conversations))
    assert len(expected) == count
    assert len(set(map(str, expected))) > count / 2
    with ThreadPoolExecutor(32) as threads:
        assert list(threads.map(host(index).talk, conversations)) == expected
    assert await asyncio.gather(*map(host(index).atalk, conversations)) == expected


async def test_concurrent_turns_lose_no_update(octopus):
    results = await asyncio.gather(
        *(octopus.aretrieve_result(text) for text in REQUESTS[:20]),
        *(asyncio.to_thread(octopus.retrieve_result, text) for text in REQUESTS[:20]),
    )
    assert sorted(result.turn for result in results) == list(range(1, 41))
    assert octopus.get_session()["turn"] == 40


@pytest.fixture
def stalling(index):
    """An Octopus whose turns about taxis set `entered`, and then wait for `released`."""
    entered, released = threading.Event(), threading.Event()

    def analyzer(text):
        if "taxi" in text:
            entered.set()
            assert released.wait(30)
        return [text]

    yield Octopus(index, policy=SelectionPolicy(analyzer=analyzer)), entered, released
    released.set()


async def test_a_busy_conversation_holds_up_neither_the_loop_nor_others(stalling):
    octopus, entered, released = stalling
    busy = [asyncio.create_task(octopus.aretrieve_result("Book a taxi")) for _ in range(40)]
    assert await asyncio.to_thread(entered.wait, 30)
    assert (await octopus.aretrieve_result("Send an email", "other")).turn == 1
    assert not any(task.done() for task in busy)
    released.set()
    assert [result.turn for result in await asyncio.gather(*busy)] == list(range(1, 41))


async def test_a_cancelled_turn_is_not_stored(stalling):
    octopus, entered, released = stalling
    task = asyncio.create_task(octopus.aretrieve_result("Book a taxi"))
    assert await asyncio.to_thread(entered.wait, 30)
    task.cancel()
    await asyncio.wait([task])
    released.set()
    assert (await octopus.aretrieve_result("Send an email")).turn == 1
