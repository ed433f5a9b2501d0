"""The shortlist. Its limits are lowered, so that a catalog of 2,000 tools counts as very large."""

import random
from itertools import product

import numpy as np
import pytest
from langchain_core.messages import HumanMessage
from langgraph.store.memory import InMemoryStore

from langchain_octopus import (
    Experience,
    OctopusIndex,
    OctopusToolSelector,
    Scope,
    SelectionPolicy,
)
from langchain_octopus.embeddings.base import ArrayEmbeddings, unit
from langchain_octopus.evaluation import Case, Turn
from langchain_octopus.evaluation.node import NodeContestant
from langchain_octopus.evaluation.protocol import play
from langchain_octopus.search.dense import DenseIndex
from langchain_octopus.search.terms import words
from langchain_octopus.selection.features import shortlist
from tests.support.studio import record

VERBS = "get list search create update delete share export approve archive".split()  # noqa: SIM905
THINGS = """invoice email photo song flight hotel recipe ticket contract patient parcel lesson
    payment meeting document vehicle doctor salary movie garden""".split()  # noqa: SIM905
KINDS = "urgent old foreign private weekly cheap draft lost large family".split()  # noqa: SIM905
REQUESTS = [
    "Show me the urgent invoice",
    "Find an inexpensive plane trip",  # no word of it is in the catalog
    "Remove my ancient pictures",
    "Look up a physician for my relatives, then send the secret agreement to Ana",
    "Export the weekly salary, approve the foreign payment and archive the draft email",
    "Search for a lost package",
    "Make a big automobile",
    "List the films",
]


class WordByWord(ArrayEmbeddings):
    """The mean of the real model's vectors for a text's words, which is quick for many texts."""

    def __init__(self, model):
        self.model, self.known, self.is_down = model, {}, False

    def encode(self, texts, *, queries):
        if self.is_down:
            raise ConnectionError
        split = [words(text).split() for text in texts]
        for word in {word for text in split for word in text} - self.known.keys():
            self.known[word] = self.model.encode([word], queries=True)[0]
        return np.array([np.mean([self.known[word] for word in text], axis=0) for text in split])


@pytest.fixture(scope="module")
def index(embeddings):
    tools = [
        record(thing, f"{verb}_{kind}_{thing}", f"{verb} one {kind} {thing}.")
        for thing, verb, kind in product(THINGS, VERBS, KINDS)
    ]
    hints = {"create_cheap_flight": {"needs": ["approve_weekly_garden"]}}
    return OctopusIndex.from_tools(tools, embedding_provider=WordByWord(embeddings), hints=hints)


@pytest.fixture
def both(monkeypatch):
    """What an action gives with a shortlist, and what it gives without."""
    monkeypatch.setattr(shortlist, "EXACT_SCOPE", 150)

    def run(action):
        exact = action()
        with monkeypatch.context() as patch:
            patch.setattr(shortlist, "EXACT_CATALOG", 1000)
            return action(), exact

    return run


def select(index, request, **options):
    return NodeContestant(OctopusToolSelector(index, **options)).select([HumanMessage(request)])


def ranked(binding):
    matches = binding.event["chosen"] + binding.event["near_misses"]
    return {match["capability_id"]: match for match in matches}


def assert_agree(ours, exact):
    assert exact.tools
    assert ours.tools == exact.tools
    for match in exact.event["chosen"]:
        mine = ranked(ours)[match["capability_id"]]
        assert mine["intent"] == match["intent"]
        assert mine["score"] == pytest.approx(match["score"], rel=0.02)
        for key in ("similarity", "keyword", "experience"):
            assert mine[key] == pytest.approx(
                match[key], abs=0.011 if key == "experience" else 1e-3
            )


@pytest.mark.parametrize("request_", REQUESTS)
@pytest.mark.parametrize("policy", [SelectionPolicy(), SelectionPolicy(cut=lambda scores: 6)])
def test_it_binds_what_comparing_with_every_tool_binds(index, both, request_, policy):
    assert_agree(*both(lambda: select(index, request_, policy=policy)))


def test_few_tools_are_compared_exactly(index, both, monkeypatch):
    counts, scores = [], DenseIndex.scores

    def counted(*arguments, **options):
        found = scores(*arguments, **options)
        counts.append(found.shape[1])
        return found

    def most_compared():
        counts.clear()
        select(index, REQUESTS[0])
        return max(counts)

    monkeypatch.setattr(DenseIndex, "scores", counted)
    ours, exact = both(most_compared)

    assert exact == len(index.capabilities)
    assert ours < exact / 3


@pytest.mark.parametrize("size", [1, 3, 10, 19])
def test_a_scope_holds_and_is_searched_in_full_though_the_best_lie_outside_it(index, both, size):
    sources = random.Random(size).sample(THINGS[1:], size)
    scope = Scope(sources=sources, exclude=["delete_*"])

    ours, exact = both(lambda: select(index, "Delete or archive the urgent invoice", scope=scope))

    assert_agree(ours, exact)
    for key in (*ours.tools, *ranked(ours)):
        source, name = key.split("/")
        assert source in sources
        assert not name.startswith("delete_")


def test_a_called_tool_stays_when_the_next_request_has_nothing_to_do_with_it(index, both):
    song = "song/share_family_song"
    turns = [Turn(user="Share the family song", gold=[song]), Turn(user=REQUESTS[0], gold=[])]
    node = NodeContestant(OctopusToolSelector(index))

    ours, exact = both(lambda: play(node, Case(id="two", turns=turns))[-1].binding)

    assert {song, "invoice/get_urgent_invoice"} <= ours.tools.keys()
    assert_agree(ours, exact)


def test_a_companion_that_is_far_from_the_request_is_bound_and_explained(index, both):
    request = "List the lost photo, and create a cheap flight"
    policy = SelectionPolicy(min_probability=0.005, max_active=60, max_per_intent=30)

    ours, exact = both(lambda: select(index, request, policy=policy))

    assert ranked(ours)["garden/approve_weekly_garden"]["needed_by"] == "create_cheap_flight"
    assert_agree(ours, exact)


@pytest.mark.parametrize("scope", [None, Scope(sources=["salary"])])
def test_experience_brings_in_a_tool_that_no_estimate_would(index, both, scope):
    slang, tool = "Gustav is singing the blues again", "salary/export_draft_salary"
    with Experience(index, InMemoryStore()) as experience:
        experience.record(slang, [tool])
        experience.flush()
        experience.usage(index.snapshot(), None)
        experience.flush()

        ours, exact = both(lambda: select(index, slang, experience=experience, scope=scope))

    assert ranked(ours)[tool]["experience"] > 0.2
    assert_agree(ours, exact)


def test_keywords_rank_when_the_model_is_down(index, both, monkeypatch):
    monkeypatch.setattr(index.snapshot().encoder.provider, "is_down", True)

    ours, exact = both(lambda: select(index, "Export the lost parcel"))

    assert ours.event["keywords_only"]
    assert next(iter(ranked(ours))) == next(iter(ranked(exact))) == "parcel/export_lost_parcel"


def test_a_retriever_gives_more_tools_than_a_shortlist_holds(index, both):
    ours, exact = both(lambda: index.as_retriever(k=700).invoke(REQUESTS[0]))

    assert len(ours) == len(exact) == 700
    assert [found.id for found in ours[:50]] == [found.id for found in exact[:50]]


@pytest.mark.parametrize("count", [600, 5000, 20_001])
def test_the_shortlist_is_the_best_of_each_line(count):
    estimate = np.random.default_rng(count).standard_normal((2, 2 * count), dtype=np.float32)
    estimate[0, -1] = 9
    allowed = np.arange(1, 2 * count, 2)

    rows = shortlist.best_rows(estimate, allowed, depth=0)

    best = allowed[np.argsort(-estimate[:, allowed])[:, :512]]
    assert rows.tolist() == np.unique(best).tolist()


@pytest.mark.parametrize("dimensions", [32, 128, 384, 1536])
@pytest.mark.parametrize("kind", ["even", "leaning", "sparse"])
def test_the_estimate_suits_any_models_vectors(kind, dimensions):
    generator = np.random.default_rng(0)
    vectors = generator.standard_normal((3000, dimensions), dtype=np.float32)
    if kind == "sparse":
        vectors = np.abs(vectors) * (generator.random(vectors.shape) < 12 / dimensions)
    queries = vectors[:20] + vectors[20:40]
    lean = 3 * vectors[-1] * (kind == "leaning")  # as e5's do: all cosines are near 0.9
    dense = DenseIndex(unit(vectors + lean), unit(vectors[:32] + lean))

    rough, exact = dense.rough_scores(unit(queries + lean)), dense.scores(unit(queries + lean))

    for line, best in zip(rough, exact.argmax(axis=1), strict=True):
        assert (line > line[best]).sum() < 30
    # Keyword scores are added to it, so its scale matters as well as its order.
    slope, offset = np.polyfit(rough.ravel(), exact.ravel(), 1)
    assert (slope, offset) == (pytest.approx(1, abs=0.25), pytest.approx(0, abs=0.02))
