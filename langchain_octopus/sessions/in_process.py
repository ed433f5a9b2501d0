"""Conversations in this process's memory."""

import math
import threading
from contextlib import suppress
from time import monotonic

from cachetools import Cache, TTLCache

from langchain_octopus._core.forking import ForkSafeLock
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.sessions.locks import Locks
from langchain_octopus.sessions.store import DEFAULT_TTL, Change, checked_seconds


class InMemorySessionStore:
    """Keeps conversations for one process.

    Args:
        ttl: Seconds after its last turn at which a conversation is forgotten. `None` is never.
        max_sessions: Beyond this many, the conversation that has been idle longest is forgotten.
    """

    def __init__(self, *, ttl: float | None = DEFAULT_TTL, max_sessions: int = 10_000) -> None:
        if not isinstance(max_sessions, int) or max_sessions < 1:
            raise ConfigurationError(
                f"max_sessions={max_sessions!r}: pass a whole number, 1 or more."
            )
        seconds = math.inf if ttl is None else checked_seconds("ttl", ttl)
        self._sessions: TTLCache[str, str] = TTLCache(max_sessions, seconds, monotonic)
        self._guard = ForkSafeLock()
        self._turns = Locks(threading.Lock)

    def get(self, session_id: str) -> str | None:
        with self._guard, suppress(KeyError):
            self._sessions.expire()
            # The base class's lookup, since looking at a conversation does not make it less idle.
            return Cache.__getitem__(self._sessions, session_id)
        return None

    def update(self, session_id: str, change: Change) -> None:
        with self._turns.of(session_id):
            text = change(self.get(session_id))
            with self._guard:
                self._sessions[session_id] = text

    def delete(self, session_id: str) -> None:
        # After any turn in progress, which would otherwise bring the conversation back.
        with self._turns.of(session_id), self._guard:
            self._sessions.pop(session_id, None)
