"""Repairs a schema node by node. Where form cannot be kept, it accepts more, never less."""

import re
from typing import Any
from urllib.parse import unquote

from langchain_octopus.capability import Repair
from langchain_octopus.errors import DefinitionError
from langchain_octopus.schema import keywords
from langchain_octopus.schema.limits import SizeBudget

Schema = dict[str, Any]

_COMBINATORS = ("anyOf", "oneOf", "allOf", "not", "if", "then", "else", "dependentSchemas")
_MAY_BE_BOOLEAN = ("additionalProperties", "additionalItems", "unevaluated")
# LangChain unescapes nothing, and reads a number as a position in a list.
_PLAIN_REFERENCE = re.compile(r"#(/(?!\d+(/|$))[^/~%]+)+")


def pointer(path: str, key: object) -> str:
    """Return the JSON Pointer of `key` under `path`."""
    return f"{path}/{str(key).replace('~', '~0').replace('/', '~1')}"


class Repairer:
    """Builds a new schema with references inlined, and logs each repair."""

    def __init__(self, root: Any) -> None:
        self.repairs: list[Repair] = []
        self.inlined = False
        self._root = root
        self._following: list[Any] = [root]
        self._loosened = 0
        self._definitions: dict[int, Any] = {}
        self._has_odd_reference = False
        self._budget = SizeBudget("the schema, with its references expanded,")

    def log(self, code: str, path: str, detail: str, *, loosens: bool = False) -> None:
        self.repairs.append(Repair(code=code, path=path, detail=detail))
        self._loosened += loosens

    def references_may_stay(self) -> bool:
        """Tell whether LangChain can follow them, and even unused definitions need no repair."""
        trial = Repairer(self._root)
        for definitions in self._definitions.values():
            for definition in definitions.values():
                trial.node(definition, "")
        nested = trial._definitions.keys() - self._definitions.keys()
        return not (trial.repairs or nested or self._has_odd_reference or trial._has_odd_reference)

    def node(self, given: Any, path: str, depth: int = 0, *, partial: bool = False) -> Schema:
        """Repair `given`. A `partial` schema, such as a union's branch, adds to its parent."""
        self._budget.spend(None, depth)
        if not isinstance(given, dict):
            given = self._as_schema(given, path)
        if "$ref" in given:
            return self._dereferenced(given, path, depth, partial)
        schema = dict(given)
        loosened = self._loosened
        self._modernise(schema, path)
        self._type(schema, path)
        self._values(schema, path, depth)
        self._children(schema, path, depth)
        self._required(schema, given, path, partial)
        for kind, key in (("object", "properties"), ("array", "items")):
            if key not in schema and kind in (keywords.json_types(schema.get("type")) or ()):
                schema[key] = {}
                self.log(f"{key}.missing", path, f"an {kind} now has empty {key}")
        # These count what subschemas match, so a loosened subschema may tighten them.
        for key in ("unevaluatedProperties", "unevaluatedItems", "maxContains"):
            if key in schema and self._loosened > loosened:
                self._drop(schema, key, path, "it depends on a part that was dropped")
        return schema

    def _as_schema(self, given: Any, path: str) -> Schema:
        if isinstance(given, bool):
            self.log("schema.boolean", path, "written as an object")
            return {} if given else {"not": {}}
        if isinstance(given, str) and keywords.json_types(given):
            self.log("schema.shorthand", path, "a bare type name, written as an object")
            return {"type": given}
        self.log("schema.invalid", path, "not a schema; accepts anything", loosens=True)
        if isinstance(given, str) and given:
            return {"description": given}
        return {}

    def _dereferenced(self, given: Schema, path: str, depth: int, partial: bool) -> Schema:
        beside = {key: value for key, value in given.items() if key != "$ref"}
        reference = given["$ref"]
        target = self._resolve(reference)
        if target is None:
            code, why = "ref.dangling", "not found"
            if isinstance(reference, str) and not reference.startswith("#"):
                code, why = "ref.remote", "never fetched"
            self.log(code, path, f"its target is {why}; accepts anything", loosens=True)
            return self.node(beside, path, depth, partial=True)
        if any(target is outer for outer in self._following):
            self.log("ref.recursive", path, "cut where it repeats", loosens=True)
            if "type" in target:
                beside = {"type": target["type"]} | beside
            return self.node(beside, path, depth, partial=True)
        self.inlined = True
        self._has_odd_reference |= not _PLAIN_REFERENCE.fullmatch(reference)
        self._following.append(target)
        inner = self.node(target, f"/input_schema{reference[1:]}", depth + 1, partial=partial)
        self._following.pop()
        outer = self.node(beside, path, depth, partial=True)
        if outer.keys() <= set(keywords.ANNOTATIONS):
            return inner | outer
        return outer | {"allOf": [*outer.get("allOf", ()), inner]}

    def _resolve(self, reference: Any) -> Any:
        if not isinstance(reference, str) or reference.partition("/")[0] != "#":
            return None
        target = self._root
        for part in unquote(reference).split("/")[1:]:
            key = part.replace("~1", "/").replace("~0", "~")
            if isinstance(target, list):
                target = {str(at): item for at, item in enumerate(target)}
            if not isinstance(target, dict):
                return None
            target = target.get(key)
        return target if isinstance(target, dict | bool) else None

    def _modernise(self, schema: Schema, path: str) -> None:
        """Rewrite what is written as in older drafts or in OpenAPI."""
        for key in keywords.REFERENCE_MACHINERY:
            if key not in schema:
                continue
            value = schema.pop(key)
            if not _is_harmless(key, value):
                self.log("keyword.dropped", pointer(path, key), "its value is not valid")
            elif isinstance(value, dict):
                self._definitions[id(value)] = value
        for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if isinstance(schema.get(exclusive), bool):
                if schema.pop(exclusive) and bound in schema:
                    schema[exclusive] = schema.pop(bound)
                self.log("bound.boolean", pointer(path, exclusive), "written as a number")
        if isinstance(schema.get("items"), list):
            schema["prefixItems"] = schema["items"]
            schema["items"] = schema.pop("additionalItems", {})
            self.log("items.list", pointer(path, "items"), "written as prefixItems")
        types = schema.get("nullable") is True and keywords.json_types(schema.get("type"))
        if types:
            del schema["nullable"]
            schema["type"] = list(dict.fromkeys([*types, "null"]))
            self.log("type.nullable", path, "null is now among its types", loosens=True)

    def _type(self, schema: Schema, path: str) -> None:
        if "type" not in schema:
            return
        types = keywords.json_types(schema["type"])
        if types is None:
            del schema["type"]
            self.log("type.any", pointer(path, "type"), "no JSON type; accepts any", loosens=True)
        elif schema["type"] not in (types, *types):
            schema["type"] = types if len(types) > 1 else types[0]
            self.log("type.alias", pointer(path, "type"), f"written as {' or '.join(types)}")

    def _values(self, schema: Schema, path: str, depth: int) -> None:
        holds_schemas = keywords.SCHEMA_MAPS + keywords.SCHEMA_LISTS + keywords.SINGLE_SCHEMAS
        for key, value in list(schema.items()):
            if key in holds_schemas:
                continue
            self._budget.spend(value, depth)
            if key in keywords.VALID_VALUE and not keywords.VALID_VALUE[key](value):
                self._drop(schema, key, path, "its value is not valid")
            elif _holds_reference(value):
                self._drop(schema, key, path, 'LangChain would follow the "$ref" in it')

    def _children(self, schema: Schema, path: str, depth: int) -> None:
        for key, value in list(schema.items()):
            here, loosened = pointer(path, key), self._loosened

            def child(given: Any, at: str, partial: bool = key in _COMBINATORS) -> Schema:
                return self.node(given, at, depth + 2, partial=partial)

            if key in keywords.SCHEMA_MAPS and _is_map(key, value):
                if "$ref" in value:
                    raise DefinitionError('LangChain cannot bind an argument called "$ref"')
                self._budget.spend(list(value), depth)
                schema[key] = {name: child(v, pointer(here, name)) for name, v in value.items()}
            elif key in keywords.SCHEMA_LISTS and isinstance(value, list) and value:
                schema[key] = [child(v, pointer(here, at)) for at, v in enumerate(value)]
            elif key in keywords.SINGLE_SCHEMAS:
                if not (isinstance(value, bool) and key.startswith(_MAY_BE_BOOLEAN)):
                    schema[key] = child(value, here)
            elif key in keywords.SCHEMA_MAPS + keywords.SCHEMA_LISTS:
                self._drop(schema, key, path, "its value is not valid")
                if key in ("properties", "patternProperties") and value:
                    schema["additionalProperties"] = True

            # Under these, a part that accepts more makes the whole accept less.
            if self._loosened > loosened and key in ("not", "if", "oneOf") and key in schema:
                if key == "oneOf" and "anyOf" not in schema:
                    schema["anyOf"] = schema[key]
                self._drop(schema, key, path, "a part of it was loosened")

    def _required(self, schema: Schema, given: Schema, path: str, partial: bool) -> None:
        written = schema.get("required", [])
        names = []
        if isinstance(written, str):
            names = [written]
        elif isinstance(written, list):
            names = [name for name in written if isinstance(name, str)]
        properties = schema.get("properties", {})
        # Draft 3, and many people, mark the property itself.
        names += [n for n in properties if _is_marked_required(given["properties"][n])]
        names = list(dict.fromkeys(names))
        if names != written:
            self.log("required.form", pointer(path, "required"), "written as a list of names")
        defined_elsewhere = partial or schema.keys() & {*_COMBINATORS, "patternProperties"}
        absent = [name for name in names if name not in properties]
        if absent and not defined_elsewhere:
            names = [name for name in names if name in properties]
            detail = f"no such properties: {absent}"
            self.log("required.absent", pointer(path, "required"), detail, loosens=True)
        if names != written:
            schema.pop("required", None)
            if names:
                schema["required"] = names

    def _drop(self, schema: Schema, key: str, path: str, why: str) -> None:
        del schema[key]
        self.log("keyword.dropped", pointer(path, key), why, loosens=True)


def _is_harmless(key: str, value: Any) -> bool:
    """Tell whether a keyword such as `$defs` could stay in a schema that needs no repair."""
    if key in ("$defs", "definitions"):
        return isinstance(value, dict) and "$ref" not in value
    return isinstance(value, str) and (key == "$schema" or (key == "$id" and "#" not in value))


def _is_map(key: str, value: Any) -> bool:
    patterns = key == "patternProperties"
    return isinstance(value, dict) and (not patterns or all(map(keywords.is_pattern, value)))


def _is_marked_required(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("required") is True


def _holds_reference(value: Any) -> bool:
    if isinstance(value, dict):
        return "$ref" in value or any(map(_holds_reference, value.values()))
    return isinstance(value, list) and any(map(_holds_reference, value))
