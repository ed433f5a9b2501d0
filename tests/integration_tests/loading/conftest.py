import pytest

from langchain_octopus import OctopusIndex
from tests.integration_tests.loading.wire import Thread, assert_well_placed
from tests.support.providers import PROVIDERS, provider_server
from tests.support.studio import studio_tools


@pytest.fixture(scope="package")
def index(embeddings):
    return OctopusIndex.from_tools(studio_tools(), embedding_provider=embeddings)


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture(params=["node", "middleware"])
def surface(request):
    return request.param


@pytest.fixture(scope="package")
def shared_server():
    """The providers' clients load the CA certificates again for each new address."""
    with provider_server() as server:
        yield server


@pytest.fixture
def server(shared_server):
    """Every request that it gets must keep the placement rules."""
    server = shared_server
    server.replies, server.requests = [], []
    yield server
    for request in server.requests:
        if request.added:
            assert_well_placed(request)


@pytest.fixture
def start(server, index, provider, surface):
    """Starts a thread with a model that takes tools inline, as a new process would."""

    def start(index=index, model=None, **options):
        return Thread(
            server, model or server.model(provider, inline=True), index, surface, **options
        )

    return start
