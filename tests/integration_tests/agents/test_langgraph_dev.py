"""The example under a real `langgraph dev`, which fails any run that blocks its event loop."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client

from examples.demo.script import CONVERSATION
from tests.servers import listening
from tests.support.docs import ROOT


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    leftovers = shutil.ignore_patterns(".langgraph_api", "data")
    for name in ("demo", "langgraph_dev"):
        shutil.copytree(ROOT / "examples" / name, folder / name, ignore=leftovers)
    with listening() as listener:
        port = listener.getsockname()[1]
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--server-log-level", "INFO"]
    # With a developer's LangSmith key the server would report its use.
    theirs = ("LANGSMITH_", "LANGCHAIN_", "LANGGRAPH_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(theirs)}
    env["LANGGRAPH_CLI_NO_ANALYTICS"] = "1"
    log = folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, cwd=folder / "langgraph_dev", env=env, stdout=output, stderr=output
        ) as server,
    ):
        try:
            with get_sync_client(url=address(server, log), api_key=None) as client:
                yield client
        finally:
            server.terminate()
    assert "Blocking call" not in log.read_text("utf-8")


def address(server, log):
    """Where the server listens, once it does. It takes another port if ours was taken since."""
    deadline = time.monotonic() + 300
    while "Uvicorn running on" not in (text := log.read_text("utf-8")):
        assert server.poll() is None, text
        assert time.monotonic() < deadline, text
        time.sleep(0.1)
    return re.search(r"Uvicorn running on (http://127\.0\.0\.1:\d+)", text)[1]


def run(client, thread, graph, turn, **options):
    """The selection events of one turn, and the thread's messages after it."""
    message = {"messages": [{"role": "user", "content": turn.request}]}
    parts = list(client.runs.stream(thread, graph, input=message, stream_mode="custom", **options))
    assert [part.data for part in parts if part.event == "error"] == []
    events = [part.data for part in parts if part.event == "custom"]
    return events, client.threads.get_state(thread)["values"]["messages"]


# One test, since with xdist each test could land on a worker that starts a server of its own.
def test_both_graphs_select_call_remember_and_take_their_scope_from_the_context(client):
    lookup, _, refund, *_ = CONVERSATION
    for graph in ("agent", "graph"):
        (assistant,) = client.assistants.search(graph_id=graph)
        schemas = client.assistants.get_schemas(assistant["assistant_id"])
        assert "messages" in schemas["input_schema"]["properties"]  # Studio draws its form from it

        thread = client.threads.create()["thread_id"]
        events, messages = run(client, thread, graph, lookup)
        assert messages[-1]["content"] == lookup.answer
        assert "INV-1042" in str(messages[-2]["content"])
        assert len(events[0]["bound"]) < 45

        events, messages = run(client, thread, graph, refund, context={"read_only": True})
        assert events[0]["turn"] == 2
        assert "billing/search_invoices" in events[0]["bound"]
        assert "billing/refund_payment is still not bound" in messages[-1]["content"]
