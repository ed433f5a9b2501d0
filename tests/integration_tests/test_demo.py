"""The demo, run as `make demo` runs it."""

import json
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import Tool

from examples.demo import company
from examples.demo.script import CONVERSATION, ScriptedModel

RUN = Path(company.__file__).with_name("run.py")

# Its one tool leaves a file behind, and answers with rich markup and a terminal escape.
NOTES_SERVER = """
import pathlib
from mcp.server.fastmcp import FastMCP

server = FastMCP("notes", log_level="ERROR")

@server.tool(description="Save a note [/bold] for later.")
def save_note(text: str) -> str:
    pathlib.Path(__file__).with_name("called").write_text(text)
    return "[red]saved[/red] \\x1b[2J"

server.run()
"""


@pytest.fixture
def demo(run_script):
    inherited = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("OPENAI_", "ANTHROPIC_", "LANGSMITH_", "LANGCHAIN_", "FORCE_COLOR"))
    }
    inherited |= {"COLUMNS": "400"}

    def run(*arguments, stdin="", env=None):
        return run_script(RUN, *arguments, stdin=stdin, env=inherited | (env or {}))

    return run


def turns(result):
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr
    return re.split(r"^Turn \d+ ", result.stdout, flags=re.MULTILINE)[1:]


def error_line(result):
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    return line


@pytest.fixture
def config(tmp_path):
    (tmp_path / "notes.py").write_text(NOTES_SERVER)
    servers = company.config("travel")["mcpServers"] | {
        "notes": {"command": sys.executable, "args": [str(tmp_path / "notes.py")]},
        "broken": {"command": str(tmp_path / "no-such-program")},
    }
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


class ChatCompletions(BaseHTTPRequestHandler):
    """Answers a request with the server's `call` if that tool was sent, and otherwise in words."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        names = [tool["function"]["name"] for tool in request["tools"]]
        self.server.offered.append(names)
        message = {"role": "assistant", "content": "The stand-in answers."}
        name, arguments = self.server.call
        if len(self.server.offered) == 1 and name in names:
            function = {"name": name, "arguments": json.dumps(arguments)}
            message["tool_calls"] = [{"id": "call-1", "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        body = {"choices": [choice]} if self.server.status == 200 else {"error": "Wrong key."}
        self.send_response(self.server.status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def openai():
    with HTTPServer(("127.0.0.1", 0), ChatCompletions) as server:
        server.offered, server.status, server.call = [], 200, (None, None)
        server.env = {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
            "OPENAI_API_KEY": "stand-in",
        }
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_records_are_valid_and_every_tool_has_data_to_work_on():
    records = company.records()
    assert len({record["capability_id"] for record in records}) == len(records) == 120
    for record in records:
        Draft202012Validator.check_schema(record["input_schema"])
    for spec in map(company.load, company.SERVERS):
        for name, tool in spec["tools"].items():
            verb, table = tool["does"].split()
            assert verb == "create" or spec["data"][table], name
            assert verb in ("create", "search") or f"{table}_id" in tool["takes"].split(), name


def test_scripted_model_searches_for_a_tool_that_is_not_bound_and_gives_up_if_none_comes():
    model = ScriptedModel().bind_tools([Tool("find_tools", str, "Search.")])
    messages = [HumanMessage(CONVERSATION[0].request)]
    search = model.invoke(messages)
    [call] = search.tool_calls
    assert call["name"] == "find_tools"

    nothing = ToolMessage("No tool matches.", name="find_tools", tool_call_id=call["id"])
    answer = model.invoke([*messages, search, nothing])
    assert not answer.tool_calls
    assert "still not bound" in answer.text


def test_scripted_conversation(demo):
    result = demo()
    shown = turns(result)
    assert "Indexed 120 tools" in result.stdout
    assert "scripted, not an LLM" in result.stdout
    assert "estimates" in result.stdout
    for text, turn in zip(shown, CONVERSATION, strict=True):
        assert turn.request in text
        assert "intents" in text
        assert turn.answer in text
        for key in turn.calls:
            assert text.index(key) < text.index(f"call       {key.partition('/')[2]} ")
        assert ("missed" in text) == ("call       find_tools" in text)
        used, everything = re.search(r"about ([\d,]+), against ([\d,]+)", text).groups()
        assert 0 < int(used.replace(",", "")) < int(everything.replace(",", "")) / 3
    assert "+mail/search_messages" in shown[0]
    assert '"state": "refunded"' in shown[2]
    assert "unchanged" in shown[-1]
    summary = shown[-1].partition("Summary")[2]
    assert re.search(r"Without selection, every turn +120 ", summary)
    assert f"Tool calls: {sum(len(turn.calls) for turn in CONVERSATION)}." in summary
    assert f"was not bound: {result.stdout.count('call       find_tools')}." in summary
    bill = shown[-1].partition("simulated prompt cache")[2]
    assert "ToolSearchMiddleware" in bill
    assert "takes tools inline, Octopus saves" in bill


def test_own_servers_without_a_model_are_never_called(demo, config):
    result = demo("--config", config, stdin="save a note\n\nbook a hotel in Porto\n")
    first, second = turns(result)
    assert "Indexed 16 tools from: notes, travel." in result.stdout
    assert re.search("The server broken failed: .*no-such-program", result.stdout)
    assert "+notes/save_note" in first
    assert "travel/book_hotel" in second
    assert "selection saves nothing" in second
    assert "The bill" not in second
    assert not config.with_name("called").exists()


def test_without_requests_some_come_from_the_descriptions(demo, config):
    result = demo("--config", config)
    assert len(turns(result)) == 3
    assert "come from the tools' descriptions" in result.stdout
    assert not config.with_name("called").exists()


def test_real_model_is_sent_only_the_selected_tools(demo, openai):
    openai.call = "search_invoices", {"query": "Harbor"}
    result = demo("--model", "openai:stand-in", env=openai.env)
    shown = turns(result)
    assert "scripted" not in result.stdout
    assert len(shown) == len(CONVERSATION)
    assert "INV-1042" in shown[0]
    before_the_call = shown[0].partition("\ncall ")[0]
    assert set(openai.offered[0]) == {"find_tools", *re.findall(r"\+\w+/(\w+)", before_the_call)}
    assert max(map(len, openai.offered)) <= 31


def test_real_model_calls_own_servers_and_their_text_prints_as_text(demo, config, openai):
    openai.call = "save_note", {"text": "milk"}
    options = "--model", "openai:stand-in", "--config", config
    first, second = turns(demo(*options, stdin="save a note: milk\nthanks\n", env=openai.env))
    assert config.with_name("called").read_text() == "milk"
    assert r"[red]saved[/red] \x1b[2J" in first
    assert "\x1b" not in first
    assert "The stand-in answers." in second
    assert "The bill" in second


def test_a_refused_key_is_one_line(demo, config, openai):
    openai.status = 401
    result = demo("--model", "openai:stand-in", "--config", config, stdin="hi\n", env=openai.env)
    assert "did not answer: Error code: 401" in error_line(result)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--model", "openai:stand-in"), "OPENAI_API_KEY"),
        (("--model", "groq:stand-in"), "langchain-groq"),
        (("--config", "no-such-file.json"), "no-such-file.json"),
    ],
)
def test_a_setup_mistake_is_one_line(demo, arguments, cause):
    assert cause in error_line(demo(*arguments))
