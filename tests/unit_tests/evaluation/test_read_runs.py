import json

import pytest

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation import Run, read_runs
from tests.unit_tests.evaluation.logs import calls, logged, user

TODOS = {"name": "write_todos", "args": {"todos": [{"content": "Book it", "status": None}]}}
SYSTEM = [{"role": "system", "content": "Be brief."}]
RUN = logged(SYSTEM, user("A taxi to the café\u2028please"), calls(TODOS, "taxi/book_taxi"), id=7)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "runs.jsonl"


def test_a_run_survives_its_own_line(file):
    run = Run.model_validate(RUN)
    file.write_bytes(f"\ufeff{run.to_json()}\r\n\r\n{json.dumps(RUN)}".encode())

    assert read_runs(file) == [run, run]
    assert (run.id, run.messages[2].needed) == ("7", ["taxi/book_taxi"])


def test_nulls_and_other_keys_are_accepted():
    reply = {"role": "assistant", "content": None, "calls": None, "model": "any"}

    [message] = Run.model_validate(logged([reply], day="Monday")).messages

    assert (message.content, message.calls) == ("", ())


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "messages: List should have at least 1"),
        ([{"role": "human", "content": "Hi"}], 'messages[0]: "role" must be "system", "user"'),
        ([{"content": "Hi"}], 'messages[0]: "role" must be'),
        (["Hi"], "messages[0]: Input should be"),
        ([{"role": "user"}], "messages[0].content: Field required"),
        ([{"role": "user", "content": [{}]}], "messages[0].content: Input should be a valid str"),
        ([{"role": "assistant", "calls": "a"}], "messages[0].calls: Input should be a valid list"),
        ([{"role": "assistant", "calls": [None]}], "messages[0].calls[0]: Input should be"),
        (calls({"name": "a"}), "messages[0].calls[0].args: Field required. A call is a capab"),
        ([{"role": "assistant", "tool_calls": [{}]}], "with run_from_messages"),
        ([{"role": "assistant", "call": "a"}], '"call" in place of "calls"'),
        (calls("find_tools"), "the replay makes its own"),
        (calls("a")[:1] + calls("b")[1:], "messages[1] is a result of 'b', but no such call"),
        (calls("a")[:1] + calls("a") + calls("a")[1:], "messages[3] is a result of 'a'"),
    ],
)
def test_a_broken_run_is_named_with_its_cause(file, messages, cause):
    file.write_text(f"{json.dumps(RUN)}\n\n{json.dumps(logged(messages))}")

    with pytest.raises(ConfigurationError) as raised:
        read_runs(file)

    assert str(raised.value).startswith(f"{file}, line 3: ")
    assert cause in str(raised.value)


def test_a_missing_or_empty_file_is_named(file):
    with pytest.raises(ConfigurationError, match=r"Cannot read .*runs\.jsonl"):
        read_runs(file)
    file.write_text("\n")
    with pytest.raises(ConfigurationError, match=r"runs\.jsonl is empty"):
        read_runs(file)
