"""`evaluate`: an index and a policy against labelled conversations."""

import os
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from statistics import fmean
from typing import Any

import numpy as np

from langchain_octopus._progress import track
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation.cases import Case, as_case, read_cases
from langchain_octopus.evaluation.node import NodeContestant
from langchain_octopus.evaluation.protocol import Outcome, play, score
from langchain_octopus.evaluation.replay import compare, halves, taught
from langchain_octopus.evaluation.report import RANK_DEPTH, EvaluationReport, Miss, MissedTool
from langchain_octopus.graph.retriever import OctopusRetriever
from langchain_octopus.graph.selector import OctopusToolSelector
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.options import StrPath
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.policy import SelectionPolicy

_WARM_UP = Case.model_validate({"id": "", "turns": [{"user": "Load the models", "gold": []}]})


def evaluate(
    index: OctopusIndex,
    cases: StrPath | Iterable[Case | Mapping[str, Any]],
    *,
    policy: SelectionPolicy | None = None,
    max_misses: int = 10,
    experience: bool = False,
) -> EvaluationReport:
    """Play each case through the node and measure what it binds. No tool or LLM is called.

    Args:
        index: The catalog.
        cases: The path of a `cases.jsonl`, or its cases as `Case`s or dicts.
        policy: The policy to measure, if not the default.
        max_misses: How many of the worst misses to explain.
        experience: Record the gold of the first half of the cases, in memory, and score the
            second half with and without it.

    Example:
        ```python
        index = OctopusIndex.from_tools(read_tools("tools.jsonl"))
        report = evaluate(index, "cases.jsonl", policy=SelectionPolicy(max_active=12))
        ```
    """
    if max_misses < 0:
        raise ConfigurationError(f"max_misses={max_misses}: pass 0 or more.")
    if not isinstance(experience, bool):
        raise ConfigurationError("experience= takes True here: an evaluation records its own.")
    policy = policy or SelectionPolicy()
    selector = OctopusToolSelector(index, policy=policy)
    snapshot = index.snapshot()
    if isinstance(cases, str | os.PathLike):
        cases = read_cases(cases)
    checked = [as_case(case, f"cases[{at}]") for at, case in enumerate(cases)]
    check_labels(checked, snapshot)

    lessons, played = halves(checked) if experience else ([], checked)
    conversations, comparison = _play_all(selector, played), None
    if experience:
        without = conversations
        with taught(index, lessons) as learnt:
            selector = OctopusToolSelector(index, policy=policy, experience=learnt)
            conversations = _play_all(selector, played)
        comparison = compare(lessons, without, conversations)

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
    )


def _play_all(selector: OctopusToolSelector, cases: Sequence[Case]) -> list[list[Outcome]]:
    node = NodeContestant(selector)
    play(node, _WARM_UP)
    return [play(node, case) for case in track(cases, "Evaluating")]


def check_labels(cases: Sequence[Case], snapshot: Snapshot) -> None:
    """Raise if there is nothing to score, or a label that no selection could satisfy."""
    if not any(turn.gold for case in cases for turn in case.turns):
        raise ConfigurationError('No turn has a "gold" tool, so there is nothing to score.')
    unknown = [
        (f"Case {case.id!r}, turn {number}", key)
        for case in cases
        for number, turn in enumerate(case.turns, 1)
        for key in dict.fromkeys((*turn.gold, *(turn.called or ())))
        if key not in snapshot.by_id
    ]
    if unknown:
        where, key = unknown[0]
        others = f" In all, {len(unknown)} labels are unknown." if len(unknown) > 1 else ""
        raise ConfigurationError(
            f"{where}: the index has no usable tool with the id {key!r}. "
            f"{_advice(key, snapshot)}{others}"
        )


def _advice(key: str, snapshot: Snapshot) -> str:
    for capability in snapshot.generation.capabilities:
        if capability.capability_id == key:
            return f"It was set aside: {'; '.join(capability.reasons)}."
    namesakes = [c.capability_id for c in snapshot.capabilities if key in (c.name, c.bound_name)]
    if similar := namesakes or get_close_matches(key, snapshot.by_id, n=1):
        return f"Did you mean {' or '.join(map(repr, similar[:3]))}?"
    return 'A label is the "capability_id" of a tool.'


def _explain(outcome: Outcome, retriever: OctopusRetriever) -> Miss:
    # The event lists only the nearest misses, so a rank takes a deeper search.
    places = {
        document.metadata["capability_id"]: (rank, document.metadata["score"])
        for rank, document in enumerate(retriever.invoke(outcome.turn.user), 1)
    }
    event = outcome.binding.event
    near = {match["capability_id"] for match in event.get("near_misses", ())}
    missing = []
    for key in outcome.missing:
        rank, share = places.get(key, (None, None))
        missing.append(MissedTool(capability_id=key, rank=rank, score=share, near_miss=key in near))
    return Miss(
        case_id=outcome.case_id,
        turn=outcome.number,
        user=outcome.turn.user,
        missing=tuple(missing),
        intents=event.get("intents", ()),
        bound=tuple(outcome.binding.tools),
    )
