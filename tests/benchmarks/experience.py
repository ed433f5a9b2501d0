"""What experience is worth: record the first half of each set, and score the second."""

import random
from statistics import fmean

from langchain_octopus import OctopusToolSelector
from langchain_octopus.cli.options import make_embeddings
from langchain_octopus.evaluation.node import NodeContestant
from langchain_octopus.evaluation.protocol import play, score
from langchain_octopus.evaluation.replay import compare, halves, taught
from tests.benchmarks import common

WRONG_SHARE = 0.1
WITHOUT, WITH, WRONG = "Without experience", "With", f"With {WRONG_SHARE:.0%} of records wrong"


def corrupted(lessons, index, seed):
    """`lessons`, a share of them naming tools drawn at random in place of their gold."""
    chance, wrong = random.Random(seed), list(lessons)
    for at in chance.sample(range(len(lessons)), round(WRONG_SHARE * len(lessons))):
        gold = lessons[at].gold
        others = [key for key in index.snapshot().by_id if key not in gold]
        wrong[at] = lessons[at].model_copy(update={"gold": chance.sample(others, len(gold))})
    return wrong


def replay(index, lessons, cases):
    with taught(index, lessons) as experience:
        node = NodeContestant(OctopusToolSelector(index, experience=experience))
        return [play(node, case) for case in cases]


def unrecorded_table(reports):
    """Completeness on the turns none of whose gold was recorded, and its means by group."""
    keys = "unrecorded_complete_without", "unrecorded_complete"
    groups = {f"Mean, {group}": names for group, names in common.GROUPS.items()}
    figures = {}
    for label, names in (groups | {name: [name] for name in reports}).items():
        counted = [r for name, r in reports.items() if name in names and r["unrecorded_count"]]
        if counted and set(names) <= reports.keys():
            means = {key: fmean(report[key] for report in counted) for key in keys}
            figures[label] = {"turns": sum(r["unrecorded_count"] for r in counted), **means}
    lines = [
        [label, str(row["turns"]), *(f"{100 * row[key]:.1f}" for key in keys)]
        for label, row in figures.items()
    ]
    return figures, common.table(["Never recorded, complete", "Turns", "Without", "With"], lines)


def main():
    parser = common.arguments("experience", __doc__)
    common.add_quality_arguments(parser)
    parser.add_argument("--seed", type=int, default=0, help="chooses the wrong records")
    args = parser.parse_args()

    embeddings = common.CachedEmbeddings(make_embeddings(args.model))
    scores, reports = {WITHOUT: {}, WITH: {}, WRONG: {}}, {}
    for name in args.sets:
        index = common.kept_index(args, name, embeddings)
        lessons, cases = halves(common.cases_of(args, name))
        node = common.node(index)
        played = {
            WITHOUT: [play(node, case) for case in cases],
            WITH: replay(index, lessons, cases),
            WRONG: replay(index, corrupted(lessons, index, args.seed), cases),
        }
        for row, conversations in played.items():
            scores[row][name] = {
                half: vars(score(conversations[part])) for half, part in common.HALVES.items()
            }
        reports[name] = compare(lessons, played[WITHOUT], played[WITH]).model_dump()
        common.note(f"{name}: {', '.join(common.cell(s[name]['all']) for s in scores.values())}")

    rows = [{"name": n, "sets": s, "means": common.group_means(s)} for n, s in scores.items()]
    lines = [[row["name"], *common.summary(row)] for row in rows]
    unrecorded, second = unrecorded_table(reports)
    first = common.table(["complete @ bound", *common.MEANS_HEADER, *args.sets], lines)
    common.write_results(args, {"rows": rows, "never_recorded": unrecorded}, [first, second])


if __name__ == "__main__":
    main()
