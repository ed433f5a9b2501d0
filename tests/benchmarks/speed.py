"""Time and memory. What is compared takes turns, and no request is asked twice."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import cycle, islice, pairwise, permutations
from statistics import median

import numpy as np
from langchain_core.messages import HumanMessage
from langgraph.store.memory import InMemoryStore

from langchain_octopus import DefaultEmbeddings, Experience, OctopusIndex, OctopusToolSelector
from langchain_octopus.embeddings.base import unit
from langchain_octopus.evaluation import Case, Turn, read_runs
from langchain_octopus.evaluation.node import NodeContestant
from langchain_octopus.evaluation.protocol import play, tool_call
from langchain_octopus.experience.fingerprint import model_fingerprint
from langchain_octopus.experience.record import RAN, Record
from langchain_octopus.experience.record_store import RecordStore, hash_tenant
from tests.benchmarks import common, peers

REQUESTS, CATALOG, LARGE_CATALOG = "bfcl_live", "catalog_saas_mcp", "catalog_smithery"
STEPS = "livemcp_runs"
TURNS = 200
RECORDS = 10_000
WARM_UP = ("Load the model", "Index the catalog, then search it")


def interleave(actions, inputs):
    """The milliseconds of each action on each input."""
    times = defaultdict(list)
    # Every order in turn: whatever follows torch pays for its threads, which go on spinning.
    orders = list(permutations(actions))
    random.Random(0).shuffle(orders)
    for value, order in zip(inputs, cycle(orders)):
        for name in order:
            started = time.perf_counter()
            actions[name](value)
            times[name].append(1000 * (time.perf_counter() - started))
    return times


def new_message(index, experience=None):
    selector = OctopusToolSelector(index, experience=experience)
    return lambda request: selector.invoke({"messages": [HumanMessage(request)]})


def full_experience(index):
    """Random unit vectors stand for past requests: as costly to search, and none to embed."""
    snapshot, store = index.snapshot(), InMemoryStore()
    shape = RECORDS, snapshot.dense.vectors.shape[1]
    vectors = unit(np.random.default_rng(0).standard_normal(shape, dtype=np.float32))
    model, now = model_fingerprint(snapshot), time.time()
    RecordStore(store, hash_tenant(None), half_life=1).add(
        Record(key, vector, model, RAN, now, explicit=False)
        for key, vector in zip(cycle(snapshot.by_id), vectors)
    )
    experience = Experience(index, store)
    experience.usage(snapshot, None)
    assert experience.stats().records == RECORDS
    return experience


def logged_steps(args):
    """What a real model wrote beside each call, and the result that it got."""
    for run in read_runs(args.bench / STEPS / "runs.jsonl"):
        for reply, result in pairwise(run.messages):
            if reply.role == "assistant" and reply.content and result.role == "tool":
                yield reply.content, result.content


def loop_step(index, requests, steps):
    """The node after one more call of a bound tool, late in a long conversation."""
    selector = OctopusToolSelector(index)
    node = NodeContestant(selector)
    turns = [Turn(user=text, gold=(), assistant="Done.") for text in islice(cycle(requests), TURNS)]
    # The last request names a tool, so that one is bound for the loop to call.
    turns.append(Turn(user=index.capabilities[0].description, gold=()))
    name = next(iter(play(node, Case(id="long", turns=turns))[-1].binding.tools.values()))
    # Built beforehand, so that only the node is timed.
    calls = [list(tool_call(name, f"loop_{n}")) for n in range(len(requests) + len(WARM_UP))]
    for (reply, result), texts in zip(calls, cycle(steps)):
        reply.content, result.content = texts
    calls = iter(calls)

    def step(_):
        node.state["messages"] += next(calls)
        node.state |= selector.invoke(node.state)

    return step


def build_times(args, records, minilm):
    texts = [f"{record['name']} {record['description']}" for record in records]
    embeddings = DefaultEmbeddings()
    embeddings.embed_query(WARM_UP[0])
    with tempfile.TemporaryDirectory(dir=args.work) as folder:
        actions = {
            "build": lambda n: OctopusIndex.from_tools(
                records, index_path=f"{folder}/{n}", embedding_provider=embeddings
            ),
            "peer_build": lambda _: minilm.encode(texts, queries=False),
        }
        return interleave(actions, range(args.builds))


def peak_memory(python, index, requests):
    command = [python, "-m", "tests.benchmarks.peak_rss", str(index.folder)]
    return json.loads(subprocess.check_output(command, input=json.dumps(requests), text=True))


def report(ms, memory, small, large):
    times = "{:.2f}x".format

    def row(what, first, second, ratio):
        return [
            what,
            f"{ms[first]:,.2f} ms",
            f"{ms[second]:,.2f} ms",
            ratio(ms[first] / ms[second]),
        ]

    rows = [
        row(
            "New message, against EmbeddingToolRetriever",
            "node",
            "peer",
            lambda r: f"{1 / r:.1f}x faster",
        ),
        row(f"A bare call after {TURNS} turns, against a new message", "loop", "node", times),
        row("The same with a model's words and a result", "wordy loop", "node", times),
        row(f"{large:,} tools, against {small:,}", "large", "node", times),
        row(f"{RECORDS:,} records, against none", "experience", "node", times),
    ]
    if "build" in ms:
        what = f"Indexing {small:,} tools, against sentence-transformers"
        rows.append(row(what, "build", "peer_build", times))
    torch = ", with torch imported" if memory["torch_loaded"] else ""
    rows.append([f"Peak memory, {large:,} tools{torch}", f"{memory['peak_mb']:,.0f} MB", "", ""])
    return common.table(["Median", "Measured", "Against", "Ratio"], rows)


def main():
    parser = common.arguments("speed", __doc__)
    parser.add_argument("--builds", type=int, default=3, help="how often to time indexing")
    parser.add_argument(
        "--python",
        default=sys.executable,
        help="for the memory figure: one without torch, which spaCy imports if it can",
    )
    args = parser.parse_args()

    requests = list(dict.fromkeys(case.turns[0].user for case in common.cases_of(args, REQUESTS)))
    records, minilm = common.tools_of(args, CATALOG), peers.SentenceTransformersMiniLM()
    # Each has its own model object, so that nothing one remembers can help another.
    small, looping, talking, learning, large = (
        common.kept_index(args, name, DefaultEmbeddings())
        for name in (*[CATALOG] * 4, LARGE_CATALOG)
    )
    actions = {
        "node": new_message(small),
        "peer": peers.langchain_embedding(records, minilm, k=8),
        "large": new_message(large),
        "loop": loop_step(looping, requests, [("", "ok")]),
        "wordy loop": loop_step(talking, requests, list(dict.fromkeys(logged_steps(args)))),
        "experience": new_message(learning, full_experience(learning)),
    }
    interleave(actions, WARM_UP)
    common.note(f"Timing {len(requests)} requests, then indexing and memory")
    times = interleave(actions, requests) | build_times(args, records, minilm)
    results = {
        "median_ms": {name: median(values) for name, values in times.items()},
        "p95_ms": {name: float(np.percentile(values, 95)) for name, values in times.items()},
        "memory": peak_memory(args.python, large, requests),
    }
    sizes = len(small.capabilities), len(large.capabilities)
    markdown = report(results["median_ms"], results["memory"], *sizes)
    common.write_results(args, results, [markdown], ["sentence-transformers", "onnxruntime"])


if __name__ == "__main__":
    main()
