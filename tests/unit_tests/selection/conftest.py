import pytest
from langchain_core.messages import HumanMessage

from langchain_octopus import OctopusIndex, OctopusToolSelector
from tests.support.studio import studio_tools


@pytest.fixture(scope="session")
def studio(embeddings):
    return OctopusIndex.from_tools(studio_tools(), embedding_provider=embeddings)


@pytest.fixture
def bound(studio):
    """The names that the node binds after each of `steps`, a request or a list of messages."""

    def run(*steps, index=studio, **options):
        selector = OctopusToolSelector(index, find_tools=False, **options)
        state = {"messages": []}
        for step in steps:
            state["messages"] += [HumanMessage(step)] if isinstance(step, str) else step
            state |= selector.invoke(state)
        return [tool.name for tool in selector.active_tools(state)]

    return run
