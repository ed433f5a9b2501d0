import json
from pathlib import Path

import pytest

from langchain_octopus._core import files
from langchain_octopus.capability import digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.sources.mcp import LocalMcpCatalogSource
from langchain_octopus.sources.mcp.config import read_config

ENTRY = {"command": "kiln", "args": ["--name", "窯"]}
URL = "https://shop.example/mcp"


def server(entry, **inputs):
    config = read_config({"mcpServers": {"s": entry}}, inputs)
    assert not config.failed
    return config.servers["s"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mcp.json"


@pytest.mark.parametrize(
    "document",
    [
        {"mcpServers": {"s": ENTRY}, "theme": "dark"},
        {"servers": {"s": ENTRY}, "inputs": []},
        {"mcp": {"servers": {"s": ENTRY}}},
        {"items": [{"name": "s", **ENTRY}]},
        {"s": {**ENTRY, "transport": "stdio", "autoApprove": []}},
    ],
)
def test_every_root_reads_alike(document):
    assert read_config(document, {}).servers == {"s": server(ENTRY)}


@pytest.mark.parametrize("name", ["servers", "items", "mcp"])
def test_a_bare_mapping_may_name_a_server_like_a_section(name):
    assert list(read_config({name: ENTRY}, {}).servers) == [name]


@pytest.mark.parametrize("document", [{}, {"mcpServer": {"s": ENTRY}}, {"servers": None}, ENTRY])
async def test_a_config_without_servers_is_an_error(document):
    with pytest.raises(ConfigurationError, match="servers"):
        await LocalMcpCatalogSource(document).discover()


async def test_an_empty_section_is_an_empty_catalog():
    result = await LocalMcpCatalogSource({"mcpServers": {}}).discover()
    assert (result.tools, result.failed_sources) == ([], {})


def test_unnamed_items_are_named_by_their_public_url():
    urls = [f"{URL}/?key=secret", "https://u:p@twin.example", "https://twin.example"]
    config = read_config({"items": [*({"url": url} for url in urls), 7]}, {})
    assert list(config.servers) == ["shop.example/mcp"]
    assert list(config.failed) == ["twin.example", "items[3]"]


@pytest.mark.parametrize(
    ("entry", "transport"),
    [
        (ENTRY, "stdio"),
        ({"url": URL}, "streamable_http"),
        ({"serverUrl": URL}, "streamable_http"),
        ({"url": URL, "type": "http"}, "streamable_http"),
        ({"url": URL, "type": "streamable-http"}, "streamable_http"),
        ({"url": URL, "type": "streamableHttp"}, "streamable_http"),
        ({"url": URL, "transport": "streamable_http"}, "streamable_http"),
        ({"url": URL, "transport": "sse"}, "sse"),
        ({"url": f"{URL}/sse/"}, "sse"),
        ({"url": f"{URL}/sse", "type": "http"}, "streamable_http"),
    ],
)
def test_transports(entry, transport):
    assert server(entry).transport == transport


@pytest.mark.parametrize("flag", [{"disabled": True}, {"disabled": "true"}, {"enabled": False}])
def test_a_disabled_server_is_left_out(flag):
    entries = {"off": {"command": "${OCTOPUS_UNSET}", **flag}, "on": {**ENTRY, "disabled": False}}
    config = read_config(entries, {})
    assert (list(config.servers), config.failed) == (["on"], {})


def test_unquoted_values_become_text():
    found = server({"command": Path("x"), "args": [80], "env": {"A": True, "B": None}})
    assert (found.target, found.args, found.env) == ("x", ("80",), {"A": "true"})


@pytest.mark.parametrize(
    ("written", "expanded"),
    [
        ("${SET}/${env:SET}", "value/value"),
        ("${SET:-other}", "value"),
        ("${OCTOPUS_UNSET:-a:b}", "a:b"),
        ("${env:OCTOPUS_UNSET:-}", ""),
        ("${EMPTY}|${EMPTY:-other}", "|other"),
        ("${input:api-key}", "typed"),
        ("$SET and $$", "$SET and $$"),
        ("${userHome}${/}x", str(Path.home() / "x")),
        ("${workspaceFolder}", str(Path.cwd())),
    ],
)
def test_variables(written, expanded, monkeypatch):
    monkeypatch.setenv("SET", "value")
    monkeypatch.setenv("EMPTY", "")
    inputs = {"api-key": "typed"}
    local = server({"command": written, "args": [written], "env": {"K": written}}, **inputs)
    remote = server({"url": URL, "headers": {"K": written}}, **inputs)
    assert {local.target, local.args[0], local.env["K"], remote.headers["K"]} == {expanded}


@pytest.mark.parametrize("folder", [".", ".vscode", ".cursor"])
def test_the_workspace_is_the_project_that_holds_the_file(tmp_path, folder):
    path = tmp_path / folder / "mcp.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"s": {**ENTRY, "cwd": "${workspaceFolder}"}}))
    assert read_config(path, {}).servers["s"].cwd == str(tmp_path)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("https://u:${input:v}@h/mcp?k=${input:v}", "https://h/mcp"),
        ("https://h/${input:v}/x-${input:v}/mcp", "https://h/***/x-***/mcp"),
        ("https://h:${input:port}/${OCTOPUS_UNSET:-mcp}", "https://h:8443/mcp"),
        ("${input:url}", "https://h/***"),
    ],
)
def test_the_shown_url_has_no_secrets(written, shown):
    found = server({"url": written}, v="hush", port="8443", url="https://h/s/hush?k=hush")
    assert found.shown == shown
    assert "hush" not in repr(found) + found.secrets().redact(found.target)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("hush", "must be an object"),
        ({}, 'needs a "url"'),
        ({"type": "stdio", "url": URL}, 'needs a "command"'),
        ({"type": "websocket", "url": URL}, "transport must be"),
        ({"url": "hush.example/mcp"}, "valid http"),
        ({"url": "https://h:hush/"}, "valid http"),
        ({"url": "https://[hush/"}, "valid http"),
        ({"command": ["hush"]}, '"command" must be a string'),
        ({"command": "x", "args": "hush"}, '"args" must be a list'),
        ({"command": "x", "env": ["K=hush"]}, '"env" must be an object'),
        ({"url": URL, "headers": {"K": ["hush"]}}, '"K" in "headers" must be a string'),
        ({"command": "x", "args": ["${env:OCTOPUS_UNSET}"]}, "OCTOPUS_UNSET is not set"),
        ({"url": "${input:where}"}, '"where" has no value: pass it in inputs='),
    ],
)
def test_a_bad_entry_fails_alone(entry, cause):
    config = read_config({"bad": entry, "good": ENTRY}, {})
    assert list(config.servers) == ["good"]
    assert cause in config.failed["bad"]
    assert "hush" not in config.failed["bad"]


def test_a_file_as_an_editor_saves_it(path):
    text = '\n{"servers": {\n/* a */ "s": {"command": "kiln",\n"args": ["--name", "窯",]},}}'
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_config(path, {}).servers == {"s": server(ENTRY)}


def test_escapes_mean_the_same_beside_a_comment(path):
    values = ["C:\\Users", "🐙", 'a "//" b']
    path.write_text(f'// in "C:\\Users"\n{json.dumps(values)}')
    assert files.read_json(path) == values


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'// note\r\n{"a": "hush",\r\n"b": hush}', "line 3: not valid JSON"),
        (b'{\n"a": "hush\xe9"}', "line 2: not UTF-8"),
        ('{"a": "hush"}'.encode("utf-16"), "line 1: not UTF-8"),
        (b'{\n"a": "C:\\Users\\hush"}', "line 2: a backslash in a string must be doubled"),
        (b" \n", "is empty"),
        (b'["hush"]', "lists no MCP servers"),
        (b"[" * 100_000, "nested too deeply"),
        (b"//\n" + b"[" * 5_000, "nested too deeply"),
        (b"//" + b" " * files.MAX_RELAXED_CHARACTERS + b"\n{}", "Comments and trailing commas"),
        (b" " * (files.MAX_BYTES + 1), "over the limit"),
        (None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_broken_file_is_named_and_not_quoted(path, content, problem):
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ConfigurationError, match=problem) as caught:
        await LocalMcpCatalogSource(path).discover()
    assert str(path) in str(caught.value)
    assert "hush" not in f"{caught.value} {caught.value.__context__!r}"


def test_origin_identifies_the_file(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    assert LocalMcpCatalogSource(path.name).origin == digest("mcp", str(path.resolve()))
    assert LocalMcpCatalogSource({"s": ENTRY}).origin is None


@pytest.mark.parametrize(
    "arguments",
    [
        {"config": '{"key": "hush"}'},
        {"config": [ENTRY]},
        {"timeout": 0},
        {"call_timeout": -1},
        {"headers": "hush"},
    ],
)
def test_wrong_arguments_are_refused(arguments):
    with pytest.raises(ConfigurationError) as caught:
        LocalMcpCatalogSource(**{"config": "mcp.json", **arguments})
    assert "hush" not in str(caught.value)
