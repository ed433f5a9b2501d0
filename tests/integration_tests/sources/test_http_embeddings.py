import asyncio

import pytest
from langchain_openai import OpenAIEmbeddings
from langchain_tests.integration_tests import EmbeddingsIntegrationTests

from langchain_octopus import OctopusIndex
from langchain_octopus.embeddings import HttpEmbeddingProvider
from langchain_octopus.errors import EmbeddingError
from tests.support.service import Raw


def ollama(request):
    return {"embeddings": [[len(text), 1.0] for text in request.body["input"]]}


def openai(request):
    rows = enumerate(ollama(request)["embeddings"])
    return {"data": [{"index": at, "embedding": row} for at, row in rows][::-1]}


class TestStandard(EmbeddingsIntegrationTests):
    embeddings_class = HttpEmbeddingProvider

    @pytest.fixture(autouse=True)
    def _service(self, serve):
        self.url = serve(openai).url

    @pytest.fixture
    def model(self, _service):
        return HttpEmbeddingProvider(url=self.url, model="m")


@pytest.mark.parametrize("answer", [ollama, openai])
def test_batches_keep_their_order_and_connection(serve, answer):
    service, texts = serve(answer), ["aaa", "bb", "", "棚" * 9000, "ccccc"]
    provider = HttpEmbeddingProvider(url=service.url, model="m", api_key="key\n", batch_size=2)
    expected = [[3, 1], [2, 1], [1, 1], [2666, 1], [5, 1]]
    assert provider.embed_documents(texts) == expected
    for _ in range(2):
        assert asyncio.run(provider.aembed_documents(texts)) == expected
    assert (len(service.requests), len({each.peer for each in service.requests})) == (9, 1)
    assert service.requests[0].body == {"model": "m", "input": ["aaa", "bb"]}
    assert service.requests[0].headers["authorization"] == "Bearer key"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"embeddings": [[1, 2]]}, "1 vectors for 2 texts"),
        ({"embeddings": [[1], [2]]}, "1 dimensions where 2"),
        ({"embeddings": [[1, 2], [3]]}, "equal dimensions"),
        ({"embeddings": [[1, 2], [3, float("nan")]]}, "NaN"),
        ({"data": [{"index": 0, "embedding": [1, 2]}] * 2}, "each index once"),
        (Raw(401, body="bad key hunter2"), "HTTP 401"),
    ],
)
def test_bad_answers_are_refused(serve, answer, message):
    provider = HttpEmbeddingProvider(serve(ollama, answer).url + "?k=hunter2", "m", "hunter2")
    provider.embed_query("a")
    with pytest.raises(EmbeddingError, match=message) as caught:
        provider.embed_documents(["a", "b"])
    assert "hunter2" not in f"{caught.value} {provider!r}"


def test_an_outage_falls_back_to_keywords_after_one_retry(serve):
    service = serve(ollama)
    tools = [{"name": name, "description": name} for name in ("order_clay", "book_kiln")]
    index = OctopusIndex.from_tools(
        tools, embedding_provider=HttpEmbeddingProvider(service.url, "m")
    )
    service.answers[:], service.requests[:] = [Raw(503)], []
    assert index.as_retriever(k=1).invoke("kiln")[0].metadata["capability_id"] == "book_kiln"
    assert len(service.requests) == 2


def refusing(status, error, refuses=lambda text: len(text) > 200):
    def answer(request):
        if any(map(refuses, request.body["input"])):
            return Raw(status, body={"error": error})
        return openai(request)

    return answer


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, "the input length exceeds the context length"),
        (413, ""),
        (500, "input is too large to process. increase the physical batch size"),
    ],
)
def test_a_text_that_is_too_long_is_shortened_and_no_other(serve, caplog, status, error):
    service, texts = serve(refusing(status, error)), ["a" * 190, "b" * 1000, "cc"]
    provider = HttpEmbeddingProvider(service.url, "m", document_prompt="doc: ")

    for vectors in provider.embed_documents(texts), asyncio.run(provider.aembed_documents(texts)):
        first, shortened, last = (length for length, _ in vectors)
        assert (first, 100 < shortened <= 200, last) == (195, True, 7)
    assert all(text.startswith("doc: ") for r in service.requests for text in r.body["input"])
    assert "refused 1 text(s)" in caplog.text
    assert 100 < provider.embed_query("q" * 1000)[0] <= 200


@pytest.mark.parametrize("client", ["ours", "langchain's"])
def test_a_long_description_does_not_cost_the_build(serve, client):
    url = serve(refusing(400, "the input length exceeds the context length")).url
    provider = HttpEmbeddingProvider(url, "m")
    if client != "ours":
        provider = OpenAIEmbeddings(base_url=url, api_key="k", check_embedding_ctx_length=False)
    tools = [{"name": "fire", "description": "Fire the kiln. " * 99}, {"name": "glaze"}]

    assert len(OctopusIndex.from_tools(tools, embedding_provider=provider).capabilities) == 2


def test_a_text_that_is_refused_at_any_length_is_found_by_keywords(serve, caplog):
    service = serve(refusing(500, "unsupported value: NaN", lambda text: "kiln" in text))
    provider = HttpEmbeddingProvider(service.url, "m", retries=0)
    tools = [{"name": name, "description": name} for name in ("order_clay", "kiln_booking")]
    index = OctopusIndex.from_tools(tools, embedding_provider=provider)

    assert "starts with 'kiln" in caplog.text
    assert index.as_retriever(k=1).invoke("kiln")[0].metadata["capability_id"] == "kiln_booking"
    with pytest.raises(EmbeddingError, match="however short"):
        provider.embed_documents([f"kiln {number}" for number in range(5)])


def test_a_service_that_refuses_everything_is_asked_only_once_more(serve):
    service = serve(Raw(400))

    with pytest.raises(EmbeddingError, match=r"HTTP 400.*model's name"):
        HttpEmbeddingProvider(service.url, "m").embed_documents(["a text"] * 100)
    assert len(service.requests) == 2
