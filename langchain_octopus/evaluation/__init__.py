"""Measure selection on your own tools, conversations and agent runs."""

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
