"""The `loading=` option, and the way that it means for a model."""

import logging
from functools import cache
from typing import Any, Literal, get_args

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.graph.loading.inline import NEEDS_RESPONSES_API, why_not_inline

logger = logging.getLogger(__name__)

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
    if loading == "rebind" or loading == "dispatch":
        return loading
    if (obstacle := why_not_inline(model)) is None:
        return "inline"
    if loading == "inline":
        raise ConfigurationError(f'loading="inline": {obstacle}. Use loading="auto" or "dispatch".')
    if obstacle.endswith(NEEDS_RESPONSES_API):
        _advise_once(obstacle)
    return "rebind"


@cache
def _advise_once(obstacle: str) -> None:
    logger.warning("%s. Without it, each change of tools discards the prompt cache.", obstacle)
