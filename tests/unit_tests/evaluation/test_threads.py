import json
from datetime import date

import pytest
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_openai_messages,
    messages_to_dict,
)

from langchain_octopus import OctopusIndex
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation import read_runs, run_from_messages
from tests.support.chat import call, together

SUMMARY = HumanMessage("So far: kilns.", additional_kwargs={"lc_source": "summarization"})


def answered(reply, text="ok", **fields):
    return [reply, *(ToolMessage(text, tool_call_id=c["id"], **fields) for c in reply.tool_calls)]


def written(messages, index):
    return json.loads(run_from_messages(messages, index).to_json())["messages"]


def roles(messages, index):
    return [message["role"] for message in written(messages, index)]


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        messages_to_dict,
        convert_to_openai_messages,
        lambda messages: [message.model_dump() for message in messages],
        lambda messages: [("system", "Be brief."), ("user", "Book a taxi"), *messages[2:]],
    ],
)
def test_every_form_of_a_thread_gives_the_same_run(index, form):
    blocks = [{"type": "text", "text": "Book a taxi"}, {"type": "image", "url": "data:,"}]
    booking = answered(call("book_taxi", destination="9 Private Road"), "x" * 1000)
    thread = [SystemMessage("Be brief."), HumanMessage(blocks), *booking, AIMessage("Done")]

    assert written(form(thread), index) == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Book a taxi"},
        {"role": "assistant", "content": "", "calls": ["taxi/book_taxi"]},
        {"role": "tool", "call": "taxi/book_taxi", "content": "x" * 400, "error": False},
        {"role": "assistant", "content": "Done", "calls": []},
    ]


def test_searches_and_their_results_are_left_out(index):
    alone = answered(call("find_tools", query="taxi"))
    beside = answered(together(call("find_tools", query="fare"), call("book_taxi")))

    _, reply, result = written([("user", "Hi"), *alone, *beside], index)

    assert (reply["calls"], result["call"]) == (["taxi/book_taxi"], "taxi/book_taxi")


def test_the_hosts_own_calls_keep_their_arguments_and_more_of_their_results(index):
    reply = call("hand_over", tasks=[{"text": "y" * 5000, "due": date(2030, 1, 2)}])
    reply.name = "supervisor"

    asked, result = written(answered(reply, "z" * 5000, status="error"), index)

    arguments = {"tasks": [{"text": "y" * 3000, "due": "2030-01-02"}]}
    assert asked["calls"] == [{"name": "hand_over", "args": arguments}]
    assert asked["name"] == "supervisor"
    assert result == {"role": "tool", "call": "hand_over", "content": "z" * 3000, "error": True}


def test_a_tool_is_known_by_its_bound_name_or_by_a_name_that_no_other_has(embeddings):
    names = [("mail", "search"), ("drive", "search"), ("drive", "files.read")]
    tools = [{"source_id": source, "name": name, "description": "Look."} for source, name in names]
    index = OctopusIndex.from_tools(tools, embedding_provider=embeddings)

    [reply] = written([together(*map(call, ["mail_search", "files.read", "search"]))], index)

    assert reply["calls"] == ["mail/search", "drive/files.read", {"name": "search", "args": {}}]


def test_what_middleware_inserted_is_not_the_user(index):
    notice = HumanMessage("A job has ended.", additional_kwargs={"lc_source": "jobs"})
    booking = answered(call("book_taxi"))

    assert roles([("user", "Hi"), notice, *booking], index) == ["user", "assistant", "tool"]
    assert roles([SUMMARY, *booking, ("user", "Hi"), ("ai", "Hi")], index) == ["user", "assistant"]


def test_a_result_whose_call_was_trimmed_is_left_out(index):
    assert roles([ToolMessage("ok", tool_call_id="gone"), ("user", "Hi")], index) == ["user"]


def test_a_run_is_one_line_of_a_file_whatever_its_text(index, tmp_path):
    thread = [("user", "Café\n\u2028😀 and half of one: \ud83d"), *answered(call("book_taxi"))]
    runs = [run_from_messages(thread, index), run_from_messages(thread, index, run_id="thread 7")]
    (path := tmp_path / "runs.jsonl").write_text("\n".join(r.to_json() for r in runs), "ascii")

    assert read_runs(path) == runs
    assert [run.id for run in runs] == [run_from_messages(thread, index).id, "thread 7"]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ({"messages": []}, "a list of messages"),
        ([("user", "Hi"), 7], r"messages\[1\] is not a LangChain message"),
        ([("tool", "ok")], "tool_call_id"),
        ([], "nothing to replay"),
        ([SUMMARY, call("book_taxi")], "replaced by a summary"),
    ],
)
def test_what_is_not_a_thread_is_refused(index, messages, cause):
    with pytest.raises(ConfigurationError, match=cause):
        run_from_messages(messages, index)


def test_messages_in_anthropics_format_are_refused_rather_than_read_without_calls(index):
    use = {"type": "tool_use", "id": "1", "name": "book_taxi", "input": {}}
    thread = [{"role": "user", "content": "Book a taxi"}, {"role": "assistant", "content": [use]}]

    with pytest.raises(ConfigurationError, match=r"messages\[1\] is in the format of Anthropic"):
        run_from_messages(thread, index)
