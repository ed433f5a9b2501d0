"""Keep a server's secrets out of other libraries' logs."""

import logging
from contextvars import ContextVar

from langchain_octopus._core.redaction import Secrets

_LOGGERS = (
    "root",  # where the SDK's session quotes a message that it cannot read
    "httpx",
    "httpcore.connection",
    "httpcore.http11",
    "httpcore.http2",
    "mcp.client.sse",
    "mcp.client.stdio",
    "mcp.client.streamable_http",
)
_task_secrets: ContextVar[Secrets] = ContextVar("langchain_octopus_mcp_secrets")


def redact_logs_of_this_task(secrets: Secrets) -> None:
    """Filter what httpx and the MCP SDK log from this task and its children, and nothing else."""
    _task_secrets.set(secrets)
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_redact_record)


def _redact_record(record: logging.LogRecord) -> bool:
    secrets = _task_secrets.get(None)
    # A host's callback runs in this task too, and may log to the root.
    if secrets is None or (record.name == "root" and record.module != "session"):
        return True
    message = record.getMessage()
    if record.exc_info:
        message += f": {record.exc_info[1]!r}"
    record.msg, record.args, record.exc_info = secrets.redact(message), (), None
    # The SDK's warnings repeat failures that we report ourselves, or a banner on stdout.
    if record.levelno >= logging.WARNING:
        record.levelno, record.levelname = logging.DEBUG, "DEBUG"
    return logging.getLogger(record.name).isEnabledFor(record.levelno)
