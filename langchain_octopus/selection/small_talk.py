"""Messages that ask for nothing themselves: thanks, greetings, yes and no."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


_AGREEMENT = _words("yes yeah yep yup sure please ahead proceed confirm confirmed do")
_ACKNOWLEDGEMENT = _words("ok okay fine alright right good great perfect correct")
_DISMISSAL = _words("thanks thank thx ty cheers no nope nah not bye goodbye")
_FILLER = _words(
    """hi hello hey morning afternoon evening oh ah well cool nice awesome excellent wonderful
    go got sounds looks works help appreciate appreciated much very so lot many really again just
    i you it that this thats s t is are was be will would can could a the for your all now and
    me my to of there need done did they welcome anything else let know if"""
)
_SMALL_TALK = _AGREEMENT | _ACKNOWLEDGEMENT | _DISMISSAL | _FILLER


def is_small_talk(text: str) -> bool:
    """Whether `text` has no word that could name a task."""
    return _words(text) <= _SMALL_TALK


def accepts(reply: str, offer: str) -> bool:
    """Whether the small talk `reply` takes up what the assistant said in `offer`."""
    words = _words(reply)
    if words & _AGREEMENT:
        return not words & {"no", "not"}
    return bool(words & _ACKNOWLEDGEMENT) and "?" in offer and not words & _DISMISSAL
