"""`langchain-octopus experience`."""

from datetime import timedelta
from typing import Annotated

import typer

from langchain_octopus.cli import options
from langchain_octopus.cli.output import (
    count,
    key_values,
    plain,
    print_result,
    reporting_errors,
    table,
)
from langchain_octopus.errors import ConfigurationError

app = typer.Typer(no_args_is_help=True, help="See and erase the records of past use.")


@app.command()
@reporting_errors
def stats(
    index_path: options.IndexPath = None,
    tenant: options.Tenant = None,
    as_json: options.Json = False,
) -> None:
    """Count the records of every tenant, or of one."""
    from langchain_octopus.cli import stored
    from langchain_octopus.experience import Experience

    with Experience(stored.open_without_model(index_path)) as experience:
        found = experience.stats(tenant=... if tenant is None else tenant)
    records = f"{found.records:,} ({count(found.failures, 'failure')}, {found.dormant:,} dormant)"
    print_result(
        as_json,
        found.model_dump(mode="json"),
        key_values(("Records", records), ("Tenants", f"{found.tenants:,}")),
        table("Tools", ((key, f"{n:,}") for key, n in found.tools.items()), "Tool", ">Records"),
    )


@app.command()
@reporting_errors
def linked(
    tool: Annotated[str, typer.Argument(help="A tool's id or bound name.")],
    index_path: options.IndexPath = None,
    tenant: options.Tenant = None,
    as_json: options.Json = False,
) -> None:
    """Show the tools that are used together with this one."""
    from langchain_octopus.cli import stored
    from langchain_octopus.experience import Experience

    index = stored.open_without_model(index_path)
    key = stored.tool_id(index.snapshot().generation, tool)
    with Experience(index) as experience:
        links = experience.linked(key, tenant=tenant)
    rows = ((other, f"{strength:.2f}") for other, strength in links.items())
    shown = table(f"Used with {key}", rows, "Tool", ">Strength")
    if not links:
        shown = plain(f"No tool has been used with {key} yet.")
    print_result(as_json, links, shown)


@app.command()
@reporting_errors
def forget(
    index_path: options.IndexPath = None,
    tenant: options.Tenant = None,
    tool: Annotated[str | None, typer.Option(metavar="ID", help="Only this tool's.")] = None,
    older_than: Annotated[
        int | None, typer.Option(metavar="DAYS", min=1, max=36_500, help="Only older records.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Erase every record.")] = False,
    as_json: options.Json = False,
) -> None:
    """Erase the records that meet every condition given."""
    from langchain_octopus.cli import stored
    from langchain_octopus.experience import Experience

    has_condition = any(given is not None for given in (tenant, tool, older_than))
    if everything == has_condition:
        raise ConfigurationError("Pass --tenant, --tool or --older-than; or else --all alone.")
    index = stored.open_without_model(index_path)
    snapshot = index.snapshot()
    # An unknown id is no mistake here: records outlive their tool.
    if tool in snapshot.by_name and tool not in snapshot.by_id:
        tool = snapshot.by_name[tool].capability_id
    with Experience(index) as experience:
        erased = experience.forget(
            tenant=... if tenant is None else tenant,
            capability_id=tool,
            older_than=timedelta(days=older_than or 0),
        )
    print_result(as_json, {"forgotten": erased}, plain(f"Forgot {count(erased, 'record')}."))


@app.command()
@reporting_errors
def prune(
    index_path: options.IndexPath = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Merge duplicates, and erase faded and dormant records."""
    from langchain_octopus.cli import stored
    from langchain_octopus.experience import Experience

    # With the real model, because records that kept their text are embedded again.
    with Experience(stored.open_index(index_path, model)) as experience:
        fewer = experience.prune()
    print_result(as_json, {"pruned": fewer}, plain(f"Pruned {count(fewer, 'record')}."))
