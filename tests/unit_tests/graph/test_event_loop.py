"""What may be slow happens off the thread of the event loop."""

import threading

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from langchain_octopus import OctopusIndex, OctopusToolSelector
from langchain_octopus.index.storage.folder_store import FolderStore
from langchain_octopus.sources.python import PythonToolSource
from tests.support.chat import ScriptedModel, call
from tests.support.studio import studio_tools


@pytest.fixture
def sync():
    return False


def threads_of(monkeypatch, owner, name):
    threads, original = set(), getattr(owner, name)

    def watched(*arguments):
        threads.add(threading.current_thread())
        return original(*arguments)

    monkeypatch.setattr(owner, name, watched)
    return threads


async def test_embedding(start, watched):
    await start().say("Book a taxi", call("find_tools", query="order clay"))
    assert len(watched.queries) == 2
    assert threading.current_thread() not in watched.threads


async def test_reading_the_index_and_building_tools(start, index_of, tmp_path, monkeypatch):
    index = index_of(studio_tools()[:8], index_path=tmp_path)
    chat = start(index, saver=InMemorySaver(), always_include=["send_email"])
    reads = threads_of(monkeypatch, FolderStore, "head")
    builds = threads_of(monkeypatch, PythonToolSource, "tool_for")
    await chat.say("Reserve the kiln", call("reserve_kiln"))
    assert reads
    assert builds
    assert threading.current_thread() not in reads | builds


async def test_binding_on_a_worker_with_an_older_index(index_of, embeddings, tmp_path, monkeypatch):
    index_of(studio_tools()[:4], index_path=tmp_path)
    behind = OctopusToolSelector(OctopusIndex.load(tmp_path, embedding_provider=embeddings))
    ahead = OctopusToolSelector(index_of(studio_tools()[:8], index_path=tmp_path))
    model, state = ScriptedModel(), ahead.invoke({"messages": ["Send an email"]})
    reads = threads_of(monkeypatch, FolderStore, "head")
    behind.bind(model, state)
    await (await behind.abind(model, state)).ainvoke("Hello")
    assert threading.current_thread() not in reads
    assert "send_email" in model.offered[0]
