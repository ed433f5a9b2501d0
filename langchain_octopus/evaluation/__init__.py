"""Measure selection on your own tools, conversations and agent runs."""

from typing import TYPE_CHECKING

from langchain_octopus._core.exports import lazy_exports

if TYPE_CHECKING:
    from langchain_octopus.evaluation.cases import Case, Turn, read_cases, read_tools
    from langchain_octopus.evaluation.report import (
        Bill,
        BillReport,
        EvaluationReport,
        ExperienceReport,
        Miss,
        MissedTool,
        RunsReport,
    )
    from langchain_octopus.evaluation.run import evaluate
    from langchain_octopus.evaluation.run_evaluation import evaluate_runs
    from langchain_octopus.evaluation.runs import Run, read_runs
    from langchain_octopus.evaluation.threads import run_from_messages
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            ".cases": ["Case", "Turn", "read_cases", "read_tools"],
            ".report": [
                "Bill",
                "BillReport",
                "EvaluationReport",
                "ExperienceReport",
                "Miss",
                "MissedTool",
                "RunsReport",
            ],
            ".run": ["evaluate"],
            ".run_evaluation": ["evaluate_runs"],
            ".runs": ["Run", "read_runs"],
            ".threads": ["run_from_messages"],
        },
    )

__all__ = [
    "Bill",
    "BillReport",
    "Case",
    "EvaluationReport",
    "ExperienceReport",
    "Miss",
    "MissedTool",
    "Run",
    "RunsReport",
    "Turn",
    "evaluate",
    "evaluate_runs",
    "read_cases",
    "read_runs",
    "read_tools",
    "run_from_messages",
]
