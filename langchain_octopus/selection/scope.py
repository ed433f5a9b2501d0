"""What one request may use."""

import copy
import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from langchain_octopus.capability import Capability, digest, url_digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.selection.patterns import Excluded, Included, has_wildcard, unmatched

logger = logging.getLogger(__name__)

MAX_MCP_URLS = 10_000
_MAX_WARNINGS = 5


@dataclass(frozen=True, repr=False)
class Scope:
    """Limits the tools that a request can bind, find and run.

    A tool must pass every limit. `None` means no limit, and an empty list allows nothing, except
    in `exclude`.

    Args:
        mcp_urls: Only tools of these servers, at most 10,000. A tool without a URL is out.
        sources: Only tools with these source ids.
        read_only: Only tools whose annotations say `readOnlyHint: true`.
        tenant: Whose experience is read and written. It limits no tool.
        tools: Only tools that match one of these shell-style patterns, such as `"git/*"`. Case
            matters. A pattern with a `/` is matched against ids, so a tool cannot enter another
            source's pattern by its name. Any other is matched against names and bound names too.
        exclude: No tool whose id, name or bound name matches one of these, whatever the case and
            whatever else allows it.

    Raises:
        ConfigurationError: If a list is not one of strings, a URL is malformed, or there are
            too many.

    Example:
        ```python
        OctopusMiddleware(index, scope=Scope(tools=["git/*"], exclude=["*delete*"]))
        ```
    """

    mcp_urls: Collection[str] | None = None
    sources: Collection[str] | None = None
    read_only: bool = False
    tenant: str | None = None
    tools: Collection[str] | None = None
    exclude: Collection[str] | None = None

    def __post_init__(self) -> None:
        for field in ("mcp_urls", "sources", "tools", "exclude"):
            if getattr(self, field) is not None:
                object.__setattr__(self, field, _strings(field, getattr(self, field)))
        if not isinstance(self.tenant, str | None):
            raise ConfigurationError("Scope(tenant=) takes a string, such as str(customer_id).")
        check_url_count("Scope(mcp_urls=)", self.mcp_urls or ())
        try:
            self._url_digests  # noqa: B018  (fail here, not in the middle of a conversation)
        except ValueError:
            raise ConfigurationError("Scope(mcp_urls=) holds a malformed URL.") from None

    def __repr__(self) -> str:
        urls = None if self.mcp_urls is None else f"<{len(self.mcp_urls)} URLs>"  # may hold keys
        text = f"mcp_urls={urls}, sources={_sorted(self.sources)}, read_only={self.read_only}"
        text += f", tenant={self.tenant!r}"
        if self.tools is not None:
            text += f", tools={sorted(self.tools)}"
        if self.exclude is not None:
            text += f", exclude={sorted(self.exclude)}"
        return f"Scope({text})"

    @property
    def is_open(self) -> bool:
        """Whether it allows every tool."""
        unlimited = self.mcp_urls is None and self.sources is None and self.tools is None
        return unlimited and not self.read_only and not self.exclude

    def without_tenant(self) -> "Scope":
        """The key for caching what it allows, which all tenants with these limits share."""
        if self.tenant is None or type(self) is not Scope:  # a subclass may go by the tenant
            return self
        shared = copy.copy(self)  # not `replace`, which would check every list again
        object.__setattr__(shared, "tenant", None)
        return shared

    @cached_property
    def fingerprint(self) -> str:
        """Equal for scopes that allow the same tools."""
        limits = (self._url_digests, self.sources)
        values = [[_sorted(limit) for limit in limits], self.read_only]
        # Only if they limit anything, since checkpoints hold the fingerprints of other scopes.
        if self.tools is not None or self.exclude:
            values += [_sorted(self.tools), sorted(self.exclude or ())]
        return digest(*values)

    def allows(self, capability: Capability) -> bool:
        """Say whether a request in this scope may use a tool.

        Args:
            capability: One of an index's `capabilities`.

        Returns:
            Whether it passes every limit.

        Example:
            ```python
            scope = Scope(read_only=True)
            names = [tool.name for tool in index.capabilities if scope.allows(tool)]
            ```
        """
        if self.read_only and not capability.read_only:
            return False
        if self.sources is not None and (
            capability.source_id not in self.sources or "source_id" in capability.borrowed
        ):
            return False
        if self.tools is not None and not self._included.matches(capability):
            return False
        if self.exclude and self._excluded.matches(capability):
            return False
        allowed = self._url_digests
        if allowed is None:
            return True
        if not capability.mcp_url or "mcp_url" in capability.borrowed:
            return False
        if capability.mcp_url_digest in allowed:
            return True
        return "public_url" not in capability.borrowed and url_digest(capability.mcp_url) in allowed

    @cached_property
    def _url_digests(self) -> frozenset[str] | None:
        if self.mcp_urls is None:
            return None
        return _digests(frozenset(self.mcp_urls))

    @cached_property
    def _included(self) -> Included:
        return Included(self.tools or ())

    @cached_property
    def _excluded(self) -> Excluded:
        return Excluded(self.exclude or ())


def _strings(field: str, value: object) -> frozenset[str]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        items = list(value)
        if all(isinstance(item, str) for item in items):
            return frozenset(items)
    raise ConfigurationError(
        f'Scope({field}=) takes a list of strings, even for one: {field}=["..."].'
    )


def check_url_count(name: str, urls: Collection[str]) -> None:
    """Each URL is parsed and hashed, so a request may bring only so many."""
    if len(urls) > MAX_MCP_URLS:
        raise ConfigurationError(
            f"{name} takes at most {MAX_MCP_URLS:,} URLs, not {len(urls):,}. Pass only those that "
            "the index has, or name the servers in Scope(sources=)."
        )


def warn_of_typos(scope: Scope, capabilities: Sequence[Capability]) -> None:
    """Warn of the sources and patterns that match no tool, since a scope cannot fail for them."""
    if not capabilities:
        return
    source_ids = {capability.source_id for capability in capabilities}
    unknown = sorted(set(scope.sources or ()) - source_ids)
    if unknown:
        logger.warning("No tool has the source %r, which Scope(sources=) names.", unknown[0])
    for pattern in unmatched(scope.tools or (), scope.exclude or (), capabilities)[:_MAX_WARNINGS]:
        advice = f"A pattern must match a whole name or id, as {f'*{pattern}*'!r} would."
        if pattern in source_ids:
            advice = f"For that source, write {f'{pattern}/*'!r}."
        elif has_wildcard(pattern):
            advice = "Check its spelling and its case."
        logger.warning("The pattern %r matches no tool. %s", pattern, advice)


@lru_cache(maxsize=32)
def _digests(urls: frozenset[str]) -> frozenset[str]:
    """Cached, since a host makes the same scope again for each request."""
    return frozenset(map(url_digest, urls))


def _sorted(limit: Collection[str] | None) -> list[str] | None:
    return None if limit is None else sorted(limit)
