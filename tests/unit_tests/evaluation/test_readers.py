import json

import pytest

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation import read_cases, read_tools

ROWS = [
    {"id": 1, "name": "a", "turns": [{"user": "Glaze the café\u2028mugs", "gold": ["a"]}]},
    {"id": "2", "name": "b", "turns": [{"user": "Thanks", "gold": [], "assistant": None}]},
]
FIRST, SECOND = (json.dumps(row, ensure_ascii=False) for row in ROWS)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "data.jsonl"


@pytest.mark.parametrize(
    "layout",
    [
        "{}\n{}\n",
        "{}\n{}",
        "\ufeff{}\r\n{}\r\n",
        "{}\r{}\r",
        "\n{}  \n \t\n\n{}\n\n",
        "# mine\n{},\n// new\n{} // note\n",
    ],
)
def test_files_read_alike_however_they_were_saved(file, layout):
    file.write_bytes(layout.format(FIRST, SECOND).encode())

    assert read_tools(file) == ROWS
    assert [(case.id, case.turns[0].user) for case in read_cases(file)] == [
        ("1", "Glaze the café\u2028mugs"),
        ("2", "Thanks"),
    ]


@pytest.mark.parametrize(
    ("read", "line", "cause"),
    [
        (read_tools, b'{"name": "cut sho', "not valid JSON"),
        (read_tools, b'[{"name": "a"}]', "one JSON object on each line"),
        (read_cases, b"[", "one JSON object on each line"),
        (read_tools, b'{"description": "a"}', 'no "name"'),
        (read_tools, b'{"name": "caf\xe9"}', "not UTF-8"),
        (read_cases, b'{"id": "3", "turns": []}', "turns: List should have at least 1"),
        (read_cases, b'{"id": "3", "turns": [{"user": "Hi"}]}', "turns[0].gold: Field required"),
        (read_cases, b'{"id": "3", "turns": [{"user": "Hi", "gold": "a"}]}', "a valid list"),
    ],
)
def test_a_broken_line_is_named(file, read, line, cause):
    file.write_bytes(f"{FIRST}\r\n\r\n".encode() + line)

    with pytest.raises(ConfigurationError) as raised:
        read(file)

    assert str(raised.value).startswith(f"{file}, line 3: ")
    assert cause in str(raised.value)


@pytest.mark.parametrize("read", [read_tools, read_cases])
def test_a_missing_or_empty_file_is_named(file, read):
    with pytest.raises(ConfigurationError, match=r"Cannot read .*data\.jsonl"):
        read(file)
    file.write_text("\n")
    with pytest.raises(ConfigurationError, match=r"data\.jsonl is empty"):
        read(file)
