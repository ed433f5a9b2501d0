"""Tables of repaired, rejected and quarantined tools, which several commands show."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from rich.console import Group, RenderableType
from rich.text import Text

from langchain_octopus.capability import CapabilityUpdateReport, Quarantine
from langchain_octopus.cli.output import count, indented, plain, table, verbatim
from langchain_octopus.index.trust.audit import AuditReport

_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def describe_problems(report: CapabilityUpdateReport | AuditReport) -> Iterator[RenderableType]:
    """List repairs by kind, since servers repeat them, then the tools that are held back."""
    repaired: dict[str, list[str]] = defaultdict(list)
    for key, repairs in report.repairs.items():
        for code in dict.fromkeys(repair.code for repair in repairs):
            repaired[code].append(key)
    kinds = sorted(repaired.items(), key=lambda kind: -len(kind[1]))
    rows = ((code, count(len(ids), "tool"), ids[0]) for code, ids in kinds)
    yield table("Kinds of repair", rows, "Repair", ">Made to", "For example", style="yellow")
    yield table("Rejected", report.rejected.items(), style="red")
    waiting = ((key, "; ".join(entry.reasons)) for key, entry in report.quarantined.items())
    yield table("Quarantined", waiting, style="red")
    if report.quarantined:
        yield indented(Text("Read one with `inspect ID`; release it with `approve ID`.", "dim"))


def describe_quarantine(quarantined: Mapping[str, Quarantine]) -> Iterator[RenderableType]:
    """Show each tool's reasons and whole diff: shortening could hide what is approved."""
    for key, entry in quarantined.items():
        lines = map(_diff_line, entry.difference.split("\n"))
        reasons = (plain(reason, "yellow") for reason in entry.reasons)
        yield Group(plain(f"{key} is in quarantine", "bold"), indented(*reasons, "", *lines), "")


def _diff_line(line: str) -> Text:
    return verbatim(line, _DIFF_STYLES.get(line[:1], ""))
