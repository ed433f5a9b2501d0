"""What each part of the default policy is worth: the scores with that part turned off."""

from dataclasses import replace

from langchain_octopus import SelectionPolicy
from langchain_octopus.cli.options import make_embeddings
from tests.benchmarks import common

VARIANTS = {
    "Default policy": {},
    "No keywords": {"keyword_weight": 0},
    "No masking of values or pastes": {"clean": False},
    "No unsaid steps (read, write, fetch)": {"implied_weight": 0},
    "No whole-message context": {"context_weight": 0},
    "No common scale": {"standardise": False},
    "No siblings": {"sibling_share": 0},
    "No prerequisites": {"prerequisite_share": 0},
    "No binding ahead": {"ahead_share": 0},
    "No preference for sources in use": {"source_in_use": 0},
    "No reading of the assistant's question": {"reply_weight": 0},
    "No stable binding": {"change_evidence": 0},
}
"""A row's name, and the fields of `Tuning` that it overrides."""


def main():
    parser = common.arguments("ablation", __doc__)
    common.add_quality_arguments(parser)
    parser.add_argument("--half", choices=common.HALVES, default="all", help="the cases to show")
    args = parser.parse_args()

    default = SelectionPolicy()
    policies = {
        variant: replace(default, tuning=replace(default.tuning, **overrides))
        for variant, overrides in VARIANTS.items()
    }
    embeddings = common.CachedEmbeddings(make_embeddings(args.model))
    scores = {variant: {} for variant in VARIANTS}
    for name in args.sets:
        common.note(name)
        cases, index = common.cases_of(args, name), common.kept_index(args, name, embeddings)
        for variant, policy in policies.items():
            scores[variant][name] = common.measure(common.node(index, policy), cases)

    rows = [
        {"name": name, "tuning": VARIANTS[name], "sets": sets, "means": common.group_means(sets)}
        for name, sets in scores.items()
    ]
    lines = [[row["name"], *common.summary(row, args.half)] for row in rows]
    header = ["complete @ bound", *common.MEANS_HEADER, *args.sets]
    common.write_results(args, {"rows": rows}, [common.table(header, lines)])


if __name__ == "__main__":
    main()
