"""`langchain-octopus eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langchain_octopus.cli import options
from langchain_octopus.cli.output import ExitCode, fail
from langchain_octopus.errors import ConfigurationError

if TYPE_CHECKING:
    from langchain_octopus.evaluation import EvaluationReport, RunsReport
    from langchain_octopus.index import OctopusIndex


def evaluate_command(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="Holds tools.jsonl, and runs.jsonl, cases.jsonl or both.",
        ),
    ],
    index_path: Annotated[
        Path | None, typer.Option(help="Score this stored index in place of tools.jsonl.")
    ] = None,
    hints: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", exists=True, dir_okay=False, help="Hints for tools.jsonl, as JSON."
        ),
    ] = None,
    model: options.Model = None,
    misses: Annotated[int, typer.Option(min=0, help="How many misses to explain.")] = 10,
    min_complete: Annotated[
        float,
        typer.Option(
            min=0, max=1, help="Exit with 1 if the share of turns or runs with no miss is lower."
        ),
    ] = 0,
    curve: Annotated[
        bool | None,
        typer.Option(
            "--curve/--no-curve",
            show_default=False,
            help="Score at several values of --min-probability too. By default, only runs are.",
        ),
    ] = None,
    thresholds: Annotated[
        list[float] | None,
        typer.Option("--threshold", metavar="P", help="Draw the curve at this value. Repeatable."),
    ] = None,
    bill: Annotated[
        bool,
        typer.Option("--bill/--no-bill", help="Simulate what the runs cost behind a prompt cache."),
    ] = True,
    experience: Annotated[
        bool,
        typer.Option(
            "--experience", help="Learn from the first half of the cases, and score the second."
        ),
    ] = False,
    as_json: options.Json = False,
    classic: options.Classic = False,
    min_probability: options.MinProbability = None,
    bind_all_under: options.BindAllUnder = None,
    max_per_intent: options.MaxPerIntent = None,
    max_active: options.MaxActive = None,
    ttl: options.Ttl = None,
    max_tokens: options.MaxTokens = None,
) -> None:
    """Score selection on your own tools, with logged runs or labelled conversations."""
    from langchain_octopus.cli.evaluation_tables import print_reports
    from langchain_octopus.evaluation import evaluate, evaluate_runs
    from langchain_octopus.evaluation.curve import curve_policies
    from langchain_octopus.evaluation.run_evaluation import checked_runs

    if thresholds and curve is False:
        raise ConfigurationError("--threshold draws a curve, so leave out --no-curve.")
    policy = options.make_policy(
        classic=classic,
        min_probability=min_probability,
        bind_all_under=bind_all_under,
        max_per_intent=max_per_intent,
        max_active=max_active,
        ttl=ttl,
        max_tokens=max_tokens,
    )
    points = thresholds or curve
    cases_path, runs_path = folder / "cases.jsonl", folder / "runs.jsonl"

    # Indexing and scoring take long, so each mistake is looked for as early as it can be.
    curve_policies(policy, points)
    _check_files(cases_path, runs_path, experience)
    index = _open_index(folder, index_path, model, hints)
    runs = []
    if runs_path.exists():
        runs = checked_runs(runs_path, index.snapshot())

    on_cases = on_runs = None
    if cases_path.exists():
        on_cases = evaluate(
            index,
            cases_path,
            policy=policy,
            max_misses=misses,
            experience=experience,
            curve=points or False,
        )
    if runs:
        on_runs = evaluate_runs(
            index, runs, policy=policy, max_misses=misses, curve=points, bill=bill
        )
    print_reports(on_cases, on_runs, as_json)
    _check_minimum(min_complete, on_cases, on_runs)


def _check_files(cases: Path, runs: Path, experience: bool) -> None:
    from langchain_octopus.evaluation import read_cases, read_runs

    if not cases.exists() and not runs.exists():
        raise ConfigurationError(
            f"{cases.parent} has nothing to score. Add a {runs.name} or a {cases.name}."
        )
    if cases.exists():
        read_cases(cases)
    elif experience:
        raise ConfigurationError(f"--experience learns from cases, and there is no {cases}.")
    if runs.exists():
        read_runs(runs)


def _open_index(
    folder: Path, index_path: Path | None, model: str | None, hints: Path | None
) -> "OctopusIndex":
    from langchain_octopus.cli import stored
    from langchain_octopus.evaluation import read_tools
    from langchain_octopus.index import OctopusIndex

    if index_path and hints:
        raise ConfigurationError(
            "--hints is for tools.jsonl, and a stored index has its own. Leave out --hints "
            "or --index-path."
        )
    if index_path:
        return stored.open_index(index_path, model)
    tools = read_tools(folder / "tools.jsonl")
    embeddings = options.make_embeddings(model)
    return OctopusIndex.from_tools(tools, embedding_provider=embeddings, hints=hints)


def _check_minimum(
    least: float, on_cases: "EvaluationReport | None", on_runs: "RunsReport | None"
) -> None:
    shortfalls = []
    if on_cases and on_cases.complete < least:
        shortfalls.append(f"{on_cases.complete:.1%} of turns are complete")
    if on_runs and on_runs.clean < least:
        shortfalls.append(f"{on_runs.clean:.1%} of runs are clean")
    if shortfalls:
        fail(f"{' and '.join(shortfalls)}, below {least:.1%}.", ExitCode.CHECK_FAILED)
