"""`langchain-octopus eval`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import RenderableType
from rich.text import Text

from langchain_octopus.cli import options, stored
from langchain_octopus.cli.output import ExitCode, facts, fail, plain, show, show_json
from langchain_octopus.evaluation import (
    EvaluationReport,
    MissedTool,
    evaluate,
    read_cases,
    read_tools,
)
from langchain_octopus.evaluation.report import RANK_DEPTH
from langchain_octopus.index import OctopusIndex

_EXCERPT = 300


def evaluate_command(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="DIR", exists=True, file_okay=False, help="Holds tools.jsonl and cases.jsonl."
        ),
    ],
    index_path: Annotated[
        Path | None, typer.Option(help="Score this stored index in place of tools.jsonl.")
    ] = None,
    model: options.Model = None,
    misses: Annotated[int, typer.Option(min=0, help="How many misses to explain.")] = 10,
    min_complete: Annotated[
        float, typer.Option(min=0, max=1, help="Exit with 1 if fewer turns are complete: 0.9.")
    ] = 0,
    experience: Annotated[
        bool,
        typer.Option(
            "--experience", help="Learn from the first half of the cases, and score the second."
        ),
    ] = False,
    as_json: options.Json = False,
    classic: options.Classic = False,
    max_per_intent: options.MaxPerIntent = None,
    max_active: options.MaxActive = None,
    ttl: options.Ttl = None,
    max_tokens: options.MaxTokens = None,
) -> None:
    """Score selection on your own tools and labelled conversations."""
    cases = read_cases(folder / "cases.jsonl")
    policy = options.make_policy(
        classic=classic,
        max_per_intent=max_per_intent,
        max_active=max_active,
        ttl=ttl,
        max_tokens=max_tokens,
    )
    if index_path:
        index = stored.open_index(index_path, model)
    else:
        tools = read_tools(folder / "tools.jsonl")
        index = OctopusIndex.from_tools(tools, embedding_provider=options.make_embeddings(model))
    report = evaluate(index, cases, policy=policy, max_misses=misses, experience=experience)
    if as_json:
        show_json(report.to_dict())
    else:
        show(_measures(report), *_misses(report))
    if report.complete < min_complete:
        fail(
            f"{report.complete:.1%} of turns are complete, below {min_complete:.1%}.",
            ExitCode.CHECK_FAILED,
        )


def _measures(report: EvaluationReport) -> RenderableType:
    complete = report.scored_count - report.miss_count
    share = report.bound_tokens / report.catalog_tokens
    churn = "no case has a second turn"
    if report.churn is not None:
        churn = f"{report.churn:.1%} of later turns changed the list"
    return facts(
        ("Cases", f"{report.case_count:,} ({report.turn_count:,} turns)"),
        ("Complete", f"{report.complete:.1%} ({complete:,} of {report.scored_count:,} with gold)"),
        ("Tools bound", f"{report.bound:.1f} of {report.tool_count:,}"),
        ("Schema tokens", f"{report.bound_tokens:,.0f} of {report.catalog_tokens:,} ({share:.1%})"),
        ("Churn", churn),
        (
            "Latency",
            f"{report.latency_median_ms:.1f} ms median, {report.latency_p95_ms:.1f} ms p95",
        ),
        *_experience(report),
    )


def _experience(report: EvaluationReport) -> Iterator[tuple[str, str]]:
    if (past := report.experience) is None:
        return
    gain = 100 * (report.complete - past.complete_without)
    yield "Experience", f"{gain:+.1f} points from {past.recorded_count:,} recorded turns"
    yield "Without it", f"{past.complete_without:.1%} complete, {past.bound_without:.1f} bound"
    if past.unrecorded_count:
        yield (
            "Never recorded",
            f"{past.unrecorded_complete:.1%} of {past.unrecorded_count:,} turns complete, "
            f"{past.unrecorded_complete_without:.1%} without it",
        )


def _misses(report: EvaluationReport) -> Iterator[RenderableType]:
    if report.misses:
        yield Text(f"\nWorst misses ({len(report.misses)} of {report.miss_count:,})", "bold red")
    for miss in report.misses:
        yield ""
        yield facts(
            ("Case", f"{miss.case_id}, turn {miss.turn}"),
            ("User", plain(miss.user, limit=_EXCERPT)),
            *(("Missed", _place(tool)) for tool in miss.missing),
            ("Intents", plain(" | ".join(miss.intents) or "none", limit=2 * _EXCERPT)),
            ("Bound", ", ".join(miss.bound) or "nothing"),
        )


def _place(tool: MissedTool) -> str:
    place = f"not in the first {RANK_DEPTH}"
    if tool.rank is not None:
        place = f"rank {tool.rank}, score {tool.score:.2g}"
    return f"{tool.capability_id} ({place}{', a near miss' if tool.near_miss else ''})"
