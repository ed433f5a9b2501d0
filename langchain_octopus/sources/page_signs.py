"""Signs that a list goes on, in an answer that pages in a way that we do not know."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from langchain_octopus._core.names import name_words

_MAX_DEPTH = 3
_ROUND = 10

_BACKWARDS = re.compile(r"\b(?:prev|previous|before|self|first|csrf|xsrf|sync|ratelimit|rate)\b")
_ONWARDS = re.compile(
    r"\b(?:next\w*|cursor|token|continu\w+|resum\w+|marker|bookmark|after|more|scroll|truncated"
    r"|remaining|incomplete|partial|evaluated|(?:page|paging|pagination) (?:key|state|id|handle))\b"
)
_FINISHED = re.compile(r"\b(?:done|last|last page|complete|finished|end|eof|end of \w+)$")
_TOTAL = re.compile(r"\b(?:total\w*|count|found|hits|matches)\b")
_PAGES = re.compile(r"\b(?:pages|page count)\b")
_PAGE_SIZE = re.compile(r"\b(?:limit|per page|page size|max results)$")
_DESCRIBES = re.compile(
    r"\b(?:id|etag|version|revision|hash|sha|checksum|digest|at|time|timestamp|date|updated|name"
    r"|generated|title|description|message|status|kind|type|object|schema|jsonrpc|url|uri|href"
    r"|source|owner|license|context|commit|build|release|catalog|workspace|tenant|account|org"
    r"|organi[sz]ation|team|project|region|env|environment|service|server|provider|vendor|api)$"
)
_SLUG = re.compile(r"[a-z]{3,}(?:[-_](?:[a-z]+|v?\d{1,4})){2,}")
_OPAQUE = re.compile(r"(?=.*(?:\d|[a-z][A-Z].*[A-Z]|=))[\w+/=:|-]{6,}")


def sign_of_more(body: Any, headers: Mapping[str, str], count: int) -> str | None:
    """Name the key or header that suggests more than the `count` items of this answer, if any."""
    for path, value in _outside_lists(body, "", _MAX_DEPTH):
        words = name_words(path)
        if _promises_more(words, value, count) or _may_be_a_cursor(words, value, count):
            return path
    for name, text in headers.items():
        is_about_pages = re.search(r"next-(?:page|cursor|token|offset)|contin|total|more", name)
        if is_about_pages and _promises_more(name_words(name), text, count):
            return name
    return None


def _promises_more(words: str, value: Any, count: int) -> bool:
    if _BACKWARDS.search(words):
        return False
    if str(value).lower() == "false":
        return bool(_FINISHED.search(words))
    if re.fullmatch(r"\d{1,15}", str(value)):
        if _PAGES.search(words):
            return int(value) > 1
        if _TOTAL.search(words):
            return int(value) > count and not re.search(r"\b(?:time|ms|bytes)\b", words)
        if _PAGE_SIZE.search(words):
            return int(value) == count
        if words.endswith("offset"):
            return int(value) >= max(count, 1)
    is_set = value not in (None, "", "0", 0, -1)
    return is_set and bool(_ONWARDS.search(words) or words.endswith("offset"))


def _may_be_a_cursor(words: str, value: Any, count: int) -> bool:
    """Suspect an opaque value under any name, or any value if the count is a round number."""
    if not (isinstance(value, str) and value) or _BACKWARDS.search(words):
        return False
    if _DESCRIBES.search(words) or _SLUG.fullmatch(value):
        return False
    return bool(_OPAQUE.fullmatch(value) or "?" in value or (count and count % _ROUND == 0))


def _outside_lists(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        if not depth:
            return
        for key, item in value.items():
            yield from _outside_lists(item, f"{path}.{key}".removeprefix("."), depth - 1)
    elif not isinstance(value, list):
        yield path, value
    elif _ONWARDS.search(name_words(path)) and value:
        yield path, True  # a cursor of several values
    else:
        links = (item for item in value if isinstance(item, Mapping))
        if any("next" in (link.get("rel"), link.get("relation")) for link in links):
            yield f"{path}.next", True
