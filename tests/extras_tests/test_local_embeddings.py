import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sentence_transformers
from langchain_tests.integration_tests import EmbeddingsIntegrationTests
from langchain_tests.unit_tests import EmbeddingsUnitTests
from sentence_transformers import SentenceTransformer

from langchain_octopus.embeddings import LocalEmbeddingProvider
from langchain_octopus.errors import ConfigurationError, EmbeddingError

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
TEXT = "Book a taxi"


class Standard:
    embeddings_class = LocalEmbeddingProvider

    @property
    def embedding_model_params(self):
        return {"model_name": MINILM, "device": "cpu"}


class TestUnit(Standard, EmbeddingsUnitTests):
    pass


class TestIntegration(Standard, EmbeddingsIntegrationTests):
    pass


@pytest.fixture(scope="module")
def minilm():
    return SentenceTransformer(MINILM, device="cpu")


@pytest.fixture
def save(minilm, tmp_path, monkeypatch):
    def save(prompts, *, default=None, name="model"):
        with monkeypatch.context() as patch:
            patch.setattr(minilm, "prompts", prompts)
            patch.setattr(minilm, "default_prompt_name", default)
            minilm.save(str(tmp_path / name), create_model_card=False)
        return tmp_path / name

    yield save
    shutil.rmtree(tmp_path)


def assert_prompts(provider, model, query, document):
    expected = model.encode([query + TEXT, document + TEXT], normalize_embeddings=True)
    actual = [provider.embed_query(TEXT), *provider.embed_documents([TEXT])]
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("prompts", "default", "expected"),
    [
        ({}, None, ("", "")),
        ({"query": "Instruct: find\nQuery:", "document": ""}, None, ("Instruct: find\nQuery:", "")),
        ({"query": "ask: ", "document": "tool: "}, None, ("ask: ", "tool: ")),
        ({"query": "ask: ", "passage": "tool: "}, None, ("ask: ", "tool: ")),
        ({"any": "text: "}, "any", ("text: ", "text: ")),
    ],
    ids=["none", "as Qwen3", "document", "passage", "default"],
)
def test_a_model_gets_the_prompts_it_was_saved_with(minilm, save, prompts, default, expected):
    provider = LocalEmbeddingProvider(model_path=save(prompts, default=default))

    assert_prompts(provider, minilm, *expected)


def test_given_prompts_replace_the_saved_ones(minilm, save):
    folder = save({"query": "ask: ", "document": "tool: "}, default="query")
    provider = LocalEmbeddingProvider(model_path=folder, query_prompt="find: ", document_prompt="")

    assert_prompts(provider, minilm, "find: ", "")


def test_e5_gets_the_prefixes_it_does_not_ship():
    assert_prompts(LocalEmbeddingProvider(E5), SentenceTransformer(E5), "query: ", "passage: ")


@pytest.mark.parametrize(
    ("name", "expected"),
    [("multilingual-e5-base", ("query: ", "passage: ")), ("e5-large-instruct", ("", ""))],
)
def test_an_e5_folder_is_known_by_its_name(minilm, save, name, expected):
    assert_prompts(LocalEmbeddingProvider(model_path=save({}, name=name)), minilm, *expected)


def test_threads_share_one_load_and_get_their_own_vectors(minilm, monkeypatch):
    loads = []

    def load(name, **options):
        loads.append(name)
        return SentenceTransformer(name, **options)

    monkeypatch.setattr(sentence_transformers, "SentenceTransformer", load)
    provider = LocalEmbeddingProvider(MINILM)
    texts = [f"Order {count} bags" + " of clay" * count for count in range(8)]
    assert loads == []

    with ThreadPoolExecutor(8) as pool:
        vectors = list(pool.map(provider.embed_query, texts))

    assert loads == [MINILM]
    np.testing.assert_allclose(vectors, minilm.encode(texts), atol=1e-4)


def test_code_that_comes_with_a_model_is_never_run(save, tmp_path):
    folder, marker = save({}), tmp_path / "ran"
    (folder / "custom.py").write_text(f"open({str(marker)!r}, 'w').close()\nclass Module: ...\n")
    modules = json.loads((folder / "modules.json").read_text())
    modules[-1]["type"] = "custom.Module"
    (folder / "modules.json").write_text(json.dumps(modules))

    with pytest.raises(EmbeddingError, match="code of its own"):
        LocalEmbeddingProvider(model_path=folder).embed_query(TEXT)
    assert not marker.exists()


def test_a_wrong_name_is_explained():
    with pytest.raises(EmbeddingError, match=r"'not/a/model'.*Check the name"):
        LocalEmbeddingProvider("not/a/model").embed_query(TEXT)


def test_a_folder_without_a_model_is_explained(tmp_path):
    with pytest.raises(EmbeddingError, match="folder holds a whole model"):
        LocalEmbeddingProvider(model_path=tmp_path).embed_query(TEXT)


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_a_wrong_device_is_explained(device):
    with pytest.raises(ConfigurationError, match=f"device='{device}'"):
        LocalEmbeddingProvider(MINILM, device=device).embed_query(TEXT)
