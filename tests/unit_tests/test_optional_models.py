"""What the optional models do before, or without, their downloads."""

import sys

import pytest
import spacy

from langchain_octopus import OctopusIndex
from langchain_octopus.embeddings import LocalEmbeddingProvider
from langchain_octopus.errors import ConfigurationError, MissingExtraError
from langchain_octopus.selection.request.parsers import SpacyAnalyzer, VerbObjectAnalyzer
from langchain_octopus.selection.reranker import CrossEncoderReranker
from tests.support.studio import studio_tools

INSTALL = r'pip install "langchain-octopus\[sentence-transformers\]"'


@pytest.fixture(autouse=True)
def _without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)


def test_indexing_without_the_extra_gives_its_install_command():
    provider = LocalEmbeddingProvider(model_name="Qwen/Qwen3-Embedding-0.6B")

    with pytest.raises(MissingExtraError, match=f"LocalEmbeddingProvider.*{INSTALL}"):
        OctopusIndex.from_tools(studio_tools(), embedding_provider=provider)


def test_reranking_without_the_extra_gives_its_install_command():
    reranker = CrossEncoderReranker()

    assert reranker("book a taxi", []) == []
    with pytest.raises(MissingExtraError, match=f"CrossEncoderReranker.*{INSTALL}"):
        reranker("book a taxi", ["Book a taxi ride."])


def test_only_a_hub_model_has_a_name(tmp_path):
    assert LocalEmbeddingProvider(model_name="org/model").model_name == "org/model"
    assert LocalEmbeddingProvider(model_path=tmp_path).model_name is None
    assert LocalEmbeddingProvider(model_name=str(tmp_path)).model_name is None


@pytest.mark.parametrize("options", [{}, {"model_name": "org/model", "model_path": "."}])
def test_exactly_one_model_must_be_given(options):
    with pytest.raises(ConfigurationError, match="exactly one"):
        LocalEmbeddingProvider(**options)


def test_a_missing_folder_is_refused_at_once(tmp_path):
    with pytest.raises(ConfigurationError, match="no such folder"):
        LocalEmbeddingProvider(model_path=tmp_path / "absent")


@pytest.mark.parametrize("kind", [SpacyAnalyzer, VerbObjectAnalyzer])
def test_an_unusable_pipeline_is_explained_on_first_use(kind, tmp_path):
    for pipeline, message in [
        ("xx_absent_sm", "python -m spacy download xx_absent_sm"),
        (tmp_path / "absent", "to_disk"),
        (spacy.blank("en"), "no dependency parser"),
    ]:
        analyzer = kind(pipeline)
        with pytest.raises(ConfigurationError, match=message):
            analyzer("Book a taxi")


@pytest.mark.parametrize(("installed", "name"), [(True, "trf"), (False, "sm")])
def test_the_classic_analyzer_prefers_the_transformer_pipeline(monkeypatch, installed, name):
    def load(name, **options):
        raise OSError(name)

    monkeypatch.setattr(spacy.util, "is_package", lambda name: installed)
    monkeypatch.setattr(spacy, "load", load)

    with pytest.raises(ConfigurationError, match=f"download en_core_web_{name}"):
        VerbObjectAnalyzer()("Book a taxi")
