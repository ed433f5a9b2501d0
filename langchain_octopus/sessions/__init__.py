"""`Octopus`, for hosts without a graph, and the stores of its conversations."""

from typing import TYPE_CHECKING

from langchain_octopus._core.exports import lazy_exports

if TYPE_CHECKING:
    from langchain_octopus.sessions.in_process import InMemorySessionStore
    from langchain_octopus.sessions.octopus import Octopus
    from langchain_octopus.sessions.redis import RedisSessionStore
    from langchain_octopus.sessions.result import RetrievalResult
    from langchain_octopus.sessions.store import SessionStore
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            ".in_process": ["InMemorySessionStore"],
            ".octopus": ["Octopus"],
            ".redis": ["RedisSessionStore"],
            ".result": ["RetrievalResult"],
            ".store": ["SessionStore"],
        },
    )

__all__ = [
    "InMemorySessionStore",
    "Octopus",
    "RedisSessionStore",
    "RetrievalResult",
    "SessionStore",
]
