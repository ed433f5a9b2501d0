"""The bodies of the HTTP API. Their docstrings are its OpenAPI documentation."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from langchain_octopus.capability import Capability
from langchain_octopus.selection.scope import MAX_MCP_URLS
from langchain_octopus.sessions.request import MAX_SESSION_ID

# Each pattern is tried on every tool, so a request may bring only so many.
MAX_PATTERNS = 256
_Pattern = Annotated[str, Field(max_length=512)]


class _Body(BaseModel):
    # A mistyped limit must not quietly allow everything.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class TurnRequest(_Body):
    """One message of a conversation."""

    query: str = Field(examples=["Reply to the email"])
    """The user's message."""
    session_id: str | None = Field(None, max_length=MAX_SESSION_ID, examples=["c1"])
    """The conversation. Without it the request stands alone, and nothing is kept."""
    allowed_mcp_urls: list[str] | None = Field(None, max_length=MAX_MCP_URLS, examples=[None])
    """Only tools of these servers, for this request. An empty list allows nothing."""
    allowed_tools: list[_Pattern] | None = Field(None, max_length=MAX_PATTERNS, examples=[None])
    """Only tools whose id or name matches a pattern such as `git/*`, for this request."""
    excluded_tools: list[_Pattern] | None = Field(None, max_length=MAX_PATTERNS, examples=[None])
    """No tool whose id or name matches a pattern such as `*delete*`, for this request."""
    assistant: str | None = Field(None, examples=[None])
    """The reply that the user is answering."""
    called: list[str] | None = Field(None, examples=[None])
    """The ids or bound names of the tools called since the last turn."""


class RankedCapability(Capability):
    """A tool with its place in this turn's ranking, from 1, and its score."""

    rank: int
    score: float


class TurnResponse(_Body):
    """The tools of one turn."""

    tools: list[Capability]
    """The tools to bind: this turn's, and those kept from earlier ones, in a stable order."""
    retrieved_tools: list[RankedCapability]
    """This turn's, best first."""
    tool_ids: list[str]
    """The capability ids of `tools`."""
    session_id: str | None
    turn: int


class Conversation(_Body):
    """A conversation as its last request saw it."""

    session_id: str
    turn: int
    active_state: dict[str, int]
    """For each active tool, the turn that last needed it."""
    active_tool_ids: list[str]


class Status(_Body):
    """The answer to a probe."""

    status: str


class Problem(_Body):
    """Why a request failed."""

    detail: str
