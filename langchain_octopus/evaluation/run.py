"""`evaluate`: an index and a policy against labelled conversations."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from langchain_octopus._core.progress import track
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation.cases import Case, as_case, read_cases
from langchain_octopus.evaluation.curve import curve_policies, sweep
from langchain_octopus.evaluation.labels import require_known
from langchain_octopus.evaluation.misses import check_max_misses, locate
from langchain_octopus.evaluation.node import NodeContestant, warm_up
from langchain_octopus.evaluation.protocol import Outcome, play, score
from langchain_octopus.evaluation.replay import compare, experience_from, halves
from langchain_octopus.evaluation.report import RANK_DEPTH, CurvePoint, EvaluationReport, Miss
from langchain_octopus.experience import Experience
from langchain_octopus.graph.retriever import OctopusRetriever
from langchain_octopus.graph.selector import OctopusToolSelector
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.options import StrPath
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.policy import SelectionPolicy


def evaluate(
    index: OctopusIndex,
    cases: StrPath | Iterable[Case | Mapping[str, Any]],
    *,
    policy: SelectionPolicy | None = None,
    max_misses: int = 10,
    experience: bool = False,
    curve: bool | Iterable[float] = False,
) -> EvaluationReport:
    """Play each case through the node and measure what it binds. No tool or LLM is called.

    Args:
        index: The catalog.
        cases: The path of a `cases.jsonl`, or its cases as `Case`s or dicts.
        policy: The policy to measure, if not the default.
        max_misses: How many of the worst misses to explain.
        experience: Record the gold of the first half of the cases, in memory, and score the
            second half with and without it.
        curve: Whether to play the cases again at several values of `min_probability`, or those
            values.

    Returns:
        The measures, the worst misses and the curve.

    Raises:
        ConfigurationError: If a case is malformed or names an id that is not in the index, or if
            a curve is asked of a policy that has no threshold.

    Example:
        ```python
        index = OctopusIndex.from_tools(read_tools("tools.jsonl"))
        report = evaluate(index, "cases.jsonl", policy=SelectionPolicy(max_active=12))
        ```
    """
    check_max_misses(max_misses)
    if not isinstance(experience, bool):
        raise ConfigurationError("experience= takes True here: an evaluation records its own.")
    policy = policy or SelectionPolicy()
    selector = OctopusToolSelector(index, policy=policy)
    policies = curve_policies(policy, curve)
    snapshot = index.snapshot()
    if isinstance(cases, str | os.PathLike):
        cases = read_cases(cases)
    checked = [as_case(case, f"cases[{at}]") for at, case in enumerate(cases)]
    check_labels(checked, snapshot)

    comparison = None
    if experience:
        recorded_turns, played = halves(checked)
        without = _play_all(selector, played)
        with experience_from(index, recorded_turns) as learnt:
            selector = OctopusToolSelector(index, policy=policy, experience=learnt)
            conversations = _play_all(selector, played)
            points = tuple(_curve(index, policies, played, learnt))
        comparison = compare(recorded_turns, without, conversations)
    else:
        played = checked
        conversations = _play_all(selector, played)
        points = tuple(_curve(index, policies, played, None))

    outcomes = [outcome for turns in conversations for outcome in turns]
    scored = [outcome for outcome in outcomes if outcome.turn.gold]
    misses = sorted(
        (outcome for outcome in scored if outcome.missing),
        key=lambda outcome: (-len(outcome.missing), len(outcome.turn.gold)),
    )
    median, p95 = np.percentile([outcome.elapsed_ms for outcome in outcomes], [50, 95])
    retriever = index.as_retriever(k=RANK_DEPTH, policy=policy)
    return EvaluationReport(
        **vars(score(conversations)),
        tool_count=len(snapshot.by_id),
        case_count=len(played),
        turn_count=len(outcomes),
        scored_count=len(scored),
        miss_count=len(misses),
        bound_tokens=fmean(
            sum(snapshot.tokens(key, key in o.binding.compact) for key in o.binding.tools)
            for o in scored
        ),
        catalog_tokens=sum(snapshot.tokens(key, False) for key in snapshot.by_id),
        latency_median_ms=median,
        latency_p95_ms=p95,
        misses=tuple(_explain(outcome, retriever) for outcome in misses[:max_misses]),
        experience=comparison,
        curve=points,
    )


def _play_all(selector: OctopusToolSelector, cases: Sequence[Case]) -> list[list[Outcome]]:
    warm_up(selector)
    node = NodeContestant(selector)
    return [play(node, case) for case in track(cases, "Evaluating")]


def check_labels(cases: Sequence[Case], snapshot: Snapshot) -> None:
    """Raise if there is nothing to score, or a label that no selection could satisfy."""
    if not any(turn.gold for case in cases for turn in case.turns):
        raise ConfigurationError('No turn has a "gold" tool, so there is nothing to score.')
    labels = [
        (f"Case {case.id!r}, turn {number}", key)
        for case in cases
        for number, turn in enumerate(case.turns, 1)
        for key in dict.fromkeys((*turn.gold, *(turn.called or ())))
    ]
    require_known(labels, snapshot)


def _curve(
    index: OctopusIndex,
    policies: Sequence[SelectionPolicy],
    cases: Sequence[Case],
    experience: Experience | None,
) -> Iterator[CurvePoint]:
    for policy, selector in sweep(index, policies, experience):
        node = NodeContestant(selector)
        scores = score([play(node, case) for case in cases])
        yield CurvePoint(min_probability=policy.min_probability, **vars(scores))


def _explain(outcome: Outcome, retriever: OctopusRetriever) -> Miss:
    event = outcome.binding.event
    return Miss(
        case_id=outcome.case_id,
        turn=outcome.number,
        user=outcome.turn.user,
        missing=locate(outcome.missing, outcome.turn.user, event, retriever),
        intents=event.get("intents", ()),
        bound=tuple(outcome.binding.tools),
    )
