"""Whether a chance means what it says: how often the tools that got it were then needed."""

from itertools import pairwise, takewhile

import numpy as np

from langchain_octopus import SelectionPolicy
from tests.benchmarks import common
from tests.benchmarks.curves import scorer_for
from tests.benchmarks.episodes import episodes_of
from tests.benchmarks.fit import labelled_steps

EDGES = (0, 0.003, 0.01, 0.03, 0.1, 0.3, 1)


def totals(args, name, embeddings):
    """For each bin: its tools, their chances and how many were needed, per step of the set."""
    policy = SelectionPolicy(scorer=scorer_for(args, name))
    steps = []
    for episode in takewhile(lambda e: e.variant == "plain", episodes_of(args, name, embeddings)):
        for _, features, needed in labelled_steps(episode, policy):
            odds = policy.scorer.odds(features).sum(axis=0)
            chances = odds / (1 + odds)
            columns = None, chances, needed.astype(float)
            steps.append([np.histogram(chances, EDGES, weights=each)[0] for each in columns])
    return np.mean(steps, axis=0)


def main():
    parser = common.arguments("calibration", __doc__)
    parser.add_argument("--sets", nargs="+", default=[*common.RUNS, *common.SETS], metavar="SET")
    parser.add_argument("--model", help="a sentence-transformers name or folder")
    parser.add_argument("--left-out", action="store_true", help="as for `curves`")
    parser.set_defaults(without=())
    args = parser.parse_args()

    embeddings = common.cached_embeddings(args)
    count, given, needed = sum(totals(args, name, embeddings) for name in args.sets)
    header = ["Chance", *(f"{100 * low:g} to {100 * high:g}%" for low, high in pairwise(EDGES))]
    means = {
        "Mean given": (given / count).tolist(),
        "Really needed": (needed / count).tolist(),
    }
    rows = [[name, *(f"{value:.1%}" for value in values)] for name, values in means.items()]
    common.write_results(args, means, [common.table(header, rows)])


if __name__ == "__main__":
    main()
