"""What must not be done. By its words and its meaning it looks just like a request."""

import re

_PROHIBITION = re.compile(
    r"""(?:^|(?<=[.,;:!?\n])|\b(?:and|but)\b)[ ]{0,3}(?:please\ |you\ )?
    (?:don['’]?t|do\ not|never|no\ need\ to|(?:must|should|may)\ not)[ ]
    (?!(?:forget|let|mind|know|have|think|want|need|like|you|i|we|they)\b)
    .*?(?=[,;\n]|[.!?](?!\w)|\ (?:and|but|just|only|instead)\b|$)""",
    re.IGNORECASE | re.VERBOSE,
)


def without_prohibitions(text: str) -> str:
    """`text` without clauses such as "don't delete anything". "Don't forget to..." stays."""
    return _PROHIBITION.sub("", text)
