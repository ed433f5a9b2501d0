"""Asks whether the conversations' store answers."""

import asyncio
import logging
from concurrent.futures import Future
from uuid import UUID

from langchain_octopus._core.blocking import start_daemon
from langchain_octopus._core.forking import watch_forks
from langchain_octopus.errors import OctopusError
from langchain_octopus.sessions import SessionStore

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 2
_NO_SESSION = str(UUID(int=0))  # a host's store may take only UUIDs


class StoreProbe:
    """Tries the store's `get`. Anyone may call `/ready`, so only one read runs at a time."""

    def __init__(self, store: SessionStore) -> None:
        self._store = store
        self._logged: str | None = None
        self._reading: Future[str | None] | None = None
        watch_forks(self)

    async def problem(self) -> str | None:
        """Say why the store cannot be used, if it cannot. The text names no address."""
        if self._reading is None or self._reading.done():
            self._reading = start_daemon(self._read)
        reading = asyncio.wrap_future(self._reading)
        await asyncio.wait([reading], timeout=_WAIT_SECONDS)
        if not reading.done():
            return f"The session store did not answer within {_WAIT_SECONDS} s."
        return reading.result()

    def after_fork(self) -> None:
        self._reading = None

    def _read(self) -> str | None:
        try:
            self._store.get(_NO_SESSION)
        except Exception as error:
            # Of someone else's error only the type, since it may quote a password.
            cause = str(error) if isinstance(error, OctopusError) else type(error).__name__
            if cause != self._logged:
                logger.warning("Not ready: the session store failed. %s", cause)
            self._logged = cause
            return f"The session store failed ({type(error).__name__}). See the log."
        self._logged = None
        return None
