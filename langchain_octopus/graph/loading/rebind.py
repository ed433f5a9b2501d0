"""Rebinding: the selected tools are the tools array, so a change discards the prompt cache."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, MessageLikeRepresentation
from langchain_core.messages.utils import count_tokens_approximately

from langchain_octopus.graph.messages import as_messages

_MESSAGES_COUNTED = 100
"""A longer conversation makes a change no dearer than it already is, for all that matters."""


def cached_tokens(messages: Sequence[MessageLikeRepresentation], system_prompt: str) -> int:
    """About how much of the conversation a change of the array would have to write again."""
    recent = as_messages(messages[-_MESSAGES_COUNTED:])
    estimate = count_tokens_approximately(recent) + len(system_prompt) // 4
    # The provider's own count includes what we cannot see, such as a node's system prompt.
    usages = (m.usage_metadata for m in reversed(recent) if isinstance(m, AIMessage))
    usage = next(usages, None)
    return max(estimate, usage["input_tokens"] if usage else 0)
