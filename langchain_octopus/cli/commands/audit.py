"""`langchain-octopus audit`."""

from typing import Annotated

import typer

from langchain_octopus.cli import options
from langchain_octopus.cli.output import ExitCode, count, fail, key_values, print_result, table


def audit_command(
    index_path: options.IndexPath = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if a tool is rejected or quarantined.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """List repairs, quarantine, near-duplicates and poor descriptions."""
    from langchain_octopus.cli import stored
    from langchain_octopus.cli.findings import describe_problems
    from langchain_octopus.index.trust.audit import audit

    report = audit(stored.read_snapshot(index_path))
    pairs = [(p.first, p.second, f"{p.similarity:.0%}") for p in report.near_duplicates]
    held_back = len(report.rejected) + len(report.quarantined)
    found = held_back + len(report.repairs) + len(pairs) + len(report.poor_descriptions)
    print_result(
        as_json,
        report.model_dump(mode="json"),
        key_values(("Tools", f"{report.tool_count:,} usable"), ("Findings", f"{found or 'none'}")),
        *describe_problems(report),
        table("Near-duplicates", pairs, "Tool", "Is like", ">Alike", style="yellow"),
        table("Poor descriptions", report.poor_descriptions.items(), style="yellow"),
    )
    if check and held_back:
        fail(f"{count(held_back, 'tool')} rejected or quarantined.", ExitCode.CHECK_FAILED)
