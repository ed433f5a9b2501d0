"""Find values in JSON whose shape someone else chose."""

from collections.abc import Iterable, Mapping
from typing import Any

from langchain_octopus.errors import ConfigurationError

_LIST_KEYS = ("tools", "capabilities", "items", "servers", "data", "results", "functions")
_WRAPPERS = ("", "result.", "data.")


def lookup(value: Any, path: str) -> Any:
    """The value at a dotted path such as `remotes.0.url`, or `None`. Keys may hold dots."""
    if isinstance(value, list):
        head, _, rest = path.partition(".")
        item = value[int(head)] if head.isdecimal() and int(head) < len(value) else None
        return lookup(item, rest) if rest else item
    if not isinstance(value, Mapping):
        return None
    if path in value:
        return value[path]
    inner = (lookup(v, path[len(k) + 1 :]) for k, v in value.items() if path.startswith(f"{k}."))
    return next((found for found in inner if found is not None), None)


def first_at(value: Any, paths: Iterable[str]) -> Any:
    """The value at the first of `paths` that has one."""
    return next((v for path in paths if (v := lookup(value, path)) not in (None, "")), None)


def find_list(document: Any, path: str | None = None) -> list[Any] | None:
    """The list at `path`; without one, the document itself or the list under a usual key."""
    usual = (lookup(document, wrapper + key) for wrapper in _WRAPPERS for key in _LIST_KEYS)
    found = [lookup(document, path)] if path else [document, *usual, lookup(document, "result")]
    lists = [each for each in found if isinstance(each, list)]
    return next(filter(None, lists), []) if lists else None


def checked_fields(fields: Mapping[str, str] | None) -> dict[str, str]:
    """A copy of a `fields=` argument."""
    fields = {} if fields is None else fields
    if not isinstance(fields, Mapping) or not all(isinstance(p, str) for p in fields.values()):
        raise ConfigurationError('fields must map our keys to dotted paths: {"name": "tool.id"}.')
    return dict(fields)
