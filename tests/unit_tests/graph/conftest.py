import threading

import pytest
from langchain.agents import create_agent
from langchain_core.embeddings import Embeddings
from langgraph.checkpoint.memory import InMemorySaver

from langchain_octopus import OctopusIndex, OctopusMiddleware, OctopusToolSelector
from tests.support.chat import ScriptedModel
from tests.support.graphs import Conversation, build_graph
from tests.support.studio import studio_tools


class WatchedEmbeddings(Embeddings):
    def __init__(self, real):
        self.real = real
        self.reset()

    def reset(self):
        self.queries, self.threads, self.down = [], set(), False

    def embed_documents(self, texts):
        return self.real.embed_documents(texts)

    def embed_query(self, text):
        if self.down:
            raise ConnectionError
        self.queries.append(text)
        self.threads.add(threading.current_thread())
        return self.real.embed_query(text)


@pytest.fixture(scope="package")
def studio(embeddings):
    ran, watched = [], WatchedEmbeddings(embeddings)
    return OctopusIndex.from_tools(studio_tools(ran), embedding_provider=watched), ran, watched


@pytest.fixture
def index(studio, ran, watched):
    return studio[0]


@pytest.fixture
def ran(studio):
    studio[1].clear()
    return studio[1]


@pytest.fixture
def watched(studio):
    studio[2].reset()
    return studio[2]


@pytest.fixture
def index_of(embeddings):
    return lambda tools, **options: OctopusIndex.from_tools(
        tools, embedding_provider=embeddings, **options
    )


@pytest.fixture(params=["node", "middleware"])
def surface(request):
    return request.param


@pytest.fixture(params=[True, False], ids=["sync", "async"])
def sync(request):
    return request.param


@pytest.fixture
def start(index, surface, sync):
    """Starts a conversation on a new graph, as a new process would."""

    def start(index=index, *, saver=None, thread="1", tools=(), store=None, **options):
        model = ScriptedModel()
        saver = InMemorySaver() if saver is None else saver
        if surface == "node":
            selector = OctopusToolSelector(index, **options)
            graph = build_graph(model, selector, saver, tools=tools, store=store)
        else:
            middleware = [OctopusMiddleware(index, **options)]
            graph = create_agent(
                model, list(tools), middleware=middleware, checkpointer=saver, store=store
            )
        return Conversation(graph, model, sync=sync, thread=thread)

    return start


@pytest.fixture
def agent(index, sync):
    """Starts a conversation with an agent that has other middleware around ours."""

    def agent(index=index, *, before=(), after=(), **options):
        model = ScriptedModel()
        middleware = [*before, OctopusMiddleware(index), *after]
        graph = create_agent(model, middleware=middleware, checkpointer=InMemorySaver(), **options)
        return Conversation(graph, model, sync=sync)

    return agent
