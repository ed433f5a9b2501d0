"""The difference between two values of a pydantic model, entry by entry.

A field is named by its path, such as `trust.accepted`. Nothing here knows any model's fields.
"""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, TypeVar, cast, get_args

from pydantic import BaseModel, TypeAdapter

M = TypeVar("M", bound=BaseModel)

Touched = Mapping[str, frozenset[str] | None]
"""For each field that changed, the keys that did. `None` stands for the whole value."""

_ABSENT = object()


def touched_between(old: M, new: M) -> Touched | None:
    """Find what differs, or return `None` if only one of the two has an optional submodel."""
    touched: dict[str, frozenset[str] | None] = {}
    for path in _adapters(type(new)):
        before, after = _value(old, path), _value(new, path)
        if before is after or before == after:
            continue
        if before is _ABSENT or after is _ABSENT:
            return None
        touched[path] = _changed_keys(before, after)
    return touched


def combined(first: Touched, second: Touched) -> Touched:
    """Unite what two patches touch."""
    touched = dict(first)
    for path, keys in second.items():
        earlier = touched.get(path, frozenset())
        if keys is None or earlier is None:
            touched[path] = None
        else:
            touched[path] = earlier | keys
    return touched


def write_patch(model: BaseModel, touched: Touched) -> bytes:
    """Write as JSON what `model` holds at the places that are `touched`."""
    patch = []
    for path, keys in touched.items():
        value = _value(model, path)
        ordered = None
        if keys is not None:
            ordered = sorted(keys)
            value = {key: value[key] for key in ordered if key in value}
        dumped = _adapters(type(model))[path].dump_python(value, mode="json")
        patch.append({"path": path, "keys": ordered, "value": dumped})
    return json.dumps(patch).encode()


def is_patch(data: bytes) -> bool:
    """Tell whether `data` is a patch, rather than a whole model."""
    return data.startswith(b"[")


def apply_patch(model: M, data: bytes) -> tuple[M, Touched]:
    """Apply a patch to `model`, and say what it touched."""
    touched: dict[str, frozenset[str] | None] = {}
    for entry in json.loads(data):
        path = entry["path"]
        value = _adapters(type(model))[path].validate_python(entry["value"])
        keys = None
        if entry["keys"] is not None:
            keys = frozenset(entry["keys"])
            value = _value(model, path) | value
            for key in keys - entry["value"].keys():
                value.pop(key, None)
        model = _with_value(model, path, value)
        touched[path] = keys
    return model, touched


def _changed_keys(before: Any, after: Any) -> frozenset[str] | None:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return None
    suspects = [key for key, value in after.items() if before.get(key, _ABSENT) is not value]
    changed = {key for key in suspects if before.get(key, _ABSENT) != after[key]}
    added = sum(key not in before for key in changed)
    if len(before) + added != len(after):
        changed |= before.keys() - after.keys()
    return frozenset(changed)


@cache
def _adapters(model: type[BaseModel]) -> dict[str, TypeAdapter[Any]]:
    return {path: TypeAdapter(annotation) for path, annotation in _fields(model)}


def _fields(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, field in model.model_fields.items():
        submodel = _submodel(field.annotation)
        if submodel:
            yield from _fields(submodel, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", field.annotation


def _submodel(annotation: Any) -> type[BaseModel] | None:
    """Return the model, if `annotation` is `Model` or `Model | None`."""
    for option in (annotation, *get_args(annotation)):
        is_model = isinstance(option, type) and issubclass(option, BaseModel)
        if is_model and annotation in (option, option | None):
            return cast(type[BaseModel], option)
    return None


def _value(model: BaseModel, path: str) -> Any:
    value: Any = model
    for name in path.split("."):
        value = getattr(value, name, _ABSENT)
    return value


def _with_value(model: M, path: str, value: Any) -> M:
    name, _, rest = path.partition(".")
    if rest:
        value = _with_value(getattr(model, name), rest, value)
    return model.model_copy(update={name: value})
