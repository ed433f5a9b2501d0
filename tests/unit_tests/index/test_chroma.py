import gc
import os
import weakref

import pytest
from chromadb.config import System

SEND = {"name": "send_email", "description": "Send an email."}
BOOK = {"name": "book_room", "description": "Reserve a meeting room."}

# In a process of its own, since the first client's settings bind all that follow.
HOST = """
import sys, chromadb
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_octopus import OctopusIndex

def ours():
    fake = DeterministicFakeEmbedding(size=8)
    for path in (None, "index"):
        assert OctopusIndex.from_tools([{"name": "a"}], path, embedding_provider=fake).capabilities

if sys.argv[1] == "ours first":
    ours()
chromadb.Client().create_collection("notes").add(ids=["1"], embeddings=[[1.0]])
ours()
print(*((c.name, c.count()) for c in chromadb.Client().list_collections()))
"""


@pytest.fixture
def systems(monkeypatch):
    """The settings of each Chroma system that is started, and a weak reference to it."""
    started, start = [], System.start

    def record(system):
        started.append((system.settings, weakref.ref(system)))
        start(system)

    monkeypatch.setattr(System, "start", record)
    return started


def test_telemetry_is_off_whatever_the_environment_says(
    from_tools, load, systems, tmp_path, monkeypatch
):
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "True")

    from_tools([SEND])
    from_tools([SEND], tmp_path)
    load(tmp_path)

    assert {settings.anonymized_telemetry for settings, _ in systems} == {False}


@pytest.mark.parametrize("order", ["ours first", "the host's first"])
def test_the_hosts_own_client_works_and_sees_nothing_of_ours(order, run_script, tmp_path):
    (tmp_path / "host.py").write_text(HOST)

    run = run_script(tmp_path / "host.py", order, cwd=tmp_path)

    assert run.returncode == 0, run.stderr
    assert run.stdout.strip() == "('notes', 1)"


async def test_indexes_in_memory_are_apart_and_write_no_file(from_tools, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = from_tools([SEND]), from_tools([BOOK])

    report = await first.update()

    assert (report.added, report.removed) == ([], [])
    assert [c.name for c in first.capabilities + second.capabilities] == ["send_email", "book_room"]
    assert not any(tmp_path.iterdir())


def test_an_index_in_memory_is_freed_when_dropped(from_tools, systems):
    index = from_tools([SEND])
    index.get_tool("send_email")
    index.as_retriever().invoke("send an email")
    references = [weakref.ref(index), weakref.ref(index.snapshot()), systems[0][1]]

    del index
    gc.collect()

    assert [reference() for reference in references] == [None] * 3


def test_dropped_indexes_leave_no_open_files(from_tools, load, tmp_path):
    def use(folder):
        from_tools([SEND])
        from_tools([SEND], folder)
        load(folder)
        gc.collect()
        return len(os.listdir("/dev/fd"))  # noqa: PTH208

    counts = [use(tmp_path / str(number)) for number in range(6)]

    # Chroma closes files on its own threads, so one count may run a little behind.
    assert min(counts[3:]) <= max(counts[:3])
