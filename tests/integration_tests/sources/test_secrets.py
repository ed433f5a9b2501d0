"""Credentials on a server's command line, which the server repeats."""

import logging

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from langchain_octopus import OctopusMiddleware
from langchain_octopus.sources import LocalMcpCatalogSource
from tests.servers import scripted
from tests.support.chat import ScriptedModel, call

ARGS = ["--api-key", "hush-key", "--db", "postgres://ann:hush-word@[::1]:8/shop", "/srv/notes"]
SHOWN = "--api-key *** --db postgres://ann:***@[::1]:8/shop /srv/notes"


class Unreachable:
    async def discover(self):
        raise ConnectionError("no answer from http://[::1]:8/x?key=hush-query")


async def test_they_reach_no_model_checkpoint_index_or_log(index_of, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    servers = {
        "up": scripted("indiscreet", "--", *ARGS),
        "talks": scripted("plain", "complain", "--", *ARGS),
        "down": scripted("misused", "--", *ARGS),
        "one-line": {"command": "no-such-program postgres://ann:hush-word@db"},
    }
    index = index_of(LocalMcpCatalogSource(servers), Unreachable(), index_path=tmp_path)
    report = await index.create()
    model, saver = ScriptedModel(script=[call("complain")]), InMemorySaver()
    agent = create_agent(model, middleware=[OctopusMiddleware(index)], checkpointer=saver)
    await agent.ainvoke({"messages": "Complain"}, {"configurable": {"thread_id": "1"}})

    assert model.requests[-1]["messages"][-1].text == SHOWN
    assert report.failed_sources["down"].endswith("'/srv/notes']")
    assert "http://[::1]:8/x" in report.failed_sources["Unreachable"]
    assert SHOWN in index.get_tool("up/query").description
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert "hush-" not in f"{report} {list(saver.list(None))} {model.requests} {caplog.text}"
    assert b"hush-" not in stored
