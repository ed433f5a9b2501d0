import sys

import pytest

from langchain_octopus import Octopus
from langchain_octopus.errors import ConfigurationError, MissingExtraError
from langchain_octopus.serve import serve_http, serve_mcp
from tests.servers import listening


@pytest.fixture(params=["http", "mcp"])
def serve(request, index):
    if request.param == "http":
        return lambda **options: serve_http(Octopus(index), **options)
    return lambda **options: serve_mcp(index, **options)


@pytest.mark.parametrize("token", [None, "", " "])
def test_only_loopback_is_served_without_a_token(serve, token, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it tried to bind"))

    for host in "0.0.0.0", "::", "", "localhost.example":
        with pytest.raises(ConfigurationError, match="token"):
            serve(host=host, token=token)


def test_a_port_in_use_is_explained(serve):
    with listening() as taken, pytest.raises(ConfigurationError, match="in use"):
        serve(port=taken.getsockname()[1])


def test_a_missing_extra_is_named(serve, monkeypatch):
    for module in "uvicorn", "langchain_mcp_adapters":
        monkeypatch.setitem(sys.modules, module, None)

    with pytest.raises(MissingExtraError, match="pip install"):
        serve(port=0)
