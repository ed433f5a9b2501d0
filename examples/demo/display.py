"""Prints what happens in each turn, then a summary and the bill."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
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

_LABEL_WIDTH = 11
_BAR_WIDTH = 20
_ERROR_CHARACTERS = 200
_BILL_NOTES = (
    "Inline, rebind and dispatch are ways to send the tools: see docs/loading.md.",
    "ToolSearchMiddleware is LangChain's: the model must search for every tool.",
    "One short conversation flatters selection. On real models' runs, rebind costs",
    "more than binding everything below about 180 tools. The README has the advice.",
)


@dataclass
class TurnSummary:
    request: str
    bound: int = 0
    tokens: int = 0
    calls: int = 0
    searches: int = 0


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
        self._turns: list[TurnSummary] = []

    def request(self, text: str) -> None:
        self._turns.append(TurnSummary(text))
        self._heading(f"Turn {len(self._turns)}")
        self._row("user", plain(text, "bold"))

    def selection(self, event: dict[str, Any], *, first: bool) -> None:
        """Show a selection. A turn has more than one if the model needed a tool it lacked."""
        if first:
            intents = " | ".join(event["intents"])
            self._row("intents", plain(intents or "none", "dim"))
        bound, added, evicted = event["bound"], event["added"], event["evicted"]
        self._turns[-1].bound = len(bound)
        change = "unchanged"
        if added or evicted:
            change = f"{len(added)} new, {len(evicted)} dropped"
        summary = f"{len(bound)} of {len(self._everything)} tools ({change})"
        self._row("bound", plain(f"{summary}, selected in {event['elapsed_ms']:.0f} ms", "bold"))
        if added:
            self._row("  new", plain(" ".join(f"+{key}" for key in added), "green"))
        kept = [key for key in bound if key not in added]
        if kept and (event["intents"] or added or evicted):
            self._row("  kept", plain(" ".join(kept), "dim"))

    def message(self, message: BaseMessage) -> None:
        if isinstance(message, ToolMessage):
            self._result(message)
        elif isinstance(message, AIMessage):
            if message.text:
                self._row("assistant", Text("\n").join(map(plain, message.text.splitlines())))
            for call in message.tool_calls:
                self._call(call)

    def tokens(self, bound: Iterable[BaseTool]) -> None:
        used = self._turns[-1].tokens = schema_tokens(bound)
        share = used / self._all_tokens
        text = f"about {used:,}, against {self._all_tokens:,} to bind everything ({share:.0%})"
        self._row("tokens", plain(text))

    def summary(self) -> None:
        """Show how little of the catalog each turn needed, and whether the model had to search."""
        if not self._turns:
            return
        self._heading("Summary")
        self._console.print(self._turns_table())
        self._console.print()
        share = fmean(turn.tokens for turn in self._turns) / self._all_tokens
        saving = f"On average, {share:.0%} of the tokens were bound."
        if share >= 1:
            saving = "This catalog is small enough to bind whole, so selection saves nothing."
        self._console.print(saving, style="bold")
        calls = sum(turn.calls for turn in self._turns)
        searches = sum(turn.searches for turn in self._turns)
        if calls or searches:
            verdict = f"Tool calls: {calls}. Searches for a tool that was not bound: {searches}."
            self._console.print(verdict, style="bold")

    def bill(self, report: BillReport) -> None:
        self._heading("What this conversation would cost, from an empty cache")
        for part in describe_bill(report):
            self._console.print(part)
        self._console.print()
        for note in _BILL_NOTES:
            self._console.print(f"  {note}", style="dim")

    def _turns_table(self) -> Table:
        table = Table(box=None, pad_edge=False, header_style="dim")
        table.add_column("Request", max_width=40, no_wrap=True)
        table.add_column("Tools", justify="right")
        table.add_column("Tokens", justify="right")
        table.add_column()
        everything = TurnSummary("Without selection, every turn", len(self._everything))
        everything.tokens = self._all_tokens
        for turn in (everything, *self._turns):
            bar = "#" * max(1, round(_BAR_WIDTH * turn.tokens / self._all_tokens))
            style = "yellow" if turn is everything else "green"
            table.add_row(
                plain(turn.request), str(turn.bound), f"{turn.tokens:,}", Text(bar, style)
            )
        return table

    def _call(self, call: ToolCall) -> None:
        if call["name"] == FIND_TOOLS:
            self._turns[-1].searches += 1
            note = "The model lacks a tool that it wants, and has to search for it."
            self._row("missed", plain(note, "yellow"))
        else:
            self._turns[-1].calls += 1
        arguments = json.dumps(call["args"], ensure_ascii=False)
        self._row("call", plain(f"{call['name']} {arguments}", "cyan"))

    def _result(self, message: ToolMessage) -> None:
        result = plain(message.text, "dim")
        if message.status == "error":
            result.truncate(_ERROR_CHARACTERS, overflow="ellipsis")
            self._row("failed", result)
        else:
            result.truncate(self._console.width - _LABEL_WIDTH, overflow="ellipsis")
            self._row("result", result)

    def _heading(self, title: str) -> None:
        self._console.print()
        self._console.rule(title, align="left")

    def _row(self, label: str, text: Text) -> None:
        row = Table.grid()
        row.add_column(width=_LABEL_WIDTH, style="blue")
        row.add_column(overflow="fold")
        row.add_row(label, text)
        self._console.print(row)
