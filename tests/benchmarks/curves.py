"""The default ranker through the real node, read at a given number of tools off a sweep."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from langchain_octopus import OctopusToolSelector, SelectionPolicy
from langchain_octopus.evaluation import read_runs
from langchain_octopus.evaluation.node import NodeContestant
from langchain_octopus.evaluation.replay import experience_from, halves
from langchain_octopus.evaluation.steps import play_run, score_runs
from langchain_octopus.selection.scorer import Scorer, shipped_scorer
from tests.benchmarks import common
from tests.benchmarks.episodes import FAMILIES
from tests.benchmarks.fit import left_out_path

DEFAULT = SelectionPolicy.min_probability
THRESHOLDS = (0.1, 0.05, 0.03, 0.02, DEFAULT, 0.008, 0.005, 0.003, 0.0015, 0.0007, 0.0003, 0.0001)


@dataclass(frozen=True)
class Figure:
    sets: tuple
    tools: float
    hints: bool = False
    experience: bool | None = None
    """Unless `None`, only the second half of the cases is scored."""


SINGLE, CONVERSATIONS = common.GROUPS.values()
FIGURES = {
    "runs": Figure(common.RUNS, 20),
    "runs+hints": Figure(common.RUNS, 20, hints=True),
    "everyday": Figure(("everyday",), 12),
    "everyday+hints": Figure(("everyday",), 12, hints=True),
    "single": Figure(SINGLE, 8),
    "conversations": Figure(CONVERSATIONS, 12.5),
    "half": Figure(SINGLE, 8, experience=False),
    "half+experience": Figure(SINGLE, 8, experience=True),
}


def scorer_for(args, name):
    family = next((family for family, names in FAMILIES.items() if name in names), None)
    scorer = shipped_scorer()
    if args.left_out and family:
        scorer = Scorer.model_validate_json(left_out_path(args.work, family).read_bytes())
    silenced = {r: scorer.reasons[r].model_copy(update={"weight": -99}) for r in args.without}
    return Scorer(**{**scorer.model_dump(), "reasons": scorer.reasons | silenced})


def measurer(args, name, figure, embeddings, stack):
    """A function from a threshold to the set's share served, mean tools, churn and searches."""
    folder = args.bench / name
    hints = (args.hints or folder / "hints.json") if figure.hints else None
    index = common.kept_index(args, name, embeddings, hints=hints)
    scorer, experience, runs = scorer_for(args, name), None, None
    if (folder / "runs.jsonl").exists():
        runs = read_runs(folder / "runs.jsonl")[: args.limit]
    else:
        cases = common.cases_of(args, name)
    if figure.experience is not None:
        recorded_turns, cases = halves(cases)
        experience = (
            stack.enter_context(experience_from(index, recorded_turns))
            if figure.experience
            else None
        )

    def measure(threshold):
        policy = SelectionPolicy(min_probability=threshold, bind_all_under=0, scorer=scorer)
        selector = OctopusToolSelector(index, policy=policy, experience=experience)
        if runs:
            scores = score_runs([play_run(selector, index, run) for run in runs])
            return scores.clean, scores.offered, scores.churn, scores.searches
        scores = common.measure(NodeContestant(selector), cases)
        return scores["complete"], scores["bound"], scores["churn"] or 0, 0

    return measure


def sweep(args, figure, embeddings):
    """Each set's measures by threshold: from the default, until `figure.tools` is passed."""
    sets = args.sets or figure.sets
    with ExitStack() as stack:
        measurers = [measurer(args, name, figure, embeddings, stack) for name in sets]
        points = {DEFAULT: np.array([measure(DEFAULT) for measure in measurers])}
        is_under = points[DEFAULT][:, 1].mean() < figure.tools
        at = THRESHOLDS.index(DEFAULT)
        onward = THRESHOLDS[at + 1 :] if is_under else THRESHOLDS[:at][::-1]
        for threshold in args.thresholds or onward:
            points[threshold] = np.array([measure(threshold) for measure in measurers])
            if not args.thresholds and (points[threshold][:, 1].mean() < figure.tools) != is_under:
                break
    return sets, dict(sorted(points.items(), reverse=True))


def summarise(name, figure, sets, points):
    means = np.array([point.mean(axis=0) for point in points.values()])
    reading = 100 * np.interp(figure.tools, means[:, 1], means[:, 0])
    lines = [
        [
            f"{threshold:g}",
            *(f"{100 * served:.1f} @ {tools:.1f}" for served, tools, *_ in (mean, *point)),
            f"{mean[2]:.0%}",
            f"{mean[3]:.2f}",
        ]
        for (threshold, point), mean in zip(points.items(), means, strict=True)
    ]
    table = common.table(["Threshold", "Mean", *sets, "Churn", "Searches"], lines)
    return f"{name}: {reading:.1f} at {figure.tools:g}\n\n{table}"


def main():
    parser = common.arguments("curves", __doc__)
    parser.add_argument("--figures", nargs="+", choices=FIGURES, default=FIGURES)
    parser.add_argument("--sets", nargs="+", metavar="SET", help="in place of each figure's own")
    parser.add_argument("--hints", type=Path, help="in place of the set's hints.json")
    parser.add_argument("--model", help="a sentence-transformers name or folder")
    parser.add_argument("--thresholds", nargs="+", type=float, help="sweep these and the default")
    parser.add_argument("--without", nargs="+", default=(), metavar="REASON", help="silence these")
    parser.add_argument(
        "--left-out", action="store_true", help="score each set by weights that never saw it"
    )
    args = parser.parse_args()

    embeddings = common.cached_embeddings(args)
    results, tables = {}, []
    for name in args.figures:
        sets, points = sweep(args, FIGURES[name], embeddings)
        results[name] = {threshold: point.tolist() for threshold, point in points.items()}
        tables.append(summarise(name, FIGURES[name], sets, points))
        common.note(tables[-1].partition("\n")[0])
    embeddings.save()
    common.write_results(args, {"figures": results}, tables)


if __name__ == "__main__":
    main()
