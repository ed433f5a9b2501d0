"""Keep a server's secrets out of messages, records and other libraries' logs."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

MASK = "***"

_MIN_LENGTH = 4
"""Shorter values, such as `DEBUG=1`, would blot out half of any message."""
_MIN_CREDENTIAL_LENGTH = 8
CREDENTIAL_NAME = re.compile(r"key|token|secret|passw|credential|authorization|cookie", re.I)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_LOGGERS = (
    "httpx",
    "httpcore.connection",
    "httpcore.http11",
    "httpcore.http2",
    "mcp.client.sse",
    "mcp.client.stdio",
    "mcp.client.streamable_http",
)


class Secrets:
    """The values that must not be shown, from pairs of a setting's name and its value."""

    def __init__(self, settings: Iterable[tuple[str, str]]) -> None:
        pairs = [(name, value.strip()) for name, value in settings]
        pairs += [("password", found) for _, v in pairs for found in _URL_PASSWORD.findall(v)]
        credentials = [value for name, value in pairs if CREDENTIAL_NAME.search(name)]
        # A server that rejects "Bearer abc" tends to quote only "abc".
        credentials += [value.rpartition(" ")[2] for value in credentials]
        self._all = _spellings([*credentials, *(value for _, value in pairs)], _MIN_LENGTH)
        self._credentials = _spellings(credentials, _MIN_CREDENTIAL_LENGTH)

    def redact(self, text: str) -> str:
        """Mask every value in an error or a log line."""
        return _mask(text, self._all)

    def redact_definition(self, value: Any) -> Any:
        """Mask only credentials: a setting such as `production` may be a word of the schema."""
        if isinstance(value, dict):
            return {key: self.redact_definition(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact_definition(item) for item in value]
        return _mask(value, self._credentials) if isinstance(value, str) else value


def url_secrets(url: str, shown: str) -> Iterator[tuple[str, str]]:
    """The parts of `url` that its public form `shown` leaves out, each with a name."""
    parts = urlsplit(url)
    yield "user", parts.netloc.rpartition("@")[0]
    yield "user", parts.username or ""
    yield "password", parts.password or ""
    yield "query", parts.query
    yield from parse_qsl(parts.query)
    public = urlsplit(shown).path.split("/")
    yield from (("path", segment) for segment in parts.path.split("/") if segment not in public)


def _spellings(values: Iterable[str], min_length: int) -> list[str]:
    forms = {
        form
        for value in values
        for form in (value, quote(value, errors="replace"), unquote(value), repr(value)[1:-1])
        if len(form) >= min_length
    }
    return sorted(forms, key=len, reverse=True)


def _mask(text: str, values: Iterable[str]) -> str:
    for value in values:
        text = text.replace(value, MASK)
    return text


_task_secrets: ContextVar[Secrets] = ContextVar("langchain_octopus_mcp_secrets")


def redact_logs_of_this_task(secrets: Secrets) -> None:
    """Filter what httpx and the MCP SDK log from this task and its children, and nothing else."""
    _task_secrets.set(secrets)
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_redact_record)


def _redact_record(record: logging.LogRecord) -> bool:
    secrets = _task_secrets.get(None)
    if secrets is None:
        return True
    message = record.getMessage()
    if record.exc_info:
        message += f": {record.exc_info[1]!r}"
    record.msg, record.args, record.exc_info = secrets.redact(message), (), None
    # The SDK's warnings repeat failures that we report ourselves, or a banner on stdout.
    if record.levelno >= logging.WARNING:
        record.levelno, record.levelname = logging.DEBUG, "DEBUG"
    return logging.getLogger(record.name).isEnabledFor(record.levelno)
