"""What the benchmark scripts share: arguments, data, kept indexes, scores and output."""

import argparse
import json
import os
import pickle
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

import numpy as np

from langchain_octopus import OctopusIndex, OctopusToolSelector
from langchain_octopus.capability import DEFAULT_SOURCE, digest
from langchain_octopus.cli.options import make_embeddings
from langchain_octopus.embeddings.base import ArrayEmbeddings
from langchain_octopus.evaluation import read_cases, read_tools
from langchain_octopus.evaluation.node import NodeContestant
from langchain_octopus.evaluation.protocol import play, score
from langchain_octopus.index.texts import weighted_texts
from langchain_octopus.schema.records import read_record
from langchain_octopus.search.dense import BACKGROUND

GROUPS = {
    "single": ("bfcl_live", "bfcl_multi_intent", "metatool", "seal_tools", "livemcpbench"),
    "conversations": ("bfcl_multi_turn", "sgd"),
}
SETS = [name for names in GROUPS.values() for name in names]
RUNS = ("agentdojo", "agentdyn", "workbench", "tau_airline", "livemcp_runs")
WORK = Path("build/benchmarks")
MEANS_HEADER = ["Single", "Conversations", "Churn"]


def arguments(name, description):
    parser = argparse.ArgumentParser(f"python -m tests.benchmarks.{name}", description=description)
    parser.add_argument("bench", type=Path, help="the folder that holds a folder for each set")
    parser.add_argument("--work", type=Path, default=WORK, help="keeps indexes and results")
    parser.add_argument("--name", default=name, help="of the result files in the work folder")
    parser.add_argument("--limit", type=int, help="use only the first cases of each set")
    return parser


def add_quality_arguments(parser):
    parser.add_argument("--sets", nargs="+", default=SETS, metavar="SET")
    parser.add_argument("--model", help="a sentence-transformers name or folder")


def tools_of(args, name):
    return read_tools(args.bench / name / "tools.jsonl")


def cases_of(args, name):
    return read_cases(args.bench / name / "cases.jsonl")[: args.limit]


def model_slug(args, embeddings):
    """A model as a file name. One from a folder has no name but its path."""
    return re.sub(r"\W+", "-", embeddings.model_name or args.model).strip("-")


def cached_embeddings(args):
    model = make_embeddings(args.model)
    args.work.mkdir(parents=True, exist_ok=True)
    return CachedEmbeddings(model, args.work / f"{model_slug(args, model)}.pickle")


def kept_index(args, name, embeddings, *, hints=None, with_sources=True):
    """A set's index, embedded on the first run only. `hints` is a path."""
    records = tools_of(args, name)
    if not with_sources:
        records = [record | {"source_id": DEFAULT_SOURCE} for record in records]
    # Stored vectors outlive a change to which texts are embedded, so those name the folder too.
    texts = [weighted_texts(read_record(record), boilerplate=()) for record in records]
    recipe = digest(BACKGROUND, texts, hints and hints.read_text(encoding="utf-8"))[:8]
    path = args.work / "indexes" / model_slug(args, embeddings) / f"{name}-{recipe}"
    return OctopusIndex.from_tools(records, path, embedding_provider=embeddings, hints=hints)


class CachedEmbeddings(ArrayEmbeddings):
    """Embeds each text once, and with `path` once for all runs. Never for timing."""

    def __init__(self, inner, path=None):
        self.model_name = inner.model_name
        self._inner, self._path = inner, path
        self._known = pickle.loads(path.read_bytes()) if path and path.exists() else {}

    def encode(self, texts, *, queries):
        if new := [text for text in dict.fromkeys(texts) if (text, queries) not in self._known]:
            vectors = self._inner.encode(new, queries=queries)
            self._known.update(zip([(text, queries) for text in new], vectors, strict=True))
        return np.stack([self._known[text, queries] for text in texts])

    def save(self):
        # By a rename, since another benchmark may be reading it.
        draft = self._path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(pickle.dumps(self._known))
        draft.replace(self._path)


def node(index, policy=None):
    return NodeContestant(OctopusToolSelector(index, policy=policy))


def measure(contestant, cases):
    return vars(score([play(contestant, case) for case in cases]))


def group_means(sets):
    """The plain means over each group of sets, if every set of the group was run."""

    def mean(names, key):
        values = [sets[name][key] for name in names]
        return None if None in values else fmean(values)

    return {
        group: {key: mean(names, key) for key in ("complete", "bound", "churn")}
        for group, names in GROUPS.items()
        if set(names) <= sets.keys()
    }


def cell(scores):
    if not scores or scores["complete"] is None:
        return ""
    return f"{100 * scores['complete']:.1f} @ {scores['bound']:.1f}"


def summary(row):
    """The cells under `MEANS_HEADER`, then one for each set."""
    single, conversations = (row["means"].get(group) for group in GROUPS)
    churn = conversations and conversations["churn"]
    by_set = [cell(scores) for scores in row["sets"].values()]
    return [cell(single), cell(conversations), "" if churn is None else f"{churn:.0%}", *by_set]


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def note(text):
    print(text, file=sys.stderr, flush=True)


def write_results(args, results, tables, packages=()):
    """Write the JSON and the Markdown into the work folder, and print the latter."""
    run = {
        "arguments": vars(args),
        "machine": f"{platform.platform()}, {os.cpu_count()} cores",
        "python": platform.python_version(),
        "versions": {name: version(name) for name in ("langchain", *packages)},
    }
    markdown = "\n\n".join(tables)
    text = json.dumps({"run": run, **results}, indent=1, default=str)
    (args.work / f"{args.name}.json").write_text(text, encoding="utf-8")
    (args.work / f"{args.name}.md").write_text(f"{markdown}\n", encoding="utf-8")
    print(markdown)
