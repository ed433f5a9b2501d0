"""What `Octopus` asks of the place where conversations are kept."""

import math
from collections.abc import Callable
from typing import Protocol, runtime_checkable

from langchain_octopus.errors import ConfigurationError

DEFAULT_TTL = 24 * 60 * 60

Change = Callable[[str | None], str]


@runtime_checkable
class SessionStore(Protocol):
    """Keeps one JSON text for each conversation. Its methods are called from many threads.

    Any object with these three methods will do as `Octopus(session_store=)`.

    Example:
        ```python
        store: SessionStore = InMemorySessionStore()
        store.update("c1", lambda text: text or "{}")
        assert store.get("c1") == "{}"
        ```
    """

    def get(self, session_id: str) -> str | None:
        """Return the conversation's stored text, or `None`.

        Args:
            session_id: The conversation.
        """

    def update(self, session_id: str, change: Change) -> None:
        """Replace the text with `change(text)`, with no other write to it in between.

        Args:
            session_id: The conversation.
            change: Takes the stored text or `None`. If it raises, store nothing and let the error
                through. After a conflict it may be called again; store what the last call gave.
        """

    def delete(self, session_id: str) -> None:
        """Forget the conversation, if it is known.

        Args:
            session_id: The conversation.
        """


def checked_seconds(name: str, value: float) -> float:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ConfigurationError(f"{name}={value!r}: pass a number of seconds above zero.")
    return value
