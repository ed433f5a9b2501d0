"""`Octopus`, for hosts without a graph, and the stores of its conversations."""

from langchain_octopus.sessions.memory import InMemorySessionStore
from langchain_octopus.sessions.octopus import Octopus
from langchain_octopus.sessions.redis import RedisSessionStore
from langchain_octopus.sessions.result import RetrievalResult
from langchain_octopus.sessions.store import SessionStore

__all__ = [
    "InMemorySessionStore",
    "Octopus",
    "RedisSessionStore",
    "RetrievalResult",
    "SessionStore",
]
