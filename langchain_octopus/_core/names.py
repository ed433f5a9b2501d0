"""Reading the name of a setting, a key or a header word by word."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def name_words(name: str) -> str:
    """Turn `nextPageToken` or `--next-page-token` into `next page token`. Only letters count."""
    return " ".join(_WORD.findall(name)).lower()
