import pytest

from langchain_octopus import OctopusIndex
from tests.support.service import serve  # noqa: F401


@pytest.fixture
def index_of(embeddings):
    """Make indexes, and close their sources afterwards."""
    made = []

    def make(*sources, **options):
        made.append(OctopusIndex.from_sources(sources, embedding_provider=embeddings, **options))
        return made[-1]

    yield make
    for index in made:
        index.close()
