"""An MCP tool result in the form that langchain-mcp-adapters gives it.

The adapters' own converter is private, and raises on audio after the tool has run.
"""

import json
from typing import Any, NamedTuple

from langchain_core.messages.content import (
    create_file_block,
    create_image_block,
    create_text_block,
)

from langchain_octopus._core.redaction import Secrets


class ToolResult(NamedTuple):
    """LangChain content blocks, the artifact, and whether the tool reported an error."""

    content: list[Any]
    artifact: dict[str, Any] | None
    is_error: bool


def convert_result(result: dict[str, Any], secrets: Secrets) -> ToolResult:
    """Convert a result. Only errors are masked: the rest is data, which that would corrupt."""
    parts, structured = result.get("content") or [], result.get("structuredContent")
    if not isinstance(parts, list):
        parts = [parts]
    content = [_block(part) for part in parts]
    if not content and structured is not None:
        content = [_as_text(structured)]
    if result.get("isError") is not True:
        artifact = None if structured is None else {"structured_content": structured}
        return ToolResult(content, artifact, is_error=False)
    for block in content:
        for key in block.keys() & {"text", "url"}:
            block[key] = secrets.redact(block[key])
    content = content or [create_text_block("The tool reported an error and gave no reason.")]
    return ToolResult(content, None, is_error=True)


def _block(part: Any) -> Any:
    match part:
        case {"type": "text", "text": str(text)} | {"resource": {"text": str(text)}}:
            return create_text_block(text)
        case {"type": "image", "data": str(data), "mimeType": str(mime)} if data and mime:
            return create_image_block(base64=data, mime_type=mime)
        case {"type": "audio", "data": str(data), "mimeType": str(mime)} if data and mime:
            # As a file: LangChain turns a result that has an audio block into one JSON string.
            return _file(mime, base64=data)
        case {"type": "resource_link", "uri": str(uri)} if uri:
            return _file(part.get("mimeType"), url=uri)
        case {"resource": {"blob": str(data)} as resource} if data:
            return _file(resource.get("mimeType") or "application/octet-stream", base64=data)
    return _as_text(part)


def _file(mime: str | None, **source: Any) -> Any:
    if str(mime).startswith("image/"):
        return create_image_block(mime_type=mime, **source)
    return create_file_block(mime_type=mime, **source)


def _as_text(value: Any) -> Any:
    return create_text_block(json.dumps(value, ensure_ascii=False))
