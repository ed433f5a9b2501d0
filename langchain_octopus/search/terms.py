"""Text to the terms that keyword search matches."""

import re

import Stemmer

from langchain_octopus.search.stop_words import stop_words

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_CASE_CHANGE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(rf"([{_CJK}]+)|([^\W_{_CJK}]+)")
STOP_WORDS = stop_words("EN_PLUS")


def words(identifier: str) -> str:
    """`getHTTPStatus` or `get_http.status` as `get http status`."""
    return " ".join(re.findall(r"[^\W_]+", _CASE_CHANGE.sub(" ", identifier))).lower()


def terms(text: str) -> list[str]:
    """The stems of `text` without stop words. Scripts that have no spaces give character pairs."""
    found = []
    for unspaced, word in _WORD.findall(_CASE_CHANGE.sub(" ", text).lower()):
        if unspaced:
            found += [unspaced[i : i + 2] for i in range(max(len(unspaced) - 1, 1))]
        elif word not in STOP_WORDS:
            found.append(word)
    # A stemmer must not be shared between threads, and costs a microsecond to make.
    return list(Stemmer.Stemmer("english", 0).stemWords(found))
