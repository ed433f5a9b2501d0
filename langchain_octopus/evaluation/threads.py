"""`run_from_messages`: a thread's LangChain messages as a run."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
    messages_from_dict,
)
from pydantic_core import to_jsonable_python

from langchain_octopus.capability import FIND_TOOLS, digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation.runs import OwnCall, Prompt, Reply, Result, Run
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.snapshot import Snapshot

_MAX_RESULT = 400
_MAX_OWN_TEXT = 3000  # longer, since a handoff's task is ranked like a request


def run_from_messages(
    messages: Iterable[Any], index: OctopusIndex, *, run_id: str | None = None
) -> Run:
    """Turn a thread's messages into a run, to evaluate selection on your own traffic.

    A call to a catalog tool keeps its id and 400 characters of its result, but no arguments. Any
    other call keeps its name, arguments and result, with each text cut to 3,000 characters.
    Searches with `find_tools` are left out, as are messages that middleware inserted. So are the
    steps between a summary and the user's next message, whose request is no longer there.

    Args:
        messages: LangChain messages, as objects, dicts or `(role, text)` tuples.
        index: The catalog whose tools the agent called.
        run_id: Names the run in a report. The default is a digest of its messages.

    Returns:
        A run for `evaluate_runs`. Its `to_json()` is a line of a `runs.jsonl`.

    Raises:
        ConfigurationError: If an item is not a message, or no message is left to replay.

    Example:
        ```python
        run = run_from_messages(agent.get_state(config).values["messages"], index)
        with open("runs.jsonl", "a") as file:
            print(run.to_json(), file=file)
        ```
    """
    if isinstance(messages, str | Mapping | BaseMessage) or not isinstance(messages, Iterable):
        raise ConfigurationError('Pass a list of messages, such as state["messages"].')
    if not isinstance(index, OctopusIndex):
        raise ConfigurationError(f"Expected an OctopusIndex, not {type(index).__name__}.")
    converted = (_as_message(item, at) for at, item in enumerate(messages))
    kept = tuple(_logged(_replayable(converted), index.snapshot()))
    if not kept:
        raise ConfigurationError(
            "These messages hold nothing to replay. If the user's request was replaced by a "
            "summary, take the messages of a checkpoint from before it."
        )
    if run_id is None:
        run_id = digest([message.model_dump() for message in kept])[:12]
    return Run(id=str(run_id), messages=kept)


def _as_message(item: Any, at: int) -> BaseMessage:
    if _has_anthropic_calls(item):
        raise ConfigurationError(
            f"messages[{at}] is in the format of Anthropic's API, whose calls would be lost. Give "
            'calls under "tool_calls", and each result as a message with the role "tool".'
        )
    try:
        if isinstance(item, dict) and item.keys() == {"type", "data"}:
            return messages_from_dict([item])[0]
        return convert_to_messages([item])[0]
    except (KeyError, NotImplementedError, TypeError, ValueError) as error:
        raise ConfigurationError(
            f"messages[{at}] is not a LangChain message. Pass message objects, (role, text) "
            'tuples, or dicts with "role" and "content"; a tool\'s result needs "tool_call_id" too.'
        ) from error


def _has_anthropic_calls(item: Any) -> bool:
    if not isinstance(item, dict) or "role" not in item or "tool_calls" in item:
        return False
    content = item.get("content")
    if not isinstance(content, list) or item["role"] == "tool":
        return False
    kinds = [block.get("type") for block in content if isinstance(block, dict)]
    return "tool_use" in kinds or "tool_result" in kinds


def _replayable(messages: Iterable[BaseMessage]) -> Iterator[BaseMessage]:
    """`messages` without what middleware inserted, and the steps whose request is gone."""
    request_is_gone = False
    for message in messages:
        inserted_by = message.additional_kwargs.get("lc_source")
        if inserted_by == "summarization":
            request_is_gone = True
        elif isinstance(message, HumanMessage | SystemMessage):
            if inserted_by is None:
                request_is_gone &= isinstance(message, SystemMessage)
                yield message
        elif not request_is_gone:
            yield message


def _logged(
    messages: Iterable[BaseMessage], snapshot: Snapshot
) -> Iterator[Prompt | Reply | Result]:
    waiting: dict[str | None, list[str | OwnCall]] = {}  # some providers give all calls one id
    for message in messages:
        text = str(message.text)
        if isinstance(message, HumanMessage):
            yield Prompt(role="user", content=text, name=message.name)
        elif isinstance(message, SystemMessage) and text:
            yield Prompt(role="system", content=text, name=message.name)
        elif isinstance(message, AIMessage):
            made = [call for call in message.tool_calls if call["name"] != FIND_TOOLS]
            if message.tool_calls and not made:
                continue  # the whole step was a search
            calls = tuple(_call(call, snapshot) for call in made)
            waiting = {}
            for original, call in zip(made, calls, strict=True):
                waiting.setdefault(original["id"], []).append(call)
            yield Reply(role="assistant", content=text, calls=calls, name=message.name)
        elif isinstance(message, ToolMessage) and waiting.get(message.tool_call_id):
            call = waiting[message.tool_call_id].pop(0)
            yield _result(call, text, error=message.status == "error")


def _call(call: ToolCall, snapshot: Snapshot) -> str | OwnCall:
    name = call["name"]
    if name in snapshot.by_name:
        return snapshot.by_name[name].capability_id
    # A log from before the index was used has the names that the sources gave.
    namesakes = snapshot.namesakes.get(name, ())
    if len(namesakes) == 1:
        return namesakes[0].capability_id
    arguments = to_jsonable_python(call["args"], fallback=str, bytes_mode="base64")
    return OwnCall(name=name or "unnamed", args=_shortened(arguments))


def _result(call: str | OwnCall, text: str, *, error: bool) -> Result:
    if isinstance(call, OwnCall):
        return Result(role="tool", call=call.name, content=text[:_MAX_OWN_TEXT], error=error)
    return Result(role="tool", call=call, content=text[:_MAX_RESULT], error=error)


def _shortened(value: Any) -> Any:
    if isinstance(value, str):
        return value[:_MAX_OWN_TEXT]
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    return value
