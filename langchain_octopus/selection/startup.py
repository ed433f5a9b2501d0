"""Loads the index and the models when a host starts, so that its first user does not wait."""

import asyncio

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.index import OctopusIndex
from langchain_octopus.selection.engine import Engine
from langchain_octopus.selection.policy import SelectionPolicy, checked_policy
from langchain_octopus.selection.scope import Scope
from langchain_octopus.selection.turn_input import TurnInput
from langchain_octopus.selection.working_set import WorkingSet

_REQUEST = "List the files, and send the report to Ann"


def warm_up(index: OctopusIndex, *, policy: SelectionPolicy | None = None) -> None:
    """Load the index, its embedding model, and the policy's analyzer and reranker.

    It selects tools for one made-up request, and keeps no record of it. No source is contacted.
    If the embedding service is down it logs a warning, as any selection does.

    Args:
        index: The index that the host will select from.
        policy: The policy object that the host will use, if it has one.

    Raises:
        ConfigurationError: An argument is wrong, or a model that the policy names is missing.
        EmbeddingError: The reranker could not be loaded, or the embedding model could not be
            identified.
        StorageError: There is no index yet, or it could not be read.

    Example:
        ```python
        policy = SelectionPolicy(max_active=20)
        warm_up(index, policy=policy)
        agent = create_agent(model, middleware=[OctopusMiddleware(index, policy=policy)])
        ```
    """
    if not isinstance(index, OctopusIndex):
        raise ConfigurationError(
            f"warm_up() takes an OctopusIndex, not {type(index).__name__}. "
            "For an Octopus, call warm_up(octopus.index, policy=octopus.policy)."
        )
    engine = Engine(index.snapshot(), checked_policy(policy), Scope())
    engine.decide([TurnInput(request=_REQUEST)], WorkingSet())


async def awarm_up(index: OctopusIndex, *, policy: SelectionPolicy | None = None) -> None:
    """Run `warm_up` in a thread, so that the event loop goes on serving.

    Args:
        index: The index that the host will select from.
        policy: The policy object that the host will use, if it has one.

    Example:
        ```python
        await awarm_up(index)
        ```
    """
    await asyncio.to_thread(warm_up, index, policy=policy)
