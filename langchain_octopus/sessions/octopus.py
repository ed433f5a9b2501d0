"""`Octopus`: selection for a host that has no graph to keep its state."""

import asyncio
import threading
import time
from typing import Any, NamedTuple, Unpack

from langchain_core.embeddings import Embeddings

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.experience.experience import Experience, checked_experience
from langchain_octopus.index import OctopusIndex
from langchain_octopus.index.options import StrPath
from langchain_octopus.selection.engine import Engine
from langchain_octopus.selection.policy import SelectionPolicy, checked_policy
from langchain_octopus.sessions.in_process import InMemorySessionStore
from langchain_octopus.sessions.locks import KeyedLocks
from langchain_octopus.sessions.request import Request, TurnOptions, checked_id
from langchain_octopus.sessions.result import RetrievalResult, build_result
from langchain_octopus.sessions.state import Session
from langchain_octopus.sessions.store import SessionStore

DEFAULT_SESSION = "default"


class _Outcome(NamedTuple):
    result: RetrievalResult
    session: Session
    selection_ms: float


class Octopus:
    """Chooses each turn's tools, and keeps conversations by id. Share one across threads.

    Args:
        index: The catalog.
        index_path: The folder of a stored index, in place of `index`. It is opened on first use.
        embedding_provider: The model with which the index at `index_path` was built.
        policy: Limits, and how tools are chosen.
        session_store: Where conversations are kept. The default is this process's memory.
        experience: Ranks by past use. `Octopus` runs no tools, so call `experience.record`.

    Raises:
        ConfigurationError: If neither `index` nor `index_path` is given, or both are, or an
            argument has the wrong type.

    Example:
        ```python
        octopus = Octopus(OctopusIndex.from_tools(tools))
        to_bind = octopus.retrieve("Reply to the email", session_id="c1")
        ```
    """

    def __init__(
        self,
        index: OctopusIndex | None = None,
        *,
        index_path: StrPath | None = None,
        embedding_provider: Embeddings | None = None,
        policy: SelectionPolicy | None = None,
        session_store: SessionStore | None = None,
        experience: Experience | None = None,
    ) -> None:
        if index is None and index_path is not None:
            index = OctopusIndex(index_path=index_path, embedding_provider=embedding_provider)
        elif not isinstance(index, OctopusIndex):
            raise ConfigurationError(
                "Octopus needs an index: Octopus(OctopusIndex.from_tools(tools)), or "
                'Octopus(index_path="...") for a stored one.'
            )
        elif index_path is not None or embedding_provider is not None:
            raise ConfigurationError(
                "An index has its own folder and model. Pass index_path= and embedding_provider= "
                "to OctopusIndex, or to Octopus without an index."
            )
        if session_store is not None and not isinstance(session_store, SessionStore):
            raise ConfigurationError(
                "session_store= takes an object with get, update and delete, such as "
                "RedisSessionStore(url)."
            )
        self.index = index
        self.policy = checked_policy(policy)
        self.session_store = InMemorySessionStore() if session_store is None else session_store
        self.experience = checked_experience(experience)
        self._waiting = KeyedLocks(asyncio.Lock)

    async def initialize(self) -> list[dict[str, Any]]:
        """Load the index now instead of on the first turn. It never builds or updates one.

        Returns:
            The index's capabilities, as dicts.

        Raises:
            IndexNotFoundError: If the index has not been built.

        Example:
            ```python
            print(len(await octopus.initialize()), "tools")
            ```
        """
        return await asyncio.to_thread(lambda: [c.to_dict() for c in self.index.capabilities])

    def retrieve(
        self, query: str, session_id: str = DEFAULT_SESSION, **options: Unpack[TurnOptions]
    ) -> list[dict[str, Any]]:
        """Take one turn like `retrieve_result`, with its errors.

        Args:
            query: The user's message.
            session_id: The conversation.
            **options: As for `retrieve_result`.

        Returns:
            Only the tools to bind.

        Example:
            ```python
            tools = octopus.retrieve("Book a taxi", session_id="c1")
            ```
        """
        return self.retrieve_result(query, session_id, **options).tools

    def retrieve_result(
        self, query: str, session_id: str = DEFAULT_SESSION, **options: Unpack[TurnOptions]
    ) -> RetrievalResult:
        """Take one turn of a conversation. If it fails, the conversation stays as it was.

        Args:
            query: The user's message.
            session_id: The conversation. An unknown one begins here.
            **options: `allowed_mcp_urls` and `scope` limit this request, and a tool must pass
                both. `assistant` is the reply that the user is answering, and `called` lists
                the ids or bound names of the tools called since the last turn.

        Returns:
            The tools to bind, and how this turn ranked them.

        Raises:
            ConfigurationError: If an argument has the wrong type or is over its limit.
            TypeError: If a keyword is unknown.
            StorageError: If the index is missing, the store fails, or the state is damaged.
            FormatVersionError: If a newer release wrote the conversation.

        Example:
            ```python
            result = octopus.retrieve_result("Yes", "c1", assistant="Shall I book a taxi?")
            print(result.tool_ids)
            ```
        """
        return self._turn(Request.checked(query, session_id, options)).result

    async def aretrieve_result(
        self, query: str, session_id: str = DEFAULT_SESSION, **options: Unpack[TurnOptions]
    ) -> RetrievalResult:
        """Run `retrieve_result` in a worker thread, with its result and errors.

        A turn that is cancelled before its selection is complete is not stored.

        Args:
            query: The user's message.
            session_id: The conversation.
            **options: As for `retrieve_result`.

        Example:
            ```python
            result = await octopus.aretrieve_result("Book a taxi", session_id="c1")
            ```
        """
        checked_id(session_id)
        cancelled = threading.Event()

        def turn() -> _Outcome:  # checking thousands of URLs is too slow for the loop as well
            return self._turn(Request.checked(query, session_id, options), cancelled)

        # Wait here, or one busy conversation would fill the loop's threads and stall the others.
        async with self._waiting.get((asyncio.get_running_loop(), session_id)):
            try:
                return (await asyncio.to_thread(turn)).result
            finally:
                cancelled.set()

    def process(
        self, query: str, session_id: str = DEFAULT_SESSION, **options: Unpack[TurnOptions]
    ) -> dict[str, Any]:
        """Take one turn like `retrieve_result`, with its errors.

        Args:
            query: The user's message.
            session_id: The conversation.
            **options: As for `retrieve_result`.

        Returns:
            Plain JSON: `retrieved_tools`, `active_tools` (those to bind), `tool_ids`, `session`
            (as from `get_session`) and `timing`.

        Example:
            ```python
            print(octopus.process("Book a taxi", session_id="c1")["timing"])
            ```
        """
        started = time.perf_counter()
        result, session, selection_ms = self._turn(Request.checked(query, session_id, options))
        total_ms = 1000 * (time.perf_counter() - started)
        return {
            "retrieved_tools": result.retrieved_tools,
            "active_tools": result.tools,
            "tool_ids": result.tool_ids,
            "session": session.describe(session_id),
            "timing": {"selection_ms": selection_ms, "total_ms": total_ms},
        }

    def get_session(self, session_id: str = DEFAULT_SESSION) -> dict[str, Any]:
        """Describe a conversation as its last request saw it.

        Args:
            session_id: The conversation. An unknown one is empty, at turn 0.

        Returns:
            `session_id`, `turn`, `active_tool_ids`, and in `active_state` the turn that last
            needed each of those tools.

        Raises:
            StorageError: If the store fails, or the state is damaged.
            FormatVersionError: If a newer release wrote the conversation.

        Example:
            ```python
            print(octopus.get_session("c1")["active_tool_ids"])
            ```
        """
        return Session.loads(self.session_store.get(checked_id(session_id))).describe(session_id)

    def reset_session(self, session_id: str = DEFAULT_SESSION) -> None:
        """Take a conversation back to turn 0, with no tools.

        Args:
            session_id: The conversation. An unknown one stays unknown.

        Raises:
            StorageError: If the store fails, or the state is damaged.
            FormatVersionError: If a newer release wrote the conversation.

        Example:
            ```python
            octopus.reset_session("c1")
            ```
        """

        def reset(stored: str | None) -> str:
            Session.loads(stored)  # refuses what a newer release wrote
            return Session().dumps()

        if self.session_store.get(checked_id(session_id)) is not None:
            self.session_store.update(session_id, reset)

    def delete_session(self, session_id: str = DEFAULT_SESSION) -> None:
        """Erase a conversation from the store, even if its state cannot be read.

        Args:
            session_id: The conversation.

        Raises:
            StorageError: If the store fails.

        Example:
            ```python
            octopus.delete_session("c1")
            ```
        """
        self.session_store.delete(checked_id(session_id))

    def _turn(self, request: Request, cancelled: threading.Event | None = None) -> _Outcome:
        outcomes = []
        self.index.snapshot()  # loading can be slow, so not while the conversation is locked

        def change(stored: str | None) -> str:
            outcomes.append(self._decide(request, Session.loads(stored)))
            if cancelled and cancelled.is_set():  # a thread runs on when its task is cancelled
                raise asyncio.CancelledError
            return outcomes[-1].session.dumps()

        self.session_store.update(request.session_id, change)
        return outcomes[-1]

    def _decide(self, request: Request, before: Session) -> _Outcome:
        snapshot = self.index.snapshot(refresh=False)
        engine = Engine(snapshot, self.policy, request.scope, self.experience)
        selection, after = engine.decide([request.turn_input(snapshot)], before.working_set)
        result = build_result(selection, after.compact, request.session_id)
        hidden = tuple(key for key in after.held if key not in result.tool_ids)
        return _Outcome(result, Session(after, hidden), selection.elapsed_ms)
