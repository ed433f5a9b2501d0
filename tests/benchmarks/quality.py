"""Completeness, tools bound and churn: ours beside other selectors, in one run."""

from collections import defaultdict
from dataclasses import replace
from functools import cache

from langchain_octopus import CrossEncoderReranker, SelectionPolicy, SpacyAnalyzer
from langchain_octopus.cli.options import make_embeddings
from langchain_octopus.evaluation.run import check_labels
from tests.benchmarks import common, peers

OURS = "langchain-octopus"
CLASSIC = "langchain-octopus, classic"
DEFAULT = "default"
KS = (2, 4, 6, 8, 12, 16, 24)
HEADLINE_SETTINGS = (DEFAULT, "k=8", "k=12")
THRESHOLDS = (0.1, 0.03, 0.005)


def parse_arguments():
    parser = common.arguments("quality", __doc__)
    common.add_quality_arguments(parser)
    parser.add_argument("--ours", action="store_true", help="no peers and no classic policy")
    parser.add_argument("--no-curve", action="store_true", help="our policy at one setting only")
    parser.add_argument("--no-classic", action="store_true")
    parser.add_argument("--spacy", metavar="PIPELINE", help="a trained pipeline as our analyzer")
    parser.add_argument("--reranker", metavar="MODEL", help="a cross-encoder for our policy")
    return parser.parse_args()


def our_policies(args):
    """(selector, setting) to policy."""
    options = {"bind_all_under": 0}
    if args.spacy:
        options["analyzer"] = SpacyAnalyzer(args.spacy)
    if args.reranker:
        options["reranker"] = CrossEncoderReranker(args.reranker)
    policy = SelectionPolicy(**options)
    policies = {(OURS, DEFAULT): policy}
    for threshold in () if args.no_curve else THRESHOLDS:
        policies[OURS, f"min_probability={threshold}"] = replace(policy, min_probability=threshold)
    if not (args.ours or args.no_classic):
        policies[CLASSIC, DEFAULT] = SelectionPolicy.classic()
    return policies


def peer_contestants(records, embeddings):
    for peer, make in peers.PEERS.items():
        rank = cache(make(records, embeddings, max(KS)))
        for k in KS:
            yield (peer, f"k={k}"), peers.TopK(rank, k)


def tables(rows, sets):
    def label(row):
        return row["selector"] + ("" if row["setting"] == DEFAULT else f", {row['setting']}")

    header = [*common.MEANS_HEADER, *sets]
    headline = [[label(r), *common.summary(r)] for r in rows if r["setting"] in HEADLINE_SETTINGS]
    curves = [[label(r), *common.summary(r)] for r in rows if r["setting"] not in HEADLINE_SETTINGS]
    yield common.table(["complete @ bound", *header], headline)
    if curves:
        yield common.table(["Other settings", *header], curves)


def main():
    args = parse_arguments()
    policies = our_policies(args)
    model = make_embeddings(args.model)
    embeddings = common.CachedEmbeddings(model)
    if not args.ours:
        theirs = model if args.model else peers.SentenceTransformersMiniLM()
        shared = common.CachedEmbeddings(
            theirs, args.work / f"{common.model_slug(args, theirs)}.pickle"
        )

    scores = defaultdict(dict)
    for name in args.sets:
        cases, index = common.cases_of(args, name), common.kept_index(args, name, embeddings)
        check_labels(cases, index.snapshot())
        contestants = {key: common.node(index, policy) for key, policy in policies.items()}
        if not args.ours:
            contestants.update(peer_contestants(common.tools_of(args, name), shared))
        for key, contestant in contestants.items():
            scores[key][name] = common.measure(contestant, cases)
            if key[1] in HEADLINE_SETTINGS:
                common.note(f"{name}: {', '.join(key)}: {common.cell(scores[key][name])}")
        if not args.ours:
            shared.save()

    rows = [
        {"selector": selector, "setting": setting, "sets": sets, "means": common.group_means(sets)}
        for (selector, setting), sets in scores.items()
    ]
    packages = () if args.ours else peers.PACKAGES
    common.write_results(args, {"rows": rows}, tables(rows, args.sets), packages)


if __name__ == "__main__":
    main()
