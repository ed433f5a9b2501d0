"""Reduces a message to the words that say what is wanted."""

import re

MAX_CHARACTERS = 3000
"""The most that is ever read of one message: half from its start, half from its end."""

URL = re.compile(r"https?://(?:[^/\s@]*@)?(?:www\.)?([^/\s?#]+)(?:\S*[\w/])?")
PATH = re.compile(r"(?<![\w/\\.~:-])(?:[A-Z]:|[\w.~-]*)(?:[/\\][\w.-]*\w)+\.([A-Za-z]\w{0,4})\b")
FOLDER = re.compile(r"(?<![\w/.~:-])[~.]*(?:/[\w.-]*\w){2,}/?")
EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_OPAQUE = re.compile(r"(?<![\w+/=-])(?=[\w+/=-]*\d)[A-Za-z0-9+/=-]{20,}")
_QUOTED = re.compile(r"""(?<!\w)['"‘“][^\n]{1,200}?['"’”](?!\w)""")
_NUMBER = re.compile(r"[$€£]?\b\d[\d.,:/%-]*(?!\w)")

_SURROGATE = re.compile("[\ud800-\udfff]")
# Tokenizers take quadratic time over such a run, and it says nothing.
_SYMBOL_RUN = re.compile(r"(?:[^\w\s]|_){12,}")

_MIN_PASTED_LINES = 3
_MAX_AGENDA_LINES = 24
_LIST_MARKER = re.compile(r"^[ \t]*(?:[-*•–]|\(?\d{1,3}[.)]|[a-z]\))[ \t]+(?:\[[ x]\] )?", re.M)
_STAMP = re.compile(r"\W*\d{1,4}[-/:]\d\d")
_MACHINE_LINE = re.compile(
    r"[\W\dTZ]*(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL)\b"
    r"|\W*(?:[\d/-]{8,10}[T ]|[A-Z][a-z]{2} +\d+ )?\d\d:\d\d:\d\d"
    r"|\s+(?:at \S*[.(]|File \")|Traceback |```"
)


def clip(text: str) -> str:
    """Bound the work that a message costs. A request comes before a paste or after it."""
    if len(text) > MAX_CHARACTERS:
        start, end = text[: MAX_CHARACTERS // 2], text[-MAX_CHARACTERS // 2 :]
        # In a paste of many lines, half a line would no longer look like one of them.
        if start.count("\n") > _MIN_PASTED_LINES:
            start = start.rpartition("\n")[0]
        if end.count("\n") > _MIN_PASTED_LINES:
            end = end.partition("\n")[2]
        text = f"{start}\n{end}"
    return _SURROGATE.sub(" ", text).strip()


def ending(text: str, characters: int) -> str:
    """The whole words among the last `characters` of `text`."""
    if len(text) <= characters:
        return text
    return text[-characters:].split(" ", 1)[-1]


def without_symbol_runs(text: str) -> str:
    """`text` without rulers, banners and the like."""
    return _SYMBOL_RUN.sub(" ", text)


def without_list_markers(text: str) -> str:
    """`text` without the bullet or number that starts each item of a list."""
    return _LIST_MARKER.sub("", text)


def without_paste(text: str) -> str:
    """`text` without the lines of a log, a trace or data, provided that someone wrote around it."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) <= _MIN_PASTED_LINES:
        return text
    prose = [line for line in lines if not _MACHINE_LINE.match(line) and _is_wordy(line)]
    unstamped = [line for line in prose if not _STAMP.match(line)]
    if len(prose) - len(unstamped) > _MAX_AGENDA_LINES:
        prose = unstamped
    if prose and len(lines) - len(prose) >= _MIN_PASTED_LINES:
        return "\n".join(prose)
    return text


def _is_wordy(line: str) -> bool:
    """True of "Refund 44112" and of scripts without spaces; false of JSON, CSV and most code."""
    tokens = without_addresses(line).split()
    words = [token for token in tokens if token.strip(".,:;!?()").isalpha()]
    if 3 * len(words) >= len(tokens) and "=" not in tokens:
        return True
    characters = "".join(tokens)
    return sum(map(str.isalpha, characters)) > 0.7 * len(characters)


def without_addresses(text: str) -> str:
    """`text` with each URL, path or key replaced by the kind of thing that it is."""
    text = EMAIL.sub("email address", URL.sub(r"url \1", text))
    return _OPAQUE.sub("id", FOLDER.sub("directory", PATH.sub(r"\1 file", text)))


def without_values(text: str) -> str:
    """`text` without quotations and numbers, which are a tool's arguments and not its purpose."""
    bare = " ".join(_NUMBER.sub("", _QUOTED.sub(" ", text)).split())
    return bare if " " in bare else text
