import json

import pytest
from langchain_tests.integration_tests import EmbeddingsIntegrationTests, RetrieversIntegrationTests
from langchain_tests.unit_tests import EmbeddingsUnitTests

from langchain_octopus import (
    DefaultEmbeddings,
    OctopusIndex,
    OctopusRetriever,
    Scope,
    SelectionPolicy,
)
from langchain_octopus.errors import ConfigurationError, ScopeError
from tests.support.studio import CATALOG, SOURCE_OF, studio_tools


@pytest.fixture(scope="module")
def index(embeddings):
    return OctopusIndex.from_tools(studio_tools(), embedding_provider=embeddings)


class TestEmbeddingsUnit(EmbeddingsUnitTests):
    embeddings_class = DefaultEmbeddings


class TestEmbeddingsIntegration(EmbeddingsIntegrationTests):
    embeddings_class = DefaultEmbeddings


class TestRetriever(RetrieversIntegrationTests):
    retriever_constructor = OctopusRetriever
    retriever_query_example = "reply to an email"

    @pytest.fixture(autouse=True)
    def _keep_index(self, index):
        self.index = index

    @property
    def retriever_constructor_params(self):
        return {"index": self.index}


async def test_documents_carry_the_capability_and_its_score(index):
    retriever = index.as_retriever(k=5)

    documents = retriever.invoke("reply to an email")

    best = documents[0]
    assert best.id == best.metadata["capability_id"] == "mail/reply_to_email"
    assert best.page_content == "reply_to_email: Reply to an email in its thread."
    assert best.metadata["capability"] == index.snapshot().by_id[best.id].to_dict()
    assert json.loads(json.dumps(best.metadata)) == best.metadata
    scores = [document.metadata["score"] for document in documents]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > scores[-1]
    assert index.get_tool(best.id).invoke({}) == "reply_to_email done"
    assert await retriever.ainvoke("reply to an email") == documents


@pytest.mark.parametrize("query", ["book a taxi", "do the thing", "hello", "thanks!", "", "???"])
@pytest.mark.parametrize("k", [0, 3, 35, 1000])
def test_k_is_exact_for_any_query(index, query, k):
    documents = index.as_retriever(k=k).invoke(query)

    assert len(documents) == len({d.id for d in documents}) == min(k, len(SOURCE_OF))


def test_without_k_the_request_decides_how_many(index):
    retriever = index.as_retriever()

    one = {d.id for d in retriever.invoke("Book a taxi to the station")}
    three = {d.id for d in retriever.invoke("Book a taxi, then run the payroll and order clay")}

    assert retriever.invoke("hello") == []
    assert "taxi/book_taxi" in one
    assert three >= {"taxi/book_taxi", "payroll/run_payroll", "stock/order_clay"}
    assert len(one) < len(three) < len(SOURCE_OF) / 2
    assert {
        d.id for d in index.as_retriever(k=30).invoke("Book a taxi to the station", k=None)
    } == one


def test_without_k_the_policy_caps_the_count(index):
    retriever = index.as_retriever(policy=SelectionPolicy(max_active=2))

    assert len(retriever.invoke("Book a taxi, then run the payroll and order clay")) == 2


@pytest.mark.parametrize("query", ["send an email", "hello"])
@pytest.mark.parametrize(
    "scope",
    [
        Scope(sources=["taxi"]),
        Scope(mcp_urls=["https://taxi.example/mcp/"]),
        lambda runtime: Scope(sources=["taxi"]),
    ],
    ids=["sources", "urls", "function"],
)
def test_scope_applies_before_k(index, scope, query):
    documents = index.as_retriever(k=5, scope=scope).invoke(query)

    assert [d.metadata["source_id"] for d in documents] == ["taxi"] * len(CATALOG["taxi"])


def test_an_empty_scope_gives_nothing(index):
    assert index.as_retriever(k=5, scope=Scope(sources=[])).invoke("send an email") == []


def test_a_scope_function_that_gives_none_stops_the_search(index):
    with pytest.raises(ScopeError):
        index.as_retriever(scope=lambda runtime: None).invoke("send an email")


@pytest.mark.parametrize("options", [{"scope": ["taxi"]}, {"search_kwargs": {"k": 1}}])
def test_bad_options_are_refused_at_once(index, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        index.as_retriever(**options)


@pytest.mark.parametrize("options", [{"k": -1}, {"k": "3"}, {"scope": Scope(sources=["taxi"])}])
def test_bad_options_of_a_call_are_not_ignored(index, options):
    with pytest.raises(ConfigurationError, match=f"{next(iter(options))}="):
        index.as_retriever().invoke("send an email", **options)
