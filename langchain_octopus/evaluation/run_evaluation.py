"""`evaluate_runs`: an index and a policy against logged agent runs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from langchain_octopus._core.progress import track
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation.billing.comparison import compare_bills
from langchain_octopus.evaluation.caching import CachingIndex
from langchain_octopus.evaluation.curve import curve_policies, sweep
from langchain_octopus.evaluation.labels import require_known
from langchain_octopus.evaluation.misses import check_max_misses, locate
from langchain_octopus.evaluation.node import warm_up
from langchain_octopus.evaluation.report import RANK_DEPTH, RunMiss, RunsCurvePoint, RunsReport
from langchain_octopus.evaluation.runs import Reply, Run, as_run, read_located_runs
from langchain_octopus.evaluation.steps import Step, play_run, score_runs
from langchain_octopus.graph.retriever import OctopusRetriever
from langchain_octopus.graph.selector import OctopusToolSelector
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.options import StrPath
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.policy import SelectionPolicy, checked_policy

Runs = StrPath | Iterable[Run | Mapping[str, Any]]

_OWN_CALL_ADVICE = 'A call to a tool outside the catalog is written {"name": "...", "args": {}}.'


def evaluate_runs(
    index: OctopusIndex,
    runs: Runs,
    *,
    policy: SelectionPolicy | None = None,
    max_misses: int = 10,
    curve: bool | Iterable[float] | None = None,
    bill: bool = True,
) -> RunsReport:
    """Replay logged runs through the node, and measure how often the model would have to search.

    No LLM is called, and no tool but those that search for tools.

    Args:
        index: The catalog.
        runs: The path of a `runs.jsonl`, or its runs as `Run`s or dicts.
        policy: The policy to measure, if not the default.
        max_misses: How many of the worst misses to explain.
        curve: Whether to replay the runs again at several values of `min_probability`, or those
            values. By default it does, unless the policy is classic or has a `cut` of your own.
        bill: Whether to simulate what the runs cost behind a prompt cache, beside binding
            everything and LangChain's `ToolSearchMiddleware`.

    Returns:
        The measures, the worst misses, the curve and the bill.

    Raises:
        ConfigurationError: If a run is malformed or calls an id that is not in the index, if no
            run calls the catalog, or if a curve is asked of a policy that has no threshold.

    Example:
        ```python
        index = OctopusIndex.from_tools(read_tools("tools.jsonl"))
        report = evaluate_runs(index, "runs.jsonl", curve=[0.05, 0.01])
        print(f"{report.clean:.0%} clean at {report.offered:.0f} tools")
        ```
    """
    check_max_misses(max_misses)
    policy = checked_policy(policy)
    selector = OctopusToolSelector(index, policy=policy)
    policies = curve_policies(policy, curve)
    snapshot = index.snapshot()
    checked = checked_runs(runs, snapshot)

    warm_up(selector)
    played = [play_run(selector, index, run) for run in track(checked, "Replaying")]

    latencies = [step.elapsed_ms for steps in played for step in steps]
    median, p95 = np.percentile(latencies, [50, 95])
    misses = _worst_first(checked, played)
    retriever = index.as_retriever(k=RANK_DEPTH, policy=policy)
    cached = CachingIndex(index)
    return RunsReport(
        **vars(score_runs(played)),
        tool_count=len(snapshot.by_id),
        run_count=len(played),
        scored_count=sum(any(step.needed for step in steps) for steps in played),
        step_count=len(latencies),
        miss_count=len(misses),
        latency_median_ms=median,
        latency_p95_ms=p95,
        misses=tuple(_explain(*miss, retriever) for miss in misses[:max_misses]),
        curve=tuple(_curve(cached, policies, checked)),
        bill=compare_bills(cached, checked, policy) if bill else None,
    )


def checked_runs(runs: Runs, snapshot: Snapshot) -> list[Run]:
    """`runs` as a list, if there is something to score and the index has every id."""
    if isinstance(runs, Run | Mapping):
        raise ConfigurationError("runs takes a list, even for one run.")
    if isinstance(runs, str | os.PathLike):
        located = list(read_located_runs(runs))
    else:
        located = [(f"runs[{at}]", as_run(run, f"runs[{at}]")) for at, run in enumerate(runs)]
    replies = [
        (f"{where}: messages[{at}]", message)
        for where, run in located
        for at, message in enumerate(run.messages)
        if isinstance(message, Reply)
    ]
    for where, reply in replies:
        _refuse_catalog_tools_as_own(reply, where, snapshot)
    labels = [(where, key) for where, reply in replies for key in reply.needed]
    if not labels:
        raise ConfigurationError(
            "No run calls a tool of the catalog, so there is nothing to score. An assistant "
            'message lists capability ids under "calls".'
        )
    require_known(labels, snapshot, _OWN_CALL_ADVICE)
    return [run for _, run in located]


def _refuse_catalog_tools_as_own(reply: Reply, where: str, snapshot: Snapshot) -> None:
    """Such a call would go unscored, and its run would count as clean."""
    for call in reply.calls:
        if isinstance(call, str):
            continue
        tool = snapshot.by_name.get(call.name) or snapshot.by_id.get(call.name)
        if tool is not None:
            raise ConfigurationError(
                f"{where}: {call.name!r} is a tool of the catalog. Write the call as its id, "
                f'"{tool.capability_id}", since an object stands for a tool outside the catalog.'
            )


def _curve(
    index: OctopusIndex, policies: Sequence[SelectionPolicy], runs: Sequence[Run]
) -> Iterator[RunsCurvePoint]:
    for policy, selector in sweep(index, policies):
        scores = score_runs([play_run(selector, index, run) for run in runs])
        yield RunsCurvePoint(min_probability=policy.min_probability, **vars(scores))


def _worst_first(
    runs: Sequence[Run], played: Sequence[list[Step]]
) -> list[tuple[Run, Step, list[Step]]]:
    """Each step that lacked a tool, with its run and the run's steps."""
    misses = [
        (run, step, steps)
        for run, steps in zip(runs, played, strict=True)
        for step in steps
        if step.missing
    ]
    return sorted(misses, key=lambda miss: (-len(miss[1].unfound), -len(miss[1].missing)))


def _explain(run: Run, step: Step, steps: Sequence[Step], retriever: OctopusRetriever) -> RunMiss:
    user = ""
    for message in run.messages[: step.position]:
        if message.role == "user":
            user = message.content
    # A step that ranks nothing new has no intents, and is explained by the last one that did.
    event: Mapping[str, Any] = {}
    for earlier in steps:
        if earlier.position <= step.position and earlier.first.event.get("intents"):
            event = earlier.first.event
    return RunMiss(
        run_id=run.id,
        message=step.position,
        user=user,
        missing=locate(step.missing, user, event, retriever),
        unfound=tuple(step.unfound),
        intents=event.get("intents", ()),
        bound=tuple(step.first.tools),
    )
