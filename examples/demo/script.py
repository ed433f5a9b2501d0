"""The demo's conversation, and a stand-in for a chat model that plays the assistant's part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool
from pydantic import Field

from langchain_octopus.capability import FIND_TOOLS


@dataclass(frozen=True)
class Turn:
    request: str
    calls: dict[str, dict[str, Any]]
    """Capability id to arguments, in the order of calling."""
    answer: str


CONVERSATION = (
    Turn(
        "Find the email from Harbor Bikes and pull up their May invoice.",
        {
            "mail/search_messages": {"query": "Harbor Bikes"},
            "billing/search_invoices": {"query": "Harbor Bikes"},
        },
        "They write that they were charged twice in May. The invoice is INV-1042, for 480 euros.",
    ),
    Turn(
        "Did they really pay it twice?",
        {"billing/list_payments": {"invoice_id": "INV-1042"}},
        "They did. Shall I refund the second payment and reply to their email?",
    ),
    Turn(
        "yes",
        {
            "billing/refund_payment": {"payment_id": "pay-2", "reason": "Paid twice"},
            "mail/reply_to_message": {"message_id": "msg-1", "body": "Sorry! We refunded it."},
        },
        "Done: 480 euros are on their way back, and I have let them know.",
    ),
    Turn(
        "Something else: how many vacation days do I have left? I'd like to fly to Lisbon.",
        {"hr/get_leave_balance": {}, "travel/search_flights": {"destination": "Lisbon"}},
        "You have 14 days left. There are flights at 08:15 for 164 euros and at 17:40 for 129.",
    ),
    Turn("thanks", {}, "You're welcome."),
)


class ScriptedModel(BaseChatModel):
    """Follows a `conversation`, but like a real model can only call the tools that are bound."""

    conversation: Sequence[Turn] = CONVERSATION
    names: dict[str, str] = Field(default_factory=dict)
    """Capability id to the name under which it is bound."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[BaseTool], **kwargs: Any) -> Self:
        names = {(tool.metadata or {}).get("capability_id", tool.name): tool.name for tool in tools}
        return self.model_copy(update={"names": names})

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages))])

    def _reply(self, messages: list[BaseMessage]) -> AIMessage:
        start = max(i for i, message in enumerate(messages) if isinstance(message, HumanMessage))
        turn = next(turn for turn in self.conversation if turn.request == messages[start].text)
        results = [message for message in messages[start:] if isinstance(message, ToolMessage)]
        if any(result.status == "error" for result in results):
            return AIMessage("That call failed, so the script cannot finish this turn.")

        done = sum(result.name != FIND_TOOLS for result in results)
        if done == len(turn.calls):
            return AIMessage(turn.answer)
        wanted, arguments = list(turn.calls.items())[done]
        if wanted in self.names:
            return _call(self.names[wanted], arguments)
        if results and results[-1].name == FIND_TOOLS:
            return AIMessage(f"{wanted} is still not bound, so the script cannot finish this turn.")
        return _call(FIND_TOOLS, {"query": wanted.partition("/")[2].replace("_", " ")})


def _call(name: str, arguments: dict[str, Any]) -> AIMessage:
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": uuid4().hex}])
