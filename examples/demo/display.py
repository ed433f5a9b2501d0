"""Prints what happens in a turn, and the bill."""

import json
from collections.abc import Iterable
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from rich.console import Console
from rich.table import Table
from rich.text import Text

from langchain_octopus import OctopusIndex
from langchain_octopus.capability import FIND_TOOLS
from langchain_octopus.cli.bill_table import describe_bill
from langchain_octopus.evaluation import BillReport
from langchain_octopus.schema import count_tokens

_RESULT_CHARACTERS = 200


def plain(value: object, style: str = "") -> Text:
    """Text that neither rich nor the terminal interprets, since servers and models write it."""
    line = " ".join(str(value).split())
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), style)


def schema_tokens(tools: Iterable[BaseTool]) -> int:
    definitions = (convert_to_openai_tool(tool)["function"] for tool in tools)
    return sum(count_tokens(d["name"], d["description"], d["parameters"]) for d in definitions)


class Display:
    def __init__(self, console: Console, index: OctopusIndex) -> None:
        self._console = console
        self._everything = [index.get_tool(c.capability_id) for c in index.capabilities]
        self._all_tokens = schema_tokens(self._everything)

    def request(self, number: int, text: str) -> None:
        self._console.print()
        self._console.rule(f"Turn {number}", align="left")
        self._row("user", plain(text, "bold"))

    def selection(self, event: dict[str, Any], *, first: bool) -> None:
        """Show a selection. A turn has more than one if the model needed a tool it lacked."""
        if first:
            intents = [plain(f'"{intent}"') for intent in event["intents"]]
            self._row("intents", Text("\n").join(intents) or plain("none", "dim"))
        names = [
            plain(f"+{key}", "green") if key in event["added"] else plain(key)
            for key in event["bound"]
        ]
        change = f"{len(event['added'])} new" if event["added"] or event["evicted"] else "unchanged"
        summary = f"{len(names)} of {len(self._everything)} tools, {change}"
        self._row("bound", plain(f"{summary}, selected in {event['elapsed_ms']:.0f} ms", "bold"))
        if names:
            self._row("", Text("  ").join(names))
        if event["evicted"]:
            self._row("evicted", Text("  ").join(plain(f"-{k}", "red") for k in event["evicted"]))

    def message(self, message: BaseMessage) -> None:
        if isinstance(message, ToolMessage):
            result = plain(message.text, "dim")
            result.truncate(_RESULT_CHARACTERS, overflow="ellipsis")
            self._row("failed" if message.status == "error" else "result", result)
        elif isinstance(message, AIMessage):
            if message.text:
                self._row("assistant", Text("\n").join(map(plain, message.text.splitlines())))
            for call in message.tool_calls:
                if call["name"] == FIND_TOOLS:
                    note = "The model lacks a tool that it wants, and has to search for it."
                    self._row("missed", plain(note, "yellow"))
                arguments = json.dumps(call["args"], ensure_ascii=False)
                self._row("call", plain(f"{call['name']} {arguments}", "cyan"))

    def tokens(self, bound: Iterable[BaseTool]) -> None:
        used = schema_tokens(bound)
        share = used / self._all_tokens
        text = f"about {used:,}, against {self._all_tokens:,} to bind everything ({share:.0%})"
        self._row("tokens", plain(text))

    def bill(self, report: BillReport) -> None:
        self._console.print()
        self._console.rule("This conversation, replayed from an empty cache", align="left")
        for part in describe_bill(report):
            self._console.print(part)
        note = "A busy service has the whole catalog cached already, and saves less."
        self._console.print(f"  {note}", style="dim")

    def _row(self, label: str, text: Text) -> None:
        row = Table.grid()
        row.add_column(width=11, style="blue")
        row.add_column(overflow="fold")
        row.add_row(label, text)
        self._console.print(row)
