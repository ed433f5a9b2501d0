"""Steps that users leave unsaid or half said: a file to read, a link to fetch, a note to make."""

import re

from langchain_octopus.selection.request.cleaning import FOLDER, PATH, URL

READ_FILE, WRITE_FILE, FETCH_URL = "read file", "write file", "fetch url"
LIST_FOLDER, CURRENT_DATE = "list directory", "get current date"

_FILE = re.compile(
    rf"{PATH.pattern}|(?<![\w.-])[\w-]+\.(?:txt|md|csv|json|ya?ml|toml|log|pdf|docx?|xlsx?|pptx?)\b"
)
_SITE = re.compile(r"(?<![\w.@/-])(?:www\.[\w-]+\.\w|[\w-]+\.(?:com|org|net|io|dev)\b(?![.@]\w))")
_RELATIVE_DATE = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|ago|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:this|next|last|past) (?:\w+ )?(?:day|week|weekend|month|quarter|year)s?)\b",
    re.IGNORECASE,
)
# After an article it is a noun, as in "the export", and a participle tells of the past.
_READS_OR_WRITES = re.compile(
    r"(?<!\bthe )(?<!\bmy )(?<!\ba )(?<!\ban )\b(?:"
    r"(read|open|load|from|analy[sz]|convert|summari[sz]|pars|show|check|what|which|who|when|where)"
    r"|sav|writ|stor|export|creat|generat|put|putt|dump|append"
    r")(?:e|es|s|ing)?\b",
    re.IGNORECASE,
)
# The content that follows these verbs outweighs them: "Email Tom the hotel booking".
_OPENING = r"(?:^|[.,;!?\n]|\b(?:and|then|please|you)\b) ?"
_NO_VERB = r"(?! (?:address|is|was|from|of|with|to|about|file|body|subject|me)\b)"
_CARRIERS = {
    step: re.compile(f"{_OPENING}(?:{verb})", re.IGNORECASE)
    for step, verb in {
        "send email": rf"e-?mail(?:{_NO_VERB}| me) \w",
        "send text message": rf"(?:text|sms)(?:{_NO_VERB}| me) \w",
        "send message": rf"(?:message|dm|notify|tell){_NO_VERB} (?!us\b)\w|let (?!me|us)\w+ know\b",
        "create reminder": r"remind me (?:to|about|at|in|on)\b",
        "create note": r"(?:(?:note|jot|write) down|make a note)\b|\Anote that\b",
    }.items()
}


def unsaid_steps(text: str) -> list[str]:
    """The steps that `text` calls for by what it mentions, each as a short request."""
    bare = URL.sub("", text)
    steps = []
    if bare != text or _SITE.search(bare):
        steps.append(FETCH_URL)
    for sentence in bare.split(". "):
        step, start = READ_FILE, 0
        for file in _FILE.finditer(sentence):  # the last verb before it decides
            verbs = _READS_OR_WRITES.findall(sentence, start, file.start())
            if verbs:
                step = READ_FILE if verbs[-1] else WRITE_FILE
            steps.append(step)
            start = file.start()
    if FOLDER.search(_FILE.sub("", bare)):
        steps.append(LIST_FOLDER)
    if _RELATIVE_DATE.search(bare):
        steps.append(CURRENT_DATE)
    steps += [step for step, verb in _CARRIERS.items() if verb.search(bare)]
    return list(dict.fromkeys(steps))
