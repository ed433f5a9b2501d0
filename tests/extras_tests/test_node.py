"""Each alternative, through the real node of a real graph."""

import pytest
from langgraph.graph import START, StateGraph

from langchain_octopus import OctopusIndex, OctopusState, OctopusToolSelector, SelectionPolicy
from langchain_octopus.embeddings import LocalEmbeddingProvider
from langchain_octopus.selection.max_gap import MaxGapCut
from langchain_octopus.selection.request.parsers import SpacyAnalyzer, VerbObjectAnalyzer
from langchain_octopus.selection.reranker import CrossEncoderReranker
from tests.support.studio import SOURCE_OF, studio_tools

REQUEST = "Please cancel the taxi ride and refund the payment"
NEEDED = {"cancel_ride", "refund_payment"}


def bound(index, text, policy=None):
    selector = OctopusToolSelector(index, policy=policy or SelectionPolicy(), find_tools=False)
    graph = StateGraph(OctopusState).add_node("select", selector).add_edge(START, "select")
    state = graph.compile().invoke({"messages": [("user", text)]})
    return {tool.name for tool in selector.active_tools(state)}


@pytest.fixture(scope="module")
def index(embeddings):
    return OctopusIndex.from_tools(studio_tools(), embedding_provider=embeddings)


@pytest.mark.parametrize(
    ("model", "text"),
    [
        ("sentence-transformers/all-MiniLM-L6-v2", REQUEST),
        ("intfloat/e5-small-v2", REQUEST),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "取消出租车。给客户退款。"),
    ],
    ids=["minilm", "e5", "multilingual"],
)
def test_other_embedding_models_bind_what_is_needed(model, text):
    provider = LocalEmbeddingProvider(model_name=model)
    names = bound(OctopusIndex.from_tools(studio_tools(), embedding_provider=provider), text)

    assert names >= NEEDED
    assert len(names) < len(SOURCE_OF) / 2


@pytest.mark.parametrize(
    "policy",
    [
        lambda: SelectionPolicy(analyzer=SpacyAnalyzer()),
        lambda: SelectionPolicy(analyzer=VerbObjectAnalyzer()),
        lambda: SelectionPolicy(cut=MaxGapCut()),
        lambda: SelectionPolicy(reranker=CrossEncoderReranker()),
        lambda: SelectionPolicy.classic(),
    ],
    ids=["clauses", "verbs", "max gap", "reranker", "classic"],
)
def test_other_policies_bind_what_is_needed(index, policy):
    names = bound(index, REQUEST, policy())

    assert names >= NEEDED
    assert len(names) < len(SOURCE_OF) / 2


def test_the_classic_policy_binds_four_tools_for_one_clear_intent(index):
    names = bound(index, "Please translate the text", SelectionPolicy.classic())

    assert "translate_text" in names
    assert len(names) == 4
