"""A change stores little, and whoever reads it gets what its writer has."""

import random
import shutil

import numpy as np
import pytest
from chromadb.config import System

from langchain_octopus import OctopusIndex
from langchain_octopus.index.storage import store
from tests.benchmarks.faults import MODEL, Depot, editions


def catalog(count):
    return [{"source_id": f"shop{n % 3}", "name": f"count_{n}"} for n in range(count)]


def build(tools, folder, **options):
    return OctopusIndex.from_tools(tools, folder, embedding_provider=MODEL, **options)


def load(folder):
    return OctopusIndex.load(folder, embedding_provider=MODEL)


def assert_same(index, writer):
    read, written = index.snapshot().generation, writer.snapshot(refresh=False).generation
    for field in ("capabilities", "manifest", "stored_hints", "hints"):
        assert getattr(read, field) == getattr(written, field), field
    np.testing.assert_allclose(read.vectors, written.vectors, atol=1e-6)
    np.testing.assert_equal(dict(read.stored_vectors), dict(written.stored_vectors))
    np.testing.assert_equal(dict(read.derived), dict(written.derived))


@pytest.fixture
def small_deltas(monkeypatch):
    """Lets a few dozen tools go through chains of deltas as thousands would."""
    monkeypatch.setattr(store, "_SMALL_CATALOG", 0)
    monkeypatch.setattr(store, "_SMALL_DELTA", 1)
    monkeypatch.setattr(store, "_GROWTH", 2)


def test_one_more_tool_leaves_the_rest_on_disk_and_in_a_worker(tmp_path):
    tools = catalog(210)
    build(tools, tmp_path)
    (whole,) = tmp_path.glob("octopus-*")
    written = (whole / "chroma.sqlite3").stat().st_mtime_ns
    worker = load(tmp_path)
    before = worker.snapshot().by_id

    writer = build([*tools, {"source_id": "pets", "name": "feed_cat"}], tmp_path)

    assert len(list(tmp_path.glob("octopus-*"))) == 2
    assert (whole / "chroma.sqlite3").stat().st_mtime_ns == written
    assert_same(worker, writer)
    assert all(worker.snapshot().by_id[key] is before[key] for key in before)


def test_any_series_of_changes_reads_back_as_written(tmp_path, small_deltas):
    choices, hints = random.Random(0), {}
    tools = {tool["name"]: tool for tool in catalog(40)}
    build(tools.values(), tmp_path, pin=True)
    eager, slow, lengths = load(tmp_path), load(tmp_path), []
    for step, size in enumerate([7, 2, 1, 1, 1, 4, 25, 6, 1]):
        for name in choices.sample(sorted(tools), size):
            match choices.randrange(4):
                case 0:
                    del tools[name]
                case 1:
                    tools[name] = tools[name] | {"description": f"Edition {step}"}
                case 2:
                    tools[f"{name}_b"] = tools[name] | {"name": f"{name}_b"}
                case 3:
                    hints = dict(list(hints.items())[-2:])
                    hints[name] = {"examples": [f"do {step}", name], "needs": ["count_1"]}
        writer = build(tools.values(), tmp_path, hints=hints)
        lengths.append(len(list(tmp_path.glob("octopus-*"))))
        for reader in (eager, load(tmp_path), *([slow] if step % 3 == 2 else [])):
            assert_same(reader, writer)

    assert {1, 2, 3} <= set(lengths)
    for copy in tmp_path.glob("*/copy.zip"):
        copy.unlink()
    assert_same(load(tmp_path), writer)


def test_a_worker_follows_a_restored_backup(tmp_path):
    folder, backup, tools = tmp_path / "index", tmp_path / "backup", catalog(210)
    build(tools, folder)
    shutil.copytree(folder, backup)
    worker = build([*tools, {"name": "feed_cat"}], folder)
    restored = build([*tools, {"name": "walk_dog"}], backup)

    shutil.rmtree(folder)
    shutil.copytree(backup, folder)

    assert_same(worker, restored)


@pytest.mark.parametrize("size", [3, 210])
async def test_an_index_in_memory_closes_what_it_replaces(size, monkeypatch):
    """Chroma frees nothing until it is stopped. `index_cost` measures the memory itself."""
    running, start, stop = set(), System.start, System.stop
    monkeypatch.setattr(System, "start", lambda system: (running.add(system), start(system)))
    monkeypatch.setattr(System, "stop", lambda system: (running.discard(system), stop(system)))
    depot = Depot("main", 0, size)
    index = OctopusIndex([depot], embedding_provider=MODEL)
    await index.create()

    for _ in range(6):
        depot.edition += 1
        await index.update()

    await index.create()  # which reads it all back from Chroma

    assert editions(index, size) == {"main": 6}
    assert len(running) == 1
