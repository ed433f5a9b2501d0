"""Find values in JSON whose shape someone else chose."""

from collections.abc import Iterable, Mapping
from typing import Any

from langchain_octopus.errors import ConfigurationError

_LIST_KEYS = ("tools", "capabilities", "items", "servers", "data", "results", "functions")
_WRAPPERS = ("", "result.", "data.")
_USUAL_PATHS = (*(wrapper + key for wrapper in _WRAPPERS for key in _LIST_KEYS), "result")


def lookup(value: Any, path: str) -> Any:
    """Return the value at a dotted path such as `remotes.0.url`, or `None`. Keys may hold dots."""
    if isinstance(value, list):
        head, _, rest = path.partition(".")
        if not head.isdecimal() or int(head) >= len(value):
            return None
        item = value[int(head)]
        return lookup(item, rest) if rest else item
    if not isinstance(value, Mapping):
        return None
    if path in value:
        return value[path]
    for key, item in value.items():
        if path.startswith(f"{key}."):
            found = lookup(item, path[len(key) + 1 :])
            if found is not None:
                return found
    return None


def first_at(value: Any, paths: Iterable[str]) -> Any:
    """Return the value at the first of `paths` that has one."""
    for path in paths:
        found = lookup(value, path)
        if found not in (None, ""):
            return found
    return None


def find_list(document: Any, path: str | None = None) -> list[Any] | None:
    """Return the list at `path`; without one, the document itself or the list under a usual key."""
    if path:
        found = [lookup(document, path)]
    else:
        found = [document, *(lookup(document, usual) for usual in _USUAL_PATHS)]
    lists = [each for each in found if isinstance(each, list)]
    if not lists:
        return None
    return next(filter(None, lists), [])


def checked_fields(fields: Mapping[str, str] | None) -> dict[str, str]:
    """Check a `fields=` argument, and copy it."""
    if fields is None:
        return {}
    if not isinstance(fields, Mapping) or not all(isinstance(p, str) for p in fields.values()):
        raise ConfigurationError('fields must map our keys to dotted paths: {"name": "tool.id"}.')
    return dict(fields)
