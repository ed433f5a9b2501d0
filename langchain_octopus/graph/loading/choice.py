"""The `loading=` option, and the way that it means for a model."""

from typing import Any, Literal, get_args

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.graph.loading.inline import takes_inline_tools

Way = Literal["inline", "rebind", "dispatch"]
Loading = Literal["auto", Way]


def checked_loading(loading: Loading) -> Loading:
    if loading not in get_args(Loading):
        raise ConfigurationError(
            f'loading={loading!r}: pass "auto", "inline", "rebind" or "dispatch".'
        )
    return loading


def way_for(loading: Loading, model: Any) -> Way:
    """Raises `ConfigurationError` if `model` cannot be loaded as the host asked."""
    if loading == "auto":
        return "inline" if takes_inline_tools(model) else "rebind"
    if loading == "inline" and not takes_inline_tools(model):
        raise ConfigurationError(
            'loading="inline" needs a ChatAnthropic, or a ChatOpenAI with use_responses_api=True '
            'and without use_previous_response_id, whose profile has "mid_conversation_tools". '
            f'This {model.__class__.__name__} is neither. Use loading="auto" or "dispatch".'
        )
    return loading
