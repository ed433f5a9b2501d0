"""The `loading=` option, and the mode that it comes to for a given model."""

import logging
from functools import cache
from typing import Any, Literal, get_args

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.graph.loading.inline import NEEDS_RESPONSES_API, why_not_inline

logger = logging.getLogger(__name__)

LoadingMode = Literal["inline", "rebind", "dispatch"]
Loading = Literal["auto", LoadingMode]


def checked_loading(loading: Loading) -> Loading:
    if loading not in get_args(Loading):
        raise ConfigurationError(
            f'loading={loading!r}: pass "auto", "inline", "rebind" or "dispatch".'
        )
    return loading


def resolve_loading(loading: Loading, model: Any) -> LoadingMode:
    """The mode for `model`. Raises `ConfigurationError` if it cannot be loaded as asked."""
    if loading == "rebind" or loading == "dispatch":
        return loading
    obstacle = why_not_inline(model)
    if obstacle is None:
        return "inline"
    if loading == "inline":
        raise ConfigurationError(f'loading="inline": {obstacle}. Use loading="auto" or "dispatch".')
    if obstacle.endswith(NEEDS_RESPONSES_API):
        _advise_once(obstacle)
    return "rebind"


@cache
def _advise_once(obstacle: str) -> None:
    logger.warning("%s. Without it, each change of tools discards the prompt cache.", obstacle)
