"""A loopback server that speaks OpenAI's and Anthropic's protocols, for their real clients."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI

PROVIDERS = ("openai", "anthropic")


@dataclass(frozen=True)
class Request:
    """A request's body, as it was on the wire."""

    text: str

    @property
    def body(self):
        return json.loads(self.text)

    @property
    def tools(self):
        """Name to definition, in the order sent."""
        definitions = (tool.get("function", tool) for tool in self.body.get("tools", ()))
        return {definition["name"]: definition for definition in definitions}

    @property
    def raw_tools(self):
        """The `tools` array, unparsed: a prompt cache compares bytes."""
        rest = self.text.partition('"tools":')[2].lstrip()
        return rest[: json.JSONDecoder().raw_decode(rest)[1]]


class Provider(ThreadingHTTPServer):
    """Gives `replies` in order: a string is an answer, and `(name, arguments)` a tool call."""

    def __init__(self, replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies = list(replies)
        self.requests = []

    def model(self, provider):
        """The provider's real client, pointed at this server."""
        client, path = {"openai": (ChatOpenAI, "/v1"), "anthropic": (ChatAnthropic, "")}[provider]
        url = f"http://127.0.0.1:{self.server_port}{path}"
        return client(model="scripted", base_url=url, api_key="unused", max_retries=0)


@contextmanager
def provider_server(*replies):
    with Provider(replies) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        requests = self.server.requests
        requests.append(Request(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        answer = _openai if self.path.endswith("/chat/completions") else _anthropic
        identifier = f"{self.server.server_port}_{len(requests)}"
        body = json.dumps(answer(self.server.replies.pop(0), identifier)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _openai(reply, identifier):
    if isinstance(reply, str):
        message, reason = {"content": reply}, "stop"
    else:
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        call = {"id": f"call_{identifier}", "type": "function", "function": function}
        message, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
    return {
        "id": f"chatcmpl-{identifier}",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [choice],
    }


def _anthropic(reply, identifier):
    if isinstance(reply, str):
        block, reason = {"type": "text", "text": reply}, "end_turn"
    else:
        call = {"id": f"toolu_{identifier}", "name": reply[0], "input": reply[1]}
        block, reason = {"type": "tool_use", **call}, "tool_use"
    return {
        "id": f"msg_{identifier}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [block],
        "stop_reason": reason,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
