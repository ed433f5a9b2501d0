import pytest

from langchain_octopus import OctopusIndex
from tests.support.studio import studio_tools


@pytest.fixture(scope="package")
def catalog(embeddings):
    ran = []
    tools = studio_tools(ran)
    return OctopusIndex.from_tools(tools, embedding_provider=embeddings), tools, ran


@pytest.fixture
def index(catalog):
    return catalog[0]


@pytest.fixture
def ran(catalog):
    """The names of the catalog's tools that have run in this test."""
    catalog[2].clear()
    return catalog[2]


@pytest.fixture(params=[True, False], ids=["sync", "async"])
def sync(request):
    return request.param
