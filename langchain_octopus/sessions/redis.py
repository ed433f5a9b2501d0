"""Conversations in Redis, shared by many processes.

Writers of one conversation stand in a queue, and a write counts only from its front. redis-py's
`Lock` does neither: a busy worker could overtake a slow one for ever, and one that stalled past
its lease could overwrite a newer state.
"""

import inspect
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from langchain_octopus.errors import (
    ConcurrentUpdateError,
    ConfigurationError,
    MissingExtraError,
    StorageError,
)
from langchain_octopus.sessions.store import DEFAULT_TTL, Change, checked_seconds

_ATTEMPTS = 4
_SOCKET_TIMEOUT = 5
_POLL_PER_PLACE = 0.003

# Each script can run twice with the effect of once, since a client resends when a reply is lost.
_NAMES = "local state, queue, leases, ticket = KEYS[1], KEYS[2], KEYS[3], ARGV[1]"

# Joins the queue or renews the lease, drops dead writers from the front, and gives the place.
_WAIT = """
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
redis.call('HSET', leases, ticket, now + ARGV[2])
if not redis.call('LPOS', queue, ticket) then redis.call('RPUSH', queue, ticket) end
while (tonumber(redis.call('HGET', leases, redis.call('LINDEX', queue, 0))) or 0) < now do
    redis.call('HDEL', leases, redis.call('LPOP', queue))
end
for _, key in ipairs({queue, leases}) do
    redis.call('PEXPIRE', key, math.max(redis.call('PTTL', key), ARGV[2] + 60000))
end
return redis.call('LPOS', queue, ticket)
"""

# A writer that was dropped may have read a state that has since changed.
_WRITE = """
if redis.call('LINDEX', queue, 0) ~= ticket then return 0 end
if ARGV[2] == '' then redis.call('DEL', state)
elseif ARGV[3] == '0' then redis.call('SET', state, ARGV[2])
else redis.call('SET', state, ARGV[2], 'PX', ARGV[3]) end
return 1
"""

_LEAVE = """
redis.call('LREM', queue, 0, ticket)
redis.call('HDEL', leases, ticket)
"""


class RedisSessionStore:
    """Keeps conversations in Redis 6.2 or later. Needs the `redis` extra.

    Args:
        url: Such as `redis://localhost:6379/0`. A client is accepted here too.
        client: Your own synchronous `redis.Redis`, in place of `url`.
        ttl: Seconds after its last turn at which a conversation is forgotten. `None` is never.
        prefix: The start of every key.
        lease: Seconds for which a worker that died or stalled can hold up its conversation.

    Raises:
        MissingExtraError: If the `redis` extra is not installed.
        ConfigurationError: If the URL is malformed, the client is async, or both or neither is
            given. Nothing connects until first use.

    Example:
        ```python
        store = RedisSessionStore("redis://localhost:6379/0", ttl=3600)
        octopus = Octopus(index, session_store=store)
        ```
    """

    def __init__(
        self,
        url: Any = None,
        *,
        client: Any = None,
        ttl: float | None = DEFAULT_TTL,
        prefix: str = "octopus:session:",
        lease: float = 10,
    ) -> None:
        try:
            import redis
        except ImportError as error:
            raise MissingExtraError.for_extra("redis", "RedisSessionStore") from error
        if (url is None) == (client is None):
            raise ConfigurationError("RedisSessionStore takes either a URL or client=.")
        if not isinstance(prefix, str):
            raise ConfigurationError('prefix= takes a string, such as "myapp:octopus:".')
        self._prefix = prefix
        self._ttl_ms = 0 if ttl is None else math.ceil(1000 * checked_seconds("ttl", ttl))
        self._lease_ms = math.ceil(1000 * checked_seconds("lease", lease))
        self._redis_error = redis.RedisError
        self._owns_client = isinstance(url, str)
        if self._owns_client:
            self._client = _connect(url)
        else:
            self._client = _checked_client(client or url)

    def get(self, session_id: str) -> str | None:
        """Return the conversation's stored text, or `None`.

        Args:
            session_id: The conversation.

        Raises:
            StorageError: If Redis fails.
        """
        with self._translating():
            text: str | bytes | None = self._client.get(self._keys(session_id)[0])
        return text.decode(errors="replace") if isinstance(text, bytes) else text

    def update(self, session_id: str, change: Change) -> None:
        """Store `change(text)`, after the writers of this conversation that came earlier.

        Args:
            session_id: The conversation.
            change: Takes the stored text or `None`, and gives the text to store.

        Raises:
            StorageError: If Redis fails.
            ConcurrentUpdateError: If `change` outlasts its lease four times.
        """
        self._write(session_id, lambda: change(self.get(session_id)))

    def delete(self, session_id: str) -> None:
        """Forget the conversation, if it is known.

        Args:
            session_id: The conversation.

        Raises:
            StorageError: If Redis fails.
        """
        self._write(session_id, lambda: "")

    def close(self) -> None:
        """Close the connections made from a URL. A client of your own stays open."""
        if self._owns_client:
            self._client.close()

    def _write(self, session_id: str, text: Callable[[], str]) -> None:
        for attempt in range(_ATTEMPTS):
            # A turn that outlasted its lease gets a longer one, or it might never finish.
            ticket, lease = uuid4().hex, self._lease_ms * 4**attempt
            try:
                while place := self._run(_WAIT, session_id, ticket, lease):
                    time.sleep(min(place * _POLL_PER_PLACE, 0.25))
                if self._run(_WRITE, session_id, ticket, text(), self._ttl_ms):
                    return
            finally:
                with suppress(StorageError):  # the lease will run out
                    self._run(_LEAVE, session_id, ticket)
        raise ConcurrentUpdateError(
            "This turn kept outlasting its lease, so it was not stored. Try again, or raise "
            "RedisSessionStore(lease=)."
        )

    def _run(self, script: str, session_id: str, *arguments: str | int) -> Any:
        keys = self._keys(session_id)
        with self._translating():
            return self._client.eval(_NAMES + script, len(keys), *keys, *arguments)

    def _keys(self, session_id: str) -> list[str]:
        # Quoted, an id cannot spell another key or a pattern. Braces keep the keys on one shard.
        name = quote(session_id, safe="", errors="surrogatepass")
        return [f"{self._prefix}{{{name}}}:{part}" for part in ("state", "queue", "leases")]

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except self._redis_error as error:
            # Only the type: a password with a stray "/" or "@" is quoted as the host or port.
            raise StorageError(
                f"Redis failed with {type(error).__name__}. Check that it is up and takes "
                "writes, and the address and credentials given to RedisSessionStore."
            ) from None


def _connect(url: str) -> Any:
    import redis

    try:
        # The default pool fails when its connections are all in use; this one waits.
        pool = redis.BlockingConnectionPool.from_url(
            url, socket_timeout=_SOCKET_TIMEOUT, socket_connect_timeout=_SOCKET_TIMEOUT
        )
    except ValueError:
        raise ConfigurationError(
            "The Redis URL is malformed. Write redis://user:password@host:6379/0 (or rediss://, "
            "unix://), with special characters in the password percent-encoded."
        ) from None
    return redis.Redis.from_pool(pool)


def _checked_client(client: Any) -> Any:
    execute = getattr(client, "execute_command", None)
    if execute is None or inspect.iscoroutinefunction(execute):
        raise ConfigurationError(
            "RedisSessionStore takes a URL or a synchronous redis.Redis, also in async hosts: "
            "it is used from a worker thread."
        )
    return client
