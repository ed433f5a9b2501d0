"""A chat model that answers the prompts of `enrich`."""

import inspect
import json
import re
from collections.abc import Callable

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field


def listed(prompt, tag="tools_to_write"):
    """The ids in one of a prompt's two lists."""
    lines = re.search(f"<{tag}>\n(.*)\n</{tag}>", prompt, re.S)[1]
    return [json.loads(line)["id"] for line in lines.splitlines()]


def good_reply(ids):
    return json.dumps({key: {"examples": [f"help me with {key}"], "needs": []} for key in ids})


class HintWriter(BaseChatModel):
    """Replies with `reply(ids)`, sync or async, for the ids that it is asked about."""

    reply: Callable = good_reply
    prompts: list = Field(default_factory=list)

    @property
    def asked(self):
        return sorted(key for prompt in self.prompts for key in listed(prompt))

    @property
    def _llm_type(self):
        return "hint-writer"

    def _generate(self, messages, stop=None, run_manager=None, **options):
        raise AssertionError("enrich must not block the event loop")

    async def _agenerate(self, messages, stop=None, run_manager=None, **options):
        self.prompts.append(messages[-1].text)
        content = self.reply(listed(messages[-1].text))
        if inspect.isawaitable(content):
            content = await content
        return ChatResult(generations=[ChatGeneration(message=AIMessage(content))])
