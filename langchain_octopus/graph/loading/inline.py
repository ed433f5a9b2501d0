"""Inline loading: the tools array stays fixed, and a provider's own blocks add the rest."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import RunnableBinding

from langchain_octopus.graph.loading.places import Additions, place
from langchain_octopus.graph.loading.provider_search import DEFER, is_deferred
from langchain_octopus.graph.loading.wrappers import BoundModel, Options, RewritingModel
from langchain_octopus.graph.names import tool_name

Definition = Mapping[str, Any]
Blocks = list[str | dict[str, Any]]


def takes_inline_tools(model: Any) -> bool:
    """Whether `model` can gain tools in mid-conversation, in a form that we know."""
    model = _unbound(model)
    # With `use_previous_response_id` the server keeps the history, so nothing could be withdrawn.
    if not isinstance(model, BaseChatModel) or getattr(model, "use_previous_response_id", False):
        return False
    profile = model.profile or {}
    if not profile.get("mid_conversation_tools"):
        return False
    provider = _provider(model)
    if provider == "anthropic":
        return bool(profile.get("mid_conversation_system_messages"))
    return provider in _FORMATS


def bind_inline(
    additions: Additions, model: Any, tools: Sequence[Any], **options: Any
) -> BoundModel:
    """`model.bind_tools`, with the tools named in `additions` sent in the messages."""
    # The client converts every tool, so each has the same form as it would in the array.
    bound: BoundModel = model.bind_tools(tools, **options)
    if not additions or not isinstance(bound, RunnableBinding):
        return bound
    inline = _InlineModel(bound.bound, additions, _FORMATS[_provider(_unbound(model))])
    return bound.model_copy(update={"bound": inline})


class _InlineModel(RewritingModel):
    def __init__(
        self,
        model: BoundModel,
        additions: Additions,
        as_blocks: Callable[[list[Definition]], Blocks],
    ) -> None:
        super().__init__(model)
        self._additions, self._as_blocks = additions, as_blocks

    def rewrite(
        self, messages: list[BaseMessage], options: Options
    ) -> tuple[list[BaseMessage], Options]:
        tools: list[Definition] = options.get("tools", [])
        by_name = {tool_name(tool): tool for tool in tools}
        forced = tool_name(options.get("tool_choice"))
        movable = {n: at for n, at in self._additions.items() if n in by_name and n != forced}
        groups = place(movable, messages)
        if groups and by_name.keys() <= movable.keys():
            del groups[min(groups)]  # providers want at least one tool in the array

        moved = {name for names in groups.values() for name in names}
        array = [tool for tool in tools if tool_name(tool) not in moved or is_deferred(tool)]
        rewritten = []
        for position, message in enumerate(messages):
            rewritten.append(message)
            if names := groups.get(position):
                rewritten.append(SystemMessage(self._as_blocks([by_name[n] for n in names])))
        return rewritten, options | {"tools": array} if tools else options


def _anthropic_blocks(tools: list[Definition]) -> Blocks:
    blocks: Blocks = []
    for tool in tools:
        if is_deferred(tool):  # the array defines it already
            added = {"type": "tool_reference", "name": tool["name"]}
        else:
            definition = {key: value for key, value in tool.items() if key != "cache_control"}
            added = {"type": "tool_definition", "definition": definition}
        blocks.append({"type": "tool_addition", "tool": added})
    return blocks


def _openai_blocks(tools: list[Definition]) -> Blocks:
    functions = []
    for tool in tools:
        function = {**tool, **tool.get("function", {})}
        function = {key: value for key, value in function.items() if key not in ("function", DEFER)}
        if function["type"] == "function" and function.get("strict") is None:
            function["strict"] = False  # or the Responses API makes every argument required
        functions.append(function)
    return [{"type": "additional_tools", "role": "developer", "tools": functions}]


_FORMATS = {"anthropic": _anthropic_blocks, "openai": _openai_blocks}


def _unbound(model: Any) -> Any:
    while isinstance(model, RunnableBinding):
        model = model.bound
    return model


def _provider(model: BaseChatModel) -> str:
    return model._get_ls_params().get("ls_provider", "")
