"""How long a fresh process takes to show `--help`, to import, and to make its first selection."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from typer.main import get_command

from langchain_octopus.cli import app
from tests.benchmarks import common

BASELINE = "import langchain_core"
IMPORTS = ("import langchain_octopus", "from langchain_octopus import OctopusMiddleware")
MOST_FOR_HELP = 3
CATALOG = "livemcpbench"
HOST = """
import json, os, sys, time
from langchain_octopus import Octopus, warm_up

def timed(step, *arguments):
    started = time.perf_counter()
    step(*arguments)
    return 1000 * (time.perf_counter() - started)

folder, *flags = sys.argv[1:]
octopus, times = Octopus(index_path=folder), {}
if "fork" in flags:
    warm_up(octopus.index)
    if os.fork():
        sys.exit(os.wait()[1])
if "warm" in flags:
    times["warm_up"] = timed(warm_up, octopus.index)
times["first"] = timed(octopus.retrieve, "Find today's news on Tesla and chart its price", "a")
times["second"] = timed(octopus.retrieve, "Look up trains to Berlin and save the times", "b")
print(json.dumps(times))
"""
HOSTS = {
    "A new process": [],
    "A new process, warmed up": ["warm"],
    "A worker forked from a warm parent": ["fork"],
    "That worker, warmed up": ["fork", "warm"],
}


def command_words(command, *words):
    """The words that name `command`, and each command below it."""
    yield words
    for name, below in getattr(command, "commands", {}).items():
        yield from command_words(below, *words, name)


def time_commands(rounds):
    """The median milliseconds of each command, run in turns so that all meet the same noise."""
    program = Path(sys.executable).with_name("langchain-octopus")
    commands = {code: [sys.executable, "-c", code] for code in (BASELINE, *IMPORTS)}
    for words in command_words(get_command(app)):
        commands[" ".join([program.name, *words, "--help"])] = [program, *words, "--help"]
    times = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            started = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times[name].append(1000 * (time.perf_counter() - started))
    # The first round compiles the modules.
    return {name: median(values[1:]) for name, values in times.items()}


def time_host(folder, flags, rounds):
    command = [sys.executable, "-c", HOST, folder, *flags]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(rounds)]
    return {step: median(run[step] for run in runs) for step in runs[0]}


def main():
    parser = common.arguments("start", __doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.set_defaults(model=None)
    args = parser.parse_args()
    index = common.kept_index(args, CATALOG, common.cached_embeddings(args))

    commands = time_commands(args.rounds)
    ratios = {name: ms / commands[BASELINE] for name, ms in commands.items()}
    hosts = {name: time_host(index.folder, flags, args.rounds) for name, flags in HOSTS.items()}

    command_rows = [[name, f"{ms:.0f}", f"{ratios[name]:.2f}"] for name, ms in commands.items()]
    host_rows = []
    for name, times in hosts.items():
        cells = {step: f"{ms:.0f}" for step, ms in times.items()}
        host_rows.append([name, cells.get("warm_up", ""), cells["first"], cells["second"]])
    host_header = [f"{len(index.capabilities)} tools, ms", "warm_up", "First selection", "Second"]
    tables = [
        common.table(["Command", "ms", f"Over `{BASELINE}`"], command_rows),
        common.table(host_header, host_rows),
    ]
    common.write_results(args, {"commands": commands, "hosts": hosts}, tables, ["typer"])
    slowest = max(ratio for name, ratio in ratios.items() if name.endswith("--help"))
    if slowest > MOST_FOR_HELP:
        sys.exit(f"--help took {slowest:.2f} times `{BASELINE}`, and may take {MOST_FOR_HELP}.")


if __name__ == "__main__":
    main()
