"""The host's Chroma client, with a time limit and with connections of this process's own.

Chroma's HTTP client waits for ever and has no setting for that, and a forked child would share
its sockets with the parent. So we use a shallow copy of it that has another `httpx` session.
"""

import copy
from typing import Any
from weakref import WeakKeyDictionary

import httpx

from langchain_octopus._core.forking import watch_forks
from langchain_octopus.index.storage.embedded import require_embedded_chroma

TIMEOUT_SECONDS = 15.0


class _Copies:
    def __init__(self) -> None:
        self.by_client: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        watch_forks(self)

    def after_fork(self) -> None:
        self.by_client = WeakKeyDictionary()


_copies = _Copies()


def own_client(client: Any) -> Any:
    """Return the client to call in place of `client`, which is left as it is."""
    from chromadb.api.client import Client
    from chromadb.api.fastapi import FastAPI

    if not isinstance(client, Client):
        return client
    if not isinstance(client._server, FastAPI):
        require_embedded_chroma()
        return client
    ours = _copies.by_client.get(client)
    if ours is None:
        ours = copy.copy(client)
        ours._server = _with_new_session(client._server)
        _copies.by_client[client] = ours
    return ours


def _with_new_session(server: Any) -> Any:
    verify = server._settings.chroma_server_ssl_verify
    ours = copy.copy(server)
    ours._session = httpx.Client(
        timeout=TIMEOUT_SECONDS,
        limits=server.http_limits,
        verify=True if verify is None else verify,
        headers=server._session.headers,
        auth=server._session.auth,
    )
    return ours
