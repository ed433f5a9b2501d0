"""Read a whole list from an endpoint that gives it in pages."""

import logging
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import httpx

from langchain_octopus._core.http import Endpoint, HttpError, Limits, Reply, follow
from langchain_octopus.capability import CapabilityDiscoveryResult, digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.sources._fields import find_list, first_at
from langchain_octopus.sources.page_signs import sign_of_more

logger = logging.getLogger(__name__)

_SECTIONS = (
    *("", "metadata.", "meta.", "pagination.", "meta.pagination.", "pageInfo.", "result."),
    *("paging.", "response_metadata."),
)
_CURSORS = ("nextCursor", "next_cursor", "endCursor")
_TOKENS = {
    "nextPageToken": "pageToken",
    "next_page_token": "page_token",
    "nextToken": "nextToken",
    "NextToken": "NextToken",
    "next_token": "next_token",
    "continuationToken": "continuationToken",
    "continuation_token": "continuation_token",
    "nextOffset": "offset",
    "next_offset": "offset",
    "next.after": "after",
}
"""Other names of a cursor, each with the parameter that usually takes it back."""
_LINKS = (
    *("next", "next_url", "nextUrl", "links.next", "next_page", "nextPage"),
    *("nextLink", "@odata.nextLink", "next_page_url", "_links.next.href"),
)
_MORE = ("has_more", "hasMore", "has_next", "hasNext", "hasNextPage")
_TOTALS = ("total", "total_count", "totalCount", "total_items", "totalItems")
_PAGE_COUNTS = ("total_pages", "totalPages", "pages", "last_page")
_PAGE_NUMBERS = ("page", "current_page", "currentPage")
_BAD_PARAMETER = (400, 422)


@dataclass(frozen=True, kw_only=True)
class Paging:
    """Says how an endpoint pages. By default, each answer shows how to ask for the next.

    Args:
        items: The dotted path of the list.
        next_cursor: The dotted path of the next page's cursor.
        cursor_param: The parameter that takes the cursor back. By default `cursor`, unless the
            answer's own key suggests another.
        page_param: The parameter that takes a page number.
        limit_param: The parameter that takes `limit`.
        limit: The page size to ask for.
        first_page: Count pages from this number until one is empty, when answers give no sign.
        max_pages: A longer list fails. With 1, no unknown key is taken for a sign of more.
        max_items: A longer list fails.

    Raises:
        ConfigurationError: If `limit`, `max_pages` or `max_items` is below 1.

    Example:
        ```python
        paging = Paging(next_cursor="scroll.id", cursor_param="scroll_id")
        source = ApiCapabilitySource("https://tools.example.com/ops", paging=paging)
        ```
    """

    items: str | None = None
    next_cursor: str | None = None
    cursor_param: str | None = None
    page_param: str = "page"
    limit_param: str = "limit"
    limit: int | None = None
    first_page: int | None = None
    max_pages: int = 1000
    max_items: int = 100_000

    def __post_init__(self) -> None:
        if any(n is not None and n < 1 for n in (self.limit, self.max_pages, self.max_items)):
            raise ConfigurationError("Paging's limit, max_pages and max_items must be at least 1.")


class Pages(NamedTuple):
    """The items of a list."""

    items: list[Any]
    doubt: str | None
    """Why they may be only its start."""

    def qualify(
        self, result: CapabilityDiscoveryResult, source_id: str
    ) -> CapabilityDiscoveryResult:
        """Mark `result`, made from the items, as removing nothing if there may be more."""
        if self.doubt is None:
            return result
        cause = (
            f"{self.doubt}, so its list may go on, and no tool was removed. Say how it pages, as "
            'in paging=Paging(next_cursor="a.path", cursor_param="name"), or that it does not, '
            "with Paging(max_pages=1)"
        )
        logger.warning("Source %r: %s.", source_id, cause)
        failed = {**result.failed_sources, source_id: cause}
        return replace(result, failed_sources=failed, authoritative=False)


async def read_pages(endpoint: Endpoint, url: httpx.URL, paging: Paging, limits: Limits) -> Pages:
    """Read all. A part of the list would look like removals, so it raises or has `doubt`."""
    paginator = _Paginator(url, paging)
    following: httpx.URL | None = paginator.start
    while following is not None:
        try:
            reply = await endpoint.arequest(following, limits)
        except HttpError as error:
            if paginator.guess and error.status in _BAD_PARAMETER:
                return Pages(paginator.items, f"it refuses {paginator.guess}")
            if not paginator.pages:
                raise
            raise HttpError(f"page {len(paginator.pages) + 1}: {error}") from None
        following = paginator.add_page(reply)
    return Pages(paginator.items, paginator.doubt)


class _Paginator:
    """Collects the items, and works out which page comes next. It does no I/O."""

    def __init__(self, url: httpx.URL, paging: Paging) -> None:
        asked = {paging.limit_param: paging.limit, paging.page_param: paging.first_page}
        self.start = url.copy_merge_params(
            {key: value for key, value in asked.items() if value is not None}
            | {key: url.params.get_list(key) for key in asked if key in url.params}
        )
        self.items: list[Any] = []
        self.pages: list[str] = []
        self.doubt: str | None = None
        self.guess: str | None = None
        """The parameter in the next page's URL, if we guessed its name."""
        self._paging = paging
        self._visited = {self.start}
        self._numbered = True

    def add_page(self, reply: Reply) -> httpx.URL | None:
        """Take in a page, and return the next one's URL."""
        paging = self._paging
        items = find_list(reply.value, paging.items)
        if items is None:
            raise HttpError('its answer holds no list. Name it: paging=Paging(items="a.path")')
        page = digest(items)
        repeated = bool(items) and page in self.pages
        self.pages.append(page)
        if not repeated:
            self.items += items
        elif self.guess:
            self.doubt = f"it ignores {self.guess}"
            return None

        self.guess = None
        url = self._next_url(reply, items, repeated)
        if not repeated:  # an earlier doubt stands if asking for page 2 gave page 1
            self.doubt = self._doubt(reply)
        if self.guess and not items and url in self._visited:
            return None  # some services end a list by giving the same token back
        if url in self._visited:
            raise HttpError("its list never ends: a page cursor or link repeats")
        if len(self.items) > paging.max_items or (url and len(self.pages) >= paging.max_pages):
            size = f"{paging.max_pages:,} pages or {paging.max_items:,} items"
            raise HttpError(f"its list is over {size} long. Raise the limit with paging=")
        if url is not None:
            self._visited.add(url)
        return url

    def _next_url(self, reply: Reply, items: list[Any], repeated: bool) -> httpx.URL | None:
        if _signal(reply.value, _MORE) is False:
            return None
        url = self._from_cursor_or_link(reply) or self._from_token(reply, items)
        if url is not None:
            self._numbered = False
            return url
        promised = self._more_promised(reply.value)
        if promised and (repeated or not items or not self._numbered):
            raise HttpError("it says that there is more, but its pages repeat or end early")
        if promised or (promised is None and not repeated and self._may_go_on(reply, items)):
            return self._next_number(reply)
        return None

    def _from_cursor_or_link(self, reply: Reply) -> httpx.URL | None:
        paging, body = self._paging, reply.value
        cursor_param = paging.cursor_param or "cursor"
        if paging.next_cursor:
            cursor = first_at(body, [paging.next_cursor])
        else:
            cursor = _signal(body, _CURSORS)
        if cursor is not None:
            return self.start.copy_set_param(cursor_param, str(cursor))
        link = reply.next_link or _signal(body, _LINKS)
        if isinstance(link, str) and (reply.next_link or link.startswith(("http", "/", "?"))):
            return follow(reply.url, link)
        if link and not isinstance(link, bool | dict):
            name = paging.page_param if str(link).isdecimal() else cursor_param
            return self.start.copy_set_param(name, str(link))
        return None

    def _from_token(self, reply: Reply, items: list[Any]) -> httpx.URL | None:
        for key, usual in _TOKENS.items():
            token = _signal(reply.value, (key,))
            is_past_the_end = usual == "offset" and (token == -1 or not items)
            if token and type(token) in (str, int) and not is_past_the_end:
                name = self._paging.cursor_param or usual
                self.guess = f'its "{key}" in the parameter "{name}"'
                return self.start.copy_set_param(name, token)
        return None

    def _doubt(self, reply: Reply) -> str | None:
        """Say why the first page may not be the only one."""
        if len(self.pages) > 1 or self._paging.max_pages == 1:
            return None
        if self._more_promised(reply.value) is False:
            return None
        sign = sign_of_more(reply.value, reply.headers, len(self.items))
        return sign and f"its answer has {sign[:60]!a}"

    def _more_promised(self, body: Any) -> bool | None:
        more = _signal(body, _MORE)
        if isinstance(more, bool):
            return more
        total = _signal(body, _TOTALS)
        if isinstance(total, int):
            return len(self.items) < total
        page_count = _signal(body, _PAGE_COUNTS)
        if isinstance(page_count, int):
            return len(self.pages) < page_count
        return None

    def _may_go_on(self, reply: Reply, items: list[Any]) -> bool:
        """Guess that there is more if the pages are numbered, or this one is full."""
        if not (items and self._numbered):
            return False
        counted = self._paging.first_page is not None or _signal(reply.value, _PAGE_NUMBERS)
        return bool(counted) or str(len(items)) == self.start.params.get(self._paging.limit_param)

    def _next_number(self, reply: Reply) -> httpx.URL:
        name = self._paging.page_param
        first = self.start.params.get(name, "1")
        number = _signal(reply.value, _PAGE_NUMBERS)
        if not isinstance(number, int):
            number = (int(first) if first.isdecimal() else 1) + len(self.pages) - 1
        return self.start.copy_set_param(name, number + 1)


def _signal(body: Any, keys: tuple[str, ...]) -> Any:
    return first_at(body, (section + key for section in _SECTIONS for key in keys))
