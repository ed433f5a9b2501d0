"""Reduces a message to the words that say what is wanted."""

import re

MAX_CHARACTERS = 3000
"""The most that is ever read of one message: half from its start, half from its end."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_MIN_PASTED_LINES = 3
_MACHINE_LINE = re.compile(
    r"\W*(?:\d{2,4}[-/:]\d\d|[A-Z][a-z]{2} +\d+ \d\d:|(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR)\b)"
    r"|\s+(?:at |File \")|Traceback |```"
)

_URL = re.compile(r"https?://(?:[^/\s@]*@)?(?:www\.)?([^/\s?#]+)(?:\S*[\w/])?")
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_PATH = re.compile(r"(?<![\w/\\.~:-])(?:[A-Z]:|[\w.~-]*)(?:[/\\][\w.-]*\w)+\.([A-Za-z]\w{0,4})\b")
_FOLDER = re.compile(r"(?<![\w/.~:-])[~.]*(?:/[\w.-]*\w){2,}/?")
_FILE = re.compile(
    rf"{_PATH.pattern}|(?<![\w.-])[\w-]+\.(?:txt|md|csv|json|ya?ml|log|pdf|docx?|xlsx?|pptx?)\b"
)
_OPAQUE = re.compile(r"(?<![\w+/=-])(?=[\w+/=-]*\d)[A-Za-z0-9+/=-]{20,}")
_QUOTED = re.compile(r"""(?<!\w)['"‘“][^\n]{1,200}?['"’”](?!\w)""")
_NUMBER = re.compile(r"[$€£]?\b\d[\d.,:/%-]*(?!\w)")

_READS_OR_WRITES = re.compile(
    r"\b(?:(read|open|load|from|analy[sz]|convert|summari[sz]|pars|show|check)"
    r"|sav|writ|stor|export|creat|generat|put|dump|append)",
    re.IGNORECASE,
)


def clip(text: str) -> str:
    """Bound the work that a message costs. A request comes before a paste or after it."""
    if len(text) > MAX_CHARACTERS:
        start, end = text[: MAX_CHARACTERS // 2], text[-MAX_CHARACTERS // 2 :]
        # In a paste of many lines, half a line would no longer look like one of them.
        start = start.rpartition("\n")[0] if start.count("\n") > _MIN_PASTED_LINES else start
        end = end.partition("\n")[2] if end.count("\n") > _MIN_PASTED_LINES else end
        text = f"{start}\n{end}"
    return _SURROGATE.sub(" ", text).strip()


def without_paste(text: str) -> str:
    """`text` without the lines of a log, a trace or data, provided that someone wrote around it."""
    lines = [line for line in text.splitlines() if line.strip()]
    prose = [line for line in lines if not _MACHINE_LINE.match(line) and _is_wordy(line)]
    return "\n".join(prose) if prose and len(lines) - len(prose) >= _MIN_PASTED_LINES else text


def _is_wordy(line: str) -> bool:
    characters = "".join(without_addresses(line).split())
    return sum(map(str.isalpha, characters)) > 0.7 * len(characters)


def without_addresses(text: str) -> str:
    """`text` with each URL, path or key replaced by the kind of thing that it is."""
    text = _EMAIL.sub("email address", _URL.sub(r"url \1", text))
    return _OPAQUE.sub("id", _FOLDER.sub("directory", _PATH.sub(r"\1 file", text)))


def without_values(text: str) -> str:
    """`text` without quotations and numbers, which are a tool's arguments and not its purpose."""
    bare = " ".join(_NUMBER.sub("", _QUOTED.sub(" ", text)).split())
    return bare if " " in bare else text


def implied_steps(text: str) -> list[str]:
    """Steps that users leave unsaid: a file must be read or written, and a link fetched."""
    steps = ["fetch url"] if _URL.search(text) else []
    text = _URL.sub("", text)
    for file in _FILE.finditer(text):
        verbs = _READS_OR_WRITES.findall(text[: file.start()].rpartition(". ")[2])
        steps.append("write file" if verbs and not verbs[-1] else "read file")
    return list(dict.fromkeys(steps))
