"""From what was said to the texts that tools are matched against."""

from collections.abc import Iterable
from dataclasses import dataclass

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.selection import message
from langchain_octopus.selection.policy import SelectionPolicy
from langchain_octopus.selection.small_talk import accepts, is_small_talk

MAX_INTENTS = 24
_REPLY_CHARACTERS = 300


@dataclass(frozen=True)
class Reading:
    """A request, understood."""

    asked: tuple[str, ...] = ()
    """The intents that the user stated."""
    implied: tuple[str, ...] = ()
    reply: str = ""
    """The assistant's question or offer, which the user may be answering."""


def read(request: str, assistant: str, policy: SelectionPolicy) -> Reading:
    """Read `request`. Small talk asks for nothing, unless it accepts the assistant's offer."""
    tuning = policy.tuning
    request, reply = message.clip(request), _ending(assistant)
    if is_small_talk(request):
        if not (reply and accepts(request, reply)):
            return Reading()
        request, reply = reply, ""
    if tuning.clean:
        request = message.without_paste(request)
    parts = policy.analyzer(request)
    if isinstance(parts, str) or not isinstance(parts, Iterable):
        raise ConfigurationError("An analyzer must return a list of strings, one for each intent.")
    if tuning.clean:
        parts = [message.without_addresses(part) for part in parts]
    asked = list(dict.fromkeys(part.strip(" ,") for part in parts if not is_small_talk(part)))
    if len(asked) > MAX_INTENTS:
        asked = asked[: MAX_INTENTS // 2] + asked[-MAX_INTENTS // 2 :]
    return Reading(
        tuple(asked),
        tuple(message.implied_steps(request)) if tuning.implied_weight else (),
        reply if tuning.reply_weight and ("?" in reply or _says_yes(request, reply)) else "",
    )


def _says_yes(request: str, reply: str) -> bool:
    """As in "yes, to the airport"."""
    opening, comma, _ = request.partition(",")
    return bool(comma) and is_small_talk(opening) and accepts(opening, reply)


def _ending(assistant: str) -> str:
    """An offer comes last, after whatever results the assistant has laid out."""
    text = message.clip(assistant)
    if len(text) > _REPLY_CHARACTERS:
        text = text[-_REPLY_CHARACTERS:].split(" ", 1)[-1]
    return "" if is_small_talk(text) else message.without_addresses(text)
