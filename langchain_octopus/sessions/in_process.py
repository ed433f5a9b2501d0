"""Keep conversations in this process."""

import math
import threading
from contextlib import suppress
from time import monotonic

from cachetools import Cache, TTLCache

from langchain_octopus._core.forking import ForkSafeLock
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.sessions.locks import KeyedLocks
from langchain_octopus.sessions.store import DEFAULT_TTL, Change, checked_seconds


class InMemorySessionStore:
    """Keeps conversations for one process.

    Args:
        ttl: Seconds after its last turn at which a conversation is forgotten. `None` is never.
        max_sessions: Beyond this many, the conversation that has been idle longest is forgotten.

    Raises:
        ConfigurationError: If `ttl` or `max_sessions` is not a positive number.

    Example:
        ```python
        octopus = Octopus(index, session_store=InMemorySessionStore(ttl=3600))
        ```
    """

    def __init__(self, *, ttl: float | None = DEFAULT_TTL, max_sessions: int = 10_000) -> None:
        if not isinstance(max_sessions, int) or max_sessions < 1:
            raise ConfigurationError(
                f"max_sessions={max_sessions!r}: pass a whole number, 1 or more."
            )
        seconds = math.inf if ttl is None else checked_seconds("ttl", ttl)
        self._sessions: TTLCache[str, str] = TTLCache(max_sessions, seconds, monotonic)
        self._guard = ForkSafeLock()
        self._turns = KeyedLocks(threading.Lock)

    def get(self, session_id: str) -> str | None:
        """Return the conversation's stored text, or `None`.

        Args:
            session_id: The conversation.
        """
        with self._guard, suppress(KeyError):
            self._sessions.expire()
            # The base class's lookup, since looking at a conversation does not make it less idle.
            return Cache.__getitem__(self._sessions, session_id)
        return None

    def update(self, session_id: str, change: Change) -> None:
        """Store `change(text)`. Other writers of this conversation wait meanwhile.

        Args:
            session_id: The conversation.
            change: Takes the stored text or `None`, and gives the text to store.
        """
        with self._turns.get(session_id):
            text = change(self.get(session_id))
            with self._guard:
                self._sessions[session_id] = text

    def delete(self, session_id: str) -> None:
        """Forget the conversation, if it is known.

        Args:
            session_id: The conversation.
        """
        # After any turn in progress, which would otherwise bring the conversation back.
        with self._turns.get(session_id), self._guard:
            self._sessions.pop(session_id, None)
