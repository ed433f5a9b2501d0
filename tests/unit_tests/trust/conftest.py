import pytest

from langchain_octopus import OctopusIndex
from tests.unit_tests.graph.conftest import index_of, start, surface, sync  # noqa: F401


@pytest.fixture
def open_index(embeddings, tmp_path):
    """Each call stands for another process over one folder."""
    opened = []

    def open_index(*sources, **options):
        folder = tmp_path / "index"
        opened.append(OctopusIndex(sources, folder, embedding_provider=embeddings, **options))
        return opened[-1]

    yield open_index
    for index in opened:
        index.close()
