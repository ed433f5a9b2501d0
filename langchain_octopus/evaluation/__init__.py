"""Measure selection on your own tools and conversations."""

from langchain_octopus.evaluation.cases import Case, Turn, read_cases, read_tools
from langchain_octopus.evaluation.report import EvaluationReport, ExperienceReport, Miss, MissedTool
from langchain_octopus.evaluation.run import evaluate
from langchain_octopus.evaluation.runs import Run, read_runs

__all__ = [
    "Case",
    "EvaluationReport",
    "ExperienceReport",
    "Miss",
    "MissedTool",
    "Run",
    "Turn",
    "evaluate",
    "read_cases",
    "read_runs",
    "read_tools",
]
