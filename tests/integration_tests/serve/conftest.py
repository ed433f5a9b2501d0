import threading
from contextlib import ExitStack

import pytest
import uvicorn

from langchain_octopus import OctopusIndex
from tests.servers import listening, url_of, wait_until
from tests.support.studio import studio_tools


@pytest.fixture(scope="package")
def index(embeddings):
    return OctopusIndex.from_tools(studio_tools(), embedding_provider=embeddings)


@pytest.fixture
def start():
    """Run an app on loopback, and give its URL."""
    with ExitStack() as stack:

        def start(app):
            listener = stack.enter_context(listening())
            server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none"))
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            wait_until(lambda: server.started)
            return url_of(listener)

        yield start
