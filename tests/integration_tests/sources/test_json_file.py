import json

import pytest

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.schema.records import read_record
from langchain_octopus.sources import JsonFileSource, LocalMcpCatalogSource, source_for_file

SCHEMA = {"type": "object", "properties": {"day": {"type": "string"}}}
A, B, C = (
    json.dumps(record, ensure_ascii=False)
    for record in (
        {"type": "function", "function": {"name": "book", "parameters": SCHEMA}},
        {"name": "棚一覧", "description": "a\u2028b // c", "input_schema": SCHEMA},
        {"name": "fire", "inputSchema": SCHEMA},
    )
)


def write(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("json", f"[\n{A},\n{B},\n{C}\n]"),
        ("json", f'\ufeff// mine\r\n{{"tools": [{A},\r\n\r\n{B}, /* new */ {C},],}}'),
        ("json", f'{{"jsonrpc": "2.0", "id": 1, "result": {{"tools": [{A}, {B}, {C}]}}}}'),
        ("json", f"{A}\n{B}\n{C}\n"),
        ("json", f'{{"tools": [{A},\n{B},\n{C}]}}'),
        ("jsonl", f"[\n{A},\n{B},\n{C}\n]"),
        ("jsonl", f'{{\n"tools": [\n{A},\n{B},\n{C}\n]\n}}'),
        ("jsonl", f"{A}, // first\n{B}, /* second */\n{C},"),
        ("jsonl", f"\ufeff// mine\r\n{A},\r\n\r\n/* new */\r\n{B} // note\r\n{C}"),
    ],
)
async def test_forms_read_alike(tmp_path, suffix, text):
    result = await source_for_file(write(tmp_path / f"kiln.{suffix}", text)).discover()
    read = [(each.name, each.input_schema) for each in map(read_record, result.tools)]
    assert read == [("book", SCHEMA), ("棚一覧", SCHEMA), ("fire", SCHEMA)]
    assert result.successful_sources == ["kiln"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.json", f"[\n{A}\n{C}]", "t.json, line 3"),
        ("t.jsonl", f'{A}\n\n{{"name": ', "t.jsonl, line 3"),
        ("t.jsonl", f"{A}\n7", "t.jsonl, line 2 holds no tools"),
        ("t.jsonl", f"{A}\n{B}, {C}", "t.jsonl, line 2: put one JSON object"),
        ("t.jsonl", "\n", "t.jsonl is empty"),
        ("t.json", '{"servers": [{"name": "a"}]}', "LocalMcpCatalogSource"),
    ],
)
async def test_a_broken_file_is_named(tmp_path, name, text, message):
    with pytest.raises(ConfigurationError, match=message):
        await JsonFileSource(write(tmp_path / name, text)).discover()


@pytest.mark.parametrize(
    "text", ['{"mcpServers": {}}', '{"a": {"command": "x"}}', '{"items": [{"url": "${URL}"}]}']
)
def test_a_config_is_told_from_records(tmp_path, text):
    assert isinstance(source_for_file(write(tmp_path / "x.json", text)), LocalMcpCatalogSource)


async def test_an_edited_file_updates_the_index(tmp_path, index_of):
    path = write(tmp_path / "kiln.jsonl", f"{A}\n{C}")
    index = index_of(JsonFileSource(path))
    assert (await index.create()).added == ["kiln/book", "kiln/fire"]
    write(path, A)
    assert (await index.update()).removed == ["kiln/fire"]
