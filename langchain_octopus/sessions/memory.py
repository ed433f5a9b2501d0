"""Conversations in this process's memory."""

import math
import threading
from collections import OrderedDict
from time import monotonic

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
        self._ttl = math.inf if ttl is None else checked_seconds("ttl", ttl)
        self._max_sessions = max_sessions
        self._turns = Locks(threading.Lock)
        self._guard = ForkSafeLock()
        self._sessions: OrderedDict[str, tuple[float, str]] = OrderedDict()
        """Deadline and text, the soonest deadline first."""

    def get(self, session_id: str) -> str | None:
        with self._guard:
            self._prune()
            entry = self._sessions.get(session_id)
        return entry[1] if entry else None

    def update(self, session_id: str, change: Change) -> None:
        with self._turns.of(session_id):
            text = change(self.get(session_id))
            with self._guard:
                self._sessions[session_id] = monotonic() + self._ttl, text
                self._sessions.move_to_end(session_id)
                self._prune()

    def delete(self, session_id: str) -> None:
        # After any turn in progress, which would otherwise bring the conversation back.
        with self._turns.of(session_id), self._guard:
            self._sessions.pop(session_id, None)

    def _prune(self) -> None:
        sessions, now = self._sessions, monotonic()
        while sessions and (
            len(sessions) > self._max_sessions or next(iter(sessions.values()))[0] <= now
        ):
            sessions.popitem(last=False)
