"""The reports of `langchain-octopus eval`, for a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from langchain_octopus.cli.bill_table import describe_bill
from langchain_octopus.cli.output import Cell, count, key_values, plain, show, show_json, table
from langchain_octopus.evaluation.report import (
    RANK_DEPTH,
    EvaluationReport,
    Miss,
    MissedTool,
    RunMiss,
    RunsReport,
)

_EXCERPT = 300


def print_reports(
    on_cases: EvaluationReport | None, on_runs: RunsReport | None, as_json: bool
) -> None:
    """Print whichever of the two reports there are."""
    if as_json:
        value = on_cases.to_dict() if on_cases else {}
        if on_runs:
            value["runs"] = on_runs.to_dict()
        show_json(value)
        return
    if on_cases:
        show(*_describe_cases(on_cases))
    if on_cases and on_runs:
        show("")
    if on_runs:
        show(*_describe_runs(on_runs))


def _describe_cases(report: EvaluationReport) -> Iterator[RenderableType]:
    yield _measures(report)
    rows = [
        (f"{p.min_probability:g}", f"{p.complete:.1%}", f"{p.bound:.1f}", _share(p.churn))
        for p in report.curve
    ]
    yield _curve(rows, ">Complete", ">Bound", ">Churn")
    yield from _misses(report)


def _describe_runs(report: RunsReport) -> Iterator[RenderableType]:
    clean = round(report.clean * report.scored_count)
    churn = "no run has a second step"
    if report.churn is not None:
        churn = f"{report.churn:.1%} of later model calls changed the list"
    yield key_values(
        ("Runs", f"{report.run_count:,} ({count(report.step_count, 'step')})"),
        ("Clean", f"{report.clean:.1%} ({clean:,} of {report.scored_count:,} needed no search)"),
        ("Tools offered", f"{report.offered:.1f} of {report.tool_count:,}"),
        ("Searches", f"{report.searches:.2f} a run"),
        ("Churn", churn),
        ("Step latency", _latency(report)),
    )
    rows = [
        (
            f"{point.min_probability:g}",
            f"{point.clean:.1%}",
            f"{point.offered:.1f}",
            f"{point.searches:.2f}",
            _share(point.churn),
        )
        for point in report.curve
    ]
    yield _curve(rows, ">Clean", ">Offered", ">Searches", ">Churn")
    if report.bill:
        yield from describe_bill(report.bill)
    yield from _misses(report)


def _measures(report: EvaluationReport) -> RenderableType:
    complete = report.scored_count - report.miss_count
    share = report.bound_tokens / report.catalog_tokens
    churn = "no case has a second turn"
    if report.churn is not None:
        churn = f"{report.churn:.1%} of later turns changed the list"
    return key_values(
        ("Cases", f"{report.case_count:,} ({report.turn_count:,} turns)"),
        ("Complete", f"{report.complete:.1%} ({complete:,} of {report.scored_count:,} with gold)"),
        ("Tools bound", f"{report.bound:.1f} of {report.tool_count:,}"),
        ("Schema tokens", f"{report.bound_tokens:,.0f} of {report.catalog_tokens:,} ({share:.1%})"),
        ("Churn", churn),
        ("Latency", _latency(report)),
        *_experience(report),
    )


def _experience(report: EvaluationReport) -> Iterator[tuple[str, str]]:
    past = report.experience
    if past is None:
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


def _latency(report: EvaluationReport | RunsReport) -> str:
    return f"{report.latency_median_ms:.1f} ms median, {report.latency_p95_ms:.1f} ms p95"


def _share(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.1%}"


def _curve(rows: Sequence[Sequence[Cell]], *columns: str) -> RenderableType:
    title = "Thresholds, with --bind-all-under 0"
    return table(title, rows, ">--min-probability", *columns, limit=None)


def _misses(report: EvaluationReport | RunsReport) -> Iterator[RenderableType]:
    if report.misses:
        yield Text(f"\nWorst misses ({len(report.misses)} of {report.miss_count:,})", "bold red")
    for miss in report.misses:
        yield ""
        yield key_values(*_miss(miss))


def _miss(miss: Miss | RunMiss) -> Iterator[tuple[str, Cell]]:
    if isinstance(miss, Miss):
        yield "Case", f"{miss.case_id}, turn {miss.turn}"
    else:
        yield "Run", f"{miss.run_id}, messages[{miss.message}]"
    yield "User", plain(miss.user, limit=_EXCERPT)
    for tool in miss.missing:
        yield "Missed", _place(tool)
    if isinstance(miss, RunMiss) and miss.unfound:
        yield "Not found", ", ".join(miss.unfound)
    yield "Intents", plain(" | ".join(miss.intents) or "none", limit=2 * _EXCERPT)
    yield "Bound", ", ".join(miss.bound) or "nothing"


def _place(tool: MissedTool) -> str:
    place = f"not in the first {RANK_DEPTH}"
    if tool.rank is not None:
        place = f"rank {tool.rank}, score {tool.score:.2g}"
    if tool.near_miss:
        place += ", a near miss"
    return f"{tool.capability_id} ({place})"
