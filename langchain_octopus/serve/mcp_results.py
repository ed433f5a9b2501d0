"""A ToolMessage as an MCP result: the way back from `sources.mcp.client.results`."""

import json
from contextlib import suppress
from typing import Any

from langchain_core.messages import ToolMessage
from mcp.types import CallToolResult, ContentBlock
from pydantic import TypeAdapter, ValidationError

from langchain_octopus.capability import digest

_BLOCK: TypeAdapter[ContentBlock] = TypeAdapter(ContentBlock)


def to_result(message: ToolMessage) -> CallToolResult:
    blocks = [message.content] if isinstance(message.content, str) else message.content
    # Any other artifact is meant for the host alone.
    artifact = message.artifact if isinstance(message.artifact, dict) else {}
    structured = artifact.get("structured_content")
    return CallToolResult(
        content=[_content(block) for block in blocks],
        structuredContent=structured if isinstance(structured, dict) else None,
        isError=message.status == "error",
    )


def _content(block: Any) -> ContentBlock:
    # The tool has run, so a block that MCP cannot express becomes text rather than an error.
    with suppress(ValidationError):
        return _BLOCK.validate_python(_fields(block))
    return _BLOCK.validate_python(_fields(json.dumps(block, ensure_ascii=False, default=str)))


def _fields(block: Any) -> dict[str, Any] | None:
    match block:
        case str(text) | {"type": "text", "text": text}:
            return {"type": "text", "text": text}
        case {"type": "image" | "audio" as kind, "base64": data}:
            return {"type": kind, "data": data, "mimeType": block.get("mime_type")}
        case {"type": "file", "base64": data, "mime_type": str(mime)} if mime.startswith("audio/"):
            return {"type": "audio", "data": data, "mimeType": mime}
        case {"type": "file" | "video", "base64": data}:
            file = {"uri": f"blob:{digest(data)}", "blob": data, "mimeType": block.get("mime_type")}
            return {"type": "resource", "resource": file}
        case {"type": "image" | "audio" | "file" | "video", "url": url}:
            link = {"uri": url, "name": url, "mimeType": block.get("mime_type")}
            return {"type": "resource_link", **link}
    return None
