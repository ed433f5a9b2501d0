"""The bills of all contestants, beside that of binding everything."""

from collections.abc import Sequence
from functools import partial

from langchain_octopus._core.progress import track
from langchain_octopus.evaluation.billing.agent import replay
from langchain_octopus.evaluation.billing.contestants import NAMES, make_contestant
from langchain_octopus.evaluation.billing.model import recording_model
from langchain_octopus.evaluation.report import Bill, BillReport
from langchain_octopus.evaluation.runs import Run
from langchain_octopus.index import OctopusIndex
from langchain_octopus.selection.policy import SelectionPolicy


def compare_bills(index: OctopusIndex, runs: Sequence[Run], policy: SelectionPolicy) -> BillReport:
    """Replay `runs` once for each contestant. At least one must call the catalog."""
    scores = {}
    for name in track(NAMES, "Simulating the bill"):
        make_model = partial(recording_model, inline=name == "inline")
        contestant = make_contestant(name, index, policy)
        scores[name] = replay(runs, index.snapshot(), contestant, make_model)
    baseline = scores["everything"].tokens
    bills = {name: Bill(ratio=s.tokens / baseline, **vars(s)) for name, s in scores.items()}
    return BillReport.model_validate(bills)
