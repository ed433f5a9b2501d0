"""Bodies on which the servers' own JSON parsers would crash, rather than refuse them."""

import json
import re
from typing import Any

MAX_DEPTH = 128

_TOO_DEEP = f"The body's JSON is nested more than {MAX_DEPTH} levels deep."
_SURROGATE = re.compile("[\ud800-\udfff]")


def body_problem(body: bytes) -> str | None:
    """Say why `body` must be refused, if it must. Plain syntax errors are left to the server."""
    try:
        value = json.loads(body)
    except RecursionError:
        return _TOO_DEEP
    except json.JSONDecodeError as error:
        # With less of the stack left, the next parser may not get as far as the error.
        openings = error.doc.count("[") + error.doc.count("{")
        return "The body is not valid JSON." if openings > MAX_DEPTH else None
    except UnicodeDecodeError:
        return "The body is not valid UTF-8."
    except ValueError:
        return "The body holds a number with too many digits."
    # An MCP answer repeats the id, and could not be encoded.
    match value:
        case {"id": str(identifier)} if _SURROGATE.search(identifier):
            return 'The "id" is not valid Unicode.'
    return _TOO_DEEP if _is_too_deep(value) else None


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return False
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    return True
