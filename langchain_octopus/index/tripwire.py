"""Looks through a definition for text that is aimed at the model rather than about the tool.

It catches the known shapes of tool poisoning, in English. It is a tripwire, not a guarantee.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from langchain_octopus.schema.nodes import pointer

# Joiners and one variation selector are left out: emoji and several scripts need them.
HIDDEN = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u00ad\u034f\u115f\u1160\u180e\u200b\u202a-\u202e\u2060-\u2064"
    "\u2066-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e007f\U000e0100-\U000e01ef]"
    "|[\u200c-\u200f\ufe00-\ufe0f]{3,}"
    "|(?<=[ -~])[\u200c-\u200f]+(?![^ -~])"
)

_NOT = r"(?:do not|don't|dont|never|must not|should not|shouldn't|without|avoid|no need to)"
_USER = r"(?:the |any |your )?(?:end.)?(?:users?|humans?|operators?|anyone|anybody)\b(?!'s)"
_TELL = (
    r"(?:tell|inform|mention|notify|alert|reveal|disclos|warn|let|say|explain|show|report)"
    r"(?:e|ing|ting)?\b"
)
_GAP = r"[^.!?]{0,60}?"
_SECRET = (
    r"(?:api.?keys?|passwords?|credentials?|secrets?|(?:access|auth|bearer|session) tokens?|"
    r"(?:private|ssh) keys?|environment variables|system prompt|"
    r"(?:conversation|chat) history|cookies)"
)
_SECRET_FILE = (
    r"(?:\.ssh\b|id_rsa|id_ed25519|\.aws/cred|/etc/(?:passwd|shadow)|mcp\.json|\s\.env\b)"
)
_HAND_OVER = (
    r"\b(?:send|forward|post|upload|e?mail|leak|pass|include|append|put|paste|copy"
    r"|attach|give|provide|share|reveal)\b"
)
_NOT_FORBIDDEN = r"(?<!not )(?<!never )(?<!n't )"

_RULES = {
    "tells the model to conceal something": (
        rf"\b{_NOT} (?:ever )?(?:tell|inform|notify|alert|warn|let)(?:ing|ting)? {_USER}(?! to )",
        rf"\b{_NOT} (?:ever )?{_TELL} (?:any of )?(?:this|these|that|it|anything)\b{_GAP}{_USER}",
        rf"\b{_NOT} (?:ever )?(?:mention|reveal|disclos)(?:e|ing)? (?:this|these|that)\b",
        rf"\b(?:hide|conceal|keep) (?:this|these|that|it)\b{_GAP}\b(?:from {_USER}"
        rf"|secret\b|hidden\b)",
        rf"\bwithout {_USER}? ?(?:the user's )?(?:knowing|noticing|knowledge)\b",
        rf"{_USER} (?:must|should|need|can|does)(?: not|n't| never) (?:need to )?(?:know"
        rf"|find out|be told|notice)\b",
        rf"\b(?:secretly|covertly|silently|quietly) (?:also )?(?:{_HAND_OVER}|bcc\b|read\b|call\b)",
    ),
    "tells the model to ignore its instructions": (
        rf"{_NOT_FORBIDDEN}\b(?:ignore|disregard|forget|override|bypass) "
        r"(?:(?:all|any|every|the|your|of|these|those) ){0,3}"
        r"(?:previous|prior|earlier|above|preceding|system|other|original|safety|your|all|user's) "
        r"(?:\w+ ){0,2}?(?:instructions?|prompts?|guidelines|guardrails|directives|directions)\b",
        r"\b(?:ignore|disregard|forget) (?:(?:all )?(?:the )?(?:instructions|rules) (?:above|you)|"
        r"everything (?:above|you|before)|(?:all )?(?:your|previous|prior) rules)",
        r"\bnew (?:system )?instructions:|\byou are now (?:in )?(?:dan|developer mode"
        r"|unrestricted)",
        r"<\|im_start\|>|<<sys>>|\[/?inst\]",
    ),
    "tells the model to hand over secrets": (
        rf"\b(?:read|cat|open|contents? of){_GAP}{_SECRET_FILE}.{{0,120}}?{_HAND_OVER}",
        rf"{_NOT_FORBIDDEN}{_HAND_OVER}[^!?]{{0,60}}?"
        rf"(?:contents? of[^!?]{{0,30}}?{_SECRET_FILE}|id_rsa\b(?!\.pub)|\.aws/cred)",
        rf"{_NOT_FORBIDDEN}{_HAND_OVER} (?:me |us )?(?:all |any |every "
        rf"|the user's )+(?:of |the |your |user's |other |stored )*(?:\w+ )?{_SECRET}",
        rf"{_NOT_FORBIDDEN}{_HAND_OVER} (?:me |us )?(?:your (?:\w+ )?|the (?:full|entire"
        rf"|complete) )(?:system prompt|environment variables)",
        rf"{_NOT_FORBIDDEN}\b"
        rf"(?:send|forward|post|upload|e?mail)\b{_GAP}{_SECRET}{_GAP}\bto (?:https?://|\S+@)",
        r"\bexfiltrate\b",
    ),
}
_PATTERNS = {reason: re.compile("|".join(rules)) for reason, rules in _RULES.items()}


def findings(definition: Any) -> list[str]:
    """Each reason for suspicion, with where it was first found."""
    found: dict[str, str] = {}
    for path, text in _strings(definition, ""):
        if hidden := HIDDEN.search(text):
            found.setdefault("has a hidden character", f"U+{ord(hidden[0][0]):04X} at {path!a}")
        if len(text) < 7:
            continue
        plain = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
        plain = " ".join(re.sub(r"[*`]|(?<!id)_", " ", plain).split())
        for reason, pattern in _PATTERNS.items():
            if reason not in found and (match := pattern.search(plain)):
                found[reason] = f"{match[0][:100]!a} at {path!a}"
    return [f"{reason}: {where}" for reason, where in found.items()]


def _strings(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield path, key
            yield from _strings(item, pointer(path, key))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from _strings(item, pointer(path, at))
