"""The arguments of one turn, checked before any state is touched."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from langchain_octopus._core.redaction import public_url
from langchain_octopus.capability import url_digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.scope import Scope, check_url_count
from langchain_octopus.selection.turn_input import TurnInput

MAX_SESSION_ID = 512


class TurnOptions(TypedDict, total=False):
    """The keywords of a turn; see `Octopus.retrieve_result`."""

    allowed_mcp_urls: Collection[str] | None
    scope: Scope | None
    assistant: str | None
    called: Iterable[str] | None


@dataclass(frozen=True)
class Request:
    """One message of a conversation, and what it may use."""

    session_id: str
    query: str
    scope: Scope
    assistant: str
    called: list[str]

    @classmethod
    def checked(cls, query: str, session_id: str, options: TurnOptions) -> "Request":
        # A misspelt limit must not quietly allow everything.
        unknown = options.keys() - TurnOptions.__optional_keys__
        if unknown:
            known = ", ".join(TurnOptions.__annotations__)
            raise TypeError(f"Unexpected keyword {min(unknown)!r}. A turn takes {known}.")
        assistant = options.get("assistant") or ""
        if not (isinstance(query, str) and isinstance(assistant, str)):
            raise ConfigurationError("query and assistant= each take a message's text, a string.")
        return cls(
            checked_id(session_id),
            query,
            _narrow_scope(options.get("scope"), options.get("allowed_mcp_urls")),
            assistant,
            _checked_strings("called", options.get("called") or ()),
        )

    def turn_input(self, snapshot: Snapshot) -> TurnInput:
        known = snapshot.by_id
        names = [known[key].bound_name if key in known else key for key in self.called]
        return TurnInput(called=names, assistant=self.assistant, request=self.query)


def checked_id(session_id: str) -> str:
    if not isinstance(session_id, str) or not session_id.strip():
        raise ConfigurationError("session_id must be a string that is not blank, such as a UUID.")
    if len(session_id) > MAX_SESSION_ID:
        raise ConfigurationError(f"session_id is over {MAX_SESSION_ID} characters. Pass its hash.")
    return session_id


def _checked_strings(name: str, value: Any) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        items = list(value)
        if all(isinstance(item, str) for item in items):
            return items
    raise ConfigurationError(f'{name}= takes a list of strings, even for one: {name}=["..."].')


def _narrow_scope(scope: Scope | None, urls: Collection[str] | None) -> Scope:
    if not isinstance(scope, Scope | None):
        raise ConfigurationError("scope= takes a Scope, such as Scope(read_only=True).")
    scope = scope or Scope()
    if urls is None:
        return scope
    urls = _checked_strings("allowed_mcp_urls", urls)
    check_url_count("allowed_mcp_urls", urls)
    narrowed = replace(scope, mcp_urls=urls)  # refuses a malformed URL
    if scope.mcp_urls is None:
        return narrowed
    return replace(scope, mcp_urls=_within(urls, scope.mcp_urls) + _within(scope.mcp_urls, urls))


def _within(urls: Collection[str], limit: Collection[str]) -> list[str]:
    """Keep those `urls` that `limit` names, whole or without their credentials, as a scope may."""
    allowed = set(map(url_digest, limit))
    return [url for url in urls if {url_digest(url), url_digest(public_url(url))} & allowed]
