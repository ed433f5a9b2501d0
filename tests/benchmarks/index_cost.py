"""What a change and a load cost, over a whole build: `python -m tests.benchmarks.index_cost`.

The vectors are hashes, so that the model's time hides nothing. Every step but the build runs
through a first selection, so that work put off until then is counted.
"""

import argparse
import asyncio
import gc
import json
import mmap
import tempfile
import time
import zlib
from collections import defaultdict
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
from langchain_core.messages import HumanMessage

from langchain_octopus import CapabilityDiscoveryResult, OctopusIndex, OctopusToolSelector
from langchain_octopus.embeddings.base import ArrayEmbeddings
from tests.benchmarks.common import table
from tests.benchmarks.faults import disk_use
from tests.support.databases import ChromaServer, chroma_client

PLACES = ("folder", "memory", "server")
HEADER = ["Place", "Step", "Seconds", "Over the build", "CPU seconds", "Over the build"]
EXAMPLES_PER_TOOL = 5
WARM_UP_UPDATES = 50


class HashEmbeddings(ArrayEmbeddings):
    model_name = "hash"

    def encode(self, texts, *, queries):
        seeds = [zlib.crc32(text.encode()) for text in texts]
        rows = [np.random.default_rng(seed).standard_normal(384, np.float32) for seed in seeds]
        return np.stack(rows)


class Listing:
    def __init__(self, origin, tools):
        self.origin, self.tools = origin, tools

    async def discover(self):
        return CapabilityDiscoveryResult(list(self.tools))


class Stopwatch:
    def __init__(self):
        self.wall, self.cpu = defaultdict(list), defaultdict(list)

    @contextmanager
    def __call__(self, step):
        gc.collect()
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.wall[step].append(time.perf_counter() - wall)
        self.cpu[step].append(time.process_time() - cpu)

    def rows(self, place):
        for step in self.wall:
            cells = [place, step]
            for times in (self.wall, self.cpu):
                seconds = median(times[step])
                cells += [f"{seconds:.3f}", f"{seconds / median(times['build']):.3f}"]
            yield cells


def select(index):
    OctopusToolSelector(index).invoke({"messages": [HumanMessage("Search the web for recipes")]})


def new_tools():
    for number in count():
        yield {
            "source_id": f"kiln{number}",
            "name": f"reserve_kiln_{number}",
            "description": f"Reserve kiln number {number} for a firing.",
            "input_schema": {"type": "object", "properties": {"day": {"type": "string"}}},
        }


def hints_for(tools):
    return {
        tool["capability_id"]: {
            "examples": [
                f"{number} please {tool['name']} for me: {tool.get('description', '')[:40]}"
                for number in range(EXAMPLES_PER_TOOL)
            ]
        }
        for tool in tools
    }


def measure(tools, path, client, *, rounds, hints):
    """Time each step. `path` is `None` for an index in memory."""
    options = {"embedding_provider": HashEmbeddings(), "client": client}
    timed, fresh, source = Stopwatch(), new_tools(), Listing("catalog", list(tools))
    index = OctopusIndex([source], path, hints=hints, **options)
    with timed("build"):
        asyncio.run(index.create())
    select(index)
    for _ in range(rounds if path else 0):
        worker = None  # or freeing the last round's would be timed too
        with timed("load"):
            worker = OctopusIndex.load(path, **options)
            select(worker)
    for _ in range(rounds):
        source.tools.append(next(fresh))
        with timed("add one: update()"):
            report = asyncio.run(index.update())
            select(index)
        assert len(report.added) == 1
    for number in range(rounds):
        with timed("add one: add_source()"):
            report = asyncio.run(index.add_source(Listing(f"more{number}", [next(fresh)])))
            select(index)
        assert len(report.added) == 1
        if path:
            with timed("a worker follows"):
                select(worker)
            assert len(worker.capabilities) == len(index.capabilities)
    for _ in range(rounds if path else 0):
        worker = None
        with timed("load after changes"):
            worker = OctopusIndex.load(path, **options)
            select(worker)
    return timed


def measure_from_tools(tools, path, client, *, rounds, hints):
    options = {"embedding_provider": HashEmbeddings(), "client": client, "hints": hints}
    timed, fresh, tools = Stopwatch(), new_tools(), list(tools)
    with timed("build"):
        OctopusIndex.from_tools(tools, path, **options)
    for _ in range(rounds):
        tools.append(next(fresh))
        index = None  # or freeing the last round's would be timed too
        with timed("add one: from_tools()"):
            index = OctopusIndex.from_tools(tools, path, **options)
            select(index)
        assert len(index.report.added) == 1
    return timed


def growth(tools, path, client, folder, updates):
    """How many bytes each update adds to the disk, or for an index in memory to the process."""
    source = Listing("catalog", tools[:300])
    index = OctopusIndex([source], path, embedding_provider=HashEmbeddings(), client=client)
    asyncio.run(index.create())
    sizes = []
    for edition in range(WARM_UP_UPDATES + updates):
        source.tools[0] = tools[0] | {"description": f"Edition {edition}"}
        asyncio.run(index.update())
        if edition + 1 in (WARM_UP_UPDATES, WARM_UP_UPDATES + updates):
            gc.collect()
            sizes.append(disk_use(folder) if path else resident_bytes())
    return (sizes[1] - sizes[0]) / updates


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


@contextmanager
def opened(place, scratch):
    """The index's path and client, and the folder that holds its data."""
    folder = Path(scratch, place)
    if place != "server":
        yield (folder if place == "folder" else None), None, folder
        return
    server = ChromaServer(folder)
    server.start()
    try:
        yield "catalog", chroma_client(server.port), folder
    finally:
        server.stop()


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks.index_cost", description=__doc__)
    parser.add_argument("bench", type=Path, help="the folder that holds catalog_smithery")
    parser.add_argument("--tools", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3, help="the median of these is shown")
    parser.add_argument("--places", nargs="+", choices=PLACES, default=PLACES)
    parser.add_argument("--hints", action="store_true", help="give each tool five examples")
    parser.add_argument("--skip-from-tools", action="store_true", help="saves a second build")
    parser.add_argument("--growth", type=int, metavar="UPDATES", help="measure only growth")
    args = parser.parse_args()
    lines = (args.bench / "catalog_smithery" / "tools.jsonl").read_bytes().splitlines()
    tools = [json.loads(line) for line in lines[: args.tools]]
    options = {"rounds": args.rounds, "hints": hints_for(tools) if args.hints else None}
    select(OctopusIndex.from_tools(tools[:100], embedding_provider=HashEmbeddings()))  # imports
    with tempfile.TemporaryDirectory() as scratch:
        for place in args.places:
            with opened(place, scratch) as (path, client, folder):
                if args.growth:
                    added = growth(tools, path, client, folder, args.growth)
                    print(f"Growth for each update, {place}: {added / 1000:.1f} KB", flush=True)
                    continue
                print(
                    table(HEADER, measure(tools, path, client, **options).rows(place)), flush=True
                )
                if path:
                    print(f"On disk, {place}: {disk_use(folder) / 1e6:.0f} MB", flush=True)
                if path and not args.skip_from_tools:
                    timed = measure_from_tools(tools, f"{path}-again", client, **options)
                    print(table(HEADER, timed.rows(place)), flush=True)


if __name__ == "__main__":
    main()
