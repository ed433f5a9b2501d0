"""What hints and experience teach reaches every way of selecting."""

import asyncio
import json
from contextlib import nullcontext

import pytest
from langchain.agents import create_agent
from typer.testing import CliRunner

from langchain_octopus import (
    Experience,
    Octopus,
    OctopusIndex,
    OctopusMiddleware,
    OctopusToolRetriever,
    OctopusToolSelector,
    Scope,
)
from langchain_octopus.cli import app
from langchain_octopus.serve.gateway import Gateway
from tests.support.chat import ScriptedModel
from tests.support.studio import studio_tools

SLANG, REQUEST = "Gustav is hungry again", "Gustav is getting hungry"
HINTS = {"order_clay": {"examples": [SLANG, "feed Gustav"]}}


def node(index, experience):
    selector = OctopusToolSelector(index, experience=experience)
    state = selector.invoke({"messages": [("user", REQUEST)]})
    return [tool.name for tool in selector.active_tools(state)]


def middleware(index, experience):
    model, ours = ScriptedModel(), OctopusMiddleware(index, experience=experience)
    create_agent(model, middleware=[ours]).invoke({"messages": REQUEST})
    return model.offered[0]


def retriever(index, experience):
    found = index.as_retriever(experience=experience).invoke(REQUEST)
    return [document.metadata["name"] for document in found]


def tool_search(index, experience):
    hits = OctopusToolRetriever(index, experience=experience).retrieve(REQUEST, studio_tools())
    return [hit.tool.name for hit in hits]


def octopus(index, experience):
    return [tool["name"] for tool in Octopus(index, experience=experience).retrieve(REQUEST)]


def mcp_gateway(index, experience):
    return [c.name for c in asyncio.run(Gateway(index, None, None, experience).find(REQUEST, 5))]


def command(index, experience):
    options = ["--json", "--index-path", str(index.folder), *["--experience"] * bool(experience)]
    answer = CliRunner().invoke(app, ["select", REQUEST, *options], catch_exceptions=False)
    return [match["name"] for match in json.loads(answer.stdout)["chosen"]]


@pytest.fixture(scope="module", params=["nothing", "hints", "experience"])
def taught(request, embeddings, tmp_path_factory):
    hints = HINTS if request.param == "hints" else None
    folder = tmp_path_factory.mktemp("index")
    index = OctopusIndex.from_tools(
        studio_tools(), folder, embedding_provider=embeddings, hints=hints
    )
    with Experience(index) if request.param == "experience" else nullcontext() as experience:
        if experience:
            experience.record(SLANG, ["stock/order_clay"])
        yield request.param, index, experience


@pytest.mark.parametrize(
    "shell", [node, middleware, retriever, tool_search, octopus, mcp_gateway, command]
)
def test_slang_leads_to_the_tool_only_once_it_is_taught(taught, shell):
    lesson, index, experience = taught
    assert (shell(index, experience)[:1] == ["order_clay"]) == (lesson != "nothing")


def test_hints_never_reach_the_model_or_override_scope(embeddings):
    hints = HINTS | {"book_taxi": {"needs": ["order_clay"]}}
    index = OctopusIndex.from_tools(studio_tools(), embedding_provider=embeddings, hints=hints)
    for scope, is_allowed in (Scope(), True), (Scope(exclude=["stock/*"]), False):
        model = ScriptedModel()
        agent = create_agent(model, middleware=[OctopusMiddleware(index, scope=scope)])
        agent.invoke({"messages": f"Book a taxi. {REQUEST}"})
        assert ("order_clay" in model.offered[0]) == is_allowed
        assert "Gustav" not in json.dumps(model.requests[0]["tools"])
