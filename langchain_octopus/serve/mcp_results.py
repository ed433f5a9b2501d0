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
    """Convert a tool's answer. Of its artifact, only the structured content is for the client."""
    blocks = message.content
    if isinstance(blocks, str):
        blocks = [blocks]
    structured = None
    match message.artifact:
        case {"structured_content": dict(content)}:
            structured = content
    return CallToolResult(
        content=[_content(block) for block in blocks],
        structuredContent=structured,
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
