"""Tell the credentials among a server's settings, arguments and URLs from the ordinary values."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import parse_qsl

from langchain_octopus._core.names import name_words

URL = re.compile(
    r"(?<![a-z0-9])[a-z][a-z0-9+]{1,30}:(?://|\\/\\/)"
    r"(?:[^\s/:@\"]{0,256}:[^\s/@\"]{1,256}@)?"  # a password may hold what ends a URL
    r"(?:[^\s\"'<>\\]|\\/|'(?=[\w&%]))+",
    re.IGNORECASE,
)
"""A URL in running text, with any punctuation that follows it."""

_SCHEME = re.compile(r"[^:]*:(?://|\\/\\/)")
_AUTHORITY = re.compile(r"[^/?#]*")
_HOST_AND_PORT = re.compile(r"(?:\[[^\]]*\]|[^:]*)(?::\d*)?(?:[,;\\].*)?")
_BARE_LOGIN = re.compile(r"(?!npm:|jsr:)[\w.-]+:(?!//)(\S+)@(?!sha256:)[\w(\[]\S*")

# Names are read word by word, or "--keyspace" and "--max-tokens" would count.
_SECRET_NAME = re.compile(
    r"(?:key|token|secret|passw(?:or)?d|passphrase|credential|cookie)\b"
    r"|\b(?:api ?keys|(?:api|access|auth) tokens|secrets|passwords|credentials|creds|cookies"
    r"|pass|passcode|pwd?|pat|pin|auth|authorization|bearer|jwt|sig|signature)\b"
)
_ABOUT_A_SECRET = re.compile(
    r"^(?:no|use|skip|enable|disable|require|max)\b"
    r"|\b(?:sort|primary|foreign|partition|cache|project|space|public) key$"
    r"|\b(?:file|path|dir|name|type|mode|method|provider|env|var|limit|ttl|user|username|stdin)$"
)
_PLAIN_NAME = re.compile(
    r"\b(?:path|dirs?|directory|folder|file|root|home|env|environment|stage|level|mode|region|zone"
    r"|host|hostname|port|lang|locale|tz|timezone|name|user|username|database|db|schema|model"
    r"|version|format|type|transport|project|repo|branch|bucket|accept|agent|encoding|toolsets)$"
)

_SWITCH = re.compile(r"true|false|yes|no|on|off|none|null|oauth2?|basic|bearer|[01]?", re.I)
_PATH = re.compile(r"(?:~|\.\.?|[A-Za-z]:)?[/\\][^+=]*|\.\.?")
_PLAIN_VALUE = re.compile(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|[\d.:]{1,15}|(?:application|text)/\S+")
_TOKEN = re.compile(
    r"(?<![\w-])(?:[sprk]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|AKIA|AIza|eyJ)[\w-]{12}"
    r"|(?<![A-Za-z0-9])(?=[A-Za-z]*\d+[A-Za-z]+\d)[A-Za-z0-9]{16}"
)
_SEVERAL_PARTS = re.compile(r"[\s:;{]|=[^=]")
_LETTERS_AND_DIGITS = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[^\s./:]{6,}")

_LABELLED = re.compile(r"[\w-]+[ =]+([^\s=]\S*)")

_FLAG = re.compile(r"--?[A-Za-z][\w.-]*")
_SHORT_FLAGS = ("-p", "-P", "-k", "-t", "-a")
_LOGIN_FLAGS = ("-u", "--user")
_WHOLE_SETTING = re.compile(r"(-{0,2}[A-Za-z_][\w.-]*)(?:=|:(?!//))\s*(.+)", re.DOTALL)
_INNER_SETTING = re.compile(
    r"""(?<![\w.-])([A-Za-z_][\w.-]*+)\\?["']?\s*+[=:]\s*+"""
    r"""(?=\\?"((?:[^"\\]|\\.){1,4096}?)\\?"(?:\s*[,;}\]]|\s|$)|'([^']+)'|([^\s;&,"'{}\[\]]+))"""
)


class Credential(NamedTuple):
    """A value to mask, and the name under which it was given."""

    name: str
    value: str
    certain: bool = True
    """If not, nothing shows whether it is a secret, and only errors and logs hide it."""


def credential_in(name: str, value: str) -> Credential | None:
    """Return `value` as a credential, unless it is a path, a plain word or the like."""
    words = name_words(name)
    is_path = _PATH.fullmatch(value)
    if _SWITCH.fullmatch(value) or URL.match(value):
        return None
    if _SECRET_NAME.search(words) and not _ABOUT_A_SECRET.search(words):
        # A key in base64 may start with a slash too.
        is_file = is_path and not _TOKEN.search(value) and re.search(r"^[.~]|.[/\\]", value)
        if is_file:
            return None
        return Credential(name, value)
    if is_path:
        return None
    if not _SEVERAL_PARTS.search(value) and _TOKEN.search(value):
        return Credential(name, value, certain=not _PLAIN_NAME.search(words))
    if _PLAIN_VALUE.fullmatch(value) or _PLAIN_NAME.search(words):
        return None
    return Credential(name, value, certain=False)


def looks_like_a_token(text: str) -> bool:
    """Tell whether `text` has a known key's prefix, or a long mix of letters and digits."""
    return bool(_TOKEN.search(text))


def in_settings(settings: Iterable[tuple[str, str]]) -> Iterator[Credential]:
    """Find the credentials in environment variables or headers, which are made to hold them."""
    for name, given in settings:
        value = given.strip()
        found = credential_in(name, value)
        if found:
            yield from _with_last_word(found)
        yield from _in_text(value)


def in_arguments(arguments: Iterable[str], depth: int = 4) -> Iterator[Credential]:
    """Find the credentials on a command line, where only a marked value counts as one."""
    if not depth:
        return
    for flag, argument in pairwise(["", *arguments]):
        if _FLAG.fullmatch(flag) and not argument.startswith("--"):
            yield from _after_flag(flag, argument)
        setting = _WHOLE_SETTING.fullmatch(argument)
        if setting:
            yield from _certain(setting[1], setting[2])
            yield from in_arguments([setting[2]], depth - 1)
        elif _TOKEN.search(argument) and not _FLAG.fullmatch(flag):
            yield from _certain("", argument)
        yield from _in_text(argument)
        words = _words(argument)
        if len(words) > 1:  # as in `sh -c "server --token abc"`
            yield from in_arguments(words, depth - 1)


def in_url(url: str) -> Iterator[Credential]:
    """Find the password of `url`, and the credentials in its user, path and query."""
    _, login, rest = split_login(url)
    user, _, password = login.partition(":")
    if password:
        yield Credential("", password)
    yield from _certain("", user)
    path, _, query = rest.replace("#", "?").partition("?")
    for name, value in parse_qsl(query.replace("?", "&")):
        yield from _certain(name, value)
    for segment in filter(_TOKEN.search, path.split("/")[1:]):  # as a webhook has
        yield Credential("", segment, certain=False)


def split_login(url: str) -> tuple[str, str, str]:
    """Split into `scheme://`, `user:password` and the rest. `urlsplit` fails on odd passwords."""
    scheme = _matched(_SCHEME, url)
    rest = url[len(scheme) :]
    authority = _matched(_AUTHORITY, rest)
    # What follows a colon is a port, or the start of a password with a "/", "?" or "#" in it.
    has_port = _HOST_AND_PORT.fullmatch(authority) and scheme.lower().startswith(("http", "ws"))
    if ":" in authority and "@" not in authority and "@" in rest and not has_port:
        end = rest.index("@")
        authority = rest[:end] + _matched(_AUTHORITY, rest[end:])
    login = authority.rpartition("@")[0]
    return scheme, login, rest[len(login) :].removeprefix("@")


def _after_flag(flag: str, value: str) -> Iterator[Credential]:
    yield from _certain(flag, value)
    if flag in _SHORT_FLAGS and _LETTERS_AND_DIGITS.fullmatch(value):
        yield Credential(flag, value, certain=False)
    password = value.partition(":")[2]
    if flag in _LOGIN_FLAGS and password and not password.startswith("//"):
        yield Credential("", password, certain=False)


def _in_text(text: str) -> Iterator[Credential]:
    """Find the credentials inside one value: URLs, connection strings and JSON."""
    if URL.match(text):
        yield from in_url(text)
    for url in URL.findall(text):
        yield from in_url(url)
    login = _BARE_LOGIN.fullmatch(text)
    if login:
        yield Credential("", login[1], certain=False)
    for name, *values in _INNER_SETTING.findall(text):
        yield from _certain(name, "".join(values))


def _certain(name: str, value: str) -> Iterator[Credential]:
    found = credential_in(name, value.strip())
    if found and found.certain:
        yield from _with_last_word(found)


def _with_last_word(found: Credential) -> Iterator[Credential]:
    """A server that rejects "Bearer abc" or the cookie "id=abc" tends to quote only "abc"."""
    yield found
    labelled = found.certain and _LABELLED.fullmatch(found.value)
    if labelled:
        yield found._replace(value=labelled[1])


def _words(text: str) -> list[str]:
    if not re.search(r"\s", text):
        return [text]
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()


def _matched(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return match[0] if match else ""
