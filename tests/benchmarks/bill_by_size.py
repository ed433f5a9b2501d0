"""Plot the simulated bill against the size of the catalog, for the same logged runs."""

import random
from collections import Counter
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

from langchain_octopus import OctopusIndex
from langchain_octopus.evaluation import read_runs
from tests.benchmarks import bill, common

SIZES = (20, 30, 50, 100, 200, 500, 1000, 2000, 4000)
# The runs of livemcp_runs have so few tools in common that the smallest catalog serves few.
SETS = [name for name in common.RUNS if name != "livemcp_runs"]
PADDING = ("catalog_saas_mcp", "catalog_smithery")
LINES = {
    "everything": ("Binding everything", {"color": "0.3", "lw": 1.2}),
    "inline": ("Octopus, inline", {"color": "C0", "marker": "o", "lw": 2.5}),
    "rebind": ("Octopus, rebind", {"color": "C2", "marker": "s"}),
    "dispatch": ("Octopus, dispatch", {"color": "C9", "marker": "D", "ls": "--"}),
    "tool_search": ("ToolSearchMiddleware", {"color": "C3", "marker": "^"}),
    "tool_search_dispatch": (
        "ToolSearchMiddleware, dispatch",
        {"color": "C1", "marker": "v", "ls": "--"},
    ),
}


def called(run):
    replies = (message for message in run.messages if message.role == "assistant")
    return {key for reply in replies for key in reply.needed}


def workload(args, name):
    """The runs that the smallest catalog serves, and the set's tools, the most called first."""
    runs = read_runs(args.bench / name / "runs.jsonl")
    uses = Counter(key for run in runs for key in called(run))
    tools = sorted(common.tools_of(args, name), key=lambda tool: -uses[tool["capability_id"]])
    smallest = {tool["capability_id"] for tool in tools[: min(SIZES)]}
    return [run for run in runs if called(run) <= smallest][: args.limit], tools


def padding(args, embeddings):
    """Other servers' tools in a fixed random order, without those that an index sets aside."""
    records = [record for name in PADDING for record in common.tools_of(args, name)]
    random.Random(0).shuffle(records)
    records = records[: max(args.sizes) * 11 // 10]
    index = OctopusIndex.from_tools(records, embedding_provider=embeddings)
    usable = {tool.capability_id for tool in index.capabilities}
    return [record for record in records if record["capability_id"] in usable]


def measure(args, tools, runs, embeddings):
    index = OctopusIndex.from_tools(tools, embedding_provider=embeddings)
    snapshot = index.snapshot()
    assert len(snapshot.by_id) == len(tools)
    return {
        "catalog_tokens": sum(snapshot.tokens(key, False) for key in snapshot.by_id),
        "bills": bill.compare(args, LINES, index, runs),
    }


def draw(means, path):
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    cost, searches = figure.subplots(1, 2)
    sizes = list(means)
    for axes, key in ((cost, "ratio"), (searches, "searches")):
        for name, (label, style) in LINES.items():
            axes.plot(sizes, [row[name][key] for row in means.values()], label=label, ms=4, **style)
        axes.set(xscale="log", xlabel="Tools in the catalog")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    cost.set(title="The bill, with a simulated prompt cache", yscale="log")
    cost.set(ylabel="Input cost over binding everything")
    ticks = (0.03, 0.05, 0.1, 0.2, 0.5, 1, 2, 3)
    cost.set_yticks(ticks, [f"{tick:g}×" for tick in ticks])
    searches.set(title="How often the model has to search", ylabel="Searches a run")
    for axes in figure.axes:
        axes.minorticks_off()
    legend = cost.get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=3, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main():
    parser = common.arguments("bill_by_size", __doc__)
    parser.add_argument("--sets", nargs="+", default=SETS, metavar="SET")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, metavar="N")
    parser.add_argument("--output", type=Path, default=Path("docs/images/bill.png"))
    parser.set_defaults(model=None)
    args = parser.parse_args()
    if min(args.sizes) < min(SIZES):
        parser.error(f"--sizes start at {min(SIZES)}.")

    embeddings = common.cached_embeddings(args)
    others = padding(args, embeddings)
    workloads = {name: workload(args, name) for name in args.sets}
    results, means, rows = {}, {}, []
    for size in sorted(args.sizes):
        sets = results[size] = {}
        for name, (runs, tools) in workloads.items():
            common.note(f"{size} tools, {name}")
            sets[name] = measure(args, [*tools, *others][:size], runs, embeddings)
        embeddings.save()
        means[size] = bill.mean_over([result["bills"] for result in sets.values()])
        tokens = fmean(result["catalog_tokens"] for result in sets.values())
        cells = [
            f"{means[size][n]['ratio']:.2f} ({means[size][n]['searches']:.2f})"
            for n in bill.CONTESTANTS
        ]
        rows.append([f"{size:,}", f"{tokens:,.0f}", *cells])

    counts = ", ".join(f"{name} {len(runs)}" for name, (runs, _) in workloads.items())
    legend = f"The bill over binding everything (searches a run). Runs: {counts}"
    header = ["Tools", "Their tokens", *(LINES[name][0] for name in bill.CONTESTANTS)]
    tables = [legend, common.table(header, rows)]
    common.write_results(args, {"sizes": results, "means": means}, tables, bill.PACKAGES)
    draw(means, args.output)


if __name__ == "__main__":
    main()
