"""Reads what an agent says that it will do, and what its prompt and results tell it to do."""

import re
from collections.abc import Sequence

from langchain_octopus.selection.request import cleaning
from langchain_octopus.selection.request.clauses import split_clauses, split_sentences
from langchain_octopus.selection.request.prohibitions import without_prohibitions
from langchain_octopus.selection.request.reading import read_request

_PLAN_CHARACTERS = 200
_MAX_PLANNED_STEPS = 4
_ANNOUNCEMENT = re.compile(
    r"\b(?:(?:i|we)(?:['’]ll| will| shall|(?:['’]m| am|['’]re| are) going to| (?:still )?need to"
    r"| should| must| have to)|let me|let['’]s|next step(?: is to)?|next up|time to"
    r"|(?:next|now|then|after that)(?=[,:]| i\b| we\b| let\b)|^(?:next|now|then|step \d+))\b"
    r"(?! know)[ ,:]*",
    re.IGNORECASE,
)
_MAX_LISTED_STEPS = 8
_LISTED_STEP_CHARACTERS = 100
_PLAN_HEADING = re.compile(r"\b(?:plan|steps|to[- ]?do)\b", re.IGNORECASE)
_AT_ONCE = re.compile(r"\blet(?: me|['’]s)\b", re.IGNORECASE)
_LATER = re.compile(
    r"\b(?:then|after(?:wards?| that| this)|next(?:[,:]| (?:i|we|let|step|up)\b))", re.IGNORECASE
)
_DECLINING = re.compile(
    r"\b(?:i|we)(?: won['’]t| will not| can['’]t| cannot)\b(?!.*\b(?:so|but|instead|first)\b)",
    re.IGNORECASE,
)

_RESULTS_READ = 3
_MAX_INSTRUCTIONS = 3
_INSTRUCTION_CHARACTERS = 160
_INSTRUCTION = re.compile(
    r"\b(?:please|must|should|needs? to|have to|has to|requires?|required|before|try|instead"
    r"|(?<!the )(?<!its )(?:first|next)|to (?:continue|proceed|complete|finish)|next step"
    r"|you (?:can|may|need)|task|todo)\b|^(?:use|call|run|check|now)\b(?! of\b)",
    re.IGNORECASE,
)
# Such as JSON Schema's and pydantic's errors. They ask for the same tool, with other arguments.
_ANOTHER_TRY = re.compile(
    r"\b(?:validation error|input should|field required|required property|try again"
    r"|try (?:a different|another) (?:search|query|keyword|term|name|value))",
    re.IGNORECASE,
)
_FIELD_END = re.compile(r"\\n|[{}\[\]<>|\"]")

_PERSONA = re.compile(
    r"\byou(?: are|['’]re) [^.,;:\n]{0,60}?\b(?:assistant|agent|bot|ai)\b(?: (?:at|in) \w+)?"
    r"(?: that| who)?",
    re.IGNORECASE,
)
_MANNER = re.compile(
    r"\b(?:brief(?:ly)?|concise(?:ly)?|polite(?:ly)?|friendly|helpful|honest(?:ly)?|tone"
    r"|(?:your|the|available) tools|(?:users?|their) questions)\b",
    re.IGNORECASE,
)


def without_manners(system_prompt: str) -> str:
    """A system prompt without who the agent is, how it should speak and what it must not do."""
    clauses = split_clauses(without_prohibitions(_PERSONA.sub("", system_prompt)))
    return "\n".join(clause for clause in clauses if not _MANNER.search(clause))


def read_plan(text: str) -> tuple[str, ...]:
    """The steps that an assistant's message announces, or else those of its last sentence."""
    sentences = split_sentences(cleaning.without_symbol_runs(cleaning.clip(text)))
    sentences = [sentence for sentence in sentences if not _DECLINING.search(sentence)]
    announced = []
    for sentence in sentences:
        found = _ANNOUNCEMENT.search(sentence)
        if found:
            announced.append(_ANNOUNCEMENT.sub("", sentence[found.start() :]))
    plan = cleaning.ending("\n".join(announced or sentences[-1:]), _PLAN_CHARACTERS)
    steps = read_request(plan).intents[-_MAX_PLANNED_STEPS:]
    listed = _listed_steps(text)
    if not listed:
        return steps
    intents = read_request("\n".join(listed)).intents[:_MAX_LISTED_STEPS]
    return tuple(dict.fromkeys([*intents, *steps]))


def _listed_steps(text: str) -> list[str]:
    """The items of the lists that follow "Next I'll:" or "Plan". Other lists are findings."""
    steps = []
    opening = ""
    for line in filter(str.strip, cleaning.clip(text).splitlines()):
        item = cleaning.without_list_markers(line)
        if item == line:
            opening = line
        elif _opens_a_plan(opening):
            steps.append(item[:_LISTED_STEP_CHARACTERS])
    return steps


def _opens_a_plan(line: str) -> bool:
    sentence = split_sentences(cleaning.ending(line, _PLAN_CHARACTERS))[-1:]
    opening = "".join(sentence).strip("#*_ ")
    if _DECLINING.search(opening):
        return False
    return bool(_PLAN_HEADING.search(opening) or _ANNOUNCEMENT.search(opening))


def looks_ahead(text: str) -> bool:
    """Whether a message may speak of more than its own calls, as "Let me search" does not."""
    ending = cleaning.ending(text, _PLAN_CHARACTERS)
    return bool(_LATER.search(ending) or not _AT_ONCE.search(ending) or _listed_steps(text))


def read_results(results: Sequence[str]) -> tuple[str, ...]:
    """The sentences of the last `results` that say what to do next. The rest is data."""
    instructions = []
    for result in results[-_RESULTS_READ:]:
        text = without_prohibitions(_FIELD_END.sub("\n", cleaning.clip(result)))
        for sentence in split_sentences(text):
            sentence = sentence[:_INSTRUCTION_CHARACTERS]
            instructs = _INSTRUCTION.search(sentence) and not _ANOTHER_TRY.search(sentence)
            if instructs and sentence.count(" ") >= 2:
                instructions.append(sentence)
    return tuple(map(cleaning.without_addresses, instructions[-_MAX_INSTRUCTIONS:]))
