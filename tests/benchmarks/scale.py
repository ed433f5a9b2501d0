"""How selection scales with the catalog and with threads, and what the shortlist loses."""

import gc
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from unittest.mock import patch

from langchain_core.messages import HumanMessage

from langchain_octopus import DefaultEmbeddings, OctopusIndex, OctopusToolSelector, Scope
from langchain_octopus.evaluation.protocol import play, score
from langchain_octopus.selection.features import shortlist
from tests.benchmarks import catalogs, common

CATALOG, REQUESTS = "catalog_smithery", "bfcl_live"
SMALL, MEDIUM, LARGE = 1_000, 10_000, 100_000
PARTS = ("size", "threads", "agreement")
WARM_UP = 20
BURST = 60
ROUNDS = 5
PAUSE_SECONDS = 1.1
"""Until the model has noticed that its caller is alone again, and uses both cores."""
_TICKS_PER_SECOND = 100


def new_message(snapshot, scope=None):
    selector = OctopusToolSelector(catalogs.FixedIndex(snapshot), scope=scope)
    return lambda request: selector.invoke({"messages": [HumanMessage(request)]})


def scopes_of(snapshot):
    """No limit, every second source, and every 200th."""
    sources = list(dict.fromkeys(tool.source_id for tool in snapshot.capabilities))
    return [None, Scope(sources=sources[::2]), Scope(sources=sources[::200])]


def time_sizes(snapshots, requests):
    """The median milliseconds of a new message, among few tools and among many."""
    rows = []
    for vectors, by_size in snapshots.items():
        large = by_size[LARGE]
        actions = {SMALL: new_message(by_size[SMALL])}
        for scope in scopes_of(large):
            actions[len(large.rows_allowed(scope or Scope())), "of"] = new_message(large, scope)
        times = defaultdict(list)
        for request in requests:
            for name, action in actions.items():
                started = time.perf_counter()
                action(request)
                times[name].append(1000 * (time.perf_counter() - started))
        small_ms = median(times.pop(SMALL)[WARM_UP:])
        for (in_scope, _), values in times.items():
            large_ms = median(values[WARM_UP:])
            rows.append(
                {"vectors": vectors, "in_scope": in_scope, "ms": large_ms, "small_ms": small_ms}
            )
    return rows


def others_seconds():
    """The processor time that other processes have used, or 0 where the system does not say."""
    stat = Path("/proc/stat")
    if not stat.exists():
        return 0
    user, nice, system = map(int, stat.read_text().split()[1:4])
    return (user + nice + system) / _TICKS_PER_SECOND - time.process_time()


def burst(action, requests, threads):
    """Selections a second, and how many cores other processes kept busy meanwhile."""
    with ThreadPoolExecutor(threads) as pool:
        others, started = others_seconds(), time.perf_counter()
        shares = (requests[first::threads] for first in range(threads))
        list(pool.map(lambda share: list(map(action, share)), shares))
        elapsed = time.perf_counter() - started
    return len(requests) / elapsed, max(others_seconds() - others, 0) / elapsed


def time_threads(snapshots, requests):
    """One thread and two take turns on one index. Each request is a conversation of its own."""
    rows = []
    for vectors, by_size in snapshots.items():
        for size, snapshot in by_size.items():
            action = new_message(snapshot)
            rates, others = defaultdict(list), []
            burst(action, requests[:BURST], 2)
            for threads in (1, 2) * ROUNDS:
                if threads == 1:
                    time.sleep(PAUSE_SECONDS)
                rate, busy = burst(action, requests[:BURST], threads)
                rates[threads].append(rate)
                others.append(busy)
            rows.append(
                {"vectors": vectors, "tools": size, "others": median(others)}
                | {"one": median(rates[1]), "two": median(rates[2])}
            )
    return rows


def agreement(snapshot, cases):
    """The shortlist's bound tools beside those that comparing with every tool gives."""
    node = common.node(catalogs.FixedIndex(snapshot))
    ours = [play(node, case) for case in cases]
    with patch.object(shortlist, "EXACT_CATALOG", len(snapshot.capabilities)):
        exact = [play(node, case) for case in cases]
    pairs = list(zip(bound_sets(ours), bound_sets(exact), strict=True))
    return {
        "tools": len(snapshot.capabilities),
        "turns": len(pairs),
        "same": sum(mine == theirs for mine, theirs in pairs) / len(pairs),
        "kept": sum(len(mine & theirs) for mine, theirs in pairs) / sum(len(t) for _, t in pairs),
        "shortlist": vars(score(ours)),
        "exact": vars(score(exact)),
    }


def bound_sets(conversations):
    return [set(outcome.binding.tools) for turns in conversations for outcome in turns]


def measure_agreement(args, embeddings):
    """On the labelled sets' tools, pooled with the large catalog, and with copies of them all."""
    names = (CATALOG, *common.SETS)
    records = {tool["capability_id"]: tool for n in names for tool in common.tools_of(args, n)}
    pooled = OctopusIndex.from_tools(records.values(), embedding_provider=embeddings).snapshot()
    embeddings.save()
    cases = [case for name in common.SETS for case in common.cases_of(args, name)]
    return [agreement(each, cases) for each in (pooled, catalogs.resized(pooled, LARGE, args.work))]


def make_snapshots(args, embeddings):
    """By kind of vectors, then by size. The real model embeds every request afresh."""
    records = common.tools_of(args, CATALOG)
    whole = OctopusIndex.from_tools(records, embedding_provider=embeddings).snapshot()
    embeddings.save()
    sized = {size: catalogs.resized(whole, size, args.work) for size in (SMALL, MEDIUM, LARGE)}
    model = DefaultEmbeddings()
    return {
        "hash": {size: catalogs.with_hash_vectors(each) for size, each in sized.items()},
        "real model": {size: catalogs.with_model(each, model) for size, each in sized.items()},
    }


def tables(results):
    if rows := results.get("size"):
        header = ["Vectors", f"In scope, of {LARGE:,}", "New message", f"Among {SMALL:,}", "Ratio"]
        yield common.table(header, map(size_cells, rows))
    if rows := results.get("threads"):
        header = ["Vectors", "Tools", "One thread", "Two", "Ratio", "Cores that others used"]
        yield common.table(header, map(thread_cells, rows))
    if rows := results.get("agreement"):
        header = ["Tools", "Turns", "Same list", "Tools kept", "Shortlist", "Exact"]
        yield common.table(header, map(agreement_cells, rows))


def size_cells(row):
    times = [f"{row[key]:.1f} ms" for key in ("ms", "small_ms")]
    return [row["vectors"], f"{row['in_scope']:,}", *times, f"{row['ms'] / row['small_ms']:.2f}x"]


def thread_cells(row):
    rates = [f"{row[key]:.0f}/s" for key in ("one", "two")]
    ratio = f"{row['two'] / row['one']:.2f}x"
    return [row["vectors"], f"{row['tools']:,}", *rates, ratio, f"{row['others']:.1f}"]


def agreement_cells(row):
    shares = [f"{row[key]:.1%}" for key in ("same", "kept")]
    scores = [common.cell(row[key]) for key in ("shortlist", "exact")]
    return [f"{row['tools']:,}", f"{row['turns']:,}", *shares, *scores]


def main():
    parser = common.arguments("scale", __doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:2])
    parser.set_defaults(model=None)
    args = parser.parse_args()

    embeddings, results = common.cached_embeddings(args), {}
    if {"size", "threads"} & set(args.parts):
        common.note("Making the catalogs. The first run embeds them, which takes a few minutes")
        snapshots = make_snapshots(args, embeddings)
        requests = list(dict.fromkeys(c.turns[0].user for c in common.cases_of(args, REQUESTS)))
        gc.collect()  # or the first timings would pay for what making them left behind
        common.note(f"Timing {len(requests)} requests")
        if "size" in args.parts:
            results["size"] = time_sizes(snapshots, requests)
        if "threads" in args.parts:
            results["threads"] = time_threads(snapshots, requests)
    if "agreement" in args.parts:
        results["agreement"] = measure_agreement(args, embeddings)
    common.write_results(args, results, tables(results), ["numpy", "onnxruntime"])


if __name__ == "__main__":
    main()
