import logging

import numpy as np
import pytest
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage, ToolMessage

from langchain_octopus import MaxGapCut, OctopusIndex, Scope, SelectionPolicy
from langchain_octopus.errors import ConfigurationError
from tests.support.studio import record, studio_tools


def ran(name, result):
    call = {"id": name, "name": name, "args": {}}
    return [AIMessage("", tool_calls=[call]), ToolMessage(result, tool_call_id=name)]


@pytest.mark.parametrize("source", ["python", "studio"])
@pytest.mark.parametrize("size", [3, 12, 40])
def test_a_small_catalog_binds_the_one_tool_and_not_all(bound, embeddings, size, source):
    tools = studio_tools()
    tools = [tools[8], *(t for t in tools[::-1][:: 40 // size] if t is not tools[8])][:size]
    records = [record(source, tool.name, tool.description) for tool in tools]
    index = OctopusIndex.from_tools(records, embedding_provider=embeddings)
    options = {"index": index, "policy": SelectionPolicy(min_probability=0.05, bind_all_under=0)}
    names = bound("Get me a cab to the station", **options)
    assert "book_taxi" in names
    assert len(names) <= max(2, size // 4)
    assert len(bound("Who painted the Mona Lisa?", **options)) <= max(1, size // 4)


class Squeezed(Embeddings):
    """The real model with its cosines pressed toward 1, as E5's are."""

    def __init__(self, model):
        self.inner = model

    def embed_documents(self, texts):
        return [np.append(v, 2.0).tolist() for v in self.inner.embed_documents(texts)]

    def embed_query(self, text):
        return self.embed_documents([text])[0]


def test_a_models_range_of_cosines_does_not_matter(bound, embeddings):
    index = OctopusIndex.from_tools(studio_tools(), embedding_provider=Squeezed(embeddings))
    names = bound("Where is my package?", index=index)
    assert "track_parcel" in names
    assert abs(len(names) - len(bound("Where is my package?"))) <= 1


@pytest.fixture(scope="module")
def library(embeddings):
    shelves = [
        record("library", "extend_due_date", "Renew a book for two more weeks.", "loan_id"),
        record("library", "search_loans", "Query the circulation register.", "text"),
        record("library", "waive_fine", "Forgive a late fee. See audit_trail first."),
        record("library", "audit_trail", "Who changed what."),
        record("library", "shelf.map", "The floor plan."),
        record("museum", "shelf.map", "Where the exhibits stand."),
    ]
    filler = [record("library", f"stamp_{n}", f"Apply stamp {n}.") for n in range(30)]
    return OctopusIndex.from_tools(
        [*studio_tools(), *shelves, *filler], embedding_provider=embeddings
    )


@pytest.mark.parametrize(
    ("request_", "tool", "prerequisite"),
    [
        ("Renew my book for two more weeks", "extend_due_date", "search_loans"),
        ("Forgive the late fee", "waive_fine", "audit_trail"),
    ],
)
def test_a_prerequisite_comes_along_and_says_why(library, request_, tool, prerequisite):
    found = {d.metadata["name"]: d.metadata for d in library.as_retriever().invoke(request_)}
    assert next(iter(found)) == tool
    assert found[prerequisite]["needed_by"] == tool


@pytest.mark.parametrize(
    ("result", "brought"),
    [
        ("Refused. Call unlock_door first.", "unlock_door"),
        ("Try shelf.map.", "library_shelf_map"),
    ],
)
def test_a_result_that_names_a_tool_brings_it_in(bound, library, result, brought):
    before = bound("Forgive the late fee", index=library)
    after = bound("Forgive the late fee", ran("waive_fine", result), index=library)
    assert set(after) - set(before) == {brought}


def test_a_result_brings_in_few_tools_and_none_out_of_scope(bound, studio):
    before = bound("Book a taxi")
    everything = " ".join(capability.name for capability in studio.capabilities)
    assert len(bound("Book a taxi", ran("book_taxi", everything))) <= len(before) + 3
    taxi_only = Scope(sources=["taxi"])
    assert "run_payroll" not in bound(
        "Book a taxi", ran("book_taxi", "run_payroll"), scope=taxi_only
    )


def test_an_answer_keeps_the_list_and_a_new_request_changes_it(bound):
    opening = ["Book a taxi", [AIMessage("Where to, and when?")]]
    assert bound(*opening, "The harbour, at seven") == bound(*opening)
    assert "get_weather" in bound(*opening, "Will it rain tomorrow?")


@pytest.mark.parametrize(
    ("request_", "tool"),
    [
        ("Put on some jazz", "play_music"),
        ("Bill the gallery", "create_invoice"),
        ("Where is my package?", "track_parcel"),
    ],
)
def test_a_short_request_in_other_words_changes_the_subject(bound, request_, tool):
    assert tool in bound("Book a taxi", request_)


def test_a_cut_of_your_own_decides_the_count(bound):
    seen = []

    def three(scores):
        seen.append(scores)
        return 3

    assert len(bound("Book a taxi", policy=SelectionPolicy(cut=three))) == 3
    assert seen[0] == sorted(seen[0], reverse=True)
    assert len(bound("Book a taxi", policy=SelectionPolicy(cut=MaxGapCut()))) >= 4


def test_an_analyzer_of_your_own_decides_the_intents(bound):
    assert (
        bound("Book a taxi", policy=SelectionPolicy(analyzer=lambda _: ["order clay"]))[0]
        == "order_clay"
    )
    with pytest.raises(ConfigurationError, match="list of strings"):
        bound("Book a taxi", policy=SelectionPolicy(analyzer=str.lower))


def test_a_reranker_of_your_own_decides_the_order(bound):
    policy = SelectionPolicy(reranker=lambda _, texts: ["fare" in text for text in texts])
    assert bound("Book a taxi", policy=policy)[0] == "get_fare"


@pytest.mark.parametrize("cut", [None, lambda scores: 1])
def test_a_reranker_sees_twenty_tools_for_each_intent(bound, cut):
    seen = {}

    def reranker(intent, texts):
        seen[intent] = len(texts)
        wanted = "get_fare" if "taxi" in intent else "search_inbox"
        return [text.startswith(wanted) for text in texts]

    policy = SelectionPolicy(reranker=reranker, cut=cut)
    names = bound("Book a taxi and email me the receipt", policy=policy)
    assert seen["Book a taxi"] == seen["email me the receipt"] == 20
    assert {"get_fare", "search_inbox"} <= set(names)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cut": lambda scores: scores[:3]}, "how many tools to bind, not a list"),
        ({"cut": MaxGapCut}, r"cut=MaxGapCut\(\)"),
        ({"reranker": lambda intent, texts: [1.0]}, "one for each of the 20 texts"),
        ({"reranker": lambda intent, texts: texts}, "a list of numbers"),
    ],
)
def test_a_part_of_your_own_that_breaks_its_contract_is_named(bound, options, message):
    with pytest.raises(ConfigurationError, match=message):
        bound("Book a taxi", policy=SelectionPolicy(**options))


def test_classic_limits_are_adjustable(bound):
    policy = SelectionPolicy.classic(analyzer=lambda text: [text], max_per_intent=2, ttl=0)
    assert len(bound("Book a taxi", policy=policy)) == 2
    assert "book_taxi" not in bound("Book a taxi", "Order clay", policy=policy)


@pytest.mark.parametrize(
    "options",
    [
        {"ttl": -1},
        {"max_active": 0},
        {"cut": 5},
        {"analyzer": None},
        {"min_probability": 5},
        {"min_probability": "0.1"},
        {"min_probability": float("nan")},
        {"bind_all_under": -1},
        {"bind_all_under": None},
    ],
)
def test_a_wrong_policy_is_refused(options):
    with pytest.raises(ConfigurationError, match=next(iter(options))):
        SelectionPolicy(**options)


@pytest.mark.parametrize(
    ("description", "warnings"),
    [
        ("查询窑炉的温度", 1),
        ("Liest die Temperatur des Ofens und gibt sie aus", 1),
        ("Read the kiln", 0),
    ],
)
def test_a_foreign_catalog_is_warned_of_once(caplog, embeddings, tmp_path, description, warnings):
    records = [record("kiln", f"tool_{n}", f"{description} {n}") for n in range(4)]
    with caplog.at_level(logging.WARNING):
        for count in (3, 4):
            OctopusIndex.from_tools(records[:count], tmp_path, embedding_provider=embeddings)
    assert caplog.text.count("paraphrase-multilingual-MiniLM-L12-v2") == warnings
