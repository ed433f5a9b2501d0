"""Keep secrets out of messages, records and logs, and leave the rest readable."""

import json
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any
from urllib.parse import quote, quote_plus, unquote, urlsplit

from langchain_octopus._core.credentials import (
    URL,
    Credential,
    credential_in,
    in_arguments,
    looks_like_a_token,
    split_login,
)

MASK = "***"

_SEGMENT = re.compile(r"(?<=/)[\w=+%-]{16,}(?=/|$)")
_LONG_TOKEN = re.compile(r"(?=.*\d).{32}")
_PARAMETER = re.compile(r"(?<=[?&;#])([\w.%\[\]-]+)=([^&;#]+)")
_QUERY = re.compile(r"[?#].*")
_CLOSERS = ".,;:!)]}'`"

# A record may be a stranger's, so the work on each of its arguments is bounded.
_MAX_ARGUMENT = 4000
_MAX_IN_AN_ARGUMENT = 20

_MIN_LENGTH = 3
"""A shorter value would blot out half of any message."""
_DISTINCT_LENGTH = 8
"""From this length on, a value is not part of another word by chance."""
_STOCK_PASSWORDS = frozenset(
    {"admin", "example", "guest", "mysql", "neo4j", "pass", "password", "postgres", "redis"}
    | {"root", "secret", "test", "token", "user"}
)


def public_url(url: str) -> str:
    """Strip `url` of the places where credentials hide: user, query and token-like segments."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    path = _SEGMENT.sub(_mask_segment, parts.path)
    return parts._replace(netloc=host, path=path, query="", fragment="").geturl()


def redact_urls(text: str) -> str:
    """Cut down each URL in `text` as `public_url` does, even a malformed one."""

    def shorten(match: re.Match[str]) -> str:
        url = match[0].rstrip(_CLOSERS)
        scheme, _, rest = split_login(url)
        rest = _PARAMETER.sub(_mask_parameter, _QUERY.sub("", rest))  # JDBC has them after ";"
        return scheme + _SEGMENT.sub(_mask_segment, rest) + match[0][len(url) :]

    if ":" not in text:  # much quicker than the pattern
        return text
    return URL.sub(shorten, text)


def redact_arguments(items: list[Any]) -> list[Any]:
    """Mask the credentials in `items`, if they are a command line with options."""
    if not all(isinstance(item, str) for item in items):
        return items
    if not any(item.startswith("-") for item in items):
        return items
    masked = []
    for before, item in pairwise(["", *items]):
        flag = ""
        if before.startswith("-") and "=" not in before:
            flag = before[:_MAX_ARGUMENT]
        values = {each.value for each in in_arguments([flag, item[:_MAX_ARGUMENT]])}
        shown = item
        for value in sorted(values, key=len, reverse=True)[:_MAX_IN_AN_ARGUMENT]:
            shown = shown.replace(value, MASK)
        masked.append(shown)
    return masked


class Secrets:
    """Masks one server's credentials wherever it repeats them."""

    def __init__(self, credentials: Iterable[Credential]) -> None:
        found = set(credentials)
        self._in_messages = _pattern(found)
        self._in_definitions = _pattern(
            each for each in found if each.certain and len(each.value) >= _DISTINCT_LENGTH
        )
        # What is too short or too common to mask everywhere is masked after its name.
        self._after_names = [
            re.compile(rf"({re.escape(name)}[\s\"',:=]{{1,8}}){re.escape(value)}(?!\w)")
            for name, value, certain in found
            if name and certain and not _stands_out(value)
        ]

    def redact(self, text: str) -> str:
        """Mask an error or a log line, and the credentials of any URL that it quotes."""
        text = self._in_messages.sub(MASK, text)
        for pattern in self._after_names:
            text = pattern.sub(rf"\1{MASK}", text)
        return URL.sub(_mask_url, text)

    def redact_definition(self, value: Any) -> Any:
        """Mask only what is surely a credential: a mere setting may be a word of the schema."""
        if isinstance(value, dict):
            return {self.redact_definition(k): self.redact_definition(v) for k, v in value.items()}
        if isinstance(value, list):
            return [self.redact_definition(item) for item in value]
        if isinstance(value, str):
            return self._in_definitions.sub(MASK, value)
        return value


def _mask_url(match: re.Match[str]) -> str:
    url = match[0].rstrip(_CLOSERS)
    scheme, login, rest = split_login(url)
    if login:
        user, colon, _ = login.partition(":")
        if credential_in("user", user):
            user = MASK
        if colon:
            user += f":{MASK}"
        scheme += f"{user}@"
    return scheme + _PARAMETER.sub(_mask_parameter, rest) + match[0][len(url) :]


def _mask_segment(match: re.Match[str]) -> str:
    is_token = _LONG_TOKEN.match(match[0]) or looks_like_a_token(match[0])
    return MASK if is_token else match[0]


def _mask_parameter(match: re.Match[str]) -> str:
    name, value = match.groups()
    found = credential_in(unquote(name), unquote(value))
    if found and found.certain:
        return f"{name}={MASK}"
    return match[0]


def _stands_out(value: str) -> bool:
    return len(value) >= _MIN_LENGTH and value not in _STOCK_PASSWORDS


def _pattern(credentials: Iterable[Credential]) -> re.Pattern[str]:
    """Build a pattern that matches each value, however a server may have escaped it."""
    forms = {form for each in credentials for form in _spellings(each.value) if _stands_out(form)}
    options = []
    for form in sorted(forms, key=len, reverse=True):
        if len(form) < _DISTINCT_LENGTH and (form.isalpha() or form.isdecimal()):
            options.append(rf"(?<![^\W_]){form}(?![^\W_])")  # only as a whole word
        else:
            options.append(re.escape(form))
    return re.compile("|".join(options) or "(?!)")


def _spellings(value: str) -> set[str]:
    return {
        value,
        unquote(value),
        quote(value, errors="replace"),
        quote(value, safe="", errors="replace"),
        quote_plus(value, errors="replace"),
        repr(value)[1:-1],
        json.dumps(value)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
    }
