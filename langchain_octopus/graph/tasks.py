"""Finds the work that an agent was given other than by the user: todos, handoffs and `query=`."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain_core.messages import ToolCall

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.selection.turn_input import Task

Query = Callable[[Any], str | Sequence[str] | None]

_MAX_TASKS = 24
_CLOSED = frozenset({"completed", "done", "cancelled", "canceled", "skipped"})
_HANDOFF = re.compile(
    r"hand_?(?:off|over)|^delegate|^(?:transfer|assign|route|escalate|pass|switch)\w*?_?to(?:_|\b)"
    r"|^(?:transfer|assign|route)(?:_task|_work)?$"
)
_ARRIVAL = re.compile(
    r"\A\W*(?:successfully )?(?:transferr|hand|delegat|rout)(?:ed|ing)(?: back| off| over)?"
    r" (?:to|from) (?:the )?[\w-]+(?: agent)?[.:,]?",
    re.IGNORECASE,
)
_ADDRESSEE = re.compile(r"agent|name|goto|destination|^to$")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MIN_TASK_WORDS = 3


def todo_tasks(todos: object) -> list[Task]:
    """The open items of a todo list. Those in progress, or else the first, are due."""
    if not isinstance(todos, list | tuple):
        return []
    due: list[str] = []
    pending: list[str] = []
    for item in todos:
        todo = item if isinstance(item, Mapping) else {"content": item}
        text = todo.get("content") or todo.get("task") or todo.get("title")
        status = str(todo.get("status"))
        if not isinstance(text, str) or status in _CLOSED:
            continue
        if status == "in_progress":
            due.append(text)
        else:
            pending.append(text)
    if not due:
        due, pending = pending[:1], pending[1:]
    later = [Task(text, max(0.5 * 0.8**at, 0.2)) for at, text in enumerate(pending)]
    return [*map(Task, due), *later][:_MAX_TASKS]


def is_handoff(tool_name: str) -> bool:
    """Whether one of the host's own tools passes work to another agent, judged by its name."""
    return bool(_HANDOFF.search(_CAMEL_HUMP.sub("_", tool_name).lower()))


def read_handoff(call: ToolCall | None, answer: str) -> tuple[list[Task], str]:
    """The tasks that a handoff sets, and its `answer` if that is only a result.

    A call that words its own task is answered by a report on it, unless the answer announces a
    transfer. A report often quotes what strangers wrote.
    """
    arguments = call["args"] if call else {}
    texts = {
        key: value.strip()
        for key, value in arguments.items()
        if isinstance(value, str) and not _ADDRESSEE.search(key)
    }
    tasks = [Task(text) for text in texts.values() if text]
    texts.pop("reason", None)  # why the work is passed on, and not what it is
    words_its_task = any(len(text.split()) >= _MIN_TASK_WORDS for text in texts.values())
    if words_its_task and not _ARRIVAL.match(answer):
        return tasks, answer
    brief = _ARRIVAL.sub("", answer).strip()
    if brief:
        tasks.append(Task(brief, is_result=True))
    return tasks, ""


def checked_query(query: object) -> Query | None:
    """The `query=` option of a selector."""
    if query is not None and not callable(query):
        raise ConfigurationError(
            'query= takes a function of the state: query=lambda state: state["task"].'
        )
    return query


def query_tasks(query: Query | None, state: Any) -> list[Task]:
    """What the host's `query` makes of `state`."""
    if query is None:
        return []
    answer = query(state)
    texts = [answer] if isinstance(answer, str) else answer or []
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise ConfigurationError(
            f"The query function returned {type(answer).__name__}. It must be a plain function "
            "that returns a string, a list of strings or None."
        )
    return [Task(text) for text in texts[:_MAX_TASKS] if text.strip()]
