"""The source for an HTTP endpoint that returns capability records."""

from collections.abc import Mapping
from typing import Any

from langchain_octopus._core.headers import RequestHeaders
from langchain_octopus._core.http import Endpoint, HttpError, Limits
from langchain_octopus.capability import CapabilityDiscoveryResult, digest
from langchain_octopus.sources._fields import checked_fields, lookup
from langchain_octopus.sources._records import failure, listing, source_id_of
from langchain_octopus.sources.info import catalog_info
from langchain_octopus.sources.paging import Paging, read_pages


class ApiCapabilitySource:
    """Lists the records that an endpoint returns. They run through the index's `executor`.

    Args:
        url: The endpoint, which is read with GET.
        headers: A mapping, or a sync or async function that is asked before each request.
        fields: Our keys to dotted paths in a record, as in `{"name": "operation.id"}`.
        source_id: The source of records that name none. By default, the URL's host and path.
        paging: Where the list is and how it is paged, if the answers do not show it.
        timeout: Seconds for each request.
        retries: How often to repeat a request after a 429, a 5xx or a broken connection.

    Raises:
        ConfigurationError: If the URL, `headers`, `fields` or a limit is not valid.

    Example:
        ```python
        source = ApiCapabilitySource("https://tools.example.com/ops", fields={"name": "op.id"})
        index = OctopusIndex.from_sources([source])
        ```
    """

    def __init__(
        self,
        url: str,
        *,
        headers: RequestHeaders = None,
        fields: Mapping[str, str] | None = None,
        source_id: str | None = None,
        paging: Paging | None = None,
        timeout: float = 30.0,
        retries: int = 3,
    ) -> None:
        self._endpoint = Endpoint(url, headers)
        self._fields = checked_fields(fields)
        self._paging = paging or Paging()
        self._limits = Limits(timeout, retries)
        self.source_id = source_id or source_id_of(self._endpoint.shown)
        self.origin = digest("api", self._endpoint.shown.rstrip("/"), source_id)
        self.info = catalog_info("records", self.source_id, is_given=bool(source_id))

    async def discover(self) -> CapabilityDiscoveryResult:
        """Read every page.

        Returns:
            The records. If a page fails, none, with the cause in `failed_sources`, so that no tool
            is removed.
        """
        try:
            pages = await read_pages(self._endpoint, self._endpoint.url, self._paging, self._limits)
        except HttpError as error:
            return failure(self.source_id, error)
        result = listing(map(self._mapped, pages.items), self.source_id)
        return pages.qualify(result, self.source_id)

    def _mapped(self, item: Any) -> Any:
        if not isinstance(item, dict):
            return item  # The index rejects it, and reports that.
        moved = self._fields.values()
        rest = {key: value for key, value in item.items() if key not in moved}
        return rest | {key: lookup(item, path) for key, path in self._fields.items()}
