"""Fit the scorer's weights, and write them into the package."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from langchain_octopus import SelectionPolicy
from langchain_octopus.selection.evidence import Evidence
from langchain_octopus.selection.features.comparison import compare, embed_intents
from langchain_octopus.selection.features.match import candidates, match_features
from langchain_octopus.selection.fitted import FittedRanker
from langchain_octopus.selection.request.reading import read_request
from langchain_octopus.selection.scorer import Scorer
from tests.benchmarks import common
from tests.benchmarks.episodes import FAMILIES, episodes_of
from tests.benchmarks.regression import fit_match, fit_need

SHIPPED = Path(str(files("langchain_octopus.selection") / "weights.json"))


def left_out_path(work, family):
    return work / "weights" / f"without-{family}.json"


def fit(episodes):
    """The match is fitted first, on opening requests, since the reasons are made of matches."""
    chance = np.random.default_rng(0)
    names, *data = _stacked(_match_samples(episodes), chance)
    match = fit_match(names, *data)
    policy = SelectionPolicy(scorer=Scorer(match=match, reasons={}, conditions={}))
    names, features, labels, weights = _stacked(_need_samples(episodes, policy), chance)
    count = sum(name.startswith("reason ") for name in names)
    strengths, conditions = features[:, :count], features[:, count:]
    reasons, by_kind = fit_need(names[count:], strengths, conditions, labels, weights)
    return Scorer(match=match, reasons=reasons, conditions=by_kind)


def _match_samples(episodes):
    for episode in episodes:
        (turn_input, needed), snapshot = episode.steps[0], episode.snapshot
        intents = read_request(turn_input.request).intents
        # An opening that needs nothing yet usually names what the next turn needs.
        is_labelled = needed or episode.variant in ("nothing fits", "off topic")
        if not intents or not is_labelled or episode.variant == "announced":
            continue
        vectors = embed_intents(snapshot, intents)
        comparison = compare(snapshot, episode.allowed, intents, vectors, episode.past_use)
        columns = candidates(comparison)
        features = match_features(snapshot, comparison, columns, episode.past_use)
        labels = _labels(snapshot, comparison.rows[columns], needed)
        yield features, labels, episode.weight, 200 * np.exp(features["share"])


def labelled_steps(episode, policy):
    """For each step that is ranked: its input, its candidates' features, and which were needed."""
    snapshot, evidence, turn = episode.snapshot, Evidence(), 0
    for turn_input, needed in episode.steps:
        turn += turn_input.request is not None
        called = [
            snapshot.by_name[n].capability_id for n in turn_input.called if n in snapshot.by_name
        ]
        ranker = FittedRanker(snapshot, episode.allowed, policy, episode.past_use, evidence, 0)
        ranker.observe(turn_input, list(dict.fromkeys(called)), turn)
        found = ranker.features(turn)
        evidence = ranker.evidence.pruned(turn)
        if found is not None:
            yield turn_input, found, _labels(snapshot, found.rows, needed)


def _need_samples(episodes, policy):
    for episode in episodes:
        for turn_input, found, labels in labelled_steps(episode, policy):
            features = {f"reason {name}": values for name, values in found.reasons.items()}
            # A long conversation's steps resemble each other, and a request decides the most.
            weight = episode.weight / len(episode.steps) ** 0.7 * (1.5 if turn_input.request else 1)
            yield features | found.conditions, labels, weight, 1.5 * sum(found.reasons.values())


def _labels(snapshot, rows, needed):
    return np.isin(rows, [snapshot.row_of[key] for key in needed if key in snapshot.row_of])


def _stacked(samples, chance):
    """One table. Of tools that are neither needed nor of interest, a weighted sample is enough."""
    tables, all_labels, weights = [], [], []
    for features, labels, weight, interest in samples:
        odds = np.where(labels, 1, np.clip(interest, 0.05, 1))
        kept = chance.random(len(labels)) < odds
        tables.append(np.array(list(features.values()), dtype=np.float32).T[kept])
        all_labels.append(labels[kept])
        weights.append(weight / odds[kept])
    return list(features), np.vstack(tables), np.concatenate(all_labels), np.concatenate(weights)


def write(scorer, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(scorer.model_dump_json(indent=1) + "\n", encoding="utf-8")
    common.note(f"Wrote {path}")


def main():
    parser = common.arguments("fit", __doc__)
    parser.add_argument(
        "--leave-out",
        nargs="*",
        choices=FAMILIES,
        help="in place of the package's weights, fit without each of these families (or of all), "
        "for `curves --left-out`",
    )
    parser.set_defaults(model=None)
    args = parser.parse_args()

    embeddings = common.cached_embeddings(args)
    episodes = {
        family: [episode for name in names for episode in episodes_of(args, name, embeddings)]
        for family, names in FAMILIES.items()
    }
    for left_out in [None] if args.leave_out is None else args.leave_out or FAMILIES:
        scorer = fit([e for family, own in episodes.items() if family != left_out for e in own])
        write(scorer, left_out_path(args.work, left_out) if left_out else SHIPPED)
    embeddings.save()


if __name__ == "__main__":
    main()
