"""The simulated bill, for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from langchain_octopus.cli.output import indented
from langchain_octopus.evaluation.report import BillReport

_LABELS = {
    "everything": "Binding everything",
    "inline": "Octopus, inline",
    "rebind": "Octopus, rebind",
    "dispatch": "Octopus, dispatch",
    "tool_search": "ToolSearchMiddleware",
    "tool_search_dispatch": "ToolSearchMiddleware, dispatch",
}
_BAR_WIDTH = 16


def describe_bill(report: BillReport) -> Iterator[RenderableType]:
    """Draw a bar for each way of loading tools, and say which of them save tokens."""
    yield Text("\nThe bill, in input tokens a run, with a simulated prompt cache", "bold")
    yield indented(
        _bars(report),
        "",
        _verdict("On a model that takes tools inline", report.inline.ratio),
        _verdict("On any other model", report.rebind.ratio),
        _verdict("With dispatch", report.dispatch.ratio),
    )


def _bars(report: BillReport) -> Table:
    bills = {label: getattr(report, name) for name, label in _LABELS.items()}
    highest = max(bill.ratio for bill in bills.values())
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(overflow="fold")
    for header in ("Searches", "Tokens", "Ratio"):
        table.add_column(header, justify="right", overflow="fold")
    table.add_column(no_wrap=True, overflow="crop")
    for label, bill in bills.items():
        bar = Text("#" * max(1, round(_BAR_WIDTH * bill.ratio / highest)), _colour(bill.ratio))
        table.add_row(
            label, f"{bill.searches:.2f}", f"{bill.tokens:,.0f}", f"{bill.ratio:.2f}", bar
        )
    return table


def _verdict(model: str, ratio: float) -> Text:
    change = f"{abs(ratio - 1):.0%}"
    if change == "0%":
        return Text(f"{model}, Octopus costs the same as binding everything.")
    if ratio < 1:
        return Text(f"{model}, Octopus saves {change}.", _colour(ratio))
    advice = "binding everything would be cheaper"
    return Text(f"{model}, {advice}: Octopus adds {change}.", _colour(ratio))


def _colour(ratio: float) -> str:
    if ratio == 1:
        return "dim"
    if ratio < 1:
        return "green"
    return "yellow"
