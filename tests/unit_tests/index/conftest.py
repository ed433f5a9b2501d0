from functools import partial

import pytest

from langchain_octopus import OctopusIndex


@pytest.fixture
def from_tools(embeddings):
    return partial(OctopusIndex.from_tools, embedding_provider=embeddings)


@pytest.fixture
def from_sources(embeddings):
    return partial(OctopusIndex.from_sources, embedding_provider=embeddings)


@pytest.fixture
def load(embeddings):
    return partial(OctopusIndex.load, embedding_provider=embeddings)
