"""The simulated bill of the logged runs, through `create_agent` and a real `ChatAnthropic`."""

import json
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

from langchain_anthropic import ChatAnthropic
from langchain_anthropic.chat_models import convert_to_anthropic_tool
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool
from pydantic import PrivateAttr

from langchain_octopus import SelectionPolicy
from langchain_octopus.capability import digest
from langchain_octopus.evaluation import read_runs
from langchain_octopus.evaluation.billing import contestants
from langchain_octopus.evaluation.billing.agent import BillScores, replay
from tests.benchmarks import common

WITH_INLINE, WITHOUT_INLINE = "claude-opus-5-5", "claude-sonnet-4-6"
EVERYTHING, *CONTESTANTS = contestants.NAMES
PACKAGES = ("langchain", "langchain-core", "langchain-anthropic")


class ScriptedAnthropic(ChatAnthropic):
    """Makes each request's real payload, and hands it to `respond` in place of the network."""

    respond: Callable
    _converted: dict = PrivateAttr(default_factory=dict)

    def bind_tools(self, tools, **options):
        return super().bind_tools([self._convert(tool) for tool in tools], **options)

    def _convert(self, tool):
        """Each tool once: converting thousands at every step would take most of the time."""
        if not isinstance(tool, BaseTool):
            return tool
        if id(tool) not in self._converted:  # the tool is kept, so that its id stays its own
            self._converted[id(tool)] = tool, convert_to_anthropic_tool(tool)
        return self._converted[id(tool)][1]

    def _generate(self, messages, stop=None, run_manager=None, **options):
        reply = self.respond(self._get_request_payload(messages, stop=stop, **options))
        return ChatResult(generations=[ChatGeneration(message=reply)])


def scripted(model, respond):
    return ScriptedAnthropic(model=model, api_key="unused", respond=respond)


def measure(name, index, runs, policy=None):
    model = partial(scripted, WITH_INLINE if name == "inline" else WITHOUT_INLINE)
    return replay(runs, index.snapshot(), contestants.make_contestant(name, index, policy), model)


def kept_measure(args, name, index, runs, policy=None):
    """`measure`, read from the work folder for a contestant that no change of ours affects."""
    if name in contestants.OURS:
        return measure(name, index, runs, policy)
    sources = [Path(__file__), *sorted(Path(contestants.__file__).parent.glob("*.py"))]
    key = digest(
        [source.read_text(encoding="utf-8") for source in sources],
        [version(package) for package in PACKAGES],
        [(tool.bound_name, tool.description, tool.input_schema) for tool in index.capabilities],
        [run.to_json() for run in runs],
    )
    path = args.work / "bills" / f"{name}-{key[:12]}.json"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(vars(measure(name, index, runs))), encoding="utf-8")
    return BillScores(**json.loads(path.read_bytes()))


def compare(args, names, index, runs, policy=None):
    """Each contestant's measures, with its `ratio` to binding everything."""
    baseline = kept_measure(args, EVERYTHING, index, runs).tokens
    bills = {name: kept_measure(args, name, index, runs, policy) for name in names}
    return {name: vars(bill) | {"ratio": bill.tokens / baseline} for name, bill in bills.items()}


def mean_over(sets):
    """The plain mean of each measure over several results of `compare`."""
    return {
        name: {key: fmean(row[name][key] for row in sets) for key in scores}
        for name, scores in sets[0].items()
    }


def underscored(name):
    return name.replace("-", "_")


def parse_arguments():
    parser = common.arguments("bill", __doc__)
    parser.add_argument("--sets", nargs="+", default=common.RUNS, metavar="SET")
    parser.add_argument(
        "--contestants", nargs="+", type=underscored, default=CONTESTANTS, choices=CONTESTANTS
    )
    parser.add_argument("--min-probability", type=float, default=SelectionPolicy.min_probability)
    parser.add_argument("--bind-all-under", type=int, default=SelectionPolicy.bind_all_under)
    parser.add_argument("--hints", action="store_true", help="use each set's hints.json")
    parser.set_defaults(model=None)
    return parser.parse_args()


def cell(scores):
    return "{ratio:.2f} ({clean:.1%} @ {offered:.1f}, {searches:.2f})".format(**scores)


def main():
    args = parse_arguments()
    policy = SelectionPolicy(
        min_probability=args.min_probability, bind_all_under=args.bind_all_under
    )
    embeddings = common.cached_embeddings(args)
    rows = {}
    for name in args.sets:
        hints = args.bench / name / "hints.json" if args.hints else None
        index = common.kept_index(args, name, embeddings, hints=hints)
        runs = read_runs(args.bench / name / "runs.jsonl")[: args.limit]
        rows[name] = compare(args, args.contestants, index, runs, policy)
        common.note(f"{name}: {'; '.join(map(cell, rows[name].values()))}")
        embeddings.save()
    rows["mean"] = mean_over(list(rows.values()))
    cells = [[name, *map(cell, row.values())] for name, row in rows.items()]
    legend = "The bill over binding everything (clean @ offered, searches a run)"
    table = common.table(["Set", *args.contestants], cells)
    common.write_results(args, {"sets": rows}, [legend, table], PACKAGES)


if __name__ == "__main__":
    main()
