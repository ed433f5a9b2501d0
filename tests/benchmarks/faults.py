"""Kill the updater, fail its writes and race it: `python -m tests.benchmarks.faults`.

Storage is what is tested, so the vectors are a hash of the text. Every tool of a source carries
that source's edition, which lets a reader tell a whole generation from a mixed one.
"""

import argparse
import asyncio
import os
import random
import resource
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np
from langchain_core.embeddings import DeterministicFakeEmbedding

from langchain_octopus import CapabilityDiscoveryResult, OctopusIndex
from langchain_octopus.errors import ConcurrentUpdateError, StorageError
from langchain_octopus.index.storage import client_store, directory, folder_store
from langchain_octopus.index.storage.folder_store import FolderStore
from tests.support.databases import chroma_client
from tests.support.processes import worker_processes

MODEL = DeterministicFakeEmbedding(size=32)

# The stages of a write, in order, and the function that each begins with.
STAGES = {
    "planning": (FolderStore, "publish"),
    "writing the database": (directory, "write_collection"),
    "reading it back": (directory, "read_collection"),
    "writing the copy": (directory, "_blank_unused"),
    "flushing": (folder_store, "flush"),
    "moving the pointer": (folder_store, "stop_if_cancelled"),
    "removing old segments": (FolderStore, "_sweep"),
}


class Depot:
    def __init__(self, name, edition, size):
        self.name, self.edition, self.size = name, edition, size

    async def discover(self):
        tools = [
            {"name": f"count_{self.name}_{shelf}", "description": f"Edition {self.edition}"}
            for shelf in range(self.size)
        ]
        return CapabilityDiscoveryResult(tools, [self.name])


def open_index(place, *sources, port=None):
    client = chroma_client(port) if port else None
    return OctopusIndex(sources, place, embedding_provider=MODEL, client=client)


def editions(index, size):
    """Each source's edition. It fails unless every source is whole and of one edition."""
    snapshot = index.snapshot()
    counts = Counter((c.source_id, int(c.description.split()[1])) for c in snapshot.capabilities)
    assert set(counts.values()) == {size}, counts
    assert len(dict(counts.keys())) == len(counts), counts
    np.testing.assert_allclose(np.linalg.norm(snapshot.generation.vectors, axis=1), 1, atol=1e-4)
    return dict(counts.keys())


def disk_use(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def strays(folder):
    """The directories that the current generation does not need."""
    return {path.name for path in folder.glob("octopus-*")} - set(
        FolderStore(folder).head().segments
    )


def _create(folder, size, port=None, idle=0):
    """With several `idle` sources, which never change, an update is small enough to be a delta."""
    depots = [Depot(name, 0, size) for name in ("main", *_idle_names(idle))]
    asyncio.run(open_index(folder, *depots, port=port).create())


def _idle_names(count):
    return [f"idle{number}" for number in range(count)]


def _announce_stages(pipe):
    """Have this process send the name of each stage of a write as it begins."""
    begun = []

    def announcing(stage, after, function):
        def announced(*arguments, **options):
            if begun[-1:] == after:
                begun.append(stage)
                pipe.send(stage)
            return function(*arguments, **options)

        return announced

    names = list(STAGES)
    for number, (stage, (owner, name)) in enumerate(STAGES.items()):
        setattr(owner, name, announcing(stage, names[:number][-1:], getattr(owner, name)))


def _update(folder, edition, size, pipe, file_limit=None):
    """Send each stage of the write, unless files are limited, and then how it ended."""
    if file_limit is None:
        _announce_stages(pipe)
    else:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    try:
        asyncio.run(open_index(folder, Depot("main", edition, size)).update())
        pipe.send("published")
    except StorageError:
        pipe.send("refused")


def _start_update(folder, edition, size, file_limit=None):
    ours, theirs = worker_processes().Pipe()
    process = worker_processes().Process(
        target=_update, args=(folder, edition, size, theirs, file_limit)
    )
    process.start()
    theirs.close()
    return process, ours


def _stage_seconds(folder, size):
    """Time the stages of one update that runs to its end."""
    process, pipe = _start_update(folder, 1, size)
    moments = []
    for expected in (*STAGES, "published"):
        assert pipe.recv() == expected
        moments.append(time.monotonic())
    process.join()
    return dict(zip(STAGES, np.diff(moments), strict=True))


def kill(folder, *, times, size, idle=0, seed=0):
    """SIGKILL at a random moment of each stage of the write in turn, however short the stage is."""
    _create(folder, size, idle=idle)
    seconds = _stage_seconds(folder, size)
    one_generation = disk_use(folder)
    moments, outcomes, current, peak = random.Random(seed), Counter(), 1, 0
    for edition, stage in zip(range(2, times + 2), cycle(STAGES)):
        process, pipe = _start_update(folder, edition, size)
        while pipe.recv() != stage:
            pass
        time.sleep(moments.uniform(0, seconds[stage]))
        process.kill()
        process.join()
        found = editions(open_index(folder), size)["main"]
        assert found in (current, edition)
        outcomes["new" if found == edition else "old"] += 1
        outcomes["left a partial directory"] += bool(strays(folder))
        current, peak = found, max(peak, disk_use(folder) / one_generation)
        assert peak < 3
    _create(folder, size, idle=idle)
    assert not strays(folder)
    return {**outcomes, "peak disk, in generations": round(peak, 2)}


def fail_writes(folder, *, times, size, idle=0):
    """Limit the size of a file, from nothing up to a little more than an update needs."""
    _create(folder, size, idle=idle)
    largest = max(path.stat().st_size for path in folder.rglob("*"))
    outcomes, current = Counter(), 0
    for edition, limit in enumerate(np.linspace(0, 1.2 * largest, times), 1):
        process, pipe = _start_update(folder, edition, size, int(limit))
        outcome = pipe.recv()
        process.join()
        current = edition if outcome == "published" else current
        assert editions(open_index(folder), size) == dict.fromkeys(_idle_names(idle), 0) | {
            "main": current
        }
        assert not strays(folder)
        outcomes[outcome] += 1
    assert outcomes["refused"]
    return dict(outcomes)


def _write(folder, port, size, name, rounds, start):
    told_to_retry = 0
    start.wait(120)
    for edition in range(1, rounds + 1):
        index, report = open_index(folder, Depot(name, edition, size), port=port), None
        while report is None:
            with suppress(ConcurrentUpdateError):
                report = asyncio.run(index.update())
            told_to_retry += report is None
        assert editions(open_index(folder, port=port), size)[name] == edition
    return told_to_retry


def _read(folder, port, size, start, done):
    client_store._POLL_SECONDS = 60  # a busy machine must not pass for a stale reader
    running, seen, reads = open_index(folder, port=port), {}, 0
    start.wait(120)
    while True:
        last = done.wait(0.05)
        for index in (running, open_index(folder, port=port)):
            found = editions(index, size)
            assert all(found[name] >= edition for name, edition in seen.items()), (seen, found)
            reads += 1
        seen = editions(running, size)
        if last:
            return reads, seen


def race(folder, *, writers, readers, rounds, size, idle=0, port=None):
    """Each writer updates a source of its own, so any update that is lost shows."""
    _create(folder, size, port, idle)
    names, place = [f"depot{number}" for number in range(writers)], (folder, port, size)
    with (
        worker_processes().Manager() as manager,
        ProcessPoolExecutor(writers + readers, worker_processes()) as pool,
    ):
        start, done = manager.Barrier(writers + readers), manager.Event()
        reading = [pool.submit(_read, *place, start, done) for _ in range(readers)]
        writing = [pool.submit(_write, *place, name, rounds, start) for name in names]
        try:
            told_to_retry = sum(writer.result() for writer in writing)
        finally:
            done.set()
        reads, last_seen = zip(*(reader.result() for reader in reading), strict=True)
    expected = dict.fromkeys(["main", *_idle_names(idle)], 0) | dict.fromkeys(names, rounds)
    assert all(seen == expected for seen in last_seen), last_seen
    assert port or not strays(folder)
    return {"updates": writers * rounds, "told to retry": told_to_retry, "reads": sum(reads)}


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks.faults", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="the kills in each stage of a write")
    kills = parser.parse_args().rounds * len(STAGES)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = scratch
        # Past 1,000 rows Chroma writes its vector files too.
        print("kills:", kill(Path(scratch, "kill"), times=kills, size=1100), flush=True)
        outcomes = kill(Path(scratch, "kill-delta"), times=kills, size=50, idle=21)
        print("kills, writing a delta:", outcomes, flush=True)
        print("failed writes:", fail_writes(Path(scratch, "fail"), times=12, size=1100), flush=True)
        print(
            "race:", race(Path(scratch, "race"), writers=4, readers=4, rounds=5, size=50, idle=20)
        )
    print("The index always opened whole, no reader erred, and no update was lost.")


if __name__ == "__main__":
    main()
